package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// Machine steps through a model by hand. It serves one goroutine at a time.
type Machine struct {
	model  *Model
	budget *flat.Budget
	run    *eval.Run
	eval   *eval.Evaluator
	plan   *eval.Plan

	restrictions *eval.Plan // made for WatchSpec

	states, labels numbering
	byAction       map[string]*eval.Relation
	bindings       map[string]*eval.Bindings
	exported       map[value.ID]tla.Value
	scratch        []value.ID
}

// State is a state of one Machine. States are numbered from 0, and equal states have one number.
type State uint32

// NoState stands in for the state where a constant operator is evaluated.
const NoState = ^State(0)

// Ref is a value of one Machine. Equal values have one Ref.
type Ref uint32

// Label is an action with its arguments in one Machine. Labels are numbered from 0.
type Label uint32

// Step is a way out of a state.
type Step struct {
	Label Label
	To    State
}

// numbering gives interned tuples consecutive numbers.
type numbering struct {
	tuples  []value.ID
	numbers map[value.ID]uint32
}

func (n *numbering) of(tuple value.ID) uint32 {
	number, known := n.numbers[tuple]
	if !known {
		number = uint32(len(n.tuples))
		n.tuples, n.numbers[tuple] = append(n.tuples, tuple), number
	}
	return number
}

// NewMachine returns a machine with no states yet.
func (m *Model) NewMachine() (*Machine, error) { return m.newMachine(flat.NewBudget(0)) }

// StopWith makes the machine's evaluations fail with ctx's cause once ctx ends,
// even in the middle of a long one. Calling release undoes that, if ctx has not ended.
func (x *Machine) StopWith(ctx context.Context) (release func() bool) { return x.budget.StopWith(ctx) }

func (m *Model) newMachine(budget *flat.Budget) (*Machine, error) {
	x := &Machine{
		model: m, budget: budget, byAction: map[string]*eval.Relation{}, exported: map[value.ID]tla.Value{},
		bindings: map[string]*eval.Bindings{},
		states:   numbering{numbers: map[value.ID]uint32{}}, labels: numbering{numbers: map[value.ID]uint32{}},
	}
	x.run = eval.NewRun(m.analysis, x.budget, eval.Settings{AllowIO: m.allowIO})
	x.eval = x.run.NewEvaluator(false)
	var err error
	if x.plan, err = x.eval.Plan(nil); err != nil {
		return nil, err
	}
	return x, nil
}

func (x *Machine) ids(s State) []value.ID { return x.eval.Items(x.states.tuples[s]) }

func (x *Machine) stateOf(ids []value.ID) State { return State(x.states.of(x.eval.Tuple(ids...))) }

func (x *Machine) at(s State) {
	x.eval.At(x.ids(s), 1)
	x.eval.Reseed(eval.ForSteps, uint64(s))
}

func (x *Machine) between(from, to State) {
	x.at(from)
	copy(x.eval.Next, x.ids(to))
}

// try runs work that needs the model's behaviour.
func (x *Machine) try(work func()) error {
	if x.plan.Next == nil {
		return fmt.Errorf("the configuration of %s names no SPECIFICATION, or INIT and NEXT", x.model.Name())
	}
	return x.eval.Try(work)
}

// Init returns the initial states. It fails if one of the spec's assumptions is false.
func (x *Machine) Init() (states []State, err error) {
	if err := x.checkAssumptions(); err != nil {
		return nil, err
	}
	relation := x.plan.Init
	if relation == nil {
		return nil, x.try(nil)
	}
	x.eval.Level = 0
	err = x.eval.Try(func() { states = x.statesOf(relation) })
	return states, err
}

func (x *Machine) statesOf(relation *eval.Relation) (states []State) {
	relation.Each(func() bool {
		states = append(states, x.stateOf(x.eval.Next))
		return true
	})
	return distinct(states)
}

