package sched

import "sort"

// maxStreak is how many choices in a row go to one task by default. Without it, a task that spins would never let go.
const maxStreak = 500

// A chooser decides who runs.
type chooser interface {
	// choose returns a ready task, or nil for a stall.
	choose(w *world, usual *task) *task
	// wake is told of each task that becomes ready.
	wake(*task)
}

// choose returns the task to run next, and passes time until there is one.
func (w *world) choose() *task {
	t := w.current
	for {
		w.step()
		couldGoOn := !t.blocked && !t.done
		for len(w.ready) == 0 {
			w.idle()
		}
		usual := w.usual(couldGoOn)
		next := w.chooser.choose(w, usual)
		if next != usual {
			w.noteSwitch(next, next == nil || couldGoOn && usual == t)
		}
		t.choices++
		if next != nil {
			w.digest = mix(w.digest^uint64(next.key)) + uint64(len(next.operation))
			return next
		}
		w.advance(t.clock, t.clock.stallEnd())
	}
}

// usual returns the task that runs if the schedule says nothing.
func (w *world) usual(couldGoOn bool) *task {
	t := w.current
	if !couldGoOn {
		return w.ready[0]
	}
	w.streak++
	if w.streak <= maxStreak {
		return t
	}
	w.streak = 0
	w.ready.remove(t)
	w.ready.push(t)
	return w.ready[0]
}

func (w *world) noteSwitch(next *task, preempts bool) {
	change := Switch{From: w.current.key, Choice: w.current.choices, Preempts: preempts}
	if next != nil {
		change.To = next.key
	}
	if preempts {
		w.preemptions++
		w.record(IsPreempted)
	}
	w.switches.push(change)
}

func newChooser(request Request) chooser {
	if request.Order == 0 {
		return newScript(request.Switches)
	}
	return newLottery(request)
}

// script makes the switches of a saved schedule. It passes over one that cannot be made.
type script struct{ switches []Switch }

func newScript(switches []Switch) *script {
	sorted := append([]Switch(nil), switches...)
	sort.Slice(sorted, func(i, j int) bool { return sorted[i].before(sorted[j]) })
	return &script{sorted}
}

func (s Switch) before(other Switch) bool {
	return s.From < other.From || s.From == other.From && s.Choice < other.Choice
}

func (*script) wake(*task) {}

func (s *script) choose(w *world, usual *task) *task {
	now := Switch{From: w.current.key, Choice: w.current.choices}
	index := sort.Search(len(s.switches), func(i int) bool { return !s.switches[i].before(now) })
	if index == len(s.switches) || now.before(s.switches[index]) {
		return usual
	}
	to := s.switches[index].To
	if to == 0 && !w.current.clock.bubble {
		return nil
	}
	for _, t := range w.ready {
		if t.key == to {
			return t
		}
	}
	return usual
}
