// Package resolve turns a spec and its configuration into an ir.Program.
//
// It works in two passes. Binding visits every module once and ties each name
// to its symbol, so that unknown names and wrong arities are found even in
// definitions that nothing uses. Lowering then builds IR on demand, with a copy
// of a definition for each INSTANCE that it is reached through.
//
// Both passes note a fault and go on, or give up on a part by panicking with a *source.Error: see faults.go.
package resolve

import (
	"cmp"
	"io/fs"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/model/internal/config"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// Input says where a model's files are.
type Input struct {
	FS          fs.FS             // nil: the operating system's files
	Spec        string            // path of the root .tla
	Config      string            // path of the .cfg; default is Spec with .cfg
	ConfigText  string            // used instead of Config when not empty
	Lib         []string          // folders on disk, searched last
	LibFS       fs.FS             // if not nil, where Lib's folders are instead
	Constants   map[string]string // name -> value in cfg syntax; overrides the cfg
	AllowIO     bool
	NoConfig    bool // there is no cfg: use Init and Next if the spec defines them
	DefaultInit bool // use Init if the cfg names no initial predicate

	OptionalConfig bool // as NoConfig, if Config is empty and the spec has no cfg

	// Omit names formulas of the cfg that are left out, and so need not be defined.
	Omit []string

	// IsNative reports whether the engine implements an operator, named as "Naturals!+".
	IsNative func(name string) bool
}

type resolver struct {
	Input
	diagnosis
	rootFile *source.File
	root     *module
	modules  map[string]*module // by file; nil while one is being bound
	bound    []*module          // in the order of completion, nested ones included
	notes    []string

	references map[*syntax.Expr]reference
	binders    map[*syntax.Name]*symbol // parameters and bound names, by where they are declared
	ats        map[*syntax.Update]*symbol
	lets       map[*syntax.Expr][]*symbol
	twins      map[*symbol]*symbol // a constant or variable that two extended modules declare, to the first of them

	mutex     sync.Mutex // guards what follows, once Load has returned
	top       *frame
	variables map[*symbol]int
	overrides map[*symbol]*override
	// prefixed holds the overrides of names such as I!Op.
	prefixed map[[2]*symbol]*override
	// replacementReadsState is set if the configuration may carry an outer variable into an instance.
	replacementReadsState bool
	levels                map[*ir.Def]level
	constantUses          []constantUse
	frames                int
	depth                 int
}

// Load reads, checks and resolves a model. Its faults are a *source.Error, or a *source.Errors.
func Load(in Input) (*ir.Program, error) {
	if !isTLA(in.Spec) {
		in.Spec += ".tla"
	}
	r := &resolver{
		Input:      in,
		modules:    map[string]*module{},
		references: make(map[*syntax.Expr]reference, 512),
		binders:    map[*syntax.Name]*symbol{},
		ats:        map[*syntax.Update]*symbol{},
		lets:       map[*syntax.Expr][]*symbol{},
		top:        newFrame(),
		twins:      map[*symbol]*symbol{},
		variables:  map[*symbol]int{},
		overrides:  map[*symbol]*override{},
		prefixed:   map[[2]*symbol]*override{},
		levels:     map[*ir.Def]level{},
	}
	faults := &source.Errors{}
	r.diagnosis = diagnosis{faults: faults, unextended: map[string]*source.Error{}}
	var program *ir.Program
	r.try(func() { program = r.load() })
	r.faults = nil
	if r.failures > 0 {
		return nil, cmp.Or[error](faults.Err(), errEcho)
	}
	return program, nil
}

// load returns nil if it notes a fault before it has the configuration.
func (r *resolver) load() *ir.Program {
	r.loadRoot()
	if r.malformed {
		return nil
	}
	for _, s := range r.root.parameters {
		if s.kind == variable {
			r.variables[s] = len(r.variables)
		}
	}
	// A configuration is held only against a sound spec, as a misspelt declaration would be reported in both.
	var cfg *config.Config
	isConfigured := r.failures == 0 && r.isFaultless(func() {
		cfg = r.readConfig()
		omit(cfg, r.Omit)
		r.configure(cfg)
	})
	if !isConfigured {
		r.checkLevels()
		return nil
	}
	return r.program(cfg)
}

// must passes on an error from a parser.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *resolver) program(cfg *config.Config) *ir.Program {
	p := &ir.Program{Module: r.root.name, CheckDeadlock: cfg.CheckDeadlock, Lookup: r.lookup}
	p.Words, p.ModelValues = r.words(cfg)
	p.NewPrompt = func() ir.Prompt { return r.newPrompt(p.ModelValues) }
	p.Definitions, p.Assigned = r.definitions(), assigned(cfg)
	for _, s := range r.root.parameters {
		if s.kind == variable {
			p.Variables = append(p.Variables, s.Text)
		}
	}
	for _, s := range r.root.parameters {
		if s.kind == constant && len(s.params) == 0 && r.overrides[s] != nil {
			def := r.constantDef(s)
			r.requireLevel(def.Body, r.overrides[s].name.Span, "what replaces the constant "+s.Text, constantLevel)
			p.Constants = append(p.Constants, def)
		}
	}
	r.checkLevels()
	for _, fact := range r.root.assumptions {
		named := ir.Named{Name: fact.Name.Text, Expr: r.newContext(r.top).expr(fact.Body)}
		if named.Name == "" {
			named.Name = fact.Body.Span.String()
		}
		r.requireLevel(named.Expr, fact.Body.Span, "an assumption", constantLevel)
		p.Assumptions = append(p.Assumptions, named)
	}
	r.behaviour(p, cfg)
	p.Invariants = r.formulas(cfg.Invariants, "INVARIANT", stateLevel)
	p.Properties = r.formulas(cfg.Properties, "PROPERTY", temporalLevel)
	p.Constraints = r.formulas(cfg.Constraints, "CONSTRAINT", stateLevel)
	p.ActionConstraints = r.formulas(cfg.ActionConstraints, "ACTION_CONSTRAINT", actionLevel)
	p.Postconditions = r.formulas(cfg.Postconditions, "POSTCONDITION", stateLevel)
	p.Symmetry = r.formula(cfg.Symmetry, "SYMMETRY", constantLevel)
	p.View = r.formula(cfg.View, "VIEW", stateLevel)
	p.Alias = r.formula(cfg.Alias, "ALIAS", actionLevel)
	r.formula(cfg.Periodic, "_PERIODIC", stateLevel)
	r.formula(cfg.Reward, "_RL_REWARD", actionLevel)
	for _, name := range cfg.Possible {
		r.possible(p, name)
	}
	r.checkConstantUses()
	p.Notes = r.notes
	p.Files = r.files()
	p.Modules = r.texts()
	return p
}

