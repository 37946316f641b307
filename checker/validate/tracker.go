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

	byProperties, bySpec model.Pending
}

// future is all that decides how a behaviour can go on, and what that breaks.
type future struct {
	state                model.State
	byProperties, bySpec model.Pending
	broken               bool
}

func (n *node) future() future { return future{n.state, n.byProperties, n.bySpec, n.isBroken()} }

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

	properties *model.Watch
	spec       *model.Watch // the spec's own conjuncts beside Init and Next
	ruledOut   string       // the place of one that forbade a step of the last line

	current  []*node
	previous []*node         // the states from which the last line was tried
	index    map[future]bool // of the set that is being built
	actions  map[model.Label]*tla.Action
	cutAt    int // the line before which unlogged steps were last cut off, or 0

	lines, memoryLimit int
}

func newTracker(ctx context.Context, m *model.Model, machine *model.Machine, o Options) (*tracker, error) {
	t := &tracker{
		Machine: machine, ctx: ctx, options: o, variables: m.Variables(),
		index: map[future]bool{}, actions: map[model.Label]*tla.Action{}, memoryLimit: leastMemory,
	}
	initial, err := t.Init()
	if err != nil {
		return nil, err
	}
	if len(initial) == 0 {
		return nil, errors.New("the model has no initial state")
	}
	if t.properties, err = t.Watch(); err != nil {
		return nil, err
	}
	if t.spec, err = t.WatchSpec(); err != nil {
		return nil, err
	}
	for _, state := range initial {
		n := &node{state: state}
		allowed, err := t.judge(n, 0)
		if err != nil {
			return nil, err
		}
		if allowed {
			t.current = append(t.current, n)
		}
	}
	if len(t.current) == 0 {
		return nil, fmt.Errorf("%s: this part of the spec rules out every initial state", t.ruledOut)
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
	t.ruledOut = ""
	t.current, err = t.successors(spare, e, e.guess)
	if len(t.current) == 0 && err == nil && len(e.guess) > 0 {
		t.current, err = t.successors(spare, e, nil)
	}
	remembers := t.properties.Remembers() || t.spec.Remembers()
	if len(e.state) == len(t.variables) && len(t.current) > 0 && !t.allBroken() && !remembers {
		t.cutAt = 0 // all that matters is known again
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
	for _, n := range set {
		t.index[n.future()] = true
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
					n := &node{state: step.To, action: t.action(step.Label), before: from}
					if depth == t.options.MaxUnlogged {
						allowed, err := t.judge(n, line)
						if err != nil {
							return nil, err
						}
						if allowed && !t.index[n.future()] {
							t.cutAt = line
						}
						continue
					}
					var added bool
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
		t.index = map[future]bool{} // clearing costs as much as the map's largest size
	}
	clear(t.index)
}

// add puts n in a set, unless the spec forbids it or the set has a behaviour with its future.
func (t *tracker) add(set []*node, n *node, line int) (_ []*node, added bool, err error) {
	allowed, err := t.judge(n, line)
	if !allowed || t.index[n.future()] {
		return set, false, err
	}
	if len(set) >= t.options.MaxStates {
		return nil, false, limitError(fmt.Sprintf("more than %d states fit the log; log more variables or arguments", t.options.MaxStates))
	}
	t.index[n.future()] = true
	return append(set, n), true, nil
}

// judge reports whether the spec allows n's behaviour, and records the first property that it breaks.
func (t *tracker) judge(n *node, line int) (allowed bool, err error) {
	before := n.before
	var forbidden, broken string
	if before == nil {
		n.bySpec, forbidden, err = t.spec.Start(n.state)
	} else {
		n.bySpec, forbidden, err = t.spec.Step(before.bySpec, before.state, n.state)
	}
	if forbidden != "" || err != nil {
		t.ruledOut = forbidden
		return false, err
	}
	switch {
	case before == nil:
		n.byProperties, broken, err = t.properties.Start(n.state)
	case before.isBroken():
		n.broke = before.broke
	default:
		n.byProperties, broken, err = t.properties.Step(before.byProperties, before.state, n.state)
	}
	if broken != "" {
		n.broke = &violation{broken, line}
	}
	return err == nil, err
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
