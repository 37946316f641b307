// Package sched runs goroutines one at a time, in an order that a seed fixes.
//
// It works only in an instrumented build, in which package toolexec has rewritten the program
// and the standard library to call the exported functions here. A world is one controlled run.
// Its goroutines are tasks, and only the current task runs: the others are parked on semaphores
// of their own. Locks and channels remain the real ones, so they keep their meaning, their panics
// and what they tell the race detector. A task just never makes an operation that would block.
// It waits here, and makes the operation once it can succeed.
//
// Two rules follow from that.
//
// The package imports only the standard library, since it is also built outside this module.
//
// Handing over from task to task must not look like synchronisation to the race detector, which
// would hide the program's races. So this package is compiled without the detector. The runtime
// still reports what maps, append and copy touch, and the standard library is instrumented, so a
// world's shared state is kept in the types of containers.go and is passed to no library.
package sched
