//go:build !race

package sched

import "unsafe"

const detectsRaces = false

func publish(unsafe.Pointer) {}
func observe(unsafe.Pointer) {}
func unseen(f func())        { f() }
func racesReported() int     { return 0 }
