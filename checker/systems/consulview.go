package systems

import "github.com/lockstep/lockstep/checker/systems/consulview"

func init() { registered = append(registered, consulview.System) }
