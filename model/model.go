// Package model loads TLA+ specs and checks them.
//
// [Model.Check] searches a whole model. A [Machine] steps through one by hand,
// which is how code and logs are held against a spec.
package model

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/resolve"
	"github.com/lockstep/lockstep/model/tla"
)

// Source says where a model comes from.
type Source struct {
	FS          fs.FS             // nil for the operating system's files
	Spec        string            // path of the root module
	Config      string            // path of the configuration; by default Spec with .cfg
	ConfigText  string            // used instead of Config if not empty
	Lib         []string          // folders on disk, searched after the spec's own and the built-in modules
	Constants   map[string]string // values in configuration syntax, which override the configuration's
	AllowIO     bool              // lets the spec run programs and write files
	NoConfig    bool              // there is no configuration: use Init and Next if the spec defines them
	DefaultInit bool              // use Init if the configuration names no initial predicate

	OptionalConfig bool // as NoConfig, if Config is empty and the spec has no configuration
}

// Model is a spec with its configuration. It is safe for concurrent use.
type Model struct {
	program  *ir.Program
	analysis *eval.Analysis
	allowIO  bool
	assumed  atomic.Bool // a Machine has found the assumptions true

	outlining sync.Mutex
	outlined  *outline
}

// outline is what takes some evaluation to find out about a model.
type outline struct {
	actions   []Signature
	liveness  []string
	constants map[string]tla.Value
}

// Signature is an operator's name and the names of its parameters.
type Signature struct {
	Name   string
	Params []string
}

// Load parses and resolves a model. Its errors name the file, line and column.
func Load(source Source) (*Model, error) {
	program, err := resolve.Load(source.input())
	if err != nil {
		return nil, err
	}
	return source.model(program), nil
}

func (s Source) input() resolve.Input {
	return resolve.Input{
		FS: s.FS, Spec: s.Spec, Config: s.Config, ConfigText: s.ConfigText, Lib: s.Lib,
		Constants: s.Constants, AllowIO: s.AllowIO, NoConfig: s.NoConfig, DefaultInit: s.DefaultInit,
		OptionalConfig: s.OptionalConfig, IsNative: eval.IsNative,
	}
}

func (s Source) model(program *ir.Program) *Model {
	return &Model{program: program, analysis: eval.Analyse(program, eval.DefaultTuning()), allowIO: s.AllowIO}
}

// Prepare evaluates what Constants, Actions and IsLiveness report, which they otherwise do on first
// use, with no way to stop them. If ctx ends first, as it must for an endless constant, it returns the cause.
func (m *Model) Prepare(ctx context.Context) error {
	m.outlining.Lock()
	defer m.outlining.Unlock()
	if m.outlined == nil {
		budget := flat.NewBudget(0)
		defer budget.StopWith(ctx)()
		o := m.makeOutline(budget)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		m.outlined = &o
	}
	return nil
}

func (m *Model) outline() *outline {
	_ = m.Prepare(context.Background()) // only its context makes it fail
	return m.outlined
}

// makeOutline leaves out what cannot be evaluated, which Check and NewMachine report.
func (m *Model) makeOutline(budget *flat.Budget) outline {
	o := outline{constants: map[string]tla.Value{}}
	x, err := m.newMachine(budget)
	if err != nil {
		return o
	}
	for _, action := range x.plan.Actions {
		o.actions = append(o.actions, Signature{action.Name, action.Params})
	}
	for _, property := range x.plan.Liveness {
		o.liveness = append(o.liveness, property.Name)
	}
	for _, def := range m.program.Constants {
		_ = x.eval.Try(func() { o.constants[def.Name] = x.eval.Export(x.eval.Operator(def).Formula.Value(), nil) })
	}
	return o
}

// Name returns the root module's name.
func (m *Model) Name() string { return m.program.Module }

// Notes say where a PlusCal algorithm and its stored translation disagree, and which of them
// the model has. Whatever reports a result about the model should show them, as Check does.
func (m *Model) Notes() []string { return slices.Clone(m.program.Notes) }

// Variables returns the variables in the order of their declaration.
func (m *Model) Variables() []string { return slices.Clone(m.program.Variables) }

// Constants returns the values of the constants that take no arguments.
func (m *Model) Constants() map[string]tla.Value { return maps.Clone(m.outline().constants) }

// Actions returns the operators that the next-state relation reaches.
func (m *Model) Actions() []Signature { return slices.Clone(m.outline().actions) }

// Invariants returns the names that the configuration lists under INVARIANT.
func (m *Model) Invariants() []string { return names(m.program.Invariants) }

// Properties returns the names that the configuration lists under PROPERTY.
func (m *Model) Properties() []string { return names(m.program.Properties) }

// IsLiveness reports whether it can take a looping behaviour to break a property.
func (m *Model) IsLiveness(property string) bool {
	return slices.Contains(m.outline().liveness, property)
}

func names(formulas []ir.Named) []string {
	var list []string
	for _, formula := range formulas {
		list = append(list, formula.Name)
	}
	return list
}
