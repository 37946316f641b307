package search

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/symmetry"
	"github.com/lockstep/lockstep/model/internal/value"
)

// worker is one goroutine's evaluator and scratch space.
type worker struct {
	*eval.Evaluator
	plan     *eval.Plan
	searcher *searcher // nil in a simulation
	budget   *flat.Budget
	helping  atomic.Bool // a goroutine is running this worker

	checking *eval.Formula // the check that is being evaluated, if one is

	successors []value.ID // states, end to end
	actions    []int      // the action of each
	collect    func() bool
	reducer    *symmetry.Reducer
	recent     *recentStates // nil where every step counts
}

func newWorker(run *eval.Run, only []string, tuned bool) (*worker, error) {
	w := &worker{Evaluator: run.NewEvaluator(tuned), budget: run.Budget}
	w.collect = func() bool {
		if len(w.actions) == cap(w.actions) {
			w.budget.Charge(cap(w.actions) * (2 + len(w.Next))) // append is about to add a quarter
			w.Poll()
		}
		w.successors, w.actions = append(w.successors, w.Next...), append(w.actions, w.Action())
		return true
	}
	var err error
	if w.plan, err = w.Plan(only); err != nil {
		return nil, err
	}
	return w, nil
}

// start makes a run's first worker and checks the assumptions.
func start(run *eval.Run, only []string, notes *[]string) (*worker, *failure) {
	w, err := newWorker(run, only, run.Simulating)
	if err != nil {
		return nil, failed(err)
	}
	plan := w.plan
	if checks := slices.Concat(plan.InitChecks, plan.StateChecks, plan.StepChecks); plan.Init == nil && len(checks)+len(plan.ListedLiveness()) > 0 {
		return w, failed(source.Errorf(slices.Concat(run.Program.Invariants, run.Program.Properties)[0].Expr.Span,
			"the configuration lists something to check, but no SPECIFICATION, or INIT and NEXT, to check it on"))
	}
	if plan.Init != nil && plan.Next == nil {
		return w, failed(source.Errorf(plan.Init.Span(), "the configuration names an initial predicate, but no NEXT"))
	}
	if plan.Init == nil && len(run.Program.Variables) > 0 && len(plan.Assumptions)+len(plan.Postconditions) == 0 {
		return w, failed(errors.New("the configuration names no SPECIFICATION, or INIT and NEXT, so there is nothing to check"))
	}
	if plan.Init == nil {
		*notes = append(*notes, "the configuration names no behaviour, so only the assumptions were checked")
		return w, w.assume(slices.Concat(plan.Assumptions, plan.Postconditions))
	}
	if len(plan.Liveness) > 0 && len(plan.Constraints)+len(plan.ActionConstraints) > 0 {
		*notes = append(*notes, "liveness was checked only on behaviours that stay within the constraints")
	}
	if plan.View != nil && (plan.Serial || plan.Random) && !run.Simulating {
		*notes = append(*notes, "the spec uses registers or draws random values, so the states that the VIEW merges were not compared")
	}
	*notes = append(*notes, plan.Notes...)
	return w, w.assume(plan.Assumptions)
}

func (w *worker) assume(assumptions []*eval.Formula) *failure {
	var check *eval.Formula
	if err := w.Try(func() { check = w.firstBroken(assumptions) }); err != nil {
		return w.failed(err)
	}
	if check == nil {
		return nil
	}
	return &failure{
		verdict: Assumption, violated: check.Name, culprit: w.culprit(check),
		err: source.Errorf(check.Span, "this is false"), last: noParent,
	}
}

// FirstBroken returns the first check that does not hold, or nil.
func FirstBroken(checks []*eval.Formula) *eval.Formula {
	for _, check := range checks {
		if !check.Holds() {
			return check
		}
	}
	return nil
}

// generate fills successors and actions for a state. The seed fixes what the spec draws.
func (w *worker) generate(state []value.ID, level int, seed uint64) {
	w.standAt(state, level, seed)
	w.plan.Next.Each(w.collect)
}

// standAt gets ready to collect the successors of a state.
func (w *worker) standAt(state []value.ID, level int, seed uint64) {
	copy(w.Current, state)
	w.Level, w.successors, w.actions = level, w.successors[:0], w.actions[:0]
	w.Reseed(eval.ForSteps, seed)
}

func (w *worker) successor(i int) []value.ID {
	n := len(w.Current)
	return w.successors[i*n : (i+1)*n]
}

// findSuccessor returns a wanted successor, within the constraints, of the last
// state of a path, or nil. wanted is called with the successor in Current.
func (w *worker) findSuccessor(path [][]value.ID, seed uint64, wanted func(successor []value.ID) bool) []value.ID {
	level := len(path)
	state := path[level-1]
	w.Poll()
	w.generate(state, level, seed)
	for i := range w.actions {
		successor := w.successor(i)
		if BoundPassed(w.Evaluator, w.plan, state, successor, level) == nil && wanted(successor) {
			return slices.Clone(successor)
		}
	}
	return nil
}

// BoundPassed returns the first constraint that the target of a step does not meet, or else the first
// action constraint that the step does not meet, or nil. The order is TLC's, and decides which errors,
// effects and witnesses a step has. level is that of from. It leaves the target in Current.
func BoundPassed(e *eval.Evaluator, plan *eval.Plan, from, to []value.ID, level int) *eval.Formula {
	e.At(to, level+1)
	passed := FirstBroken(plan.Constraints)
	if passed != nil || len(plan.ActionConstraints) == 0 {
		return passed
	}
	e.Between(from, to, level)
	passed = FirstBroken(plan.ActionConstraints)
	e.At(to, level+1)
	return passed
}

// checkStep applies the constraints and the action properties to a step, and leaves its target in Current.
func (w *worker) checkStep(from, to []value.ID, level int) (inBounds bool, broken *eval.Formula) {
	inBounds = BoundPassed(w.Evaluator, w.plan, from, to, level) == nil
	if len(w.plan.StepChecks) > 0 {
		w.Between(from, to, level)
		broken = w.firstBroken(w.plan.StepChecks)
		w.At(to, level+1)
	}
	return inBounds, broken
}
