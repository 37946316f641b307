package eval

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/standard"
)

// traits are what an expression does besides reading cells.
type traits uint16

const (
	isRandom     traits = 1 << iota
	isPrinting          // prints, or reads or writes outside the model
	isStateful          // depends on the search or on registers
	isSerial            // uses registers or running counts, which need states taken one at a time
	hasPrimes           // calls a definition that has a prime or an ENABLED in it
	isAction            // calls a definition that has a prime outside every ENABLED
	primesMapped        // primes a variable of an instance, even if that stands for a constant
	isTemporal
	recurses
	namesAction // has an opNamed in it
	asserts     // may reach an Assert

	impure = isRandom | isPrinting | isStateful | isSerial
	// unrepeatable terms may give another value when evaluated again in the same state.
	unrepeatable = isRandom | isSerial
)

// facts describe a definition together with all that it calls.
type facts struct {
	traits         traits
	variables      []int32     // sorted
	free           []*ir.Local // bound outside the definition
	outsideEnabled []*ir.Local // parameters and free locals that are used outside every ENABLED
	mapped         []*ir.Def   // variables of instances
	recursive      bool        // every cycle of calls has such a definition on it
	bound          []*ir.Local
	def            *ir.Def
	callees        []*facts
	open           bool // still being visited
}

// isConstant reports whether the definition is a constant as it is written. Its term cannot
// tell, since that lacks the unused arguments and whatever was folded away.
func (f *facts) isConstant() bool {
	return len(f.variables) == 0 && len(f.mapped) == 0 && f.traits&(isStateful|isSerial|hasPrimes) == 0
}

// needsEntry reports whether the definition is a LET's that may draw or use registers, itself or through an operator parameter.
func (f *facts) needsEntry() bool {
	isOperator := func(local *ir.Local) bool { return local.Arity > 0 }
	return f.def.Entry != nil && (f.traits&unrepeatable != 0 || slices.ContainsFunc(f.free, isOperator))
}

// Analysis knows the facts of a program's definitions. It is safe for concurrent use.
type Analysis struct {
	// Supplies, if not nil, are all that any run may read of files and the environment.
	Supplies *standard.Supplies

	program *ir.Program
	tuning  Tuning
	mu      sync.Mutex
	known   map[*ir.Def]*facts
}

// Analyse prepares a program for running.
func Analyse(program *ir.Program, tuning Tuning) *Analysis {
	return &Analysis{program: program, tuning: tuning, known: map[*ir.Def]*facts{}}
}

func (a *Analysis) of(def *ir.Def) *facts {
	a.mu.Lock()
	defer a.mu.Unlock()
	var fresh []*facts
	f := a.visit(def, &fresh)
	for changed := true; changed; {
		changed = false
		for _, caller := range fresh {
			for _, callee := range caller.callees {
				changed = caller.absorb(callee) || changed
			}
			if caller.needsEntry() && !slices.Contains(caller.free, caller.def.Entry) {
				caller.free = append(caller.free, caller.def.Entry)
				changed = true
			}
			traits, exposed := caller.traits, len(caller.outsideEnabled)
			a.expose(caller.def.Body, caller)
			changed = changed || caller.traits != traits || len(caller.outsideEnabled) != exposed
		}
	}
	for _, found := range fresh {
		// Whether such a function is kept must not depend on where its cycle was entered.
		if found.def.IsFunction && found.def.Lasting && found.traits&isRandom != 0 && found.calls(found, map[*facts]bool{}) {
			found.recursive = true
		}
	}
	return f
}

// calls reports whether a chain of calls leads from f to a definition, through none that has been seen.
func (f *facts) calls(wanted *facts, seen map[*facts]bool) bool {
	seen[f] = true
	return slices.ContainsFunc(f.callees, func(callee *facts) bool {
		return callee == wanted || !seen[callee] && callee.calls(wanted, seen)
	})
}

