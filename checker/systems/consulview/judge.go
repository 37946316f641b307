package consulview

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/model/tla"
)

var lockSpec = sync.OnceValues(func() (*history.Spec, error) { return history.Builtin("lock") })

func judgeRecord(env *checker.Env, r *record) error {
	r.mu.Lock() // on real time, a cancelled call may only now be ending
	defer r.mu.Unlock()
	lockErr := judgeLock(env, r)
	var errs []error
	if len(r.Breaches) > 0 {
		errs = append(errs, errors.New(strings.Join(r.Breaches, "\n")))
	}
	if err := cmp.Or(r.checkOverlaps(), firstError(r.Nodes, (*nodeRecord).checkTokens)); err != nil {
		errs = append(errs, err)
	}
	for _, n := range r.Nodes {
		if err := (conduct{n, r.Timing, r.FakeTime}).judge(); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", n.ID, err))
		}
	}
	if len(errs) > 0 && (errors.Is(lockErr, checker.ErrIncomplete) || errors.Is(lockErr, checker.ErrVacuous)) {
		lockErr = nil // a breach is no less one for it
	}
	return errors.Join(lockErr, errors.Join(errs...))
}

func judgeLock(env *checker.Env, r *record) error {
	spec, err := lockSpec()
	if err != nil {
		return err
	}
	events, err := r.lockHistory()
	if err != nil {
		return err
	}
	if err := checker.Linearizable(env, spec, events); err != nil {
		return fmt.Errorf("judging the terms and writes as those of one lock: %w", err)
	}
	return nil
}

// lockHistory reads each term as an owner that holds the lock at least from its gain until
// it was last seen. Only an operator's upset may end that sooner. Each era has a lock of its own.
func (r *record) lockHistory() (history.History, error) {
	type entry struct {
		order int
		add   func()
	}
	var recorder history.Recorder
	var entries []entry
	operation := func(era, from, to int, f string, value, result tla.Value, happened bool) {
		var call history.Call
		process := len(entries) / 2
		entries = append(entries,
			entry{from, func() { call = recorder.Invoke(process, f, tla.Int(era), value) }},
			entry{to, func() {
				if happened {
					call.OK(result)
				} else {
					call.Fail()
				}
			}})
	}
	for _, n := range r.Nodes {
		for _, term := range n.Terms {
			grant := n.grantOf(term)
			if grant == nil {
				return nil, fmt.Errorf("%s led with the token %d, which is not that of a lock that it was granted", n.ID, term.Token)
			}
			owner, heldUntil := tla.String(fmt.Sprintf("%s at %v", n.ID, term.From.At)), term.LastSeen.Order
			for _, upset := range r.Upsets {
				if upset.outlasts(grant.From) {
					heldUntil = min(heldUntil, max(upset.From.Order, grant.From.Order))
				}
			}
			era := r.era(grant)
			operation(era, grant.From.Order, term.From.Order, "acquire", owner, tla.Int(term.Token), true)
			operation(era, heldUntil, max(term.To.Order, heldUntil), "lapse", owner, history.Null, true)
		}
	}
	for _, write := range r.Writes {
		operation(0, write.From.Order, write.To.Order, "write", tla.Int(write.Token), history.Null, write.Taken)
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.order, b.order) })
	for _, entry := range entries {
		entry.add()
	}
	return recorder.History(), nil
}

// grantOf returns the call that won a term, or nil.
func (n *nodeRecord) grantOf(term *termRecord) *exchange {
	for _, call := range n.Calls {
		if call.Kind == wire.Acquire && call.Reply.Token == term.Token && term.Token > 0 {
			return call
		}
	}
	return nil
}
