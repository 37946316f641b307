// Package systems lists the systems that the lockstep command checks.
package systems

import "github.com/lockstep/lockstep/checker"

// registered is filled by one small file for each system, in the order of their names.
var registered []func() checker.System

// All returns the systems.
func All() []checker.System {
	all := make([]checker.System, len(registered))
	for i, system := range registered {
		all[i] = system()
	}
	return all
}
