package sched

import "time"

// lottery chooses at random. No one way finds every bug, so each run draws a way too.
//
// A uniform run leaves the current task now and then for any ready one. That finds bugs which need
// many switches. A priority run always takes the ready task of highest priority, and now and then puts
// the current one last, as in Burckhardt and others' PCT. That finds bugs in which one goroutine
// must stand still for long.
type lottery struct {
	random       random
	byPriority   bool
	redraws      bool // a task gets a new priority whenever it wakes
	rarity       int  // the current task is left at one choice in this many
	stalls       bool
	stallRarity  int
	preemptBelow int
}

func newLottery(request Request) *lottery {
	l := &lottery{random: random(request.Order), stalls: request.Stalls, preemptBelow: request.PreemptBelow}
	l.byPriority = l.random.oneIn(2)
	l.redraws = l.random.oneIn(2)
	l.rarity = 1 << l.random.below(5)
	if l.byPriority {
		l.rarity = 4 << l.random.below(7)
	}
	l.stallRarity = 2 << l.random.below(10)
	return l
}

func (l *lottery) wake(t *task) {
	if l.redraws {
		t.priority = 0
	}
}

func (l *lottery) choose(w *world, usual *task) *task {
	current := w.current
	spent := l.preemptBelow > 0 && w.preemptions+1 >= l.preemptBelow
	switch {
	case spent && usual == current:
		return usual
	case !spent && l.random.oneIn(l.stallRarity) && l.mayStall(current.clock):
		return nil
	case len(w.ready) == 1:
		return usual
	case l.byPriority:
		gaveWay := usual != current && !current.blocked
		if gaveWay || l.random.oneIn(l.rarity) {
			current.priority = -int64(w.steps)
		}
		return l.highest(w.ready)
	case usual != current || l.random.oneIn(l.rarity):
		return w.ready[l.random.below(len(w.ready))]
	}
	return usual
}

// mayStall reports whether time may pass although a task could run. Even by default it may for an instant,
// since no machine is so quick that a timer of some nanoseconds waits for the code. A bubble promises that it does not.
func (l *lottery) mayStall(c *clock) bool {
	const instant = int64(time.Microsecond)
	return !c.bubble && (l.stalls || c.stallEnd()-c.elapsed < instant)
}

func (l *lottery) highest(ready list[*task]) *task {
	best := ready[0]
	for _, t := range ready {
		if t.priority == 0 {
			t.priority = 1 + int64(l.random.next()>>2)
		}
		if t.priority > best.priority {
			best = t
		}
	}
	return best
}
