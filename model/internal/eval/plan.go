package eval

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/internal/value"
)

// Formula is an expression of the model, compiled when it is first evaluated.
type Formula struct {
	Name     string
	Property bool // it is part of a PROPERTY
	Span     source.Span
	code     code
}

// Value evaluates the formula in the evaluator's present states.
func (f *Formula) Value() value.ID { return f.code.run() }

// Holds evaluates a predicate.
func (f *Formula) Holds() bool { return f.code.run() == value.True }

// Plan is a configuration taken apart into what a search has to do. Each evaluator has its own.
type Plan struct {
	Init, Next *Relation // nil where the configuration names none
	Actions    []Signature
	// Notes say where the model asks for less than it may seem to.
	Notes []string

	Assumptions, Postconditions    []*Formula
	InitChecks                     []*Formula // hold in initial states
	StateChecks                    []*Formula // hold in all states
	StepChecks                     []*Formula // hold on all steps
	Constraints, ActionConstraints []*Formula
	Symmetry, View, Alias          *Formula

	Liveness              []Liveness
	Fairness              []*temporal.Formula
	StateAtoms, StepAtoms []*Formula
	// Enabling maps a step atom of fairness to the state atom without which it is false. It is false when stuttering, too.
	Enabling map[int]int

	// SkippedLiveness is what Liveness would have, but for Settings.SafetyOnly.
	SkippedLiveness []Liveness
	// Serial is set if the spec uses registers or running counts, so one worker must take one state at a time.
	Serial bool
	// Random is set if the initial predicate or the next-state relation draws values.
	Random bool
	// ViewReadsSearch is set if the view has such as TLCGet("level") in it, so that a step may change the view alone.
	ViewReadsSearch bool
	// SeesStuttering is set if checking a step that changes nothing can have an effect, or can fail.
	SeesStuttering bool
	// UsesHistory is set if the spec asks for the behaviour that led to a state.
	UsesHistory bool
	// ActsOutside is set if a step or a check prints, or reads or writes outside the model.
	ActsOutside bool
	// Draws is set if a step or a check draws values.
	Draws bool
}

// ListedLiveness is what the configuration asks for, whether it is checked or skipped.
func (p *Plan) ListedLiveness() []Liveness { return slices.Concat(p.Liveness, p.SkippedLiveness) }

// Matches reports whether another evaluator's plan numbers its actions, checks and atoms alike, so that
// the two can share a search. That can fail in a spec so large that they stop inlining at different places.
func (p *Plan) Matches(other *Plan) bool {
	sameFormulas := func(a, b []*Formula) bool {
		return slices.EqualFunc(a, b, func(f, g *Formula) bool { return f.Name == g.Name && f.Span == g.Span })
	}
	return sameFormulas(p.InitChecks, other.InitChecks) &&
		sameFormulas(p.StateChecks, other.StateChecks) &&
		sameFormulas(p.StepChecks, other.StepChecks) &&
		sameFormulas(p.StateAtoms, other.StateAtoms) &&
		sameFormulas(p.StepAtoms, other.StepAtoms) &&
		reflect.DeepEqual(p.Actions, other.Actions) &&
		reflect.DeepEqual(p.Liveness, other.Liveness) &&
		reflect.DeepEqual(p.Fairness, other.Fairness) &&
		maps.Equal(p.Enabling, other.Enabling)
}

// Liveness is a part of a property that only a whole behaviour can break.
type Liveness struct {
	Name    string
	Formula *temporal.Formula
}

// planner holds what building one plan needs.
type planner struct {
	*Evaluator
	plan  *Plan
	atoms map[*term]*temporal.Formula
	// What the formulas so far do and read:
	traits traits
	reads  []int32

	stutteringMayFail bool // one of the StepChecks may reach an Assert, or have a subscript without a value
}

func (e *Evaluator) newPlanner() *planner {
	return &planner{Evaluator: e, plan: &Plan{Enabling: map[int]int{}}, atoms: map[*term]*temporal.Formula{}}
}

// Plan builds the model's terms. If only is not empty, it leaves out the other invariants and properties.
func (e *Evaluator) Plan(only []string) (*Plan, error) {
	p := e.newPlanner()
	if err := e.Try(func() { p.fill(only) }); err != nil {
		return nil, err
	}
	p.plan.Serial, p.plan.UsesHistory = p.traits&isSerial != 0, p.traits&isStateful != 0
	p.plan.SeesStuttering = p.stutteringMayFail || p.plan.Serial || p.plan.UsesHistory || len(p.plan.ActionConstraints) > 0
	p.plan.ActsOutside = p.traits&isPrinting != 0
	p.plan.Draws = p.traits&isRandom != 0
	e.Outline = p.outline
	return p.plan, nil
}

