package consulview

import (
	"context"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/consul/wire"
)

// replies lets a client act at the very instant at which a view is answered, so that the two race.
type replies struct {
	mu   sync.Mutex
	next map[wire.Kind]*awaited
}

// A watch is a wire.Link's Watch.
type watch = func(context.Context, wire.Call) func(wire.Reply)

// watch adds to another, which may be nil.
func (r *replies) watch(other watch) watch {
	return func(ctx context.Context, call wire.Call) func(wire.Reply) {
		ended := func(wire.Reply) {}
		if other != nil {
			ended = other(ctx, call)
		}
		return func(reply wire.Reply) {
			ended(reply)
			r.announce(ctx, call.Kind)
		}
	}
}

// An awaited reply has come once answered is closed.
type awaited struct {
	answered chan struct{}
	over     <-chan struct{} // closed when the view is through with the call
}

func (r *replies) announce(ctx context.Context, kind wire.Kind) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reply := r.next[kind]; reply != nil {
		reply.over = ctx.Done()
		close(reply.answered)
		delete(r.next, kind)
	}
}

// expect returns the next reply of a kind.
func (r *replies) expect(kind wire.Kind) *awaited {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == nil {
		r.next = map[wire.Kind]*awaited{}
	}
	if r.next[kind] == nil {
		r.next[kind] = &awaited{answered: make(chan struct{})}
	}
	return r.next[kind]
}

// await returns as the view ends the call's context. That is the last that can be seen of it before it acts on the reply.
func (a *awaited) await(patience time.Duration) {
	timeout := time.After(patience)
	select {
	case <-a.answered:
	case <-timeout:
		return
	}
	select {
	case <-a.over:
	case <-timeout:
	}
}
