package consulview

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

var lockSpec = sync.OnceValues(func() (*history.Spec, error) { return history.Builtin("lock") })

func judgeRecord(env *checker.Env, r *record) error {
	var lockErr error
	errs := []error{r.Err()}
	r.Note(func(checker.Moment) { // on real time, a cancelled call may only now be ending
		lockErr = judgeLock(env, r)
		errs = append(errs, cmp.Or(r.checkOverlaps(), firstError(r.Nodes, (*nodeRecord).checkTokens)))
		for _, n := range r.Nodes {
			if err := (conduct{n, r.Timing, r.FakeTime}).judge(); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", n.ID, err))
			}
		}
	})
	err := errors.Join(errs...)
	if err != nil && errors.Is(lockErr, checker.ErrIncomplete) {
		return err // a breach is no less one for it
	}
	return errors.Join(lockErr, err)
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

// lockHistory reads each term as an owner that holds the lock at least until its grant arrived, and
// until it was last seen. Only an operator's upset may end that sooner. Each era has a lock of its own.
func (r *record) lockHistory() (history.History, error) {
	var operations []checker.Operation
	for _, n := range r.Nodes {
		for _, term := range n.Terms {
			grant := n.grantOf(term)
			if grant == nil {
				return nil, fmt.Errorf("%s led with the token %d, which is not that of a lock that it was granted", n.ID, term.Token)
			}
			heldUntil := later(term.LastSeen, grant.To)
			for _, upset := range r.Upsets {
				if upset.outlasts(grant.From) {
					heldUntil = earlier(heldUntil, later(upset.From, grant.From))
				}
			}
			era := tla.Int(r.era(grant))
			owner := tla.String(fmt.Sprintf("%s at %v", n.ID, term.From.At))
			operations = append(operations,
				checker.Operation{From: grant.From, To: term.From, F: "acquire", Key: era, Value: owner, Result: tla.Int(term.Token)},
				checker.Operation{From: heldUntil, To: later(term.To, heldUntil), F: "lapse", Key: era, Value: owner})
		}
	}
	for _, write := range r.Writes {
		operations = append(operations,
			checker.Operation{From: write.From, To: write.To, F: "write", Key: tla.Int(0), Value: tla.Int(write.Token), Failed: !write.Taken})
	}
	return checker.HistoryOf(operations), nil
}

// grantOf returns the call that won a term, or nil.
func (n *nodeRecord) grantOf(term *termRecord) *exchange {
	grant, _ := lists.Find(n.Calls, func(e *exchange) bool { return e.Kind == wire.Acquire && e.Reply.Token == term.Token && term.Token > 0 })
	return grant
}
