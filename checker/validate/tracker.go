package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

const (
	historyLength = 30      // steps kept to show how a failure came about
	tidyEvery     = 256     // lines
	leastMemory   = 4 << 20 // below this, compacting costs more than it frees
)

const errInterrupted = limitError("interrupted")

// node ends a behaviour that fits the log so far.
type node struct {
	state  model.State
	action *tla.Action // nil for an initial state or a stuttering step
	entry  *entry      // nil for an initial state or an unlogged step
	before *node
	broke  *violation // the first on the way here
}

type violation struct {
	name string
	line int
}

func (n *node) isBroken() bool { return n.broke != nil }

// tracker holds the states that fit the log.
type tracker struct {
	*model.Machine
	ctx       context.Context
	options   Options
	variables []string

	current  []*node
	previous []*node             // the states from which the last line was tried
	index    map[model.State]int // into the set that is being built
	actions  map[model.Label]*tla.Action
	cutAt    int // the line before which unlogged steps were last cut off, or 0

	lines, memoryLimit int
}

func newTracker(ctx context.Context, m *model.Model, machine *model.Machine, o Options) (*tracker, error) {
	t := &tracker{
		Machine: machine, ctx: ctx, options: o, variables: m.Variables(),
		index: map[model.State]int{}, actions: map[model.Label]*tla.Action{}, memoryLimit: leastMemory,
	}
	initial, err := t.Init()
	if err != nil {
		return nil, err
	}
	if len(initial) == 0 {
		return nil, errors.New("the model has no initial state")
	}
	for _, state := range initial {
		n := &node{state: state}
		if err := t.judge(n, 0); err != nil {
			return nil, err
		}
		t.current = append(t.current, n)
	}
	return t, nil
}

// advance moves past a line, and reports whether any state fits it.
func (t *tracker) advance(e *entry) (fitted bool, err error) {
	if t.lines++; t.lines%tidyEvery == 0 || len(t.current) > tidyEvery {
		if err := t.tidy(); err != nil {
			return false, err
		}
	}
	spare := t.previous[:0]
	if t.previous, err = t.withUnlogged(t.current, e.line); err != nil {
		return false, err
	}
	t.current, err = t.successors(spare, e, e.guess)
	if len(t.current) == 0 && err == nil && len(e.guess) > 0 {
		t.current, err = t.successors(spare, e, nil)
	}
	if len(e.state) == len(t.variables) && len(t.current) > 0 && !t.allBroken() {
		t.cutAt = 0 // the whole state is known again
	}
	return len(t.current) > 0, err
}

func (t *tracker) successors(set []*node, e *entry, guess []tla.Arg) ([]*node, error) {
	t.newSet()
	for _, from := range t.previous {
		steps, err := t.steps(from.state, tla.Action{Name: e.action, Args: guess})
		if err != nil {
			return nil, err
		}
		if e.action == "" && len(e.args) == 0 && t.agrees(from.state, e) {
			if set, _, err = t.add(set, &node{state: from.state, entry: e, before: from}, e.line); err != nil {
				return nil, err
			}
		}
		for _, step := range steps {
			if action := t.action(step.Label); e.allows(action) && t.agrees(step.To, e) {
				if set, _, err = t.add(set, &node{state: step.To, action: action, entry: e, before: from}, e.line); err != nil {
					return nil, err
				}
			}
		}
	}
	return set, nil
}

// withUnlogged adds the states that unlogged actions lead to, the nearest first.
func (t *tracker) withUnlogged(set []*node, line int) ([]*node, error) {
	if len(t.options.Unlogged) == 0 {
		return set, nil
	}
	t.newSet()
	for i, n := range set {
		t.index[n.state] = i
	}
	frontier := slices.Clone(set)
	for depth := 0; len(frontier) > 0; depth++ {
		var next []*node
		for _, from := range frontier {
			for _, name := range t.options.Unlogged {
				steps, err := t.steps(from.state, tla.Action{Name: name})
				if err != nil {
					return nil, err
				}
				for _, step := range steps {
					if i, known := t.index[step.To]; depth == t.options.MaxUnlogged {
						if !known || set[i].isBroken() && !from.isBroken() {
							t.cutAt = line
						}
						continue
					}
					var added bool
					n := &node{state: step.To, action: t.action(step.Label), before: from}
					if set, added, err = t.add(set, n, line); err != nil {
						return nil, err
					} else if added {
						next = append(next, n)
					}
				}
			}
		}
		frontier = next
	}
	return set, nil
}

