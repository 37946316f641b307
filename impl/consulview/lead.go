package consulview

import (
	"context"
	"errors"
)

// Work is what a leader does. It must return soon after ctx ends, and send token with
// every write to a shared resource.
type Work func(ctx context.Context, token uint64) error

// Lead takes part in the election until ctx ends, and calls work once in each term. It
// starts the view, trying again for as long as that fails, and stops it before returning.
//
// The work's context ends with the term or with ctx. When ctx ends, the view keeps the key
// and its lease until work has returned, so that a successor's work does not overlap with
// it. Lead then returns nil, or work's error if that is more than the cancellation.
//
// If work returns while it could go on, the view leaves the election and Lead returns what
// work did. If it returns because its term ended, Lead waits for the next term.
//
// Stop does not wait for the work. It makes Lead return ErrStopped.
func (v *View) Lead(ctx context.Context, work Work) error {
	taking, stopTaking := context.WithCancel(ctx)
	defer stopTaking()
	if !v.beginLead(stopTaking) {
		return errors.New("consulview: Lead is already running on this view")
	}
	defer v.endLead()
	defer v.Stop()

	v.keepStarting(taking)
	for event := range v.Events(taking) {
		if !event.Leading {
			continue
		}
		finished, err := v.serve(ctx, event.Term, work)
		if finished {
			return err
		}
	}
	if ctx.Err() == nil {
		return ErrStopped
	}
	return nil
}

// beginLead reports false if Lead is running already.
func (v *View) beginLead(stop context.CancelFunc) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.stopLead != nil {
		return false
	}
	v.stopLead = stop
	return true
}

func (v *View) endLead() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stopLead = nil
}

// interruptLead makes Lead take no further term, even if it has yet to join.
func (v *View) interruptLead() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.stopLead != nil {
		v.stopLead()
	}
}

// keepStarting returns when a Start has succeeded or ctx has ended.
func (v *View) keepStarting(ctx context.Context) {
	retry := newBackoff(v.config)
	for ctx.Err() == nil {
		err := v.Start(ctx)
		if err == nil {
			return
		}
		if ctx.Err() == nil {
			v.log.Warn("could not join the election", "error", err)
		}
		sleep(ctx, retry.next())
	}
}

// serve does one term's work, and reports whether Lead is to return.
func (v *View) serve(ctx context.Context, term *Term, work Work) (finished bool, err error) {
	// Deriving from the term cancels the work in the very step that ends the term.
	working, cancel := context.WithCancelCause(term.ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()

	err = work(working, term.Token())
	if endedBy(working, err) || endedBy(ctx, err) {
		err = nil
	}
	current, _ := v.Term() // which reads the clock, as the lease may have ended ahead of its timer
	if ctx.Err() != nil || current == term {
		return true, err
	}
	if err != nil {
		v.log.Warn("the work failed after its term had ended", "token", term.token, "error", err)
	}
	return false, nil
}

// endedBy reports whether err says no more than that ctx has ended.
func endedBy(ctx context.Context, err error) bool {
	return ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx)))
}
