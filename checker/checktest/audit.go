package checktest

import (
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/audit"
)

// Audit shows that each safeguard is needed and does its job: its counterexample is
// reproduced by the code without it, and prevented by the code with it. It builds
// this test again for each, so it needs Go and git.
func Audit(t *testing.T, system checker.System, options ...Option) {
	t.Helper()
	o := open(t, system, options).Options
	target := audit.Target{Dir: o.Tree.Dir, Program: o.Program, Real: o.Real, Timeout: o.Timeout}
	if system.Real != nil {
		target.Addresses = map[string]string{system.Real.Flag: o.Address}
	}
	table, err := audit.Safeguards(t.Context(), target, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, safeguard := range table.Safeguards {
		t.Run(safeguard.Name, func(t *testing.T) {
			for _, claim := range safeguard.Claims() {
				c := claim.Check()
				c.Repeat = repeat(t.Name())
				conclude(t, c)
			}
		})
	}
}
