package resolve

import (
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

const maxFrames = 20000

// frame is the root module, or a module as seen through a chain of instances. It holds its own copies of definitions.
type frame struct {
	instance *instance // nil for the root
	parent   *frame
	// outer lists the parameters of the instances, which lead those of each definition.
	outer []*symbol
	// home is the definition whose LET holds the instance, if one does. Its locals are in reach.
	home     *context
	defs     map[*symbol]*ir.Def
	children map[entrance]*frame
	identity *ir.Instance
	// private is set if the frame serves one call alone: see site.
	private bool
}

// entrance is an instance, and the call that has a private frame of it, if any.
type entrance struct {
	instance *instance
	call     source.Span
}

func (f *frame) within() *ir.Instance {
	if f.identity == nil && f.instance != nil {
		f.identity = &ir.Instance{Parent: f.parent.within()}
	}
	return f.identity
}

func newFrame() *frame { return &frame{defs: map[*symbol]*ir.Def{}, children: map[entrance]*frame{}} }

// context lowers the body of one definition in one frame.
type context struct {
	*resolver
	frame  *frame
	up     *context
	locals map[*symbol]*ir.Local
	// nested holds LET definitions that have been entered: nil until first used.
	nested    map[*symbol]*ir.Def
	instances map[*instance]*frame // likewise for instances in a LET
}

func (r *resolver) newContext(f *frame) *context {
	return &context{resolver: r, frame: f, up: f.home, locals: map[*symbol]*ir.Local{}}
}

// in returns a context that has the same locals in reach and reads other names in another frame.
func (c *context) in(f *frame) *context {
	moved := c.newContext(f)
	moved.up = c
	return moved
}

func (c *context) declare(symbols ...*symbol) []*ir.Local {
	locals := make([]*ir.Local, len(symbols))
	for i, s := range symbols {
		locals[i] = &ir.Local{Name: s.Text, Arity: len(s.params)}
		c.locals[s] = locals[i]
	}
	return locals
}

func (c *context) local(s *symbol, at source.Span) *ir.Local {
	for ; c != nil; c = c.up {
		if found := c.locals[s]; found != nil {
			return found
		}
	}
	panic(source.Errorf(at, "%s is not bound where this subexpression is used", s.Text))
}

func pass(l *ir.Local, at source.Span) *ir.Expr {
	if l.Arity > 0 {
		return &ir.Expr{Op: ir.Operator, Span: at, Local: l}
	}
	return &ir.Expr{Op: ir.LocalRef, Span: at, Local: l}
}

// enterLet brings the definitions of a LET into reach.
func (c *context) enterLet(symbols []*symbol) {
	if c.nested == nil {
		c.nested, c.instances = map[*symbol]*ir.Def{}, map[*instance]*frame{}
	}
	for _, s := range symbols {
		if s.kind == instanceName {
			c.instances[s.instance] = &frame{
				instance: s.instance, parent: c.frame, outer: s.instance.params, home: c,
				defs: map[*symbol]*ir.Def{}, children: map[entrance]*frame{},
			}
		} else {
			c.nested[s] = nil
		}
	}
}

// letDef returns the lowered form of a LET's definition.
func (c *context) letDef(s *symbol, at source.Span) *ir.Def {
	for ; c != nil; c = c.up {
		def, entered := c.nested[s]
		if entered && def == nil {
			def = &ir.Def{Name: s.Text, Span: s.definition.Span, Nested: true, Params: c.declare(c.paramsOf(s.definition)...)}
			def.IsFunction = s.definition.IsFunction
			if len(def.Params) == 0 {
				def.Entry = &ir.Local{Name: s.Text}
			}
			c.nested[s] = def
			def.Body = c.expr(s.definition.Body)
		}
		if entered {
			return def
		}
	}
	panic(source.Errorf(at, "%s is not defined where this subexpression is used", s.Text))
}

// site is a frame with the arguments for its outer parameters.
type site struct {
	frame *frame
	outer []*ir.Expr
	// privateTo is a call that passes arguments to an ENABLED in an instance. That ENABLED binds the
	// variables of its own definition, but not those in the arguments, even if they come from the
	// same instance. So the call gets a frame of its own, of the first instance that it enters.
	privateTo source.Span
	// entered is that frame's identity, once the call has entered it.
	entered *ir.Instance
}

// into returns the site of a frame that is entered from s.
func (s site) into(f *frame, outer []*ir.Expr) site {
	inner := site{frame: f, outer: outer, entered: s.entered}
	if inner.entered == nil && s.privateTo.File != nil {
		inner.entered = f.within()
	}
	return inner
}

// call returns a call of a definition of the site.
func (s site) call(def *ir.Def, at source.Span, args []*ir.Expr) *ir.Expr {
	e := call(def, at, s.outer, args)
	e.Enters = s.entered
	return e
}

// here returns the site of the definition that is being lowered.
func (c *context) here(at source.Span) site {
	s := site{frame: c.frame}
	for _, param := range c.frame.outer {
		s.outer = append(s.outer, pass(c.local(param, at), at))
	}
	return s
}

// enter moves from a site into one of its instances.
func (c *context) enter(from site, in *instance, args []*ir.Expr) site {
	key := entrance{in, from.privateTo}
	if in.inLet {
		for c.instances[in] == nil {
			c = c.up
		}
		shared := c.instances[in]
		if key.call.File == nil {
			return from.into(shared, args)
		}
		return from.into(c.child(shared, key, shared), args)
	}
	like := &frame{parent: from.frame, home: from.frame.home, outer: slices.Concat(from.frame.outer, in.params)}
	return from.into(c.child(from.frame, key, like), slices.Concat(from.outer, args))
}

// child returns the frame that owner keeps for an entrance. A new one stands where like does.
func (r *resolver) child(owner *frame, key entrance, like *frame) *frame {
	if owner.children[key] == nil {
		if r.frames++; r.frames > maxFrames {
			panic(source.Errorf(key.instance.at, "instances of instances make more than %d copies of modules", maxFrames))
		}
		child := newFrame()
		child.instance = key.instance
		child.parent = like.parent
		child.home = like.home
		child.outer = like.outer
		child.private = key.call.File != nil
		owner.children[key] = child
	}
	return owner.children[key]
}

// newDef starts a definition in a frame. The context returned reads names in the frame `reading`.
func (r *resolver) newDef(f, reading *frame, name string, at source.Span, params []*symbol) (*ir.Def, *context) {
	c := r.newContext(reading)
	c.up = f.home
	def := &ir.Def{Name: name, Span: at, Outer: len(f.outer), Key: f.key(name, at)}
	def.Nested = f.home != nil
	def.Lasting = f.home == nil
	def.Params = c.declare(slices.Concat(f.outer, params)...)
	return def, c
}

// key returns the ir.Def.Key of a definition in f. A private frame has the keys of the shared one.
func (f *frame) key(name string, at source.Span) uint64 {
	hash := fnv.New64a()
	// A file's folder is left out, so that a seed draws the same wherever the spec is kept.
	addPlace := func(place source.Span) { fmt.Fprintln(hash, filepath.Base(place.File.Path), place.Start) }
	fmt.Fprintln(hash, name)
	addPlace(at)
	for ; f.instance != nil; f = f.parent {
		addPlace(f.instance.at)
	}
	return hash.Sum64()
}

// def returns a frame's copy of a module's definition.
func (r *resolver) def(f *frame, s *symbol) *ir.Def {
	def := f.defs[s]
	if def == nil {
		var c *context
		def, c = r.newDef(f, f, s.Text, s.definition.Span, r.paramsOf(s.definition))
		def.IsFunction = s.definition.IsFunction
		f.defs[s] = def
		def.Body = c.expr(s.definition.Body)
	}
	return def
}

// substitute lowers a use of a constant or variable for which the frame's instance has an expression.
func (c *context) substitute(s *symbol, value *syntax.Expr, at source.Span, args []*ir.Expr) *ir.Expr {
	f := c.frame
	switch {
	case s.kind == variable && !c.onlyRenames(f, s): // has a definition, for ENABLED to tell it by
	case value.Kind == syntax.Number, value.Kind == syntax.String:
		return c.expr(value)
	case value.Kind == syntax.Use && (value.IsName() || len(s.params) > 0):
		return c.in(f.parent).apply(c.references[value], at, args)
	}
	def := f.defs[s]
	if def == nil {
		var params []*symbol
		body := value
		if value.Kind == syntax.Lambda {
			params, body = c.boundBy(value), value.Args[0]
		}
		var inner *context
		def, inner = c.newDef(f, f.parent, s.Text, value.Span, params)
		def.Nested = true
		def.StandsForConstant = s.kind != variable && len(params) == 0
		f.defs[s] = def
		if s.kind == variable {
			def.Maps = f.within()
		}
		def.Body = inner.expr(body)
	}
	return call(def, at, c.here(at).outer, args)
}

// onlyRenames reports whether a variable of a frame's instance is just another name for one
// outside, which nothing in the frame can reach in any other way. Then the two need not be told apart.
func (r *resolver) onlyRenames(f *frame, s *symbol) bool {
	named := func(value *syntax.Expr) *symbol {
		if !value.IsName() {
			return nil
		}
		return r.references[value].target
	}
	outside := named(f.instance.substitutions[s])
	isSubmodule := f.instance.module.scope.outer != nil
	seesLocals := f.home != nil // a parameter may stand for that same variable
	if outside == nil || outside.kind != variable || f.private || isSubmodule || seesLocals || r.replacementReadsState {
		return false
	}
	for other, value := range f.instance.substitutions {
		if other != s && named(value) == outside {
			return false
		}
	}
	return true
}

func call(def *ir.Def, at source.Span, outer, args []*ir.Expr) *ir.Expr {
	if len(outer) > 0 {
		args = slices.Concat(outer, args)
	}
	return &ir.Expr{Op: ir.Call, Span: at, Def: def, Args: args}
}
