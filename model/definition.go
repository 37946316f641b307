package model

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/standard"
)

// Definition describes an operator of the root module, so that two versions of a spec can be compared.
type Definition struct {
	// Digest changes with the operator and with all that it uses, through extended modules,
	// instances and the configuration's replacements. It does not depend on comments, layout,
	// the spelling of symbols, or the names of parameters and helper operators. A constant
	// to which the configuration gives a value counts by its name.
	Digest [sha256.Size]byte
	// Reads has the variables that it uses.
	Reads []string
	// Uses has the root module's constants and operators that it uses, at any depth.
	Uses []string
	// Temporal is set if it uses a temporal operator.
	Temporal bool
	// ReadsSearch is set if it asks how far a search has come, as TLCGet("level") does. A Machine cannot tell it.
	ReadsSearch bool
	// Random is set if it makes a random choice, of which a Machine sees only one outcome.
	Random bool
	// TupleOf has the variables that it is a tuple of, at any depth, as vars usually is.
	TupleOf []string
	// Literal is set for a number or a string, or a range or a set of them, written out.
	Literal bool
}

// Definitions names the operators that the root module sees, other than those of built-in modules.
func (m *Model) Definitions() []string { return slices.Clone(m.program.Definitions) }

// Definition describes an operator. Those that opaque names count by their names alone, where it uses them.
func (m *Model) Definition(name string, opaque ...string) (Definition, error) {
	def, err := m.program.Lookup(name)
	if err != nil {
		return Definition{}, err
	}
	d := m.newDigester(opaque...)
	d.number(def)
	digest := d.finish()
	return Definition{
		Digest: digest, Reads: distinct(d.reads), Uses: m.rootNames(d.used),
		Temporal: d.temporal, ReadsSearch: d.readsSearch, Random: d.random,
		TupleOf: m.tupleOf(def.Body, map[*ir.Def]bool{}),
		Literal: len(def.Params) == 0 && isLiteral(def.Body),
	}, nil
}

