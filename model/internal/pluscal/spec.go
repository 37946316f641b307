package pluscal

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// generator writes the translation of an algorithm whose labels and names are settled.
type generator struct {
	*algorithm
	options options

	pc, stack *variable   // nil if the translation has none
	variables []*variable // in the order of their declaration
	shared    int         // how many of them the define block can use

	byName          map[string]*variable // by the name in the translation
	procedureByName map[string]*routine  // by the name as written

	page     page
	warnings []string
}

// generate translates the algorithm whose header is at a place. The origins of the results lie in the algorithm.
// The first is the one to store. The second is the one to check, whose Init may also test the processes' identifiers.
func generate(header source.Span, o options) (translation, guarded *source.File, warnings []string) {
	a := parse(header)
	placeLabels(a, o)
	declare(a)
	for _, r := range a.routines() {
		r.steps = cutIntoSteps(r)
	}
	renamed := rename(a)
	g := newGenerator(a, o)
	g.checkScopes(renamed)
	translation = g.write(renamed, g.initialPredicate())
	for _, c := range renamed {
		warnings = append(warnings, c.note())
	}
	warnings = slices.Concat(a.notes, warnings, g.warnings, a.missingReturns())
	if g.pc == nil || len(a.processes) < 2 { // no two processes can share an entry of pc
		return translation, translation, warnings
	}
	return translation, g.write(renamed, stacked(g.initialPredicate(), g.distinctIdentifiers())), warnings
}

// write returns the whole translation, given the body of Init.
func (g *generator) write(renamed []claim, initial layout) *source.File {
	g.page = page{origin: g.at, width: g.options.lineWidth}
	for _, c := range renamed {
		g.line(text(c.comment()))
	}
	g.declarations()
	g.paragraph(definition("Init", initial))
	for _, r := range g.routines() {
		g.actions(r)
	}
	g.behaviour()
	return &source.File{Path: g.at.File.Path, Text: string(g.page.text), Origins: g.page.origins}
}

func newGenerator(a *algorithm, o options) *generator {
	g := &generator{
		algorithm: a, options: o,
		byName: map[string]*variable{}, procedureByName: map[string]*routine{},
	}
	control := func(name string) *variable {
		return &variable{symbol: symbol{Name: syntax.Name{Text: name, Span: a.at}, unique: name}, perProcess: a.main == nil}
	}
	if o.keepPC || a.needsPC() {
		g.pc = control("pc")
		g.variables = append(g.variables, g.pc)
	}
	g.variables = append(g.variables, a.globals...)
	if len(a.procedures) > 0 {
		g.stack = control("stack")
		g.variables = append(g.variables, g.stack)
	}
	g.shared = len(g.variables)
	for _, r := range a.routines() {
		g.variables = append(g.variables, slices.Concat(r.params, r.locals)...)
	}
	if len(g.variables) == 0 {
		fail(a.at, "the algorithm has no variables")
	}
	for _, v := range g.variables {
		g.byName[v.unique] = v
	}
	for _, r := range a.procedures {
		g.procedureByName[r.Text] = r
	}
	return g
}

func (g *generator) line(l layout) {
	l(&g.page)
	g.page.newLine(0)
}

func (g *generator) paragraph(l layout) {
	g.line(l)
	g.page.newLine(0)
}

func uniqueNames(variables []*variable) (names []string) {
	for _, v := range variables {
		names = append(names, v.unique)
	}
	return names
}

// declarations writes all that comes before Init.
func (g *generator) declarations() {
	lacksValue := func(v *variable) bool { return v.initial == nil && v != g.pc && v != g.stack }
	if i := slices.IndexFunc(g.variables, lacksValue); i >= 0 {
		g.line(from(g.variables[i].Span, text("CONSTANT "+defaultValue)))
	}
	if g.definitions == nil {
		g.declareVariables(g.variables)
	} else {
		g.declareVariables(g.variables[:g.shared])
		g.line(text("(* define statement *)"))
		g.paragraph(g.definitions.layout(nil))
		g.declareVariables(g.variables[g.shared:])
	}
	g.paragraph(definition("vars", row(text("<< "), commaList(uniqueNames(g.variables), " >>"))))
	var sets []layout
	for _, r := range g.processes {
		sets = append(sets, r.identifiers())
	}
	if len(sets) > 0 {
		g.paragraph(definition("ProcSet", joined(` \cup `, sets)))
	}
}