func (t *tracker) newSet() {
	if len(t.index) > 64 {
		t.index = map[model.State]int{} // clearing costs as much as the map's largest size
	}
	clear(t.index)
}

// add puts n in a set, unless a behaviour at least as good already ends in its state.
func (t *tracker) add(set []*node, n *node, line int) (_ []*node, added bool, err error) {
	i, known := t.index[n.state]
	if known && !set[i].isBroken() {
		return set, false, nil
	}
	if err := t.judge(n, line); err != nil {
		return nil, false, err
	}
	switch {
	case known && n.isBroken():
		return set, false, nil
	case known:
		set[i] = n
		return set, true, nil
	case len(set) >= t.options.MaxStates:
		return nil, false, limitError(fmt.Sprintf("more than %d states fit the log; log more variables or arguments", t.options.MaxStates))
	}
	t.index[n.state] = len(set)
	return append(set, n), true, nil
}

// judge records the first invariant or action property that n's behaviour breaks.
func (t *tracker) judge(n *node, line int) error {
	if n.before != nil && n.before.isBroken() {
		n.broke = n.before.broke
		return nil
	}
	name, err := t.BrokenInvariant(n.state)
	if name == "" && err == nil && n.before != nil {
		name, err = t.BrokenByStep(n.before.state, n.state)
	}
	if name != "" {
		n.broke = &violation{name, line}
	}
	return err
}

func (t *tracker) steps(from model.State, partial tla.Action) ([]model.Step, error) {
	switch {
	case t.ctx.Err() != nil:
		return nil, errInterrupted
	case partial.Name == "":
		return t.Next(from)
	default:
		return t.NextBy(from, partial)
	}
}

func (t *tracker) action(label model.Label) *tla.Action {
	action := t.actions[label]
	if action == nil {
		action = new(t.Action(label))
		t.actions[label] = action
	}
	return action
}

func (t *tracker) value(state model.State, variable int) tla.Value {
	return t.Value(t.Ref(state, variable))
}

func (t *tracker) agrees(state model.State, e *entry) bool {
	for i := range e.state {
		if o := &e.state[i]; !o.value.Matches(t.value(state, o.variable)) {
			return false
		}
	}
	return true
}

func (e *entry) allows(action *tla.Action) bool {
	for i := range e.args {
		if arg := &e.args[i]; !arg.value.Matches(action.Arg(arg.name)) {
			return false
		}
	}
	return true
}

func (t *tracker) allBroken() bool {
	return !slices.ContainsFunc(t.current, func(n *node) bool { return !n.isBroken() })
}

// onlyAction returns the name of the last step's action, if all the behaviours agree on it.
func (t *tracker) onlyAction() string {
	first := t.current[0].action
	if slices.ContainsFunc(t.current, func(n *node) bool { return n.action == nil || n.action.Name != first.Name }) {
		return ""
	}
	return first.Name
}

// tidy forgets all but the last steps, and frees the machine of their states once it has doubled.
func (t *tracker) tidy() error {
	var kept []*node
	var states []model.State
	seen := map[*node]bool{}
	for _, n := range t.current {
		for age := 0; n != nil && !seen[n]; age, n = age+1, n.before {
			seen[n], kept, states = true, append(kept, n), append(states, n.state)
			if age == historyLength {
				n.before = nil
			}
		}
	}
	if t.Bytes() < t.memoryLimit {
		return nil
	}
	states, err := t.Compact(states)
	if err != nil {
		return err
	}
	for i, n := range kept {
		n.state = states[i]
	}
	clear(t.actions)
	t.memoryLimit = max(leastMemory, 2*t.Bytes())
	return nil
}