// possible asks that some state or step satisfy a formula. A constraint that is
// always true notes a witness, and a postcondition wants one.
func (r *resolver) possible(p *ir.Program, name syntax.Name) {
	named := r.formula(name, "_POSSIBLE", actionLevel)
	if named == nil {
		return
	}
	formula := named.Expr
	native := func(operator string, args ...*ir.Expr) ir.Named {
		args = append(args, &ir.Expr{Op: ir.String, Span: name.Span, Text: name.Text})
		return ir.Named{Name: name.Text, Expr: &ir.Expr{Op: ir.Native, Span: name.Span, Text: operator, Args: args}}
	}
	if note := native("_POSSIBLE!Note", formula); r.levelOf(formula).tier == actionLevel {
		p.ActionConstraints = append(p.ActionConstraints, note)
	} else {
		p.Constraints = append(p.Constraints, note)
	}
	p.Postconditions = append(p.Postconditions, native("_POSSIBLE!Witnessed"))
}

func (r *resolver) behaviour(p *ir.Program, cfg *config.Config) {
	init, next := cfg.Init, cfg.Next
	switch {
	case cfg.Spec.Text != "" && init.Text+next.Text != "":
		r.report(source.Errorf(cfg.Spec.Span, "give either SPECIFICATION or INIT and NEXT, not both"))
	case init.Text != "" && next.Text == "":
		r.report(source.Errorf(init.Span, "INIT needs a NEXT"))
	case next.Text != "" && init.Text == "":
		r.report(source.Errorf(next.Span, "NEXT needs an INIT"))
	case cfg.Spec.Text+init.Text == "" && (r.DefaultInit || r.NoConfig && r.ConfigText == ""):
		if s := r.root.scope.names["Init"]; s != nil && len(s.params) == 0 {
			init = s.Name
		}
		if s := r.root.scope.names["Next"]; r.NoConfig && s != nil && len(s.params) == 0 {
			next = s.Name
		}
	}
	p.Spec = r.formula(cfg.Spec, "SPECIFICATION", temporalLevel)
	p.Init = r.formula(init, "INIT", stateLevel)
	p.Next = r.formula(next, "NEXT", actionLevel)
}

