package sched

import "unsafe"

// A Case is a send or a receive, as instrumented code describes it. Only its own goroutine calls its methods.
type Case = interface {
	// Channel returns the channel, which may be nil, and whether the case sends to it.
	Channel() (channel unsafe.Pointer, sends bool)
	// Try makes the operation if that does not block.
	Try() bool
	// Do makes the operation.
	Do()
}

// selection is a task's wait for one of some cases.
type selection struct {
	cases    []Case
	channels []unsafe.Pointer
	chosen   int  // the case that another task has picked for it, or -1
	made     bool // that case's operation has been made
}

// Select makes one of the cases' operations, and returns its index. If none is ready it blocks, or else returns -1.
func Select(operation string, blocks bool, cases []Case) int {
	w := here()
	t := w.current
	w.point(operation)
	for {
		chosen := w.tryCases(cases)
		if chosen >= 0 || !blocks {
			return chosen
		}
		s := w.enqueue(cases)
		w.block(operation)
		w.dequeue(t)
		if s.chosen < 0 {
			continue // a timer is due, or has been changed
		}
		if !s.made {
			cases[s.chosen].Do() // on a closed channel
		}
		return s.chosen
	}
}

func (w *world) tryCases(cases []Case) int {
	if len(cases) == 1 {
		if w.try(cases[0]) {
			return 0
		}
		return -1
	}
	for _, i := range w.current.random.permutation(len(cases)) {
		if w.try(cases[i]) {
			return i
		}
	}
	return -1
}

func (w *world) try(ours Case) bool {
	channel, sends := ours.Channel()
	known := w.objects.find(channel)
	if known == nil {
		return ours.Try()
	}
	if known.timer != nil {
		known.timer.deliverIfDue()
	}
	for _, partner := range known.waiters {
		if partner.sends != sends {
			w.meet(ours, partner)
			return true
		}
	}
	return ours.Try()
}

// meet makes our operation together with that of a task which waits for it. The real channel carries the value.
func (w *world) meet(ours Case, partner waiter) {
	s := w.resolve(partner)
	s.made = true
	w.sendOnErrand(partner.task, s.cases[s.chosen].Do, ours.Do)
}

// resolve ends a waiter's select with its case.
func (w *world) resolve(chosen waiter) *selection {
	s := chosen.task.selection
	s.chosen = chosen.choice
	w.dequeue(chosen.task)
	w.makeReady(chosen.task)
	return s
}

func (w *world) enqueue(cases []Case) *selection {
	t := w.current
	s := &selection{cases: cases, channels: make([]unsafe.Pointer, len(cases)), chosen: -1}
	t.selection = s
	var soonest *timer
	for i, c := range cases {
		channel, sends := c.Channel()
		if channel == nil {
			continue
		}
		s.channels[i] = channel
		known := w.objects.at(channel)
		known.waiters.push(waiter{t, i, sends})
		if timer := known.timer; timer != nil && timer.armed && (soonest == nil || timer.when < soonest.when) {
			soonest = timer
		}
	}
	if soonest != nil {
		t.alarm = soonest.clock.set(&alarm{when: soonest.when, task: t})
	}
	return s
}

// dequeue takes a task out of its channels' lines, if it is still in them.
func (w *world) dequeue(t *task) {
	if t.selection == nil {
		return
	}
	for i, channel := range t.selection.channels {
		if channel != nil {
			waiters := &w.objects.find(channel).waiters
			waiters.remove(waiter{t, i, true})
			waiters.remove(waiter{t, i, false})
		}
	}
	t.selection = nil
	t.alarm.cancel()
	t.alarm = nil
}

// Closed wakes all who wait on a channel that has just been closed. Any goroutine may call it.
func Closed(channel unsafe.Pointer) {
	w := here()
	if w == nil {
		return
	}
	known := w.objects.find(channel)
	for known != nil && len(known.waiters) > 0 {
		w.resolve(known.waiters[0])
	}
}
