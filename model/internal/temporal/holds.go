package temporal

import "slices"

// Holds reports whether f is true of a lasso of length states, the last of which
// steps back to position loop. The step at a position is the one that leaves it.
func Holds(f *Formula, length, loop int, state, step func(atom, position int) bool) bool {
	return word{length, loop, state, step}.truth(f)[0]
}

type word struct {
	length, loop int
	state, step  func(atom, position int) bool
}

// truth evaluates f at every position.
func (w word) truth(f *Formula) []bool {
	switch f.Op {
	case StateAtom:
		return w.each(func(i int) bool { return w.state(f.Atom, i) })
	case StepAtom:
		return w.each(func(i int) bool { return w.step(f.Atom, i) })
	case Not:
		inner := w.truth(f.Args[0])
		return w.each(func(i int) bool { return !inner[i] })
	case And, Or:
		return w.junction(f.Args, f.Op == Or)
	case Always, Eventually:
		return w.future(w.truth(f.Args[0]), f.Op == Eventually)
	default:
		return w.each(func(int) bool { return f.Op == True })
	}
}

func (w word) each(at func(position int) bool) []bool {
	truth := make([]bool, w.length)
	for i := range truth {
		truth[i] = at(i)
	}
	return truth
}

// junction has the decisive value wherever one of args has it.
func (w word) junction(args []*Formula, decisive bool) []bool {
	truth := w.each(func(int) bool { return !decisive })
	for _, arg := range args {
		for i, value := range w.truth(arg) {
			if value == decisive {
				truth[i] = decisive
			}
		}
	}
	return truth
}

// future has the decisive value wherever inner has it then or later.
func (w word) future(inner []bool, decisive bool) []bool {
	seen := slices.Contains(inner[w.loop:], decisive)
	for i := w.length - 1; i >= 0; i-- {
		seen = seen || inner[i] == decisive
		inner[i] = seen == decisive
	}
	return inner
}
