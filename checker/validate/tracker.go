package validate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/track"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

const (
	historyLength  = 30      // steps kept to show how a failure came about
	tidyEvery      = 256     // lines
	largeSet       = 256     // paths
	tidyLargeEvery = 4       // lines, each of which holds much memory
	leastMemory    = 4 << 20 // below this, compacting costs more than it frees
)

// path is a behaviour that fits the log so far.
type path = track.Path[model.State, step]

// step is how a path came to its state.
type step struct {
	action  *tla.Action // nil for an initial state or a stuttering step
	entry   *entry      // nil for an initial state or an unlogged step
	brokeAt int         // the line at which the path broke a property, if it has
}

// stepFrom returns the step that a path takes next.
func stepFrom(p *path, action *tla.Action, e *entry) step { return step{action, e, p.Via.brokeAt} }

func isSound(p *path) bool { return p.Broken == "" }

// tracker holds the states that fit the log. It works on a machine, not on a graph of the
// model, so that it can forget the states of old lines.
type tracker struct {
	ctx       context.Context
	machine   *model.Machine
	options   Options
	variables []string
	actions   map[model.Label]*tla.Action

	rules      track.Rules[model.State, step]
	properties *model.Watch
	spec       *model.Watch // the spec's own conjuncts beside Init and Next

	line     int     // the last that was tried; 0 before the first
	previous []*path // from which it was tried
	current  []*path // that fit it
	ruledOut string  // the place of a conjunct of spec that forbade a step of it
	cutAt    int     // the line before which unlogged steps were last cut off, or 0

	sinceTidy   int // lines
	memoryLimit int
}

func newTracker(ctx context.Context, m *model.Model, machine *model.Machine, o Options) (*tracker, error) {
	t := &tracker{
		ctx:         ctx,
		machine:     machine,
		options:     o,
		variables:   m.Variables(),
		actions:     map[model.Label]*tla.Action{},
		memoryLimit: leastMemory,
	}
	t.rules = track.Rules[model.State, step]{Allows: t.allows, Judge: t.judge, Limit: o.MaxStates}
	initial, err := machine.Init()
	if err != nil {
		return nil, err
	}
	if len(initial) == 0 {
		return nil, errors.New("the model has no initial state")
	}
	t.properties, err = machine.Watch()
	if err != nil {
		return nil, err
	}
	t.spec, err = machine.WatchSpec()
	if err != nil {
		return nil, err
	}
	set := t.newSet()
	for _, state := range initial {
		if err := set.Start(state); err != nil {
			return nil, err
		}
	}
	if len(set.Paths) == 0 {
		return nil, fmt.Errorf("%s: this part of the spec rules out every initial state", t.ruledOut)
	}
	t.current = set.Paths
	return t, nil
}

func (t *tracker) newSet() track.Set[model.State, step] {
	return track.Set[model.State, step]{Rules: t.rules}
}

func itself(state model.State) model.State { return state }

func (t *tracker) allows(p *path) (bool, error) {
	forbiddenBy, err := p.WatchSpec(t.spec, itself)
	if forbiddenBy != "" {
		t.ruledOut = forbiddenBy
	}
	return forbiddenBy == "" && err == nil, err
}

func (t *tracker) judge(p *path) error {
	err := p.WatchProperties(t.properties, itself)
	if p.Broken != "" {
		p.Via.brokeAt = t.line
	}
	return err
}

// advance moves past a line. If no state fits it, current is left empty.
func (t *tracker) advance(e *entry) error {
	t.line = e.line
	if err := t.tidy(); err != nil {
		return err
	}
	if err := t.takeUnlogged(); err != nil {
		return err
	}
	t.previous = t.current
	t.ruledOut = ""
	// Giving the engine the arguments spares it the other values. If the guess at them was wrong, it tries all.
	err := t.takeLine(e, e.guess)
	if err == nil && len(t.current) == 0 && len(e.guess) > 0 {
		err = t.takeLine(e, nil)
	}
	remembers := t.properties.Remembers() || t.spec.Remembers()
	if len(e.state) == len(t.variables) && slices.ContainsFunc(t.current, isSound) && !remembers {
		t.cutAt = 0 // all that matters is known again
	}
	return err
}

