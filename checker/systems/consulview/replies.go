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
	next map[wire.Kind]chan struct{}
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
			r.announce(call.Kind)
		}
	}
}

func (r *replies) announce(kind wire.Kind) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if awaited := r.next[kind]; awaited != nil {
		close(awaited)
		delete(r.next, kind)
	}
}

// expect returns a channel that the next reply of a kind closes.
func (r *replies) expect(kind wire.Kind) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.next == nil {
		r.next = map[wire.Kind]chan struct{}{}
	}
	if r.next[kind] == nil {
		r.next[kind] = make(chan struct{})
	}
	return r.next[kind]
}

func (r *replies) await(kind wire.Kind, patience time.Duration) { awaitReply(r.expect(kind), patience) }

func awaitReply(reply <-chan struct{}, patience time.Duration) {
	select {
	case <-reply:
	case <-time.After(patience):
	}
}
