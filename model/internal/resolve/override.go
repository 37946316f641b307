package resolve

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/internal/config"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// override is what the configuration puts in the place of a constant or a definition.
type override struct {
	name        syntax.Name
	value       *ir.Def   // of Name = value
	replacement reference // of Name <- Other, if value is nil
	everywhere  bool      // given with [Module]
	following   bool
}

func (r *resolver) configure(cfg *config.Config) {
	for _, name := range slices.Sorted(maps.Keys(r.Constants)) {
		file := &source.File{Path: "(constant " + name + ")", Text: r.Constants[name]}
		given := config.Assignment{Name: syntax.Name{Text: name}, Value: must(config.ParseValue(file))}
		r.requireGiven(given.Name)
		cfg.Assignments = append(cfg.Assignments, given)
	}
	for _, a := range cfg.Assignments {
		r.try(func() { r.assign(a) })
	}
	if r.NoConfig || r.failures > 0 { // an assignment that failed leaves its constant without a value
		return
	}
	for _, s := range r.root.parameters {
		if s.kind == constant && r.overrides[s] == nil {
			var unused []string
			for _, a := range cfg.Assignments {
				if r.root.scope.get(a.Name.Text) == nil {
					unused = append(unused, a.Name.Text)
				}
			}
			hint := ""
			if suggest.Hint(s.Text, unused) != "" {
				hint = fmt.Sprintf(" (it has %s, which the spec does not declare)", suggest.Nearest(s.Text, unused))
			}
			r.report(source.Errorf(s.Span, "the configuration gives the constant %s no value%s", s.Text, hint).Of(source.UnsetConstant, s.Text))
		}
	}
}

// requireGiven refuses a value from outside the configuration for a name that the spec lacks, which assign would pass over.
func (r *resolver) requireGiven(name syntax.Name) {
	if r.root.scope.get(name.Text) != nil || strings.Contains(name.Text, "!") {
		r.find(r.root.scope, name)
		return
	}
	var constants []string
	for _, s := range r.root.parameters {
		if s.kind == constant {
			constants = append(constants, s.Text)
		}
	}
	fault := source.Errorf(name.Span, "the spec has no constant %s to set%s", name.Text, suggest.Hint(name.Text, constants))
	panic(fault.Of(source.UnknownGiven, name.Text))
}

func (r *resolver) assign(a config.Assignment) {
	in := r.root.scope
	if a.Module.Text != "" {
		in = r.boundModule(a.Module).scope
	}
	// `a = a` is the usual way to declare a model value, whether or not the spec has that name.
	if a.Value != nil && in.get(a.Name.Text) == nil && !slices.Contains([]byte(a.Name.Text), '!') {
		return
	}
	ref := r.find(in, a.Name)
	s := ref.target
	if s.kind != constant && s.kind != definition {
		panic(source.Errorf(a.Name.Span, "%s is neither a constant nor a definition, so it cannot be given a value", a.Name.Text))
	}
	if a.Module.Text != "" {
		s = s.origin()
	}
	// `Action <- FALSE` is a common way to switch an action off, whatever its arguments.
	if truth, ok := map[string]int64{"FALSE": 0, "TRUE": 1}[a.Replacement.Text]; ok {
		a.Value = &ir.Expr{Op: ir.Bool, Span: a.Replacement.Span, Int: truth}
	}
	o := &override{name: a.Name, everywhere: a.Module.Text != ""}
	if a.Value != nil {
		o.value = valueDef(s, a, r.overrides[s])
	} else if o.replacement = r.find(r.root.scope, a.Replacement); len(o.replacement.target.params) != len(s.params) {
		panic(source.Errorf(a.Replacement.Span, "%s takes %s, but %s takes %d",
			a.Name.Text, plural.Count(len(s.params), "argument"), a.Replacement.Text, len(o.replacement.target.params)))
	}
	if a.Value == nil && o.replacement.mayReadState() {
		r.replacementReadsState = true
	}
	switch len(ref.path) {
	case 0:
		r.overrides[s] = o
	case 1:
		r.prefixed[[2]*symbol{ref.path[0].instance, s}] = o
	default:
		panic(source.Errorf(a.Name.Span, "to replace a definition this deep, name its module: %s <- [Module] ...", s.Text))
	}
}

func (r *resolver) boundModule(name syntax.Name) *module {
	var known []string
	for _, m := range r.bound {
		if m.name == name.Text {
			return m
		}
		known = append(known, m.name)
	}
	panic(source.Errorf(name.Span, "the spec uses no module %s%s", name.Text, suggest.Hint(name.Text, known)))
}

// valueDef defines s by `s = value`, or adds the line `s(args) = value` to the table so far.
func valueDef(s *symbol, a config.Assignment, earlier *override) *ir.Def {
	at := a.Value.Span
	def := &ir.Def{Name: s.Text, Span: at, Body: a.Value}
	if a.Args != nil && len(a.Args) != len(s.params) {
		panic(source.Errorf(a.Name.Span, "%s takes %s, not %d", s.Text, plural.Count(len(s.params), "argument"), len(a.Args)))
	}
	if a.Args != nil && earlier != nil && earlier.value != nil && earlier.value.Body.Op == ir.Case {
		def = earlier.value
	} else {
		for i, param := range s.params {
			def.Params = append(def.Params, &ir.Local{Name: fmt.Sprintf("arg%d", i+1), Arity: param.Arity})
		}
		if a.Args == nil {
			return def
		}
		def.Body = &ir.Expr{Op: ir.Case, Span: a.Name.Span}
	}
	guard := &ir.Expr{Op: ir.And, Span: at}
	for i, arg := range a.Args {
		guard.Args = append(guard.Args, &ir.Expr{Op: ir.Equal, Span: arg.Span, Args: []*ir.Expr{pass(def.Params[i], arg.Span), arg}})
	}
	def.Body.Args = append(def.Body.Args, guard, a.Value)
	return def
}

// overridden lowers a use of what the configuration replaces. As in TLC, a
// replacement is subject to the substitutions of the site where it is used.
func (c *context) overridden(o *override, where site, at source.Span, args []*ir.Expr) *ir.Expr {
	if o.value != nil {
		return call(o.value, at, nil, args)
	}
	target := o.replacement.target
	if target.kind == definition && c.overrides[target] == nil {
		if len(args) > 0 && o.replacement.mayBindPrimes() {
			where.privateTo = at
		}
		for _, step := range o.replacement.path {
			var name *symbol
			where, name = c.throughImports(where, step.instance)
			where = c.enter(where, name.instance, nil)
		}
		return c.defined(where, target, at, args, false)
	}
	if o.following {
		panic(source.Errorf(o.name.Span, "%s is replaced by itself", o.name.Text))
	}
	o.following = true
	defer func() { o.following = false }()
	return c.newContext(c.top).apply(o.replacement, at, args)
}