func (p *planner) fill(only []string) {
	program, plan := p.run.Program, p.plan
	chosen := func(all []ir.Named) []ir.Named {
		return slices.DeleteFunc(slices.Clone(all), func(n ir.Named) bool { return len(only) > 0 && !slices.Contains(only, n.Name) })
	}
	plan.Assumptions = p.predicates(program.Assumptions, levelConstant, "an assumption")
	plan.Postconditions = p.predicates(program.Postconditions, levelConstant, "a postcondition")
	plan.Alias = p.expression(program.Alias, levelAction, "an alias")
	p.traits, p.reads = 0, nil // those are evaluated outside the search
	plan.StateChecks = p.predicates(chosen(program.Invariants), levelState, "an invariant")
	for _, property := range chosen(program.Properties) {
		p.property(property)
	}
	if p.run.SafetyOnly {
		plan.SkippedLiveness, plan.Liveness = plan.Liveness, nil
	}
	checked := p.reads
	checks := p.traits
	p.traits, p.reads = 0, nil
	plan.View = p.expression(program.View, levelState, "a view")
	plan.ViewReadsSearch = p.traits&(isStateful|isSerial) != 0
	p.traits |= checks
	if plan.View != nil && !p.run.Simulating {
		p.noteView(p.variablesIn(checked, p.reads))
	}
	plan.Constraints = p.predicates(program.Constraints, levelState, "a constraint")
	plan.ActionConstraints = p.predicates(program.ActionConstraints, levelAction, "an action constraint")
	plan.Symmetry = p.expression(withGenerators(program.Symmetry), levelConstant, "a symmetry set")
	fairness := p.behaviour()
	if len(plan.Liveness) > 0 {
		for _, t := range fairness {
			plan.Fairness = append(plan.Fairness, p.temporal(t))
		}
	}
	if (p.traits&isRandom != 0 || p.drawsConstant) && !p.run.Simulating {
		p.note("the spec draws random values, so the search covers only those that this seed drew")
	}
}

type level uint8

const (
	levelConstant level = iota
	levelState
	levelAction
	levelTemporal
)

var levelNames = [...]string{"a constant", "a state predicate", "an action", "a temporal formula"}

func (e *Evaluator) levelOf(t *term) level {
	switch {
	case t.traits&isTemporal != 0:
		return levelTemporal
	case e.readsNext(t):
		return levelAction
	case e.readsCurrent(t):
		return levelState
	}
	return levelConstant
}

func (p *planner) root(n ir.Named, primed bool, highest level, role string) *term {
	p.at = p.siteAt(n.Expr.Span)
	t := p.build(place{expr: n.Expr, mode: mode{primed: primed}})
	// What a recursive definition reads is only an estimate.
	if found := p.levelOf(t); found > highest && (t.traits&recurses == 0 || highest == levelConstant) {
		failAt(n.Expr.Span, "%s is %s, so it cannot be %s", n.Name, levelNames[found], role)
	}
	p.traits |= t.traits
	p.reads = mergeCells(p.reads, t.reads)
	return t
}

func (p *planner) check(name string, t *term, at source.Span) *Formula {
	return &Formula{Name: name, Span: at, code: p.whenReached(func() code { return p.predicate(t, at) })}
}

func (p *planner) predicates(all []ir.Named, highest level, role string) []*Formula {
	var formulas []*Formula
	for _, n := range all {
		t := p.root(n, false, highest, role)
		compile := func() code { return p.heldTo(highest, t, p.predicate(t, n.Expr.Span)) }
		formulas = append(formulas, &Formula{Name: n.Name, Span: n.Expr.Span, code: p.whenReached(compile)})
	}
	return formulas
}

// heldTo hides the next state from a formula about one state, so that a prime which root could not rule out is an error.
func (p *planner) heldTo(highest level, t *term, body code) code {
	if p.levelOf(t) <= highest {
		return body
	}
	return p.unassigning(p.cellsWith(nextRole, t.reads), body)
}

func (p *planner) expression(n *ir.Named, highest level, role string) *Formula {
	if n == nil {
		return nil
	}
	t := p.root(*n, false, highest, role)
	compile := func() code { return p.heldTo(highest, t, p.value(t)) }
	return &Formula{Name: n.Name, Span: n.Expr.Span, code: p.whenReached(compile)}
}

