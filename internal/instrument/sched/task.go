package sched

import (
	"unsafe"
)

// task is a goroutine of a world, with any coroutines that it runs.
type task struct {
	number   int
	key      uint32
	children uint64 // goroutines and timers that it has started
	clock    *clock
	random   random
	// background is set for the tasks that package initialisers and TestMain start, and their offspring. They may outlive the tests.
	background bool

	semaphore uint32
	errand    *errand

	choices  int
	priority int64

	operation string // the last that it came to
	blocked   bool
	blockedAt int // the step
	done      bool
	lock      unsafe.Pointer // that it waits for
	lockSince int64          // on its clock
	overtaken bool           // it has waited long for the lock, and has seen another take it
	alarm     *alarm         // that will wake it
	selection *selection     // that it waits in

	stop   func(operation string) bool // where a driver wants it held
	paused bool
}

// An errand is something that a parked task does on its own goroutine, while the current task waits.
type errand struct {
	do     func()
	sender *task
}

func (w *world) addTask(key uint32, in *clock) *task {
	w.started++
	t := &task{number: w.started, key: key, clock: in, operation: "start", blocked: true}
	t.random = random(combine(w.request.Seed, uint64(key)))
	in.alive++
	w.tasks.push(t)
	w.makeReady(t)
	return t
}

// childKey returns the key of the next task that t causes to start. It is never 0.
func (t *task) childKey() uint32 {
	t.children++
	return uint32(combine(uint64(t.key), t.children)) | 1
}

func (t *task) park() {
	for {
		acquire(&t.semaphore)
		errand := t.errand
		if errand == nil {
			return
		}
		t.errand = nil
		errand.do()
		publish(unsafe.Pointer(t.clock))
		release(&errand.sender.semaphore)
	}
}

// sendOnErrand has a parked task call theirs while the current task calls ours, and waits for both.
func (w *world) sendOnErrand(t *task, theirs, ours func()) {
	t.errand = &errand{do: theirs, sender: w.current}
	release(&t.semaphore)
	ours()
	acquire(&w.current.semaphore)
}

func (w *world) onGoroutineOf(t *task, do func()) {
	if t == w.current {
		do()
	} else {
		w.sendOnErrand(t, do, func() {})
	}
}

// Spawn adds a task for a go statement, whose goroutine must call Enter and defer Exit.
// Any goroutine may call the three. Outside a world they do nothing.
func Spawn() unsafe.Pointer {
	w := here()
	if w == nil {
		return nil
	}
	parent := w.current
	t := w.addTask(parent.childKey(), parent.clock)
	t.background = parent.background
	return unsafe.Pointer(t)
}

// Enter waits until a new task is chosen.
func Enter(spawned unsafe.Pointer) {
	if spawned != nil {
		(*task)(spawned).park()
		here().record(Begins)
	}
}

// Exit ends a task. If the task is panicking, it ends the world.
func Exit(spawned unsafe.Pointer) {
	if spawned == nil {
		return
	}
	w := here()
	if value := recover(); value != nil {
		w.leave()
		w.conclude(&Outcome{End: Panicked, Cause: describePanic(value)})
		return
	}
	t := (*task)(spawned)
	t.done = true
	t.clock.alive--
	w.tasks.remove(t)
	w.ready.remove(t)
	switch {
	case len(w.tasks) == 0:
		w.leave()
		w.conclude(&Outcome{End: Finished})
		return
	case t.clock.alive == 0:
		w.makeReady(t.clock.owner)
	case w.settling && w.settled():
		w.makeReady(w.main)
	}
	w.handOver(w.choose())
}

// mustEnd reports whether a task would be a leak if it never ended.
func (w *world) mustEnd(t *task) bool {
	waitsForTheRest := t == w.main && w.settling
	return !t.background && !waitsForTheRest
}

func (w *world) settled() bool {
	for _, t := range w.tasks {
		if w.mustEnd(t) {
			return false
		}
	}
	return true
}

// Goroutines is runtime.NumGoroutine.
func Goroutines() int { return len(here().tasks) }