// takeLine sets current to the steps from previous that fit a line.
func (t *tracker) takeLine(e *entry, guess []tla.Arg) error {
	set := t.newSet()
	err := t.eachStep(e, guess, func(from *path, via step, to model.State) error {
		if !t.agrees(to, e) {
			return nil
		}
		return set.Follow(from, via, to)
	})
	t.current = set.Paths
	return err
}

// eachStep visits the steps from previous that have a line's action and arguments, whatever their states.
func (t *tracker) eachStep(e *entry, guess []tla.Arg, visit func(from *path, via step, to model.State) error) error {
	for _, from := range t.previous {
		steps, err := t.steps(from.Node, tla.Action{Name: e.action, Args: guess})
		if err != nil {
			return err
		}
		if e.mayStutter() {
			err = visit(from, stepFrom(from, nil, e), from.Node)
		}
		for _, next := range steps {
			action := t.action(next.Label)
			if err == nil && e.allows(action) {
				err = visit(from, stepFrom(from, action, e), next.To)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// takeUnlogged adds to current the states that unlogged actions lead to.
func (t *tracker) takeUnlogged() error {
	if len(t.options.Unlogged) == 0 {
		return nil
	}
	set := t.newSet()
	set.Keep(t.current...)
	take := func(from *path, next model.Step, depth int) error {
		via := stepFrom(from, t.action(next.Label), nil)
		if depth < t.options.MaxUnlogged {
			return set.Follow(from, via, next.To)
		}
		lacks, err := set.Lacks(from, via, next.To)
		if lacks {
			t.cutAt = t.line
		}
		return err
	}
	err := set.Close(func(from *path, depth int) error {
		for _, name := range t.options.Unlogged {
			steps, err := t.steps(from.Node, tla.Action{Name: name})
			if err != nil {
				return err
			}
			for _, next := range steps {
				if err := take(from, next, depth); err != nil {
					return err
				}
			}
		}
		return nil
	})
	t.current = set.Paths
	return err
}

// steps returns a state's steps by one action, or by any if it has no name.
func (t *tracker) steps(from model.State, partial tla.Action) ([]model.Step, error) {
	switch {
	case t.ctx.Err() != nil:
		return nil, t.ctx.Err()
	case partial.Name == "":
		return t.machine.Next(from)
	default:
		return t.machine.NextBy(from, partial)
	}
}

func (t *tracker) action(label model.Label) *tla.Action {
	action := t.actions[label]
	if action == nil {
		action = new(t.machine.Action(label))
		t.actions[label] = action
	}
	return action
}

func (t *tracker) value(state model.State, variable int) tla.Value {
	return t.machine.Value(t.machine.Ref(state, variable))
}

func (t *tracker) agrees(state model.State, e *entry) bool {
	for i := range e.state {
		o := &e.state[i]
		if !o.value.Matches(t.value(state, o.variable)) {
			return false
		}
	}
	return true
}

// onlyAction returns the name of the last step's action, if all the behaviours agree on it.
func (t *tracker) onlyAction() string {
	first := t.current[0].Via.action
	for _, p := range t.current {
		if p.Via.action == nil || p.Via.action.Name != first.Name {
			return ""
		}
	}
	return first.Name
}

// tidy keeps memory flat. Now and then it forgets all but the last steps,
// and frees the machine of the other states once that has doubled in size.
func (t *tracker) tidy() error {
	t.sinceTidy++
	due := t.sinceTidy >= tidyEvery
	if len(t.current) > largeSet {
		due = t.sinceTidy >= tidyLargeEvery || t.machine.Bytes() >= t.memoryLimit
	}
	if !due {
		return nil
	}
	t.sinceTidy = 0
	var kept []*path
	var states []model.State
	seen := map[*path]bool{}
	for _, p := range t.current {
		for age := 0; p != nil && !seen[p]; age++ {
			seen[p] = true
			kept = append(kept, p)
			states = append(states, p.Node)
			if age == historyLength {
				p.Prev = nil
			}
			p = p.Prev
		}
	}
	if t.machine.Bytes() < t.memoryLimit {
		return nil
	}
	states, err := t.machine.Compact(states)
	if err != nil {
		return err
	}
	for i, p := range kept {
		p.Node = states[i]
	}
	clear(t.actions)
	t.memoryLimit = max(leastMemory, 2*t.machine.Bytes())
	return nil
}
