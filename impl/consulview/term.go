package consulview

import (
	"context"
	"errors"
	"time"
)

// Why a term ended, as context.Cause reports it for the term's context.
var (
	ErrStopped      = errors.New("consulview: the view was stopped")
	ErrLeaseExpired = errors.New("consulview: the lease ran out before Consul renewed it")
	ErrSessionLost  = errors.New("consulview: Consul invalidated the session")
	ErrKeyLost      = errors.New("consulview: the session no longer holds the key")
	ErrFloorRaised  = errors.New("consulview: the key's floor was raised above the term's token")
)

// Term is one unbroken period of leadership. Once ended, it never resumes.
type Term struct {
	token uint64
	ctx   context.Context
	end   context.CancelCauseFunc
}

// Token returns the fencing token, which is higher than that of every earlier term
// in the election. It is the key's ModifyIndex when the term began, or else just above
// the floor: see [View.RaiseFloor].
func (t *Term) Token() uint64 { return t.token }

// Context returns a context that is cancelled when the term ends. Its cause is one of
// ErrStopped, ErrLeaseExpired, ErrSessionLost, ErrKeyLost and ErrFloorRaised.
func (t *Term) Context() context.Context { return t.ctx }

// IsLeader reports whether the view leads. It makes no call to Consul.
func (v *View) IsLeader() bool {
	_, leading := v.Term()
	return leading
}

// Term returns the current term, or false if the view does not lead.
func (v *View) Term() (*Term, bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	term := v.liveTerm()
	return term, term != nil
}

// campaign tries the lock, and begins a term if Consul grants it in time.
func (v *View) campaign(ctx context.Context, r run, session string) (won bool, err error) {
	token, err := v.consul.acquire(ctx, session)
	if token == 0 {
		return false, err
	}
	if won = v.beginTerm(r, session, token); won {
		v.log.Info("leading", "token", token)
	}
	return won, nil
}

func (v *View) beginTerm(r run, session string, token uint64) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	// The view may have been stopped, or lost the session, while the reply was on its way.
	if !v.current(&r) || v.session != session {
		return false
	}
	if !v.leased() || v.liveTerm() != nil {
		return false
	}
	ctx, end := context.WithCancelCause(context.WithoutCancel(r.ctx))
	context.AfterFunc(ctx, func() { v.log.Info("no longer leading", "token", token, "cause", context.Cause(ctx)) })
	v.term = &Term{token, ctx, end}
	v.lapse = time.AfterFunc(time.Until(v.leaseEnd), func() { v.IsLeader() })
	v.stats.Terms++
	close(v.nextTerm)
	v.nextTerm = make(chan struct{})
	return true
}

// The methods below need v.mu.

func (v *View) leased() bool { return time.Now().Before(v.leaseEnd) }

// liveTerm returns the current term or nil. It reads the clock, because after the process
// has been paused the caller may run before the timer does.
func (v *View) liveTerm() *Term {
	if v.term == nil || v.term.ctx.Err() != nil {
		return nil
	}
	if !v.leased() {
		v.endTerm(ErrLeaseExpired)
		v.stats.LeasesExpired++
		return nil
	}
	return v.term
}

func (v *View) endTerm(cause error) {
	if v.term != nil {
		v.term.end(cause)
		v.lapse.Stop()
	}
}

// adopt takes a new or renewed session, and the lease that comes with it.
func (v *View) adopt(granted grant) {
	v.stats.LastRenewal = granted.sent
	term := v.liveTerm() // a renewal that comes too late must not revive the term
	v.session = granted.session
	v.leaseEnd = granted.sent.Add(v.config.Lease)
	if term != nil {
		v.lapse.Reset(time.Until(v.leaseEnd))
	}
}
