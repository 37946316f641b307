package pluscal

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// boundNames finds the names that an expression introduces itself, and their uses.
type boundNames struct {
	inScope  map[string]int // how many enclosing binders introduce each name
	bindings map[source.Span]bool
	uses     map[source.Span]bool
}

// markBoundNames sets binds and isBound on the atoms, given their syntax tree.
func (e *expression) markBoundNames(tree *syntax.Expr) {
	b := boundNames{inScope: map[string]int{}, bindings: map[source.Span]bool{}, uses: map[source.Span]bool{}}
	b.visit(tree)
	for i, a := range e.atoms {
		e.atoms[i].binds = b.bindings[a.Span]
		e.atoms[i].isBound = b.bindings[a.Span] || b.uses[a.Span]
	}
}

func (b boundNames) visit(e *syntax.Expr) {
	if e == nil {
		return
	}
	if e.Kind == syntax.Use && b.inScope[e.Name.Text] > 0 {
		b.uses[e.Name.Span] = true
	}
	var names []syntax.Name
	for _, bound := range e.Bounds {
		b.visit(bound.Set)
		names = append(names, bound.Names...)
	}
	var definitions []*syntax.Definition
	for _, unit := range e.Units {
		if d, isDefinition := unit.(*syntax.Definition); isDefinition {
			names = append(names, d.Name)
			definitions = append(definitions, d)
		}
	}
	b.within(names, func() {
		b.visitAll(e.Args)
		for _, d := range definitions {
			b.visitDefinition(d)
		}
	})
	for _, selector := range e.Selectors {
		b.visitAll(selector.Args)
	}
	for _, update := range e.Updates {
		b.visitAll(update.Path)
		b.visit(update.Value)
	}
}

func (b boundNames) visitAll(list []*syntax.Expr) {
	for _, e := range list {
		b.visit(e)
	}
}

func (b boundNames) visitDefinition(d *syntax.Definition) {
	var params []syntax.Name
	for _, param := range d.Params {
		params = append(params, param.Name)
	}
	b.within(params, func() { b.visit(d.Body) })
}

// within runs a visit with more names in scope.
func (b boundNames) within(names []syntax.Name, visit func()) {
	for _, name := range names {
		b.bindings[name.Span] = true
		b.inScope[name.Text]++
	}
	visit()
	for _, name := range names {
		b.inScope[name.Text]--
	}
}

// visitNames visits the names in an expression that could stand for a variable. The expression may be nil.
func (e *expression) visitNames(visit func(name syntax.Name, binds bool)) {
	if e == nil {
		return
	}
	for _, a := range e.atoms {
		switch {
		case a.argument != nil && a.binds:
			visit(a.argument.atoms[0].Name, true)
		case a.argument != nil:
			a.argument.visitNames(visit)
		case a.isName() && !a.isMember:
			visit(a.Name, a.binds)
		}
	}
}

// visitNames does the same for all of a routine's initial values and statements.
func (r *routine) visitNames(visit func(name syntax.Name, binds bool)) {
	for _, v := range slices.Concat(r.params, r.locals) {
		v.initial.visitNames(visit)
	}
	walk(r.body, func(s *statement) {
		expressions := append([]*expression{s.value}, s.args...)
		for _, a := range s.assignments {
			visit(a.target, false)
			expressions = append(expressions, a.path...)
			expressions = append(expressions, a.value)
		}
		for _, e := range expressions {
			e.visitNames(visit)
		}
	})
}

// checkScopes refuses a bound name that is also a variable, and a name that could be either of two variables.
func (g *generator) checkScopes(renamed []claim) {
	lostBy := map[string][]*routine{} // the routines whose variable gave up a name
	for _, c := range renamed {
		if c.owner == nil {
			continue
		}
		if v := c.owner.variables[c.Text]; v != nil && &v.symbol == c.symbol {
			lostBy[c.Text] = append(lostBy[c.Text], c.owner)
		}
	}
	for _, r := range append(g.routines(), &routine{locals: g.globals}) {
		c := g.scopeOf(r)
		checked := map[string]bool{}
		r.visitNames(func(name syntax.Name, binds bool) {
			if binds {
				c.requireUnused(name)
			} else if r.kind == procedure && r.variables[name.Text] == nil && !checked[name.Text] {
				checked[name.Text] = true
				c.requireUnambiguous(name, lostBy[name.Text])
			}
		})
	}
}

func (c scope) requireUnused(bound syntax.Name) {
	if c.variable(bound.Text) != nil {
		fail(bound.Span, "%s is already a variable of the algorithm, so it cannot be bound here: choose another name", bound.Text)
	}
}

// requireUnambiguous fails if a procedure uses a name that a caller of it has declared, and would get another routine's variable.
func (c scope) requireUnambiguous(name syntax.Name, rivals []*routine) {
	calls := func(r *routine) bool { return slices.Contains(c.callees(r), c.routine) }
	caller := slices.IndexFunc(rivals, calls)
	if caller < 0 {
		return
	}
	for _, r := range c.routines() {
		hasName := r.variables[name.Text] == c.byName[name.Text]
		if hasName && (r.kind != procedure || !calls(r)) { // a calling procedure's variable is the nearer one
			fail(name.Span, "%s is ambiguous: %s %s and %s %s both declare it. Pass it as an argument, or rename one",
				name.Text, rivals[caller].kind, rivals[caller].Text, r.kind, r.Text)
		}
	}
}