// rootNames names those of the definitions that are the root module's. One of a LET or an instance may only share such a name.
func (m *Model) rootNames(defs map[*ir.Def]bool) []string {
	var names []string
	for def := range defs {
		if slices.Contains(m.program.Constants, def) || m.isRootOperator(def) {
			names = append(names, def.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (m *Model) isRootOperator(def *ir.Def) bool {
	if !slices.Contains(m.program.Definitions, def.Name) {
		return false
	}
	root, err := m.program.Lookup(def.Name)
	return err == nil && root == def
}

// Assert is a call of TLC's operator of that name.
type Assert struct {
	Position string            // file:line:column
	Digest   [sha256.Size]byte // of its condition, as for a Definition
}

// Asserts lists those in the spec's initial predicate and actions.
func (m *Model) Asserts() []Assert {
	behaviour := m.newDigester()
	for _, formula := range []*ir.Named{m.program.Spec, m.program.Init, m.program.Next} {
		if formula != nil {
			behaviour.expr(formula.Expr)
		}
	}
	behaviour.finish()
	var asserts []Assert
	for _, call := range behaviour.asserts {
		condition := m.newDigester()
		condition.expr(call.Args[0])
		asserts = append(asserts, Assert{call.Span.String(), condition.finish()})
	}
	return asserts
}

// Unforeseeable says why a Machine may lack some of the spec's behaviours, or gives "".
// That a run is none of the machine's then proves nothing.
func (m *Model) Unforeseeable() string {
	behaviour := m.Configuration().Behaviour()
	if why := m.ReadsSearch(behaviour...); why != "" {
		return why
	}
	for _, name := range behaviour {
		if definition, err := m.Definition(name); err == nil && definition.Random {
			return name + ` makes a random choice, of which only one outcome was tried: write it with \E`
		}
	}
	return ""
}

// ReadsSearch says which of some formulas a Machine evaluates as if no search had begun, or gives "".
func (m *Model) ReadsSearch(formulas ...string) string {
	for _, name := range formulas {
		if definition, err := m.Definition(name); err == nil && definition.ReadsSearch {
			return name + ` depends on how far a search has come, as TLCGet("level") does`
		}
	}
	return ""
}

func (m *Model) tupleOf(e *ir.Expr, seen map[*ir.Def]bool) (variables []string) {
	switch {
	case e.Op == ir.Variable:
		return []string{m.program.Variables[e.Int]}
	case e.Op == ir.Call && len(e.Args) == 0 && !seen[e.Def]:
		seen[e.Def] = true
		return m.tupleOf(e.Def.Body, seen)
	case e.Op == ir.Tuple:
		for _, item := range e.Args {
			variables = append(variables, m.tupleOf(item, seen)...)
		}
	}
	return variables
}

func isLiteral(e *ir.Expr) bool {
	if e.Op == ir.SetOf || e.Op == ir.Native && e.Text == "Naturals!.." {
		return !slices.ContainsFunc(e.Args, func(part *ir.Expr) bool { return !isLiteral(part) })
	}
	return e.Op == ir.Int || e.Op == ir.String
}

var temporalOps = []ir.Op{ir.Always, ir.Eventually, ir.LeadsTo, ir.WeakFair, ir.StrongFair}

func isRandom(e *ir.Expr) bool {
	return e.Op == ir.Native && standard.Lookup(e.Text).Traits&standard.Random != 0
}

func readsSearch(e *ir.Expr) bool {
	if e.Op == ir.Native && e.Text == "TLC!TLCGet" {
		return mayBeSearchKey(e.Args[0])
	}
	return e.Op == ir.Native && e.Text == "TLCExt!Trace"
}

// mayBeSearchKey clears only a key that is written out, in place or as a definition. One that is computed may be any.
func mayBeSearchKey(key *ir.Expr) bool {
	if key.Op == ir.Call {
		key = key.Def.Body
	}
	if key.Op == ir.String {
		return standard.IsSearchKey(key.Text)
	}
	return key.Op != ir.Int
}

// digester writes definitions into a hash. It numbers them, and their locals, in the order of their first use.
type digester struct {
	hash      hash.Hash
	variables []string
	opaque    map[*ir.Def]string

	defs   map[*ir.Def]int
	queue  []*ir.Def
	locals map[*ir.Local]int

	reads                         []string
	used                          map[*ir.Def]bool
	temporal, readsSearch, random bool
	asserts                       []*ir.Expr
}

func (m *Model) newDigester(opaque ...string) *digester {
	d := &digester{
		hash: sha256.New(), variables: m.program.Variables,
		opaque: map[*ir.Def]string{}, defs: map[*ir.Def]int{}, locals: map[*ir.Local]int{},
		used: map[*ir.Def]bool{},
	}
	for _, constant := range m.program.Constants {
		if m.program.Assigned[constant.Name].IsValue {
			d.opaque[constant] = constant.Name
		}
	}
	for _, other := range opaque {
		// A definition of that name in an instance is another one, and stays in view.
		if hidden, err := m.program.Lookup(other); err == nil && hidden.Name == other {
			d.opaque[hidden] = other
		}
	}
	return d
}

// finish writes the definitions that have been numbered, and all that they use.
func (d *digester) finish() [sha256.Size]byte {
	for next := 0; next < len(d.queue); next++ {
		d.definition(d.queue[next])
	}
	return [sha256.Size]byte(d.hash.Sum(nil))
}

func (d *digester) number(def *ir.Def) int {
	if _, known := d.defs[def]; !known {
		d.defs[def] = len(d.queue)
		d.queue = append(d.queue, def)
	}
	return d.defs[def]
}

func (d *digester) definition(def *ir.Def) {
	fmt.Fprintf(d.hash, "def %t ", def.Maps != nil)
	d.writeLocals(def.Params...)
	d.expr(def.Body)
}

func (d *digester) writeLocals(locals ...*ir.Local) {
	for _, local := range locals {
		if _, known := d.locals[local]; !known {
			d.locals[local] = len(d.locals)
		}
		fmt.Fprintf(d.hash, "local %d/%d ", d.locals[local], local.Arity)
	}
}

func (d *digester) expr(e *ir.Expr) {
	if e == nil { // the set of an unbounded variable
		fmt.Fprint(d.hash, "() ")
		return
	}
	if e.Op == ir.Variable {
		name := d.variables[e.Int]
		d.reads = append(d.reads, name)
		fmt.Fprintf(d.hash, "variable %q ", name)
		return
	}
	fmt.Fprintf(d.hash, "(%d %d %q %q ", e.Op, e.Int, e.Text, e.Fields)
	d.temporal = d.temporal || slices.Contains(temporalOps, e.Op)
	d.readsSearch = d.readsSearch || readsSearch(e)
	d.random = d.random || isRandom(e)
	if e.Op == ir.Native && e.Text == "TLC!Assert" {
		d.asserts = append(d.asserts, e)
	}
	if e.Local != nil {
		d.writeLocals(e.Local)
	}
	if e.Def != nil {
		d.used[e.Def] = true
	}
	if name, hidden := d.opaque[e.Def]; hidden {
		fmt.Fprintf(d.hash, "named %q ", name)
	} else if e.Def != nil {
		fmt.Fprintf(d.hash, "call %d ", d.number(e.Def))
	}
	for _, bound := range e.Bounds {
		fmt.Fprintf(d.hash, "bound %t ", bound.Tuple)
		d.writeLocals(bound.Locals...)
		d.expr(bound.Set)
	}
	d.exprs(e.Args)
	for _, update := range e.Updates {
		d.writeLocals(update.At)
		d.exprs(update.Path)
		d.expr(update.Value)
	}
	fmt.Fprint(d.hash, ") ")
}

func (d *digester) exprs(list []*ir.Expr) {
	fmt.Fprintf(d.hash, "%d: ", len(list))
	for _, e := range list {
		d.expr(e)
	}
}
