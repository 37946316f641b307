package consulview

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/httpgate"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/model/tla"
)

// A node is one view, with its calls to Consul held at a gate.
type node struct {
	name tla.Value
	view *consulview.View
	gate httpgate.Gate[note]

	lifecycle checker.Call[string] // a Start or a Stop, which returns the phase that it leads to
	passing   string               // the phase while that call lasts
	starts    int
	created   int // sessions, since the last Start

	listener *consulview.Listener
	heard    consulview.Event
	term     *consulview.Term // when last observed
	grant    int              // in the last reply to an acquire
	revoked  bool             // Consul refuses it the key

	unfinished atomic.Pointer[heldCall] // the call whose step the driver is taking further
}

// The phases that the view's caller can tell apart.
const (
	stopped  = "stopped"
	starting = "starting"
	running  = "running"
	stopping = "stopping"
)

// runKey carries the number of a Start from its context to the calls that follow from it.
type runKey struct{}

// A heldCall is a request that has not reached Consul or, once it is answered, a late reply.
type heldCall = httpgate.Call[note]

// A note is what the driver knows of a held call.
type note struct {
	wire.Call
	run      int
	sent     time.Time
	step     wire.Kind   // of the model's action that it is part of
	admitted wire.Commit // set once Consul has begun to serve it

	// These two are zero until it is answered, and if it fails.
	reply wire.Reply
	grant int // which grant of the lock the reply reports, from 1
}

// sameStep reports whether two calls are of one step, as they are if they share a deadline.
func sameStep(a, b *heldCall) bool { return a.Request.Context() == b.Request.Context() }

// inspect works out which step a new call is part of.
func (n *node) inspect(held *heldCall) (hold bool, err error) {
	ctx := held.Request.Context()
	call, err := wire.ParseCall(held.Request)
	if err != nil {
		return false, err
	}
	run, _ := ctx.Value(runKey{}).(int)
	held.Note = note{Call: call, run: run, sent: time.Now(), step: call.Kind}
	switch earlier := n.unfinished.Load(); {
	case earlier != nil && sameStep(earlier, held):
		held.Note.step = earlier.Note.step
		held.Note.sent = earlier.Note.sent
	case ctx.Err() != nil:
		return false, ctx.Err()
	case call.Kind == wire.Peek:
		held.Note.step = wire.Acquire
		held.Note.Session = n.view.Session() // the lock that follows will name it
	}
	if held.Note.step == wire.Acquire {
		held.Keep() // Consul may still serve an acquire that was cancelled
	}
	return true, nil
}

// find returns the oldest held request, or late reply, of a step. Run 0 stands for any.
func (n *node) find(step wire.Kind, run int, late bool) (*heldCall, error) {
	held, err := n.gate.Find(func(held *heldCall) bool {
		return held.Note.step == step && (run == 0 || held.Note.run == run) && held.Answered() == late
	})
	switch {
	case err == nil:
		return held, nil
	case late:
		return nil, checker.Decline("no reply to a %s call of %v is on its way", step, n.name)
	}
	return nil, checker.Decline("%v is making no such %s call", n.name, step)
}

// deliver gives the view the reply that a call has been answered with.
func (n *node) deliver(held *heldCall) error {
	if held.Note.step == wire.Acquire {
		n.grant = held.Note.grant
	}
	return n.gate.Pass(held)
}

func (n *node) phase() string {
	if n.lifecycle.Running() {
		return n.passing
	}
	return cmp.Or(n.lifecycle.Result(), stopped)
}

func (n *node) start() error {
	if n.phase() != stopped {
		return checker.Decline("%v is %s", n.name, n.phase())
	}
	n.passing = starting
	n.starts++
	n.created = 0
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), runKey{}, n.starts))
	return n.lifecycle.Start(func() string {
		defer cancel() // which must not stop the view
		if n.view.Start(ctx) != nil {
			return stopped
		}
		return running
	})
}

func (n *node) stop() error {
	if n.phase() != running {
		return checker.Decline("%v is %s", n.name, n.phase())
	}
	n.passing = stopping
	return n.lifecycle.Start(func() string {
		n.view.Stop()
		return stopped
	})
}

func (n *node) notify() error {
	if n.listener == nil {
		return checker.Decline("%v has no listener", n.name)
	}
	event, err := n.listener.Next(checker.NoWait())
	if err != nil {
		return checker.Decline("no event is due at %v", n.name)
	}
	n.heard = event
	return nil
}
