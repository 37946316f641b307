package consulview

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/model/tla"
)

// A node is one view, with its calls to Consul held at a gate.
type node struct {
	name tla.Value
	view *consulview.View
	gate checker.Gate[*heldCall, passage]

	starts   int
	created  int          // sessions, since the last Start
	phase    atomic.Value // a string: starting, running, stopping or stopped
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

// A heldCall is a request that has not reached Consul or, once it has a passage, a late reply.
type heldCall struct {
	wire.Call
	request *http.Request
	run     int
	sent    time.Time
	late    *passage

	step     wire.Kind   // of the model's action that it is part of
	admitted wire.Commit // set once Consul has begun to serve it
}

// continues reports whether two calls are of one step, as they are if they share a deadline.
func (h *heldCall) continues(earlier *heldCall) bool {
	return earlier != nil && h.request.Context() == earlier.request.Context()
}

// A passage is how a call ends: with a response, or with a failure if there is none.
type passage struct {
	response *http.Response
	reply    wire.Reply
	grant    int // which grant of the lock it reports, from 1
	late     bool
}

func (n *node) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	call, err := wire.ParseCall(request)
	if err != nil {
		return nil, err
	}
	run, _ := ctx.Value(runKey{}).(int)
	held := heldCall{Call: call, request: request, run: run, sent: time.Now(), step: call.Kind}
	if earlier := n.unfinished.Load(); held.continues(earlier) {
		held.step, held.sent = earlier.step, earlier.sent
	} else if err := ctx.Err(); err != nil {
		return nil, err
	} else if call.Kind == wire.Peek {
		held.step, held.Session = wire.Acquire, n.view.Session() // the lock that follows will name it
	}
	// Cancelling does not recall an acquire, which Consul may still serve, nor a reply.
	if held.step == wire.Acquire {
		ctx = context.Background()
	}
	p, err := n.gate.Hold(ctx, &held)
	if p.late {
		reply, late := held, p
		reply.late = &late
		p, err = n.gate.Hold(context.Background(), &reply)
	}
	if err == nil && p.response == nil {
		err = wire.ErrInjected
	}
	return p.response, err
}

// find returns the oldest held request, or late reply, of a kind. Run 0 stands for any.
func (n *node) find(kind wire.Kind, run int, late bool) (*heldCall, error) {
	for _, held := range n.gate.Held() {
		if held.step == kind && (run == 0 || held.run == run) && (held.late != nil) == late {
			return held, nil
		}
	}
	if late {
		return nil, fmt.Errorf("%w: no reply to a %s call of %v is on its way", checker.ErrDeclined, kind, n.name)
	}
	return nil, fmt.Errorf("%w: %v is making no such %s call", checker.ErrDeclined, n.name, kind)
}

func (n *node) release(held *heldCall, p passage) error {
	if held.step == wire.Acquire && !p.late {
		n.grant = p.grant
	}
	return n.gate.Release(checker.Is(held), p)
}

func (n *node) deliver(held *heldCall) error {
	p := *held.late
	p.late = false
	return n.release(held, p)
}

func (n *node) enter(from, to string) error {
	if !n.phase.CompareAndSwap(from, to) {
		return fmt.Errorf("%w: %v is %s", checker.ErrDeclined, n.name, n.phase.Load())
	}
	return nil
}

func (n *node) notify() error {
	if n.listener != nil {
		polling, cancel := context.WithCancel(context.Background())
		cancel()
		if event, err := n.listener.Next(polling); err == nil {
			n.heard = event
			return nil
		}
	}
	return fmt.Errorf("%w: no event is due at %v", checker.ErrDeclined, n.name)
}
