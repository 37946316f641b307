package sched

import (
	"cmp"
	"unsafe"
)

// world is one controlled run. Its goroutines carry it as their profiler label.
type world struct {
	// noLabels is what the profiler takes for an empty list of labels. Its address tells a world from a real list.
	noLabels []byte

	request Request
	chooser chooser
	finish  func(*Outcome) // it may end the process

	current *task
	main    *task
	tasks   list[*task] // those that have not ended, in order of starting
	ready   list[*task] // those that can run, the current one included, the longest ready first
	started int
	clocks  list[*clock] // the world's own, and then one for each bubble
	objects objects
	holds   list[hold]
	serials uint64

	steps       int
	streak      int // choices for which the current task has run
	digest      uint64
	switches    list[Switch]
	preemptions int
	events      list[Event]
	tests       list[TestEnd]
	doubt       string
	raced       bool

	settling    bool // the main goroutine is about to end the process, and waits for the others
	settleJumps int  // how often the clock has jumped since
}

var worldMark [1]byte

// newWorld returns a world whose main task is the calling goroutine.
func newWorld(request Request, root *clock, finish func(*Outcome)) *world {
	w := &world{noLabels: worldMark[:0], request: request, finish: finish}
	w.request.MaxSteps = cmp.Or(request.MaxSteps, DefaultMaxSteps)
	w.chooser = newScript(nil)
	w.clocks.push(root)
	w.main = w.addTask(1, root)
	w.current = w.main
	root.main = w.main
	setLabel(unsafe.Pointer(w))
	return w
}

// here returns the calling goroutine's world, or nil.
func here() *world {
	pointer := label()
	if pointer == nil || *(**byte)(pointer) != &worldMark[0] {
		return nil
	}
	return (*world)(pointer)
}

// Controlled reports whether the calling goroutine is in a world. Except where they say otherwise,
// the functions that instrumented code calls may be called only if it is.
func Controlled() bool { return here() != nil }

// Run calls body in a new world, as if in a synctest bubble, and returns when the world has ended.
// Goroutines that have not ended by then stay parked for good.
func Run(request Request, body func()) *Outcome {
	done := make(chan *Outcome, 1)
	go func() {
		w := newWorld(request, newBubbleClock(), func(outcome *Outcome) { done <- outcome })
		w.chooser = newChooser(request)
		defer Exit(unsafe.Pointer(w.main))
		body()
	}()
	return <-done
}

// Point lets another task run before an operation. Any goroutine may call it.
func Point(operation string) {
	if w := here(); w != nil {
		w.point(operation)
	}
}

func (w *world) point(operation string) {
	t := w.current
	t.operation = operation
	if t.stop != nil && t.stop(operation) {
		w.pause()
	}
	w.switchTasks()
	w.record(Begins)
}

// Yield is runtime.Gosched. It goes to the back of the line, since its caller probably waits in a loop.
func Yield() {
	w := here()
	w.streak = maxStreak
	w.point("runtime.Gosched")
}

// block returns when another task has made the current one ready, and it has been chosen.
func (w *world) block(operation string) {
	t := w.current
	t.operation = operation
	t.blockedAt = w.steps
	t.blocked = true
	w.record(Blocks)
	w.ready.remove(t)
	w.switchTasks()
	w.record(Resumes)
}

func (w *world) makeReady(t *task) {
	if t.blocked {
		t.blocked = false
		w.chooser.wake(t)
		w.ready.push(t)
	}
}

// switchTasks chooses a task, and returns when that is the calling one again.
func (w *world) switchTasks() {
	t := w.current
	if next := w.choose(); next != t {
		w.handOver(next)
		t.park()
	}
}

func (w *world) handOver(next *task) {
	publish(unsafe.Pointer(w.current.clock)) // for synctest.Wait, and for the end of the world
	w.current = next
	w.streak = 0
	release(&next.semaphore)
}

// step counts one step against the limit.
func (w *world) step() {
	w.steps++
	if w.steps > w.request.MaxSteps {
		w.endAtLimit()
	}
}
