package resolve

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// alwaysAtHand are the modules that a prompt has, whatever the spec extends.
var alwaysAtHand = []string{"Integers", "Sequences", "FiniteSets", "TLC", "Bags", "Randomization"}

// prompt resolves what a person types, as if it stood at the end of the root module.
// Its definitions are those of a LET around each expression, so they never change the spec.
type prompt struct {
	*resolver
	modelValues []string
	defined     []*symbol // oldest first
	extended    []*module
}

func (r *resolver) newPrompt(modelValues []string) ir.Prompt {
	return (&prompt{resolver: r, modelValues: modelValues}).read
}

func (p *prompt) read(file *source.File) (def *ir.Def, readsState bool, err error) {
	typed, err := syntax.ParseTyped(file)
	if err != nil {
		return nil, false, err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	defer syntax.Catch(&err)
	p.depth = 0
	own := &module{name: file.Path, scope: p.root.scope}
	b := &binder{resolver: p.resolver, current: own, file: own}
	in := &scope{outer: p.root.scope, fallback: p.fallback}
	if typed.Expr == nil {
		p.extend(typed.Extends)
		p.define(b.units(in, typed.Units))
		return nil, false, nil
	}
	b.expr(in, typed.Expr)
	def, readsState = p.lower(typed.Expr)
	return def, readsState, nil
}

func (p *prompt) extend(names []syntax.Name) {
	extended := p.extended
	for _, name := range names {
		m := p.module(p.root.scope, name)
		if m.open {
			panic(source.Errorf(name.Span, "module %s has constants or variables, so write I == INSTANCE %[1]s WITH ... instead", name.Text))
		}
		extended = append(extended, m)
	}
	p.extended = extended
}

// define keeps definitions, unless one has a fault that only lowering finds.
func (p *prompt) define(symbols []*symbol) {
	all := slices.Concat(p.defined, symbols)
	c := p.newContext(p.top)
	c.enterLet(all)
	for _, s := range symbols {
		if s.kind == definition {
			p.levelOfDef(c.letDef(s, s.Span))
		}
	}
	p.defined = all
}

func (p *prompt) lower(e *syntax.Expr) (def *ir.Def, readsState bool) {
	let := &syntax.Expr{Kind: syntax.Let, Span: e.Span, Args: []*syntax.Expr{e}}
	p.lets[let] = p.defined
	body := p.newContext(p.top).expr(let)
	tier := p.levelOf(body).tier
	switch tier {
	case actionLevel:
		panic(source.Errorf(e.Span, "this is an action, which has no value in one state; ENABLED before it asks if it can happen"))
	case temporalLevel:
		panic(source.Errorf(e.Span, "this is a temporal formula, which has no value in one state; check it as a PROPERTY"))
	}
	return &ir.Def{Name: "the expression", Span: e.Span, Body: body}, tier == stateLevel
}

// fallback finds a name that the spec does not have. Of two, the later one counts.
func (p *prompt) fallback(name syntax.Name) *symbol {
	for _, s := range slices.Backward(p.defined) {
		if s.Text == name.Text {
			return s
		}
	}
	if slices.Contains(p.modelValues, name.Text) {
		s := &symbol{Name: name, kind: constant}
		value := &ir.Expr{Op: ir.ModelValue, Span: name.Span, Text: name.Text}
		p.overrides[s] = &override{name: name, value: &ir.Def{Name: name.Text, Span: name.Span, Body: value}}
		return s
	}
	for _, m := range slices.Backward(p.extended) {
		if s := m.offers(name); s != nil {
			return s
		}
	}
	for _, standard := range alwaysAtHand {
		m := p.module(p.root.scope, syntax.Name{Text: standard, Span: name.Span})
		if s := m.offers(name); s != nil {
			return s
		}
	}
	return nil
}

// fallBack asks the prompt that s is in, if any, for a name.
func (s *scope) fallBack(name syntax.Name) *symbol {
	for ; s != nil; s = s.outer {
		if s.fallback != nil {
			return s.fallback(name)
		}
	}
	return nil
}

// offers returns what extending a module would bring under a name, or nil.
func (m *module) offers(name syntax.Name) *symbol {
	s := m.scope.names[name.Text]
	if s == nil || s.hidden {
		return nil
	}
	return s
}
