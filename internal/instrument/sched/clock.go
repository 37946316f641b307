package sched

import (
	"math"
	"time"
	"unsafe"
)

// clock is the fake time of a whole process, or of a synctest bubble.
type clock struct {
	start   int64 // in nanoseconds since 1970
	elapsed int64
	alarms  list[*alarm]
	unread  int64 // when a timer is due whose channel nobody may be waiting for, so that it has no alarm
	alive   int
	movedAt int // the step

	bubble bool
	main   *task // in a bubble, time stops when it ends
	owner  *task // waits for the bubble to end
	waiter *task // is in synctest.Wait
}

// An alarm wakes a task, or starts the function of a timer.
type alarm struct {
	when  int64
	clock *clock
	task  *task
	timer *timer
}

func newBubbleClock() *clock {
	const year2000 = 946_684_800 * time.Second // as package synctest documents
	return &clock{start: int64(year2000), bubble: true}
}

func (c *clock) set(a *alarm) *alarm {
	a.clock = c
	c.alarms.push(a)
	return a
}

func (a *alarm) cancel() {
	if a != nil {
		a.clock.alarms.remove(a)
	}
}

// after returns the time at which a delay ends.
func (c *clock) after(delay int64) int64 {
	return c.elapsed + min(max(delay, 0), math.MaxInt64-c.elapsed)
}

func (c *clock) stopped() bool { return c.bubble && c.main.done }

func (c *clock) next() int64 {
	next := int64(math.MaxInt64)
	for _, a := range c.alarms {
		next = min(next, a.when)
	}
	return next
}

// canAdvance reports whether an alarm will ring. One at the end of time never does.
func (c *clock) canAdvance() bool { return !c.stopped() && c.next() < math.MaxInt64-c.start }

// expect notes when a channel's timer is due. Only the soonest is kept: the others come up again when they are polled.
func (c *clock) expect(when int64) {
	if c.unread <= c.elapsed || when > c.elapsed && when < c.unread {
		c.unread = when
	}
}

// stallEnd returns the time to which a stall leads: that of the next timer. If there is none,
// the code may be watching the clock for any time, so the stalls grow.
func (c *clock) stallEnd() int64 {
	end := c.next()
	if c.unread > c.elapsed {
		end = min(end, c.unread)
	}
	if end < math.MaxInt64-c.start {
		return end
	}
	return c.after(min(max(c.elapsed, int64(time.Millisecond)), int64(time.Minute)))
}

// advance moves a clock, at most to its next alarm. All that are due then become ready together, so they race.
func (w *world) advance(c *clock, next int64) {
	w.recordJump(time.Duration(next - c.elapsed))
	c.elapsed = next
	c.movedAt = w.steps
	for i := 0; i < len(c.alarms); {
		a := c.alarms[i]
		if a.when > next {
			i++
			continue
		}
		c.alarms.removeAt(i)
		if a.task != nil {
			w.makeReady(a.task)
		} else {
			w.startFunction(a.timer)
		}
	}
}

// maxSettleJumps is how often the clock may jump after the tests have ended. Only a goroutine that loops on a timer needs more.
const maxSettleJumps = 20_000

// idle does the next thing that waits for no task to be ready, or ends the world.
func (w *world) idle() {
	for i := len(w.clocks) - 1; i >= 0; i-- {
		c := w.clocks[i]
		switch {
		case c.waiter != nil:
			w.makeReady(c.waiter)
			c.waiter = nil
			return
		case c.stopped():
			w.endStuck(Leaked, "goroutines outlived their bubble", func(t *task) bool { return t.clock == c })
		case c.canAdvance():
			w.advance(c, c.next())
			w.limitSettling()
			return
		}
	}
	if w.settling {
		w.endStuck(Leaked, "goroutines are blocked for good after the test has ended", w.mustEnd)
	}
	w.endStuck(Deadlocked, "every goroutine is blocked for good", w.mustEnd)
}

func (w *world) limitSettling() {
	if !w.settling {
		return
	}
	w.settleJumps++
	if w.settleJumps > maxSettleJumps {
		w.endAtLimit()
	}
}

// Now returns the current task's time, in nanoseconds since 1970 and since its clock started.
// It counts as a step, so that a loop which only watches the clock meets the limit.
func Now() (wall, elapsed int64, bubble bool) {
	w := here()
	w.step()
	c := w.current.clock
	return c.start + c.elapsed, c.elapsed, c.bubble
}

// Sleep is time.Sleep.
func Sleep(duration int64) {
	w := here()
	if duration <= 0 {
		Yield()
		return
	}
	t := w.current
	t.clock.set(&alarm{when: t.clock.after(duration), task: t})
	w.block("time.Sleep")
}

// Bubble is the heart of synctest.Test: it calls f on a clock of its own, and waits for all that f starts.
func Bubble(f func()) {
	w := here()
	owner := w.current
	if owner.clock.bubble {
		panic("synctest.Test called from within a synctest bubble")
	}
	c := newBubbleClock()
	c.owner = owner
	c.main = w.addTask(owner.childKey(), c)
	w.clocks.push(c)
	go runTask(c.main, f)
	w.block("synctest.Test")
	w.clocks.remove(c)
	observe(unsafe.Pointer(c))
}

func runTask(t *task, f func()) {
	defer Exit(unsafe.Pointer(t))
	Enter(unsafe.Pointer(t))
	f()
}

// WaitForIdle is synctest.Wait.
func WaitForIdle() {
	w := here()
	c := w.current.clock
	switch {
	case !c.bubble:
		panic("synctest.Wait called outside a bubble")
	case c.waiter != nil:
		panic("synctest.Wait called by two goroutines at once")
	}
	c.waiter = w.current
	w.block("synctest.Wait")
	observe(unsafe.Pointer(c))
}
