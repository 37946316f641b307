package sched

import "unsafe"

// An instrumented build replaces these functions with the runtime's own (toolexec/hooks/sched.txt).
// Reaching those takes linknames, on which an ordinary build should not depend.

// Available reports whether this is an instrumented build.
func Available() bool { return false }

// label returns the goroutine's profiler label, which the goroutines that it starts inherit.
func label() unsafe.Pointer { return nil }

func setLabel(unsafe.Pointer) { panic(notInstrumented) }

// acquire and release work a semaphore that the race detector does not see.
func acquire(*uint32) { panic(notInstrumented) }
func release(*uint32) { panic(notInstrumented) }

// environment is os.Environ for use before package os is initialised.
func environment() []string { return nil }

const notInstrumented = "the scheduler needs an instrumented build"
