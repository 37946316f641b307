package checker

import (
	"context"
	"slices"
	"sync"
)

// A Gate holds calls at one of the code's seams until the driver lets them
// through. Call describes a call, and Reply tells it how to go on. The zero Gate
// is closed and ready; its methods are safe for concurrent use.
type Gate[Call, Reply any] struct {
	mu   sync.Mutex
	held []*heldCall[Call, Reply]
	open func(Call) Reply
}

type heldCall[Call, Reply any] struct {
	call  Call
	reply chan Reply
}

// Hold blocks until the call is released, or until ctx ends, which withdraws it.
func (g *Gate[Call, Reply]) Hold(ctx context.Context, call Call) (Reply, error) {
	g.mu.Lock()
	if open := g.open; open != nil {
		g.mu.Unlock()
		return open(call), nil
	}
	h := &heldCall[Call, Reply]{call, make(chan Reply, 1)}
	g.held = append(g.held, h)
	g.mu.Unlock()

	select {
	case reply := <-h.reply:
		return reply, nil
	case <-ctx.Done():
		if g.take(func(other *heldCall[Call, Reply]) bool { return other == h }) == nil {
			return <-h.reply, nil // it was released first
		}
		var none Reply
		return none, ctx.Err()
	}
}

// Held returns the held calls, oldest first.
func (g *Gate[Call, Reply]) Held() []Call {
	g.mu.Lock()
	defer g.mu.Unlock()
	calls := make([]Call, len(g.held))
	for i, h := range g.held {
		calls[i] = h.call
	}
	return calls
}

// Release lets the oldest call that matches go on with reply. If there is none
// it returns [ErrDeclined], which is what [Driver.Do] should return then.
func (g *Gate[Call, Reply]) Release(match func(Call) bool, reply Reply) error {
	h := g.take(func(h *heldCall[Call, Reply]) bool { return match(h.call) })
	if h == nil {
		return ErrDeclined
	}
	h.reply <- reply
	return nil
}

// Open releases every held call and holds no more, for Settle and Close. Each
// call gets what reply returns, or the zero Reply if reply is nil.
func (g *Gate[Call, Reply]) Open(reply func(Call) Reply) {
	if reply == nil {
		reply = func(Call) (none Reply) { return none }
	}
	g.mu.Lock()
	held := g.held
	g.held = nil
	g.open = reply
	g.mu.Unlock()
	for _, h := range held {
		h.reply <- reply(h.call)
	}
}

func (g *Gate[Call, Reply]) take(match func(*heldCall[Call, Reply]) bool) *heldCall[Call, Reply] {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.IndexFunc(g.held, match)
	if i < 0 {
		return nil
	}
	h := g.held[i]
	g.held = slices.Delete(g.held, i, i+1)
	return h
}

// Is returns a match for [Gate.Release] that accepts exactly this call.
func Is[Call comparable](call Call) func(Call) bool {
	return func(other Call) bool { return other == call }
}
