package search

import (
	"os"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/standard"
)

// environmentReads names the variables that a spec may read. That is all of them, unless
// it uses IOEnv only as in IOEnv.NAME and "NAME" \in DOMAIN IOEnv.
func environmentReads(p *ir.Program) []string {
	names, readsAll := EnvironmentNames(p)
	if readsAll {
		for _, setting := range os.Environ() {
			name, _, _ := strings.Cut(setting, "=")
			names = append(names, name)
		}
	}
	return names
}

// EnvironmentNames returns the variables that a spec names in those two ways, and whether it may read others too.
func EnvironmentNames(p *ir.Program) (names []string, readsAll bool) {
	isEnvironment := func(e *ir.Expr) bool { return e.Op == ir.Native && e.Text == standard.NameEnvironment }
	visited := map[*ir.Expr]bool{}
	var visit func(e *ir.Expr)
	visit = func(e *ir.Expr) {
		if visited[e] {
			return
		}
		visited[e] = true
		switch {
		case e.Op == ir.Apply && isEnvironment(e.Args[0]) && e.Args[1].Op == ir.String:
			names = append(names, e.Args[1].Text)
			return
		case e.Op == ir.In && e.Args[0].Op == ir.String && e.Args[1].Op == ir.Domain && isEnvironment(e.Args[1].Args[0]):
			names = append(names, e.Args[0].Text)
			return
		case isEnvironment(e):
			readsAll = true
		case e.Def != nil && e.Def.Body != nil:
			visit(e.Def.Body)
		}
		for operand := range e.Operands {
			visit(operand)
		}
	}
	for _, formula := range slices.Concat(append(formulasOf(p), p.Assumptions)...) {
		visit(formula.Expr)
	}
	return names, readsAll
}
