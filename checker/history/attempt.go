package history

import "slices"

// attempt is the depth-first search of Wing and Gong: place any waiting operation that was
// called before the next completion, and go back when none fits. Once the order holds every
// certain operation, the rest are taken not to have happened.
//
// An uncertain operation never completes, so it is a candidate ever after. There are two ways to
// deal with that. Each gives the right verdict, and each takes for ever on some histories:
//   - A sparing attempt tries them last, and never where the next operation would hide their effect.
//     It need not try every subset of them, but the spare ones pile up, and it tries those at each dead end.
//   - An eager attempt tries them first, and so gets rid of them wherever they do no harm.
type attempt struct {
	search *search
	eager  bool

	items     items
	current   order
	candidate itemID // the next to try
	deadEnds  deadEnds
	done      bool

	furthest places // the first order to hold the most certain operations in a row
	shared   int    // so many of its places are still those of current
	idle     int    // moves since furthest grew, or since the attempt took over; see spareCost
}

func newAttempt(s *search, all items, eager bool) *attempt {
	a := &attempt{search: s, eager: eager, items: all, shared: 1}
	empty := place{last: certainRing, states: s.stepper.initial}
	a.current.places = append(make(places, 0, len(all)), empty)
	a.furthest = append(make(places, 0, len(all)), empty)
	a.candidate = a.firstOfRing(!eager)
	return a
}

func (a *attempt) firstOfRing(certain bool) itemID { return a.items[ringOf(certain)].next }

// move tries one candidate, or takes back the last operation if none is left.
func (a *attempt) move() {
	due := int(a.current.end().due)
	op := &a.items[a.candidate]
	a.idle++
	switch {
	case due == len(a.search.certain):
		a.done = true
	case op.start < a.search.certain[due].end:
		a.try(op)
	case op.certain != a.eager: // that was the first ring
		a.candidate = a.firstOfRing(a.eager)
	case len(a.current.places) == 1:
		a.done = true
	default:
		a.goBack()
	}
}

func (a *attempt) try(op *item) {
	if !a.extend(op) {
		a.candidate = op.next
		return
	}
	a.items.remove(op)
	if !a.eager && !op.certain {
		a.idle += spareCost
	}
	a.candidate = a.firstOfRing(!a.eager)
	if a.current.end().due > a.furthest.end().due {
		a.furthest = append(a.furthest[:a.shared], a.current.places[a.shared:]...)
		a.shared = len(a.furthest)
		a.idle = 0
	}
}

func (a *attempt) goBack() {
	last := &a.items[a.current.end().last]
	a.deadEnds.add(&a.current)
	a.current.takeBack(last, a.search.certain)
	a.items.putBack(last)
	a.candidate = last.next
	a.shared = min(a.shared, len(a.current.places))
}

// extend adds op to the order, unless the spec forbids that or it is not worth trying.
func (a *attempt) extend(op *item) bool {
	if op.twin != noTwin && !a.current.used.has(op.twin) {
		return false // the earlier twin can stand wherever this one can
	}
	order := a.current.places
	states := a.search.step(a.current.end().states, op)
	if states == noStates {
		return false
	}
	if !op.certain && a.leadsBackTo(states) {
		return false // it makes no difference, and need not have happened
	}
	if !a.eager && a.isUncertain(a.current.end()) && a.search.step(order[len(order)-2].states, op) == states {
		return false // the same goes for the uncertain operation before this one
	}
	a.current.add(op, states, a.search.certain)
	if a.deadEnds.cover(&a.current) {
		a.current.takeBack(op, a.search.certain)
		return false
	}
	return true
}

func (a *attempt) isUncertain(p place) bool { return !a.items[p.last].certain }

// leadsBackTo reports whether the order has been in these states since its last certain operation.
func (a *attempt) leadsBackTo(states setID) bool {
	for _, p := range slices.Backward(a.current.places) {
		if p.states == states {
			return true
		}
		if !a.isUncertain(p) {
			break
		}
	}
	return false
}
