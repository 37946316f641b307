package sched

// Watching is set once a driver has asked to stop a goroutine at a function. Instrumented functions call Entering only then.
var Watching bool

// Entering is called at the start of a function, with a name such as "counter.Counter.add". Any goroutine may call it.
func Entering(function string) {
	w := here()
	if w == nil {
		return
	}
	t := w.current
	if t.stop != nil && t.stop(FunctionPrefix+function) {
		t.operation = FunctionPrefix + function
		w.pause()
	}
}

// FunctionPrefix begins the operation of entering a function.
const FunctionPrefix = "func "

// pause blocks the current task until its driver lets it go on.
func (w *world) pause() {
	t := w.current
	t.paused = true
	w.block(t.operation)
}

// Handle is a task that a driver moves.
type Handle struct{ task *task }

// StartPaused adds a task that will call f once it is resumed.
func StartPaused(f func()) Handle {
	t := (*task)(Spawn())
	here().ready.remove(t)
	t.blocked = true
	t.paused = true
	go runTask(t, f)
	return Handle{t}
}

// ResumeAll lets every task run on, with no more stops.
func ResumeAll() {
	for _, t := range here().tasks {
		Handle{t}.Resume(nil)
	}
}

// Resume lets a held task run until stop, which may be nil, accepts an operation that the task is about to make.
func (h Handle) Resume(stop func(operation string) bool) {
	if stop != nil {
		Watching = true
	}
	h.task.stop = stop
	if h.task.paused {
		h.task.paused = false
		here().makeReady(h.task)
	}
}

// State returns the last operation that a task came to, and whether it is held there.
func (h Handle) State() (operation string, held bool) { return h.task.operation, h.task.paused }

// Done reports whether a task has ended.
func (h Handle) Done() bool { return h.task.done }
