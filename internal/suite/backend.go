package suite

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/clip"
)

// backend is a system's real back end, which starts once.
type backend struct {
	log clip.Tail

	mu     sync.Mutex
	dir    string
	server checker.Server
	err    error
}

// noServer stands for a back end that has none, such as loopback sockets.
type noServer struct{}

func (noServer) Close() error { return nil }

func (b *backend) start(ctx context.Context, system checker.System, o Options) (checker.Server, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.server != nil || b.err != nil {
		return b.server, b.err
	}
	server, err := b.launch(ctx, system.Real, o)
	switch {
	case err == nil:
		b.server = server
	case errors.Is(err, verdict.ErrIncomplete):
		b.err = err
	default:
		b.err = verdict.Incompletef("the real back end of %s did not start: %w", system.Name, err)
	}
	return b.server, b.err
}

func (b *backend) launch(ctx context.Context, real *checker.Backend, o Options) (_ checker.Server, err error) {
	if real == nil {
		return nil, errors.New("it has none")
	}
	if real.Start == nil {
		return noServer{}, nil
	}
	b.dir, err = os.MkdirTemp("", "lockstep-")
	if err != nil {
		return nil, err
	}
	return real.Start(ctx, checker.ServerOptions{Address: o.Address, Dir: b.dir, Log: &b.log, Stress: o.Stress})
}

func (b *backend) stop() (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.server != nil {
		err = b.server.Close()
	}
	b.server = nil
	b.err = verdict.Incompletef("the real back end has been stopped")
	return errors.Join(err, os.RemoveAll(b.dir))
}
