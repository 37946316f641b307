package search

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// ancestry returns the numbers of the states on a failure's trace.
func (s *searcher) ancestry(f *failure) []uint64 {
	var numbers []uint64
	switch {
	case f.lasso != nil:
		for _, number := range f.lasso.States {
			numbers = append(numbers, uint64(number))
		}
		return numbers
	case f.last == noParent:
	case s.archive != nil:
		numbers = s.archive.lineage(s.archive.numbers[f.last])
	default:
		for number := f.last; number != noParent; number = s.layout.parent(s.states.At(uint32(number))) {
			numbers = append(numbers, uint64(number))
		}
	}
	slices.Reverse(numbers)
	return numbers
}

// rowOf returns the row of a state by its number in the whole search. On disk it may halt.
func (s *searcher) rowOf(number uint64) []value.ID {
	if s.archive != nil {
		row := make([]value.ID, s.layout.width())
		s.archive.read(int(number), row)
		return row
	}
	return s.states.At(uint32(number))
}

func (s *searcher) pathOf(f *failure) [][]value.ID {
	var path [][]value.ID
	for _, number := range s.ancestry(f) {
		path = append(path, s.layout.state(s.rowOf(number)))
	}
	if f.beyond != nil {
		path = append(path, f.beyond)
	}
	return path
}

func (s *searcher) describe(f *failure, outcome *Outcome) {
	outcome.Finding = f.finding()
	if f.verdict == Incomplete {
		return
	}
	if f.culprit.Role == InAllStates && f.beyond == nil {
		outcome.Rank = int(s.numberOf(int(f.last))) + 1
	}
	b := behaviour{states: s.pathOf(f), seeds: s.ancestry(f), loop: -1}
	if f.lasso != nil {
		b.loop = f.lasso.Loop
	}
	if len(b.states) > 0 {
		s.run.Output = nil
		if f.lasso == nil {
			outcome.Stats.Diameter = max(outcome.Stats.Diameter, len(b.states))
		}
		if f.lasso != nil && s.plan.View != nil {
			b = s.retrace(b, f.lasso, outcome)
		}
		s.workers[0].report(b, s.run.Program.Variables, outcome)
	}
}

// behaviour is a run of states, each with the seed that its successors were generated from.
type behaviour struct {
	states [][]value.ID
	seeds  []uint64
	loop   int // -1 if it is finite
	// closing is where the last step leads, if that is known. Under a view it need not be states[loop].
	closing []value.ID
}

// following returns the position that comes after one in a lasso of some length.
func following(position, length, loop int) int {
	if position+1 < length {
		return position + 1
	}
	return loop
}

// report gives an outcome its trace, and names the steps by generating them again.
func (w *worker) report(b behaviour, variables []string, outcome *Outcome) {
	known := map[value.ID]tla.Value{}
	trace := &tla.Trace{Variables: variables}
	trace.Steps = slices.Grow(trace.Steps, len(b.states))[:len(b.states)]
	// Going backwards, a log that grows is exported once, and earlier states share its items.
	for i, state := range slices.Backward(b.states) {
		trace.Steps[i].State = ExportState(w.Heap, variables, state, known)
	}
	for i := 1; i < len(b.states); i++ {
		trace.Steps[i].Action = w.nameStep(b, i-1, b.states[i])
	}
	if last := len(b.states) - 1; b.loop >= 0 {
		trace.Loop = &tla.Loop{To: b.loop}
		closing := b.closing
		if closing == nil {
			closing = b.states[b.loop]
		}
		trace.Loop.Action = w.nameStep(b, last, closing)
	}
	outcome.Trace, outcome.Display = trace, trace
	if w.plan.Alias != nil {
		w.applyAlias(b, outcome)
	}
}

