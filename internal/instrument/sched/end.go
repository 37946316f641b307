package sched

import (
	"strconv"
	"unsafe"
)

// leave takes the current goroutine out of the world, which no task will run in again. It may then use any library.
func (w *world) leave() {
	setLabel(nil)
	w.raced = w == wholeProcess && racesReported() > 0
	for _, c := range w.clocks {
		observe(unsafe.Pointer(c))
	}
}

// conclude completes an outcome and delivers it. The caller has left the world.
func (w *world) conclude(outcome *Outcome) {
	if w.raced { // it comes first, since anything may follow from it
		outcome = &Outcome{End: Raced, Cause: "the race detector reported a data race"}
	}
	outcome.Doubt = w.doubt
	outcome.Tests = w.tests
	outcome.Schedule = Schedule{Seed: w.request.Seed, Switches: w.switches}
	outcome.Steps = w.steps
	outcome.Digest = w.digest
	outcome.Events = w.events[max(0, len(w.events)-maxEvents):]
	w.finish(outcome)
}

// end ends the world, and does not return.
func (w *world) end(outcome *Outcome) {
	w.leave()
	w.conclude(outcome)
	select {}
}

// endStuck ends the world with the stacks of the tasks to blame.
func (w *world) endStuck(end End, cause string, blamed func(*task) bool) {
	outcome := &Outcome{End: end, Cause: cause}
	for _, t := range w.tasks {
		if blamed(t) {
			outcome.Stuck = append(outcome.Stuck, w.describe(t))
		}
	}
	w.end(outcome)
}

func (w *world) describe(t *task) Goroutine {
	described := Goroutine{Number: t.number, Operation: t.operation, Blocked: t.blocked}
	for _, holder := range w.holders(t.lock) {
		described.Holders = append(described.Holders, holder.number)
	}
	w.onGoroutineOf(t, func() { described.Stack = stack() })
	return described
}

func (w *world) endAtLimit() {
	steps := strconv.Itoa(min(w.steps, w.request.MaxSteps))
	for _, t := range w.tasks {
		if w.starves(t) {
			w.endStuck(Starved, "goroutines stayed blocked while others looped, for "+steps+" steps", w.starves)
		}
	}
	cause := "goroutines were still running after " + steps + " steps"
	if w.settling {
		cause += ", and the test had ended"
	} else if c := w.current.clock; !c.bubble && c.movedAt < w.steps/2 {
		cause += ", and time stood still, since one could always run; if it spins until a timer fires, allow stalls"
	}
	w.endStuck(Limited, cause, func(t *task) bool { return w.mustEnd(t) && !w.stuck(t) })
}

// stuck reports whether a task has been blocked for the second half of the run, and not on a timer.
func (w *world) stuck(t *task) bool {
	if !t.blocked || t.paused || t.blockedAt > w.steps/2 {
		return false
	}
	for _, a := range t.clock.alarms {
		if a.task == t {
			return false
		}
	}
	return true
}

// starves reports whether a task is stuck, and has no cause to be. While the test runs, a task may rightly wait
// for work that takes longer than the limit. So it starves only if it waits for a lock that cannot be given
// up, since its holders have ended or starve too.
func (w *world) starves(t *task) bool {
	if !w.mustEnd(t) || !w.stuck(t) {
		return false
	}
	return w.settling || w.waitsForLostLock(t, len(w.tasks))
}

func (w *world) waitsForLostLock(t *task, depth int) bool {
	if t.lock == nil || !t.blocked {
		return false
	}
	if depth == 0 {
		return true // the tasks wait for each other in a ring
	}
	holders := w.holders(t.lock)
	for _, holder := range holders {
		if holder.done || w.waitsForLostLock(holder, depth-1) {
			return true
		}
	}
	// Nobody holds it, and nobody is ahead in line, so it was copied while it was locked.
	return len(holders) == 0 && !w.mustYield(t, t.lock, t.operation) && !w.aboutToTake(t.lock)
}

// aboutToTake reports whether a task has been woken for a lock, and has not yet had its turn to run.
func (w *world) aboutToTake(lock unsafe.Pointer) bool {
	for _, t := range w.ready {
		if t.lock == lock {
			return true
		}
	}
	return false
}

// Fatal ends the world in place of a fatal error of package sync, which nothing can recover from.
func Fatal(message string) {
	here().end(&Outcome{End: Panicked, Cause: "fatal error: " + message + atPlace()})
}

// Refuse ends the world, because it is about to do something that no schedule can fix. Any goroutine may call it.
func Refuse(what string) {
	if w := here(); w != nil {
		w.end(&Outcome{End: Uncontrolled, Cause: "the code " + what + atPlace() + ", which the scheduler does not control"})
	}
}

// NoteUncontrolled notes that the world used something whose effects it does not see. Any goroutine may call it.
func NoteUncontrolled(what string) {
	if w := here(); w != nil && w.doubt == "" {
		w.doubt = what + atPlace()
	}
}
