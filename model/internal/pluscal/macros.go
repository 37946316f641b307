package pluscal

import (
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// maxExpansion limits the statements and tokens that macro calls make, which nesting multiplies.
const maxExpansion = 1_000_000

// macro is a macro, with the calls in its own body already expanded.
type macro struct {
	params []string
	body   []*statement
}

// Name ( Name, ... ) Body
func (p *parser) macro() {
	name := p.name()
	if p.macros[name.Text] != nil {
		fail(name.Span, "the macro %s is defined twice", name.Text)
	}
	m := &macro{}
	p.parenthesised(func() {
		param := p.name()
		if slices.Contains(m.params, param.Text) {
			fail(param.Span, "%s is declared twice", param.Text)
		}
		m.params = append(m.params, param.Text)
	})
	p.accept(";")
	p.inMacro = true
	m.body = p.body("macro")
	p.inMacro = false
	p.macros[name.Text] = m
}

// Name ( Expression, ... )
func (p *parser) macroCall() []*statement {
	name := p.name()
	m := p.macros[name.Text]
	if m == nil {
		hint := suggest.Hint(name.Text, slices.Sorted(maps.Keys(p.macros)))
		fail(name.Span, "no macro %s is defined above%s; a procedure is called with \"call\"", name.Text, hint)
	}
	args := p.arguments()
	requireArguments(name.Name, len(m.params), len(args))
	x := expansion{parser: p, call: name, args: map[string]*expression{}, depth: p.depth}
	for i, param := range m.params {
		x.args[param] = args[i]
	}
	return x.statements(m.body)
}

func requireArguments(name syntax.Name, wanted, given int) {
	if given != wanted {
		fail(name.Span, "%s takes %s, not %d", name.Text, english.Plural(wanted, "argument", ""), given)
	}
}

// expansion copies a macro's body, with arguments in place of its parameters.
type expansion struct {
	parser *parser
	call   *syntax.Token
	args   map[string]*expression
	depth  int
}

func (x *expansion) charge(size int) {
	x.parser.expanded += size
	if x.parser.expanded > maxExpansion {
		fail(x.call.Span, "the macros expand to more than %d statements and tokens", maxExpansion)
	}
}

func (x *expansion) statements(body []*statement) (list []*statement) {
	x.depth++
	if x.depth > maxNesting {
		fail(x.call.Span, "statements are nested more than %d levels deep", maxNesting)
	}
	for _, s := range body {
		list = append(list, x.statement(s))
	}
	x.depth--
	return list
}

func (x *expansion) statement(s *statement) *statement {
	x.charge(1)
	if s.kind == withStatement && x.args[s.name.Text] != nil {
		fail(s.name.Span, "%s is already a parameter of the macro", s.name.Text)
	}
	expanded := &statement{kind: s.kind, start: s.start, name: s.name, member: s.member, macroCall: x.call}
	switch s.kind {
	case withStatement:
		x.refuseCapture(s.name)
	case gotoStatement, callStatement:
		expanded.name = x.target(s)
	}
	expanded.args = x.expressions(s.args)
	if s.value != nil {
		expanded.value = x.expression(s.value)
	}
	if s.then != nil {
		expanded.then = x.statement(s.then)
	}
	for _, a := range s.assignments {
		expanded.assignments = append(expanded.assignments, x.assignment(a))
	}
	for _, branch := range s.branches {
		expanded.branches = append(expanded.branches, x.statements(branch))
	}
	return expanded
}

// target returns the label of a goto, or the procedure of a call.
func (x *expansion) target(s *statement) syntax.Name {
	arg := x.args[s.name.Text]
	if arg == nil {
		return s.name
	}
	if s.kind == gotoStatement && arg.spells(`"`+done+`"`) {
		return arg.atoms[0].Name
	}
	return x.nameIn(arg, "for a "+s.start.Text)
}

// nameIn returns the name that an argument must be, given how the macro uses it.
func (x *expansion) nameIn(arg *expression, use string) syntax.Name {
	if len(arg.atoms) > 1 || !arg.atoms[0].isName() {
		fail(arg.atoms[0].Span, "the macro %s uses this argument %s, so it must be a name", x.call.Text, use)
	}
	return arg.atoms[0].Name
}

// refuseCapture fails if the macro binds the name self, and so would change what an argument means.
// Any other name would be defined twice, which is an error of TLA+.
func (x *expansion) refuseCapture(bound syntax.Name) {
	if bound.Text != "self" {
		return
	}
	for _, arg := range x.args {
		if arg.mentions(func(name string) bool { return name == "self" }) {
			fail(x.call.Span, "the macro %s binds the name self, so its arguments cannot use self", x.call.Text)
		}
	}
}

func (x *expansion) assignment(a assignment) assignment {
	expanded := assignment{target: a.target, path: x.expressions(a.path), value: x.expression(a.value)}
	arg := x.args[a.target.Text]
	if arg == nil {
		return expanded
	}
	if !arg.assignable {
		fail(arg.atoms[0].Span, "the macro %s assigns to this argument, so it must be a variable or a part of one", x.call.Text)
	}
	target, path := arg.asTarget()
	expanded.target = target
	expanded.path = append(path, expanded.path...)
	return expanded
}

func (x *expansion) expressions(list []*expression) (expanded []*expression) {
	for _, e := range list {
		expanded = append(expanded, x.expression(e))
	}
	return expanded
}

func (x *expansion) expression(e *expression) *expression {
	x.charge(len(e.atoms))
	if only := e.atoms[0]; len(e.atoms) == 1 && only.isName() && x.args[only.Text] != nil {
		return x.args[only.Text] // with no parentheses around it
	}
	expanded := &expression{atoms: slices.Clone(e.atoms), root: e.root}
	for i, a := range e.atoms {
		if a.argument != nil {
			expanded.atoms[i].argument = x.expression(a.argument)
		} else if a.isName() {
			expanded.atoms[i].argument = x.args[a.Text]
		}
		switch arg := expanded.atoms[i].argument; {
		case a.binds && arg != nil:
			x.nameIn(arg, "as a bound variable")
		case a.binds:
			x.refuseCapture(a.Name)
		}
	}
	return expanded
}