func (w *worker) nameStep(b behaviour, from int, to []value.ID) (action tla.Action) {
	if slices.Equal(b.states[from], to) {
		return action
	}
	// The search has been here before, so a fault can only come after the step that is wanted.
	_ = w.Try(func() {
		w.eachStep(b.states[from], from+1, b.seeds[from], func(taken tla.Action, successor []value.ID) bool {
			if slices.Equal(successor, to) || w.sameView(successor, to) && action.Name == "" {
				action = taken
			}
			return !slices.Equal(successor, to)
		})
	})
	return action
}

func (w *worker) sameView(a, b []value.ID) bool {
	view := func(state []value.ID) value.ID {
		copy(w.Current, state)
		return w.plan.View.Value()
	}
	return w.plan.View != nil && view(a) == view(b)
}

// eachStep yields a state's steps with their names. It yields those before a fault, too.
func (w *worker) eachStep(state []value.ID, level int, seed uint64, yield func(tla.Action, []value.ID) bool) {
	var actions []tla.Action
	var successors [][]value.ID
	w.At(state, level)
	w.Reseed(eval.ForSteps, seed)
	_ = w.Try(func() {
		w.plan.Next.Each(func() bool {
			actions = append(actions, ExportAction(w.Heap, w.plan.Actions[w.Action()], w.AppendArguments(nil), nil))
			successors = append(successors, slices.Clone(w.Next))
			return true
		})
	})
	for i, action := range actions {
		if !yield(action, successors[i]) {
			return
		}
	}
}

// applyAlias shows each state as the configuration's ALIAS does. A state for which that fails is shown as it is, with a note.
func (w *worker) applyAlias(b behaviour, outcome *Outcome) {
	trace := outcome.Trace
	display := &tla.Trace{Steps: slices.Clone(trace.Steps), Loop: trace.Loop}
	noted := false
	for i := range display.Steps {
		names := trace.Variables
		record, err := w.alias(b, i, trace.Steps[i].Action)
		if err == nil {
			names, display.Steps[i].State = nil, tla.State{}
			for field, shown := range record.Pairs() {
				names = append(names, field.Text())
				display.Steps[i].State[field.Text()] = shown
			}
		} else if !noted {
			noted = true
			outcome.Notes = append(outcome.Notes, fmt.Sprintf("the ALIAS failed at step %d, which is shown as it is: %s", i, firstLine(err)))
		}
		for _, name := range names {
			if !slices.Contains(display.Variables, name) {
				display.Variables = append(display.Variables, name)
			}
		}
	}
	outcome.Display = display
}

// alias evaluates the ALIAS for one state of a behaviour, and the action that led to it.
func (w *worker) alias(b behaviour, i int, action tla.Action) (record tla.Value, err error) {
	next := following(i, len(b.states), b.loop)
	if next < 0 {
		next = i // a finite behaviour stays in its last state
	}
	if i == 0 {
		action.Name = "Init"
	}
	w.Between(b.states[i], b.states[next], i+1)
	w.SetHistory(func() [][]value.ID { return b.states[:i+1] })
	w.SetAction(&action)
	defer w.SetAction(nil)
	err = w.Try(func() { record = w.Export(w.plan.Alias.Value(), nil) })
	if err == nil && !record.IsRecord() {
		err = fmt.Errorf("%s is not a record", w.plan.Alias.Name)
	}
	return record, err
}

// ExportState names a state's values.
func ExportState(h *value.Heap, variables []string, state []value.ID, known map[value.ID]tla.Value) tla.State {
	named := make(tla.State, len(variables))
	for i, name := range variables {
		named[name] = h.Export(state[i], known)
	}
	return named
}

// ExportAction names an action's arguments. It leaves out one that has no value.
func ExportAction(h *value.Heap, signature eval.Signature, args []value.ID, known map[value.ID]tla.Value) tla.Action {
	action := tla.Action{Name: signature.Name}
	for i, id := range args {
		if id != value.None {
			action.Args = append(action.Args, tla.Arg{Name: signature.Params[i], Value: h.Export(id, known)})
		}
	}
	return action
}