func (r *resolver) formulas(names []syntax.Name, role string, highest tier) (list []ir.Named) {
	for _, name := range names {
		if formula := r.formula(name, role, highest); formula != nil {
			list = append(list, *formula)
		}
	}
	return list
}

// formula resolves a name that the configuration gives a role, or returns nil for an empty or a wrong one.
func (r *resolver) formula(name syntax.Name, role string, highest tier) *ir.Named {
	if name.Text == "" {
		return nil
	}
	var ref reference
	if !r.try(func() { ref = r.find(r.root.scope, name) }) {
		return nil
	}
	if len(ref.target.params) > 0 {
		r.report(source.Errorf(name.Span, "%s %s must not take arguments", role, name.Text))
		return nil
	}
	e := r.newContext(r.top).apply(ref, name.Span, nil)
	if e.Op == ir.Call && e.Def.Span.File != nil {
		e.Span = e.Def.Span
	}
	r.requireLevel(e, name.Span, role+" "+name.Text, highest)
	return &ir.Named{Name: name.Text, Expr: e}
}

// find resolves a name such as Op or I!Op that comes from outside the spec.
func (r *resolver) find(in *scope, name syntax.Name) reference {
	parts := strings.Split(name.Text, "!")
	if strings.Contains(name.Text, "!!") {
		parts = []string{name.Text}
	}
	ref := reference{target: r.symbolIn(in, syntax.Name{Text: parts[0], Span: name.Span})}
	for _, part := range parts[1:] {
		if ref.target.kind != instanceName || len(ref.target.params) > 0 {
			panic(source.Errorf(name.Span, "%s is not an instance without parameters", ref.target.Text))
		}
		ref.path = append(ref.path, step{instance: ref.target})
		ref.target = ref.target.origin().instance.module.member(syntax.Name{Text: part, Span: name.Span})
	}
	if ref.target.kind == instanceName {
		panic(source.Errorf(name.Span, "%s is an instance: name one of its definitions, as in %[1]s!Spec", name.Text))
	}
	return ref
}

func (r *resolver) lookup(name string) (def *ir.Def, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	defer syntax.Catch(&err)
	r.depth = 0
	ref := r.find(r.root.scope, syntax.Name{Text: name})
	return r.newContext(r.top).operator(ref, ref.target.Span).Def, nil
}

// constantDef returns a definition with a constant's name and value.
func (r *resolver) constantDef(s *symbol) *ir.Def {
	e := r.newContext(r.top).apply(reference{target: s}, s.Span, nil)
	if e.Op == ir.Call && e.Def.Name == s.Text {
		return e.Def
	}
	return &ir.Def{Name: s.Text, Span: s.Span, Body: e}
}
