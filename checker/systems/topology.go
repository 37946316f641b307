package systems

import "github.com/lockstep/lockstep/checker/systems/topology"

func init() { registered = append(registered, topology.System) }