// behaviour finds the initial predicate and the next-state relation, and returns the rest of the spec.
func (p *planner) behaviour() (fairness []*term) {
	program := p.run.Program
	var init, next []*term
	var at source.Span
	switch {
	case program.Spec != nil:
		at = program.Spec.Expr.Span
		for _, t := range p.temporalConjuncts(nil, p.root(*program.Spec, false, levelTemporal, "")) {
			switch level := p.levelOf(t); {
			case level <= levelState:
				init = append(init, p.inMode(t, mode{primed: true}))
			case level == levelAction:
				failAt(t.span(), "an action is not a temporal formula; write [][A]_v")
			case t.op == ir.Always && t.args[0].bare().op == ir.BoxAction:
				box := t.args[0].bare()
				next = append(next, box.args[0])
				p.noteUnwatched(box.args[1])
			default:
				fairness = append(fairness, t)
			}
		}
		if len(next) != 1 || len(init) == 0 {
			failAt(at, "%s must be a conjunction with an initial predicate and exactly one [][Next]_v", program.Spec.Name)
		}
	case program.Init != nil:
		at = program.Init.Expr.Span
		init = append(init, p.root(*program.Init, true, levelAction, "the initial predicate"))
		if program.Next != nil {
			next = append(next, p.root(*program.Next, false, levelAction, "the next-state relation"))
		}
	default:
		return nil
	}
	whole := p.node(ir.And, place{expr: &ir.Expr{Span: at}}, init...)
	p.plan.Init = &Relation{owner: p.Evaluator, term: whole, at: at, who: "the initial predicate"}
	if len(next) == 0 {
		return nil
	}
	p.plan.Next = &Relation{owner: p.Evaluator, term: next[0], at: next[0].span()}
	p.plan.Actions = p.signatures([]Signature{}, next[0], &naming{root: next[0].op == opNamed})
	p.plan.Next.actions = p.plan.Actions
	p.noteChangedAndUnchanged(next[0])
	p.plan.Random = (whole.traits|next[0].traits)&isRandom != 0
	return fairness
}

func (p *planner) note(format string, args ...any) {
	p.plan.Notes = append(p.plan.Notes, fmt.Sprintf(format, args...))
}

func (p *planner) noteView(hiddenAndChecked string) {
	p.note("the search went on from only one state of each value of the VIEW")
	if hiddenAndChecked != "" {
		p.note("the VIEW leaves out %s, which the invariants or properties read", hiddenAndChecked)
	}
}

func (p *planner) noteUnwatched(subscript *term) {
	var all []int32
	for i := range p.Current {
		all = append(all, int32(i))
	}
	if unwatched := p.variablesIn(all, subscript.reads); unwatched != "" {
		p.note("the subscript of the spec's [][Next]_v leaves out %s, so the spec allows more steps than those of Next, which alone were searched", unwatched)
	}
}

// variablesIn names the variables that have a cell among some, and none among others.
func (p *planner) variablesIn(some, others []int32) string {
	var names []string
	excluded := p.primeCells(others)
	for _, cell := range p.cellsWith(nextRole, p.primeCells(some)) {
		if !slices.Contains(excluded, cell) {
			names = append(names, p.cellInfo[cell].name)
		}
	}
	return strings.Join(names, ", ")
}

// property sorts a property's conjuncts by the cheapest check that decides them.
func (p *planner) property(n ir.Named) {
	plan, whole := p.plan, p.root(n, false, levelTemporal, "")
	if p.levelOf(whole) == levelState {
		p.note("the property %[1]s is a state predicate, so it was checked in initial states only; to check every state, list it under INVARIANT or write []%[1]s", n.Name)
	}
	for _, t := range p.temporalConjuncts(nil, whole) {
		list := &plan.InitChecks
		switch level := p.levelOf(t); {
		case level <= levelState:
		case level == levelAction:
			failAt(t.span(), "%s has an action where a temporal formula belongs; write [][A]_v", n.Name)
		case t.op == ir.Always && p.levelOf(t.args[0]) <= levelState:
			list, t = &plan.StateChecks, t.args[0]
		case t.op == ir.Always && t.args[0].bare().op == ir.BoxAction:
			list, t = &plan.StepChecks, t.args[0]
			if t.traits&asserts != 0 || !comparesOnlyVariables(t.bare().args[1]) {
				p.stutteringMayFail = true
			}
		default:
			plan.Liveness = append(plan.Liveness, Liveness{n.Name, p.temporal(t)})
			continue
		}
		check := p.check(n.Name, t, n.Expr.Span)
		check.Property = true
		*list = append(*list, check)
	}
}

// comparesOnlyVariables reports whether an UNCHANGED, or a part of one, has nothing to compute.
func comparesOnlyVariables(t *term) bool {
	if t.op == opSame {
		return t.args[0].bare().op == opCell
	}
	return !slices.ContainsFunc(t.args, func(part *term) bool { return !comparesOnlyVariables(part) })
}
