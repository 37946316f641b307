package sched

import "unsafe"

// timer is a time.Timer or time.Ticker. As in the runtime, one with a channel does nothing
// until somebody tries to receive, so a ticker that nobody reads does not keep time moving.
type timer struct {
	clock  *clock
	armed  bool
	when   int64
	period int64

	channel  *object
	send     func(late int64) // the time to the channel, if it has room
	buffered bool             // as before Go 1.23, a value that was due survives Stop and Reset

	function   func()
	alarm      *alarm
	round      int    // counts the stops, each of which calls off a start of the function
	key        uint32 // of the task that will run the function
	background bool
}

// NewChannelTimer adds a timer that sends to a channel, and is not yet set. The handle stands for it in other calls.
func NewChannelTimer(handle, channel unsafe.Pointer, send func(late int64), buffered bool) {
	w := here()
	t := &timer{clock: w.current.clock, channel: w.objects.at(channel), send: send, buffered: buffered}
	t.channel.timer = t
	w.objects.at(handle).timer = t
}

// NewFunctionTimer does the same for time.AfterFunc.
func NewFunctionTimer(handle unsafe.Pointer, function func()) {
	w := here()
	w.objects.at(handle).timer = &timer{clock: w.current.clock, function: function}
}

// OwnsTimer reports whether a timer was made in the caller's world. Any goroutine may call it.
func OwnsTimer(handle unsafe.Pointer) bool {
	w := here()
	return w != nil && w.objects.at(handle).timer != nil
}

// StopTimer reports whether the timer had yet to fire.
func StopTimer(handle unsafe.Pointer) bool {
	t := here().objects.find(handle).timer
	if t.buffered {
		t.deliverIfDue()
	}
	wasArmed := t.armed
	t.armed = false
	t.round++
	t.alarm.cancel()
	t.alarm = nil
	return wasArmed
}

// SetTimer starts a stopped timer.
func SetTimer(handle unsafe.Pointer, delay, period int64) {
	w := here()
	t := w.objects.find(handle).timer
	t.armed = true
	t.when = t.clock.after(delay)
	t.period = period
	if t.channel != nil {
		t.clock.expect(t.when)
		for _, waiter := range t.channel.waiters {
			w.makeReady(waiter.task) // to set its alarm again
		}
		return
	}
	publish(unsafe.Pointer(t))
	t.key = w.current.childKey()
	t.background = w.current.background
	if delay <= 0 {
		w.startFunction(t)
		return
	}
	t.alarm = t.clock.set(&alarm{when: t.when, timer: t})
}

func (t *timer) deliverIfDue() {
	late := t.clock.elapsed - t.when
	if !t.armed {
		return
	}
	if late < 0 {
		t.clock.expect(t.when)
		return
	}
	t.armed = t.period > 0
	if t.armed {
		t.when = t.clock.after(t.period - late%t.period) // ticks that were missed are dropped
	}
	t.send(late)
}

// startFunction adds the task of a timer that is due. Until that task first runs, Stop can still win.
func (w *world) startFunction(t *timer) {
	started := w.addTask(t.key, t.clock)
	started.background = t.background
	round := t.round
	// The function follows the setting of its timer, and not whichever task moved the clock.
	unseen(func() {
		go runTask(started, func() {
			if t.round == round {
				t.armed = false
				observe(unsafe.Pointer(t))
				t.function()
			}
		})
	})
}
