// Package systems lists the systems that the lockstep command checks.
package systems

import (
	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/systems/consulview"
	"github.com/lockstep/lockstep/checker/systems/syncedmap"
	"github.com/lockstep/lockstep/checker/systems/topology"
)

// All returns the systems. A new one goes here.
func All() []checker.System {
	return []checker.System{
		consulview.System(),
		syncedmap.System(),
		topology.System(),
	}
}
