package consulview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/lists"
)

// conduct judges one view's calls, terms and log by what the library documents.
type conduct struct {
	*nodeRecord
	timing
	fakeTime bool
}

func (c conduct) judge() error {
	err := cmp.Or(firstError(c.Calls, c.checkCall), firstError(c.Lifecycle, c.checkStart))
	if err != nil || !c.fakeTime {
		return err
	}
	return cmp.Or(firstError(c.Terms, c.checkTerm), firstError(c.Lifecycle, c.checkPace), c.checkLog())
}

func firstError[T any](items []T, check func(T) error) error {
	for _, item := range items {
		if err := check(item); err != nil {
			return err
		}
	}
	return nil
}

func (e *exchange) fault(format string, args ...any) error {
	return fmt.Errorf("its %s call at %v %s", e.Kind, e.From.At, fmt.Sprintf(format, args...))
}

// thread returns the calls of some kinds that follow from one Start.
func (c conduct) thread(run int, kinds ...wire.Kind) []*exchange {
	return lists.Where(c.Calls, func(e *exchange) bool { return e.Run == run && slices.Contains(kinds, e.Kind) })
}

// parting reports whether a call is one of those that end a run. A watch may destroy a session too.
func (c conduct) parting(e *exchange) bool {
	return e.Kind == wire.Release || e.Kind == wire.Destroy && slices.ContainsFunc(c.Calls, func(release *exchange) bool {
		return release.Kind == wire.Release && release.Run == e.Run && release.From.Order < e.From.Order
	})
}

func (c conduct) checkCall(e *exchange) error {
	timeout := c.CallTimeout
	if e.Index > 0 {
		timeout += c.WaitTime + c.WaitTime/16
	}
	switch {
	case e.Run == 0:
		return e.fault("lacks the values of the caller's context")
	case e.Timeout == 0 || e.Timeout > timeout || c.fakeTime && e.Timeout < timeout:
		return e.fault("has the timeout %v, not %v", e.Timeout, timeout)
	case (e.Kind == wire.Read || e.Kind == wire.List) && !e.Consistent:
		return e.fault("does not ask for a consistent answer")
	case e.Index > 0 && (e.Wait != c.WaitTime || e.Run == lookUpRun):
		return e.fault("waits for %v", e.Wait)
	case e.Kind == wire.Create:
		return c.checkSession(e)
	}
	return nil
}

func (c conduct) checkSession(e *exchange) error {
	settings := cmp.Or(e.Settings, &wire.Settings{})
	ttl, _ := time.ParseDuration(settings.TTL)
	delay, _ := time.ParseDuration(settings.LockDelay)
	switch {
	case ttl != c.SessionTTL:
		return e.fault("asks for the TTL %q, not %v", settings.TTL, c.SessionTTL)
	case delay <= c.Lease*105/100 || delay > c.Lease*106/100:
		return e.fault("asks for the lock-delay %q, not just over 105%% of the lease of %v", settings.LockDelay, c.Lease)
	case settings.Behavior == api.SessionBehaviorDelete || settings.NodeChecks == nil || len(*settings.NodeChecks) > 0:
		return e.fault("asks for a session that deletes its keys, or that a health check can end")
	}
	return nil
}

// checkStart asks that a Start which called Consul fails exactly if one of its two calls did.
func (c conduct) checkStart(start *lifecycleCall) error {
	calls := c.thread(start.Run, wire.Create, wire.Acquire)
	if start.Run == 0 || len(calls) == 0 {
		return nil
	}
	if joined := len(calls) >= 2 && calls[0].Reply.OK && calls[1].Reply.OK; joined == start.Failed {
		return fmt.Errorf("its Start at %v failed: %t, but its calls succeeded: %t", start.From.At, start.Failed, joined)
	}
	return nil
}

// leaseEnd is when the lease runs out, by the replies that came before a time.
func (c conduct) leaseEnd(session string, before time.Duration) (end time.Duration) {
	for _, e := range c.Calls {
		if (e.Kind == wire.Create || e.Kind == wire.Renew) && e.Reply.Session == session && e.To.At < before {
			end = e.From.At + c.Lease
		}
	}
	return end
}

// checkTerm asks that a term never outlasts its lease, and ends only for the cause that it gives.
func (c conduct) checkTerm(term *termRecord) error {
	grant := c.grantOf(term)
	if grant == nil {
		return nil // the lock's judge says so
	}
	began, ended := grant.To.At, term.To.At
	for at := began; at < ended; {
		end := c.leaseEnd(grant.Session, at+1)
		if end <= at {
			return fmt.Errorf("it led from %v to %v, but had no lease at %v", began, ended, at)
		}
		at = end
	}
	heard := func(kind wire.Kind) bool {
		return slices.ContainsFunc(c.Calls, func(e *exchange) bool {
			return e.Kind == kind && e.Run == grant.Run && e.To.At == ended && e.Reply.OK && e.Reply.Session != grant.Session
		})
	}
	justified := map[string]bool{
		consulview.ErrLeaseExpired.Error(): c.leaseEnd(grant.Session, ended) == ended,
		consulview.ErrSessionLost.Error():  heard(wire.Renew),
		consulview.ErrKeyLost.Error():      heard(wire.Read),
		consulview.ErrFloorRaised.Error(): slices.ContainsFunc(c.Calls, func(e *exchange) bool {
			return e.Kind == wire.Read && e.To.At == ended && e.Reply.Flags > term.Token
		}),
		consulview.ErrStopped.Error(): c.stopping(ended),
	}
	if !justified[term.Cause] {
		return fmt.Errorf("its term from %v ended at %v, for a cause that does not hold: %s", began, ended, term.Cause)
	}
	return nil
}

func (c conduct) stopping(at time.Duration) bool {
	return slices.ContainsFunc(c.Lifecycle, func(call *lifecycleCall) bool {
		return call.Run == 0 && call.From.At <= at && at <= call.To.At
	})
}

// checkLog asks for two notices a term, and for a warning at each failure that no caller is told of.
func (c conduct) checkLog() error {
	least, most := 0, 0
	for _, e := range c.Calls {
		parting := c.parting(e)
		lostSession := e.Kind == wire.Renew && e.Reply.Session == "" || e.Kind == wire.Destroy && !parting
		if e.Run == lookUpRun || e.Reply.OK && !lostSession {
			continue
		}
		if !parting && c.Lifecycle[e.Run-1].Failed {
			continue // Start returns this one
		}
		// A call that ends at the instant of a stop or of a term's end may count as interrupted.
		raced := c.stopping(e.To.At) || slices.ContainsFunc(c.Terms, func(term *termRecord) bool { return term.To.At == e.To.At })
		if parting || !e.Cancelled && !raced {
			least++
		}
		if !e.Cancelled {
			most++
		}
	}
	if c.Warnings < least || c.Warnings > most || c.Notices < 2*len(c.Terms) {
		return fmt.Errorf("it logged %d warnings for %d to %d failures, and %d notices for %d terms", c.Warnings, least, most, c.Notices, len(c.Terms))
	}
	return nil
}
