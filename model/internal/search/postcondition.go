package search

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
)

// conclude checks the postconditions once a search has ended. One that fails
// decides the verdict, unless there is a counterexample, which says more.
func (w *worker) conclude(o *Outcome) {
	w.SetCounterExample(o.Display)
	f := w.assume(w.plan.Postconditions)
	switch {
	case f == nil:
	case o.Trace == nil:
		o.Finding = f.finding()
	case f.verdict == Assumption:
		o.Notes = append(o.Notes, fmt.Sprintf("the postcondition %s is false too", f.violated))
	default:
		o.Notes = append(o.Notes, "a postcondition could not be evaluated: "+firstLine(f.err))
	}
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// conclude checks the postconditions in a store of their own, as the walkers have given theirs up.
func (s *simulation) conclude(ctx context.Context) {
	// A time limit or Ctrl-C is the usual end of a simulation, so they get a little while after that.
	const grace = 5 * time.Second
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
	}
	budget := flat.NewBudget(s.options.MaxMemory)
	defer budget.StopWith(ctx)()
	run := eval.NewRun(s.analysis, budget, s.options.Settings)
	run.Stats = s.outcome.Stats
	w, err := newWorker(run, s.options.Only, false)
	if err == nil {
		err = w.Try(func() {
			w.RestoreRegisters(&s.memory)
			w.RestoreWitnesses(&s.memory)
		})
	}
	if err != nil {
		s.outcome.Notes = append(s.outcome.Notes, "the postconditions could not be evaluated: "+firstLine(err))
		return
	}
	w.conclude(&s.outcome)
	s.outcome.addNotes(run.Notes())
}
