package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/standard"
)

// Only the group that a symmetry set generates matters. So where Permutations(S) is a part
// of that set, as in a union, a few swaps stand in for its members, of which there may be billions.

// withGenerators returns a symmetry set that generates the same group. It copies what it changes.
func withGenerators(symmetry *ir.Named) *ir.Named {
	if symmetry == nil {
		return nil
	}
	return &ir.Named{Name: symmetry.Name, Expr: generators(symmetry.Expr, 0, nil)}
}

// generators rewrites an expression whose value ends up in the symmetry set once so many UNIONs are applied to it.
func generators(x *ir.Expr, unions int, entered []*ir.Def) *ir.Expr {
	changed := *x
	changed.Args = slices.Clone(x.Args)
	for i, arg := range x.Args {
		switch {
		case x.Op == ir.Union, isBranch(x, i):
			changed.Args[i] = generators(arg, unions, entered)
		case x.Op == ir.BigUnion:
			changed.Args[i] = generators(arg, unions+1, entered)
		case (x.Op == ir.SetOf || x.Op == ir.Map) && unions > 0:
			changed.Args[i] = generators(arg, unions-1, entered)
		}
	}
	switch {
	case x.Op == ir.Native && x.Text == standard.NamePermutations && unions == 0:
		changed.Text = standard.NameSwaps
	case x.Op == ir.Call && !slices.Contains(entered, x.Def):
		def := *x.Def
		def.Body = generators(def.Body, unions, append(entered, x.Def))
		if def.Body != x.Def.Body {
			changed.Def = &def
		}
	}
	if changed.Text == x.Text && changed.Def == x.Def && slices.Equal(changed.Args, x.Args) {
		return x
	}
	return &changed
}

// isBranch reports whether x is an IF or a CASE, and its i-th operand is one of the values that it chooses between.
func isBranch(x *ir.Expr, i int) bool {
	isOther := i == len(x.Args)-1
	return x.Op == ir.If && i > 0 || x.Op == ir.Case && (i%2 == 1 || isOther)
}
