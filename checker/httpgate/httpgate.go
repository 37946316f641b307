// Package httpgate holds a client's HTTP requests, and their replies, until a driver says
// how each one ends. Make a [Gate] the Transport of the client that the code uses.
//
//	gate.Pass(call)   the server sees the request, and the client gets the reply
//	gate.Fail(call)   the client gets ErrInjected
//	gate.Serve(call)  the server sees the request, and the reply is held
//
// So Serve and then Pass is a late reply, and Serve and then Fail is a lost one.
package httpgate

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/lockstep/lockstep/checker"
)

// ErrInjected is what a client gets for a call that the driver has failed.
var ErrInjected = errors.New("injected network failure")

// A Gate is an [http.RoundTripper] that holds calls. Note is what the driver keeps with each,
// such as the name of the action that lets it through. Any number of clients may use a Gate
// at once. One goroutine, the driver's, ends their calls.
type Gate[Note any] struct {
	// Next is the server. It runs on the driver's goroutine, so it must answer without waiting for a later step.
	Next http.RoundTripper
	// Inspect sees each new call on the client's goroutine, and may fill in its Note. A call that
	// it does not hold goes straight to Next, and an error fails it. If nil, all calls are held.
	Inspect func(*Call[Note]) (hold bool, err error)

	gate checker.Gate[*Call[Note], *http.Response]
}

// A Call is a held request or, once it has been answered, a held reply.
// It is withdrawn if the request's context ends, unless it is kept.
type Call[Note any] struct {
	Request *http.Request
	Note    Note

	answered bool
	response *http.Response
	kept     atomic.Bool
}

// Answered reports whether it is the reply that is held.
func (c *Call[Note]) Answered() bool { return c.answered }

// Answer gives the call a reply of the driver's own, which stays held. Nil stands for a failure.
func (c *Call[Note]) Answer(response *http.Response) {
	c.answered = true
	c.response = response
}

// Keep has the client wait for the call's end even if its context ends. It stands for a
// request, or a reply, that is too far on its way to be recalled.
func (c *Call[Note]) Keep() { c.kept.Store(true) }

// RoundTrip holds a request until the driver ends its call.
func (g *Gate[Note]) RoundTrip(request *http.Request) (_ *http.Response, err error) {
	defer func() {
		if err != nil && request.Body != nil {
			request.Body.Close() // no server may have had it to close
		}
	}()
	call := &Call[Note]{Request: request}
	if g.Inspect != nil {
		hold, err := g.Inspect(call)
		if err != nil {
			return nil, err
		}
		if !hold {
			return g.Next.RoundTrip(request)
		}
	}
	waiting, withdraw := context.WithCancel(context.Background())
	defer withdraw()
	stop := context.AfterFunc(request.Context(), func() {
		if !call.kept.Load() {
			withdraw()
		}
	})
	defer stop()
	response, err := g.gate.Hold(waiting, call)
	switch {
	case err != nil:
		return nil, request.Context().Err()
	case response == nil:
		return nil, ErrInjected
	}
	return response, nil
}

// Held returns the held calls, oldest first.
func (g *Gate[Note]) Held() []*Call[Note] { return g.gate.Held() }

// Find returns the oldest held call that matches. If there is none it declines, as Do should then.
func (g *Gate[Note]) Find(match func(*Call[Note]) bool) (*Call[Note], error) {
	for _, call := range g.Held() {
		if match(call) {
			return call, nil
		}
	}
	return nil, checker.Decline("no such request is held")
}

// Serve sends a call's request to the server, unless it has been answered. The reply stays held.
func (g *Gate[Note]) Serve(call *Call[Note]) error {
	if call.answered {
		return nil
	}
	// A client that gives up cannot stop a server that has the request.
	response, err := g.Next.RoundTrip(call.Request.WithContext(context.WithoutCancel(call.Request.Context()))) //nolint:bodyclose // the client or Fail closes it
	if err == nil {
		call.Answer(response)
	}
	return err
}

// Pass serves a call if need be, and gives the client the reply.
func (g *Gate[Note]) Pass(call *Call[Note]) error {
	if _, err := g.Find(checker.Is(call)); err != nil {
		return err
	}
	if err := g.Serve(call); err != nil {
		return err
	}
	return g.gate.Release(checker.Is(call), call.response)
}

// Fail gives the client [ErrInjected]. If the call has been served, its reply is lost.
func (g *Gate[Note]) Fail(call *Call[Note]) error {
	err := g.gate.Release(checker.Is(call), nil)
	if err == nil && call.response != nil {
		return call.response.Body.Close()
	}
	return err
}

// Close fails every call that is held, and every later one that would be.
func (g *Gate[Note]) Close() { g.gate.Open(nil) }
