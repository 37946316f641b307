package resolve

import (
	"maps"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/modules"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

type symbolKind uint8

const (
	primitive symbolKind = iota // part of the language
	constant
	variable
	local // a parameter, a bound name or @
	definition
	instanceName
)

// symbol is what a name stands for.
type symbol struct {
	syntax.Name
	kind   symbolKind
	params []syntax.Param
	module *module // that declares it; nil inside a definition
	hidden bool    // LOCAL

	op          ir.Op              // of a primitive
	definition  *syntax.Definition // nil between RECURSIVE and the definition
	unfinished  bool               // while its body is being bound
	bindsPrimes bool               // it may come to ENABLED, fairness or \cdot
	readsState  bool               // it may come to a variable
	native      string
	instance    *instance // of an instanceName

	// An INSTANCE without a name makes a symbol for each of its module's definitions, standing for target seen through via.
	via    *instance
	target *symbol
}

// origin follows imports to the symbol as it was declared.
func (s *symbol) origin() *symbol {
	for s.target != nil {
		s = s.target
	}
	return s
}

type module struct {
	name   string
	parsed *syntax.Module
	from   provenance
	scope  *scope
	// symbols lists what the module declares, defines and imports, in order.
	symbols []*symbol
	// parameters are the constants and variables, those of extended modules included.
	parameters  []*symbol
	assumptions []*syntax.Fact
	// open is set if definitions may depend on parameters, and so need a copy in each instance.
	open bool
	// extends and instantiates name the modules that it, or one nested in it, uses.
	extends, instantiates []string

	namesake *syntax.Module // the standard or library module of the same name, once searched for
	searched bool
}

func (m *module) hasVariables() bool {
	return slices.ContainsFunc(m.parameters, func(s *symbol) bool { return s.kind == variable })
}

// member returns a definition that an instance of the module offers.
func (m *module) member(name syntax.Name) *symbol {
	s := m.scope.names[name.Text]
	switch {
	case s == nil:
		hint := suggest.Hint(name.Text, slices.Collect(maps.Keys(m.scope.names)))
		panic(about(name.Text, source.Errorf(name.Span, "module %s does not define %s%s", m.name, name.Text, hint)))
	case s.hidden:
		panic(source.Errorf(name.Span, "%s is LOCAL to module %s", name.Text, m.name))
	case s.kind == constant || s.kind == variable:
		panic(source.Errorf(name.Span, "%s is a parameter of module %s, not a definition: use what is substituted for it", name.Text, m.name))
	}
	return s
}

// instance is one INSTANCE statement.
type instance struct {
	at            source.Span
	module        *module
	params        []*symbol
	substitutions map[*symbol]*syntax.Expr
	inLet         bool
	bindsPrimes   bool // a substitution does
}

// scope holds the names of a module, or else those that a definition, a quantifier or a LET adds.
type scope struct {
	outer   *scope
	names   map[string]*symbol
	modules map[string]*module
	locals  []*symbol
	// ahead has the statement that is being bound, and those after it.
	ahead []syntax.Unit
	// incomplete is set if a fault may have cost it any name.
	incomplete bool
	// fallback finds a name that no scope has. Unlike other names, such a one can be declared again.
	fallback func(syntax.Name) *symbol
}

func (s *scope) inner() *scope { return &scope{outer: s} }

func (s *scope) isIncomplete() bool { return s != nil && (s.incomplete || s.outer.isIncomplete()) }

func (s *scope) get(name string) *symbol {
	for ; s != nil; s = s.outer {
		if found := s.names[name]; found != nil {
			return found
		}
		for _, candidate := range s.locals {
			if candidate.Text == name {
				return candidate
			}
		}
	}
	return primitives()[name]
}

func (r *resolver) symbolIn(s *scope, name syntax.Name) *symbol {
	if found := s.get(name.Text); found != nil {
		return found
	}
	if found := s.fallBack(name); found != nil {
		return found
	}
	panic(r.unknown(s, name))
}

// introduce adds a symbol to a scope, and reports whether its name is new. TLA+ has no shadowing.
func (r *resolver) introduce(in *scope, sym *symbol) bool {
	if old := in.get(sym.Text); old != nil {
		r.report(about(sym.Text, redefined(sym.Name, old)))
		return false
	}
	in.put(sym)
	return true
}

func (s *scope) put(sym *symbol) {
	const longList = 16
	if s.names == nil && len(s.locals) >= longList {
		s.names = map[string]*symbol{}
	}
	if s.names != nil {
		s.names[sym.Text] = sym
	} else {
		s.locals = append(s.locals, sym)
	}
}

func redefined(name syntax.Name, old *symbol) *source.Error {
	switch origin := old.origin(); {
	case old.kind == primitive:
		return source.Errorf(name.Span, "%s is part of TLA+ and cannot be defined again", name.Text)
	case origin.module != nil && origin.module.from == builtIn:
		return source.Errorf(name.Span, "%s is already defined in module %s", name.Text, origin.module.name)
	}
	return source.Errorf(name.Span, "%s is already defined at %s", name.Text, old.Span)
}

func isEngineSupplied(s *symbol) bool {
	return s.module != nil && s.module.from == builtIn && s.definition.Body.Name.Text == modules.Placeholder
}

var primitives = sync.OnceValue(func() map[string]*symbol {
	table := map[string]*symbol{}
	for arity, ops := range []map[string]ir.Op{
		{"TRUE": ir.Bool, "FALSE": ir.Bool, "BOOLEAN": ir.Booleans, "STRING": ir.Strings},
		{
			"~": ir.Not, "'": ir.Prime, "UNCHANGED": ir.Unchanged, "ENABLED": ir.Enabled, "[]": ir.Always,
			"<>": ir.Eventually, "SUBSET": ir.Powerset, "UNION": ir.BigUnion, "DOMAIN": ir.Domain,
		},
		{
			`/\`: ir.And, `\/`: ir.Or, "=>": ir.Implies, "<=>": ir.Equiv, "=": ir.Equal, "#": ir.Equal, `\in`: ir.In,
			`\notin`: ir.In, `\subseteq`: ir.Subseteq, `\cup`: ir.Union, `\cap`: ir.Intersect, `\`: ir.Difference,
			`\X`: ir.Product, `\cdot`: ir.Compose, "~>": ir.LeadsTo, "-+->": ir.Invalid,
		},
	} {
		for name, op := range ops {
			table[name] = &symbol{Name: syntax.Name{Text: name}, op: op, params: make([]syntax.Param, arity)}
		}
	}
	return table
})