// distinct drops repeats and keeps the order.
func distinct[T comparable](items []T) []T {
	const scanned = 32
	if len(items) > scanned {
		seen := make(map[T]bool, len(items))
		return slices.DeleteFunc(items, func(item T) bool {
			repeated := seen[item]
			seen[item] = true
			return repeated
		})
	}
	kept := items[:0]
	for _, item := range items {
		if !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Next returns a state's steps, in a fixed order. It includes those that change nothing, and ignores constraints.
func (x *Machine) Next(s State) (steps []Step, err error) {
	err = x.try(func() { steps = x.steps(s, x.plan.Next, nil) })
	return steps, err
}

// NextBy is Next for one action, with any of its arguments given. An action without a name matches all.
func (x *Machine) NextBy(s State, partial tla.Action) (steps []Step, err error) {
	err = x.try(func() {
		relation, wanted := x.relationFor(partial)
		steps = x.steps(s, relation, wanted)
	})
	return steps, err
}

func (x *Machine) relationFor(partial tla.Action) (*eval.Relation, []eval.Argument) {
	relation := x.byAction[partial.Name]
	if relation == nil {
		relation = x.plan.Next.Only(partial.Name)
		x.byAction[partial.Name] = relation
	}
	wanted := make([]eval.Argument, len(partial.Args))
	for i, arg := range partial.Args {
		wanted[i] = eval.Argument{Name: arg.Name, Value: x.eval.Import(arg.Value)}
	}
	relation.Want(wanted)
	return relation, wanted
}

func (x *Machine) steps(s State, relation *eval.Relation, wanted []eval.Argument) (steps []Step) {
	e := x.eval
	x.at(s)
	relation.Each(func() bool {
		x.readLabel()
		for _, want := range wanted {
			if i := slices.Index(x.plan.Actions[e.Action()].Params, want.Name); i < 0 || x.scratch[1+i] != want.Value {
				return true
			}
		}
		steps = append(steps, x.yieldedStep())
		return true
	})
	return distinct(steps)
}

// readLabel puts in scratch the action of the step that is being yielded, and then its arguments.
func (x *Machine) readLabel() {
	x.scratch = x.eval.AppendArguments(append(x.scratch[:0], value.Index(x.eval.Action())))
}

// yieldedStep numbers the step whose label has just been read.
func (x *Machine) yieldedStep() Step {
	return Step{Label(x.labels.of(x.eval.Tuple(x.scratch...))), x.stateOf(x.eval.Next)}
}

// Action returns what a label stands for.
func (x *Machine) Action(label Label) tla.Action {
	ids := x.eval.Items(x.labels.tuples[label])
	return search.ExportAction(x.eval.Heap, x.plan.Actions[ids[0].SmallInt()], ids[1:], x.exported)
}

// Values returns a state's variables.
func (x *Machine) Values(s State) tla.State {
	return search.ExportState(x.eval.Heap, x.model.program.Variables, x.ids(s), x.exported)
}

// StateOf returns the state with these values, which must cover all variables.
func (x *Machine) StateOf(values tla.State) (s State, err error) {
	ids, err := x.importState(values)
	if err != nil {
		return 0, err
	}
	if i := slices.Index(ids, value.None); i >= 0 {
		return 0, fmt.Errorf("the variable %s has no value", x.model.program.Variables[i])
	}
	err = x.eval.Try(func() { s = x.stateOf(ids) })
	return s, err
}

func (x *Machine) importState(values tla.State) ([]value.ID, error) {
	variables := x.model.program.Variables
	ids := make([]value.ID, len(variables))
	for name, v := range values {
		i := slices.Index(variables, name)
		if i < 0 {
			return nil, fmt.Errorf("%s has no variable %s%s", x.model.Name(), name, suggest.Hint(name, variables))
		}
		ref, err := x.Intern(v)
		if ids[i] = value.ID(ref); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return ids, nil
}

// Ref returns the value of a variable, by its index in Model.Variables.
func (x *Machine) Ref(s State, variable int) Ref { return Ref(x.ids(s)[variable]) }

// Intern returns the Ref of a value.
func (x *Machine) Intern(v tla.Value) (ref Ref, err error) {
	err = x.eval.Try(func() { ref = Ref(x.eval.Import(v)) })
	return ref, err
}

// Value returns what a Ref stands for.
func (x *Machine) Value(ref Ref) tla.Value { return x.eval.Export(value.ID(ref), x.exported) }

// Bytes returns roughly the memory that the machine holds.
func (x *Machine) Bytes() int {
	const perNumber, perTree = 24, 400
	return x.budget.Used() + perNumber*(len(x.states.tuples)+len(x.labels.tuples)) + perTree*len(x.exported)
}

// Compact frees all but the states in keep, and returns their new numbers.
// Every other State, Ref, Label and Operator of the machine becomes invalid.
func (x *Machine) Compact(keep []State) ([]State, error) {
	packer := value.NewPacker(x.eval.Heap)
	refs := make([]value.ID, len(keep))
	err := x.eval.Try(func() {
		for i, s := range keep {
			refs[i] = packer.Add(x.states.tuples[s])
		}
	})
	if err != nil {
		return nil, err
	}
	x.budget.Reset()
	fresh, err := x.model.newMachine(x.budget)
	if err != nil {
		return nil, err
	}
	kept := make([]State, len(keep))
	table, reader := packer.Take(), value.NewReader(fresh.eval.Heap, nil)
	err = fresh.eval.Try(func() {
		for i, ref := range refs {
			kept[i] = State(fresh.states.of(reader.Read(table, value.NoShelf, ref)))
		}
	})
	if err != nil {
		return nil, err
	}
	*x = *fresh
	return kept, nil
}
