package systems

import "github.com/lockstep/lockstep/checker/systems/syncedmap"

func init() { registered = append(registered, syncedmap.System) }
