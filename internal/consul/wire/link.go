package wire

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Mode is a way for a call to go wrong.
type Mode string

// The modes.
const (
	Refuse      Mode = "refuse"       // the connection is refused
	Drop        Mode = "drop"         // requests and replies vanish, so the call hangs
	NoLeader    Mode = "no-leader"    // Consul's servers are holding an election
	Deny        Mode = "deny"         // the ACL token may not do it
	DenyKey     Mode = "deny-key"     // the ACL token may use sessions, but not the key
	SlowCommit  Mode = "slow-commit"  // an Admitter commits a lock Delay after it tested the lock-delay
	LoseReply   Mode = "lose-reply"   // Consul serves the call, and the connection breaks
	LateReply   Mode = "late-reply"   // the reply takes Delay, and arrives even if the call was cancelled
	LateFailure Mode = "late-failure" // the same, but the call fails
	LateRequest Mode = "late-request" // Consul serves the call after Delay, even if the caller has given up
)

// ErrInjected is the error of a call that a Link has made fail.
var ErrInjected = errors.New("injected network failure")

// Fault is something that goes wrong with some calls.
type Fault struct {
	Mode  Mode
	Kinds []Kind        `json:",omitempty"` // none means all
	Delay time.Duration `json:",omitempty"`
}

// Link is one client's unreliable way to Consul. It is safe for concurrent use.
type Link struct {
	Next http.RoundTripper
	// Watch, if set, is told of each call, and returns what to tell when the call ends.
	Watch func(context.Context, Call) func(Reply)

	mu       sync.Mutex
	faults   []*Fault
	straying sync.WaitGroup
	hanging  atomic.Int64
}

// Break applies a fault until heal is called. Of several that fit a call, the oldest counts.
func (l *Link) Break(fault Fault) (heal func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.faults = append(l.faults, &fault)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.faults = slices.DeleteFunc(l.faults, func(f *Fault) bool { return f == &fault })
	}
}

// Wait returns when every late request has been served.
func (l *Link) Wait() { l.straying.Wait() }

// Hanging reports whether a caller still waits for a call that was dropped, as it may long after the fault.
func (l *Link) Hanging() bool { return l.hanging.Load() > 0 }

func (l *Link) hang(ctx context.Context) error {
	l.hanging.Add(1)
	defer l.hanging.Add(-1)
	<-ctx.Done()
	return ctx.Err()
}

func (l *Link) faultFor(call Call) Fault {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, fault := range l.faults {
		if len(fault.Kinds) == 0 || slices.Contains(fault.Kinds, call.Kind) {
			return *fault
		}
	}
	return Fault{}
}

// RoundTrip sends a request through the faults.
func (l *Link) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	call, err := ParseCall(request)
	if err != nil {
		return nil, err
	}
	var reply Reply
	if l.Watch != nil {
		ended := l.Watch(request.Context(), call)
		defer func() { ended(reply) }()
	}
	response, err := l.send(request, call)
	if err != nil {
		return nil, err
	}
	if response, err = l.receive(request.Context(), call, response); err != nil {
		return nil, err
	}
	if reply, err = ParseReply(request, call, response); err != nil {
		return nil, err
	}
	return response, nil
}

func (l *Link) send(request *http.Request, call Call) (*http.Response, error) {
	ctx := request.Context()
	switch fault := l.faultFor(call); fault.Mode {
	case Refuse:
		return nil, ErrInjected
	case Drop:
		return nil, l.hang(ctx)
	case NoLeader:
		return Respond(http.StatusInternalServerError, "No cluster leader"), nil
	case Deny:
		return Denial(request), nil
	case DenyKey:
		if OnKey(request) {
			return Denial(request), nil
		}
	case SlowCommit:
		if consul, can := l.Next.(Admitter); can && call.Kind == Acquire {
			return l.commitSlowly(ctx, consul.Admit(request.WithContext(context.Background())), fault.Delay)
		}
	case LateRequest:
		sent := time.Now()
		if err := pause(ctx, fault.Delay); err != nil {
			if request.Method != http.MethodGet {
				l.stray(sent.Add(fault.Delay), func() (*http.Response, error) { return l.sendAnyway(request) })
			}
			return nil, err
		}
	}
	return l.Next.RoundTrip(request)
}

func (l *Link) commitSlowly(ctx context.Context, commit Commit, delay time.Duration) (*http.Response, error) {
	due := time.Now().Add(delay)
	if err := pause(ctx, delay); err != nil {
		l.stray(due, commit)
		return nil, err
	}
	return commit()
}

// stray finishes a request that its caller has given up on.
func (l *Link) stray(at time.Time, commit Commit) {
	l.straying.Go(func() {
		time.Sleep(time.Until(at))
		if response, err := commit(); err == nil {
			response.Body.Close()
		}
	})
}

func (l *Link) sendAnyway(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return l.Next.RoundTrip(request.WithContext(ctx))
}

// receive applies the fault that is in force when the reply comes, which for a blocking query is much later.
func (l *Link) receive(ctx context.Context, call Call, response *http.Response) (*http.Response, error) {
	if _, err := Buffer(&response.Body); err != nil {
		return nil, err
	}
	switch fault := l.faultFor(call); fault.Mode {
	case Refuse, LoseReply:
		return nil, ErrInjected
	case Drop:
		return nil, l.hang(ctx)
	case LateReply, LateFailure:
		if deadline, bounded := ctx.Deadline(); bounded && time.Until(deadline) <= fault.Delay {
			<-ctx.Done()
			return nil, ctx.Err()
		}
		time.Sleep(fault.Delay)
		if fault.Mode == LateFailure {
			return nil, ErrInjected
		}
	}
	return response, nil
}

func pause(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
	return ctx.Err()
}
