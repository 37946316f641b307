package resolve

import (
	"slices"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// binder ties the names in one module to their symbols.
type binder struct {
	*resolver
	current  *module
	file     *module // the outermost module around current
	defining *symbol // the module's definition that is being bound, if any
}

func (r *resolver) bindModule(parsed *syntax.Module, from provenance, around *binder) *module {
	m := &module{name: parsed.Name.Text, parsed: parsed, from: from}
	m.scope = &scope{names: map[string]*symbol{}, modules: map[string]*module{}, incomplete: parsed.Incomplete}
	r.excuse(parsed)
	b := &binder{resolver: r, current: m, file: m}
	if around != nil {
		m.scope.outer, m.open, b.file = around.current.scope, around.current.open, around.file
	}
	for _, name := range parsed.Extends {
		if !b.try(func() { b.extend(name) }) {
			m.scope.incomplete = true
		}
	}
	b.units(m.scope, parsed.Units)
	r.bound = append(r.bound, m)
	return m
}

func (b *binder) extend(name syntax.Name) {
	m, base := b.current, b.module(b.current.scope, name)
	b.file.extends = append(b.file.extends, name.Text)
	m.open = m.open || base.open
	m.scope.incomplete = m.scope.incomplete || base.scope.incomplete
	for _, s := range base.symbols {
		if !s.hidden {
			b.include(s, name)
		}
	}
	for _, fact := range base.assumptions {
		if !slices.Contains(m.assumptions, fact) {
			m.assumptions = append(m.assumptions, fact)
		}
	}
	for nested, inner := range base.scope.modules {
		m.scope.modules[nested] = inner
	}
}

// include adds a symbol to the module. As in SANY, the first of two alike wins.
func (b *binder) include(s *symbol, at syntax.Name) {
	m := b.current
	switch old := m.scope.get(s.Text); {
	case old == nil, old.hidden && !s.hidden && old.origin() == s.origin():
		m.scope.put(s)
		m.symbols = append(m.symbols, s)
		if s.kind == constant || s.kind == variable {
			m.parameters, m.open = append(m.parameters, s), true
		}
	case old.kind != s.kind || len(old.params) != len(s.params):
		b.report(about(s.Text, redefined(syntax.Name{Text: s.Text, Span: at.Span}, old)))
	case s.kind == constant || s.kind == variable:
		if old != s && s.module != m {
			b.twins[s] = old
		}
	}
}

// units binds the statements of a module or a LET, and returns the symbols that they define.
func (b *binder) units(in *scope, units []syntax.Unit) (defined []*symbol) {
	var owner *module
	if in == b.current.scope {
		owner = b.current
	}
	declare := func(s *symbol) *symbol {
		s.module = owner
		if !b.introduce(in, s) {
			return s
		}
		defined = append(defined, s)
		if owner != nil {
			owner.symbols = append(owner.symbols, s)
		}
		return s
	}
	for i, unit := range units {
		in.ahead = units[i:]
		switch u := unit.(type) {
		case *syntax.Declaration:
			for _, p := range u.Names {
				s := &symbol{Name: p.Name, kind: constant, params: make([]syntax.Param, p.Arity), module: owner}
				switch u.Keyword {
				case "RECURSIVE":
					s.kind = definition
					declare(s)
					continue
				case "VARIABLE":
					s.kind = variable
				}
				b.include(s, p.Name)
			}
		case *syntax.Definition:
			b.define(in, u, defined, declare)
		case *syntax.Instance:
			b.instanceUnit(in, u, declare)
		case *syntax.Fact:
			fact := &symbol{Name: u.Name, kind: definition, definition: &syntax.Definition{Name: u.Name, Span: u.Body.Span, Body: u.Body}}
			b.body(in, fact)
			if u.Name.Text != "" {
				declare(fact)
			}
			if u.Assumption {
				b.current.assumptions = append(b.current.assumptions, u)
			}
		case *syntax.Module:
			in.modules[u.Name.Text] = b.bindModule(u, b.current.from, b)
		}
	}
	in.ahead = nil
	for _, s := range defined {
		if s.kind == definition && s.definition == nil {
			b.report(about(s.Text, source.Errorf(s.Span, "%s is declared RECURSIVE but never defined", s.Text)))
			b.malformed = true
		}
	}
	return defined
}

// instanceUnit binds an INSTANCE. One with a fault is left out, and the names that it would bring are excused.
func (b *binder) instanceUnit(in *scope, u *syntax.Instance, declare func(*symbol) *symbol) {
	var made *instance
	isSound := b.isFaultless(func() { made = b.instance(in, u) })
	switch {
	case u.Name.Text == "" && isSound:
		b.importAll(made, u)
	case u.Name.Text == "":
		in.incomplete = true
	case isSound:
		declare(&symbol{Name: u.Name, kind: instanceName, params: u.Params, instance: made, hidden: u.Local})
	default:
		b.excuseName(u.Name.Text)
	}
}

func (b *binder) define(in *scope, d *syntax.Definition, siblings []*symbol, declare func(*symbol) *symbol) {
	s := in.get(d.Name.Text)
	announced := s != nil && s.kind == definition && s.target == nil && s.definition == nil && slices.Contains(siblings, s)
	if !announced {
		s = &symbol{Name: d.Name, kind: definition}
	} else if len(s.params) != len(d.Params) {
		b.report(about(s.Text, source.Errorf(d.Name.Span, "%s has %s here, but %d where it is declared RECURSIVE",
			s.Text, plural.Count(len(d.Params), "parameter"), len(s.params))))
		b.malformed = true
	}
	s.params, s.hidden, s.definition = d.Params, d.Local, d
	if d.IsFunction && !announced {
		declare(s)
	}
	if b.current.from != builtIn || !isPlaceholder(d) {
		inner, _ := b.parameters(in, d.Params)
		b.body(inner, s)
	}
	if !d.IsFunction && !announced {
		declare(s)
	}
	if s.module != nil && s.module == b.file && b.isNative(s.module, d) {
		s.native = s.module.name + "!" + s.Text
	}
}

// body binds what a symbol is defined as, and notes what that may come to.
func (b *binder) body(in *scope, s *symbol) {
	outermost := b.defining == nil
	if outermost {
		b.defining = s
	}
	s.unfinished = true
	body := s.definition.Body
	if !b.isFaultless(func() { b.expr(in, body) }) {
		*body = *syntax.Broken(body.Span)
	}
	s.unfinished = false
	if outermost {
		b.defining = nil
	}
}

func (b *binder) parameters(in *scope, params []syntax.Param) (*scope, []*symbol) {
	inner, symbols := in.inner(), make([]*symbol, len(params))
	for i := range params {
		symbols[i] = b.local(inner, &params[i].Name, params[i].Arity)
	}
	return inner, symbols
}

func (b *binder) local(in *scope, name *syntax.Name, arity int) *symbol {
	s := &symbol{Name: *name, kind: local, params: make([]syntax.Param, arity)}
	if !b.introduce(in, s) {
		in.put(s) // its uses surely mean this one
	}
	b.binders[name] = s
	return s
}

func (b *binder) instance(in *scope, u *syntax.Instance) *instance {
	made := &instance{at: u.Module.Span, module: b.module(in, u.Module), substitutions: map[*symbol]*syntax.Expr{}, inLet: in != b.current.scope}
	b.file.instantiates = append(b.file.instantiates, u.Module.Text)
	if made.module.scope.incomplete {
		panic(errEcho)
	}
	in, made.params = b.parameters(in, u.Params)
	for _, with := range u.With {
		s := made.module.scope.names[with.Name.Text]
		if s == nil || s.kind != constant && s.kind != variable {
			hint := suggest.Hint(with.Name.Text, namesOf(made.module.parameters))
			panic(about(with.Name.Text, source.Errorf(with.Name.Span, "module %s has no constant or variable %s%s", u.Module.Text, with.Name.Text, hint)))
		}
		if made.substitutions[s] != nil {
			panic(source.Errorf(with.Name.Span, "%s is substituted twice", s.Text))
		}
		made.substitutions[s] = with.Value
	}
	outer := b.defining
	b.defining = &symbol{} // stands for the substitutions
	defer func() {
		made.bindsPrimes = b.defining.bindsPrimes
		b.defining = outer
	}()
	for _, s := range made.module.parameters {
		if made.substitutions[s] == nil {
			if in.get(s.Text) == nil && !in.isIncomplete() {
				panic(about(s.Text, source.Errorf(u.Module.Span, "module %s needs a substitution for %s: define that name here, or add WITH %[2]s <- ...", u.Module.Text, s.Text)))
			}
			made.substitutions[s] = &syntax.Expr{Kind: syntax.Use, Name: syntax.Name{Text: s.Text, Span: u.Module.Span}, Span: u.Module.Span}
		}
		b.argument(in, made.substitutions[s], len(s.params))
	}
	return made
}

func (b *binder) importAll(made *instance, u *syntax.Instance) {
	for _, s := range made.module.symbols {
		if s.hidden || s.kind == constant || s.kind == variable {
			continue
		}
		if u.Local || !s.isClosed() {
			s = &symbol{Name: s.Name, kind: s.kind, params: s.params, module: b.current, hidden: u.Local, via: made, target: s}
		}
		b.include(s, u.Module)
	}
}

// isClosed reports whether a definition means the same in every instance.
func (s *symbol) isClosed() bool {
	m := s.origin().module
	return m != nil && !m.open
}

func namesOf(symbols []*symbol) []string {
	names := make([]string, len(symbols))
	for i, s := range symbols {
		names[i] = s.Text
	}
	return names
}
