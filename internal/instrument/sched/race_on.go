//go:build race

package sched

import (
	"runtime"
	"unsafe"
)

const detectsRaces = true

// publish and observe tell the race detector that what came before one happens before what follows the other.
func publish(address unsafe.Pointer) { runtime.RaceReleaseMerge(address) }
func observe(address unsafe.Pointer) { runtime.RaceAcquire(address) }

// unseen hides the synchronisation in f from the race detector.
func unseen(f func()) {
	runtime.RaceDisable()
	f()
	runtime.RaceEnable()
}

func racesReported() int { return runtime.RaceErrors() }