// identifiers returns the set of a process's identifiers.
func (r *routine) identifiers() layout {
	if r.isSet {
		return from(r.Span, parenthesised(r.identity.layout(nil)))
	}
	return from(r.Span, row(text("{"), r.identity.layout(nil), text("}")))
}

func (g *generator) declareVariables(variables []*variable) {
	if len(variables) == 0 {
		return
	}
	keyword := "VARIABLES "
	if len(variables) == 1 {
		keyword = "VARIABLE "
	}
	var names []layout
	for i, v := range variables {
		name := v.unique
		if i < len(variables)-1 {
			name += ","
		}
		names = append(names, from(v.Span, text(name)))
	}
	g.paragraph(row(text(keyword), filled(0, names)))
}

// actionName returns how an action of a routine is defined and used.
func (g *generator) actionName(r *routine, name string) string {
	if g.main == nil && (r.kind == procedure || r.isSet) {
		return name + "(self)"
	}
	return name
}

// labelActions returns the names of the actions of a routine's steps.
func (g *generator) labelActions(r *routine) (names []string) {
	for _, s := range r.steps {
		names = append(names, g.actionName(r, s.label.unique))
	}
	return names
}

// actions defines an action for each of a routine's steps, and one for the routine.
func (g *generator) actions(r *routine) {
	c := g.scopeOf(r)
	name := g.actionName(r, r.unique)
	if g.pc == nil { // the routine is one step
		if r.kind == mainBody {
			name = "Next"
		}
		g.paragraph(from(r.Span, definition(name, c.action(r.steps[0]))))
		return
	}
	for _, s := range r.steps {
		g.paragraph(from(s.label.Span, definition(g.actionName(r, s.label.unique), c.action(s))))
	}
	if r.kind != mainBody {
		g.paragraph(from(r.Span, definition(name, alternatives(g.labelActions(r)))))
	}
}

// behaviour writes all that comes after the actions.
func (g *generator) behaviour() {
	allDone := text(`\A self \in ProcSet: pc[self] = "Done"`)
	terminating := conjunction([]layout{allDone, text("UNCHANGED vars")})
	if g.main != nil {
		allDone = text(`pc = "Done"`)
		terminating = row(allDone, text(` /\ UNCHANGED vars`))
	}
	next := g.nextActions()
	switch {
	case !g.canEnd() || g.options.noTerminating:
	case g.options.inlineTerminating:
		next = append(next, parenthesised(terminating))
	default:
		g.line(text("(* Allow infinite stuttering to prevent deadlock on termination. *)"))
		g.paragraph(definition("Terminating", terminating))
		next = append(next, text("Terminating"))
	}
	if g.main == nil || g.pc != nil {
		lines := slices.Concat(next[:1], prefixed(`   \/ `, next[1:]))
		g.paragraph(definition("Next", stacked(lines...)))
	}
	g.paragraph(definition("Spec", g.specification()))
	if g.canEnd() {
		g.paragraph(definition("Termination", row(text("<>"), parenthesised(allDone))))
	}
}

// nextActions returns the disjuncts of Next, a line to each.
func (g *generator) nextActions() (lines []layout) {
	var procedures, singles []string
	for _, r := range g.procedures {
		procedures = append(procedures, g.actionName(r, r.unique))
	}
	if g.main != nil {
		return []layout{alternatives(append(procedures, g.labelActions(g.main)...))}
	}
	someProcess := func(set layout, actions []string) layout {
		return parenthesised(row(text(`\E self \in `), set, text(": "), anyOf(actions)))
	}
	if len(procedures) > 0 {
		lines = append(lines, someProcess(text("ProcSet"), procedures))
	}
	for _, r := range g.processes {
		if r.isSet {
			lines = append(lines, from(r.Span, someProcess(r.identity.layout(nil), []string{g.actionName(r, r.unique)})))
		} else {
			singles = append(singles, r.unique)
		}
	}
	if len(singles) > 0 {
		lines = slices.Insert(lines, 0, alternatives(singles))
	}
	return lines
}
