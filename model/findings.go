package model

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/search"
	"github.com/lockstep/lockstep/model/tla"
)

// ErrOnlySampled is in the Err of a simulation that took all its walks and found nothing.
var ErrOnlySampled = search.ErrOnlySampled

// Findings returns the result itself, and then those of Further.
func (r Result) Findings() []Result { return append([]Result{r}, r.Further...) }

// Last returns the last of the findings, which says why the search ended if something cut it short.
func (r *Result) Last() *Result {
	if len(r.Further) == 0 {
		return r
	}
	return &r.Further[len(r.Further)-1]
}

// BlameContext gives an incomplete result the end of the search's context as its cause, if
// that has ended: "interrupted" if it was cancelled, and otherwise the cause of its deadline.
func (r *Result) BlameContext(ctx context.Context) {
	last := r.Last()
	switch {
	case last.Verdict != Incomplete || ctx.Err() == nil:
	case errors.Is(ctx.Err(), context.Canceled):
		last.Err = errors.New("interrupted")
	default:
		last.Err = context.Cause(ctx)
	}
}

// Culprit is the checked formula that was false, or had no value. It is zero for
// a deadlock, a liveness property, and an error elsewhere, such as in an action.
type Culprit struct {
	Name  string
	Role  Role
	Place Place
}

// Role is what a formula is checked as.
type Role string

// The roles.
const (
	AsAssumption    = Role(search.AsAssumption)
	AsPostcondition = Role(search.AsPostcondition)
	InInitialStates = Role(search.InInitialStates) // a state predicate in a PROPERTY
	InAllStates     = Role(search.InAllStates)     // an INVARIANT, or []P in a PROPERTY
	OnAllSteps      = Role(search.OnAllSteps)      // [][A]_v in a PROPERTY
)

// Visitor is shown the states that a search stored, numbered from 0, each before the steps from it.
type Visitor struct {
	State func(number int, initial bool, state tla.State)
	Step  func(from, to int, action tla.Action) // may be nil
}

// Site is where an operator is defined.
type Site struct {
	Name        string
	Whole, Body Place
}

func siteOf(def *ir.Def) Site {
	return Site{Name: def.Name, Whole: placeOf(def.Span), Body: placeOf(def.Body.Span)}
}

// ActionSite returns where an action of a result's traces or coverage is defined.
// For a part of the next-state relation that has no name, that is the specification.
func (m *Model) ActionSite(r Result, action string) Site {
	for _, signature := range r.actions {
		if signature.Name == action && signature.Def != nil {
			return siteOf(signature.Def)
		}
	}
	site := namedSite(cmp.Or(m.program.Next, m.program.Spec))
	site.Name = action
	return site
}

// InitSite returns where the initial predicate is defined: the INIT, or the definition that the
// SPECIFICATION starts with, or else the specification itself.
func (m *Model) InitSite() Site {
	formula := cmp.Or(m.program.Init, m.program.Spec)
	if formula == nil || formula.Expr.Op != ir.Call {
		return namedSite(formula)
	}
	def := formula.Expr.Def
	for seen := map[*ir.Def]bool{}; !seen[def] && m.isTemporal(def); {
		seen[def] = true
		first := def.Body
		for first.Op == ir.And && len(first.Args) > 0 {
			first = first.Args[0]
		}
		if first.Op == ir.Call {
			def = first.Def
		}
	}
	return siteOf(def)
}

func (m *Model) isTemporal(def *ir.Def) bool {
	d := m.newDigester()
	d.number(def)
	d.finish()
	return d.temporal
}

func namedSite(formula *ir.Named) Site {
	switch {
	case formula == nil:
		return Site{}
	case formula.Expr.Op == ir.Call:
		return siteOf(formula.Expr.Def)
	}
	at := placeOf(formula.Expr.Span)
	return Site{Name: formula.Name, Whole: at, Body: at}
}

// Files returns the paths of the modules that are not built in, the root module's first.
func (m *Model) Files() []string { return slices.Clone(m.program.Files) }