func (a *Analysis) visit(def *ir.Def, fresh *[]*facts) *facts {
	f := a.known[def]
	if f != nil {
		if f.open {
			f.recursive = true
		}
		return f
	}
	f = &facts{open: true, def: def, bound: slices.Clone(def.Params)}
	if def.Maps != nil {
		f.mapped = []*ir.Def{def}
	}
	a.known[def] = f
	a.scan(def.Body, f, fresh)
	f.open = false
	*fresh = append(*fresh, f)
	return f
}

func (a *Analysis) scan(x *ir.Expr, f *facts, fresh *[]*facts) {
	switch x.Op {
	case ir.Variable:
		f.variables = mergeCells(f.variables, []int32{int32(x.Int)})
	case ir.Native:
		f.traits |= nativeTraits(x.Text)
		if x.Text == standard.NameGet && (x.Args[0].Op != ir.String || !standard.SameForAnyWorkers(x.Args[0].Text)) {
			f.traits |= isSerial
		}
	case ir.Prime, ir.Unchanged, ir.BoxAction, ir.AngleAction, ir.Compose, ir.Enabled:
		f.traits |= hasPrimes
	case ir.Always, ir.Eventually, ir.LeadsTo, ir.WeakFair, ir.StrongFair:
		f.traits |= isTemporal | hasPrimes
	}
	if x.Local != nil {
		f.use(x.Local)
	}
	if x.Def != nil {
		if callee := a.visit(x.Def, fresh); !slices.Contains(f.callees, callee) {
			f.callees = append(f.callees, callee)
		}
	}
	for _, def := range x.Lets {
		f.bound = append(f.bound, def.Entry)
	}
	for _, bound := range x.Bounds {
		f.bound = append(f.bound, bound.Locals...)
	}
	for _, update := range x.Updates {
		f.bound = append(f.bound, update.At)
	}
	for operand := range x.Operands {
		a.scan(operand, f, fresh)
	}
}

// expose notes the primes and the locals of x that no ENABLED binds, by what is known so far of its callees.
func (a *Analysis) expose(x *ir.Expr, f *facts) {
	switch x.Op {
	case ir.Enabled:
		return
	case ir.Prime, ir.Unchanged, ir.BoxAction, ir.AngleAction, ir.Compose, ir.WeakFair, ir.StrongFair:
		f.traits |= isAction
	}
	if x.Local != nil {
		f.expose(x.Local)
	}
	if x.Def == nil {
		for operand := range x.Operands {
			a.expose(operand, f)
		}
		return
	}
	callee := a.known[x.Def]
	f.traits |= callee.traits & isAction
	for _, local := range callee.free {
		if slices.Contains(callee.outsideEnabled, local) {
			f.expose(local)
		}
	}
	for i, arg := range x.Args {
		if slices.Contains(callee.outsideEnabled, x.Def.Params[i]) {
			a.expose(arg, f)
		}
	}
}

func (f *facts) expose(local *ir.Local) {
	if !slices.Contains(f.outsideEnabled, local) {
		f.outsideEnabled = append(f.outsideEnabled, local)
	}
}

func (f *facts) use(local *ir.Local) {
	if !slices.Contains(f.bound, local) && !slices.Contains(f.free, local) {
		f.free = append(f.free, local)
	}
}

// absorb adds what a callee does, and reports whether any of it was new.
func (f *facts) absorb(callee *facts) bool {
	size := func() int { return len(f.variables) + len(f.free) + len(f.mapped) }
	traits, before := f.traits, size()
	f.traits |= callee.traits &^ isAction // expose finds that
	f.variables = mergeCells(f.variables, callee.variables)
	for _, local := range callee.free {
		f.use(local)
	}
	for _, def := range callee.mapped {
		if !slices.Contains(f.mapped, def) {
			f.mapped = append(f.mapped, def)
		}
	}
	return f.traits != traits || size() != before
}
