package search

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/temporal"
	"github.com/lockstep/lockstep/model/internal/value"
)

// A walk's states and steps make a small graph, which is searched for a fair lasso as the whole
// state graph is. Taking the visits to a state as one gives that graph its cycles, and also shortcuts.
//
// If the spec reads the level, a shortcut or a second turn of a cycle may not exist, so such a lasso
// counts only once it has been walked. With registers, walking it would have effects. For
// both, the walk is therefore also searched as it was taken, with the loop that its last state closes.

// checkLassos looks for a fair lasso in the walk that breaks a property. If it finds one, that becomes the walk.
func (w *walker) checkLassos(ctx context.Context) *failure {
	if len(w.plan.Liveness) == 0 {
		return nil
	}
	first := firstVisits(w.walk.states)
	if !w.plan.UsesHistory && !w.plan.Serial {
		return w.searchLinks(ctx, mergedLinks(first), nil)
	}
	if f := w.searchLinks(ctx, linksAsTaken(first), nil); f != nil || w.plan.Serial {
		return f
	}
	return w.searchLinks(ctx, mergedLinks(first), w.breaksWhenWalked)
}

// firstVisits returns, for each position, the first that has the same state.
func firstVisits(states [][]value.ID) []int {
	first := make([]int, len(states))
	byHash := make(map[uint64][]int, len(states))
	for position, state := range states {
		hash := flat.Hash(0, state)
		known := byHash[hash]
		if i := slices.IndexFunc(known, func(earlier int) bool { return slices.Equal(states[earlier], state) }); i >= 0 {
			first[position] = known[i]
			continue
		}
		first[position] = position
		byHash[hash] = append(known, position)
	}
	return first
}

// link is the step that a walk took at one position, as leading to the state at another.
type link struct{ takenAt, to int }

// mergedLinks returns the links from each position, if the first visit to a state stands for all.
func mergedLinks(first []int) [][]link {
	links := make([][]link, len(first))
	for position := range len(first) - 1 {
		from := first[position]
		links[from] = append(links[from], link{position, first[position+1]})
	}
	return links
}

// linksAsTaken returns the links from each position, if only the last step may lead back.
func linksAsTaken(first []int) [][]link {
	links := make([][]link, len(first))
	last := len(first) - 1
	for position := range last {
		links[position] = []link{{position, position + 1}}
	}
	if first[last] < last {
		links[last-1] = append(links[last-1], link{last - 1, first[last]})
	}
	return links
}

// searchLinks tries each property on the graph of some links. Unless confirm is nil, a lasso counts only if it agrees.
func (w *walker) searchLinks(ctx context.Context, links [][]link, confirm func(behaviour, eval.Liveness) bool) *failure {
	g := w.graphOf(links)
	packed := g.Graph(1)
	for _, property := range w.plan.Liveness {
		f := findLassos(ctx, packed, w.plan, []eval.Liveness{property}, temporal.Means{})[0]
		if f == nil {
			continue
		}
		if f.lasso == nil {
			return f
		}
		if lasso := g.behaviourOf(f.lasso, w.walk); confirm == nil || confirm(lasso, property) {
			w.walk = lasso
			return f
		}
	}
	return nil
}

// walkGraph is a graph whose states and edges come from a walk.
type walkGraph struct {
	*graph
	positions []int             // of each state
	takenAt   map[[2]uint32]int // the position of the step between two states
}

// graphOf numbers the states that the links reach, breadth-first, and evaluates their atoms where the walk met them.
func (w *walker) graphOf(links [][]link) *walkGraph {
	g := &walkGraph{graph: newGraph(w.plan, w.thresholds), positions: []int{0}, takenAt: map[[2]uint32]int{}}
	states := w.walk.states
	atEnd := w.CopyRegisters()
	numbers := map[int]uint32{0: 0}
	for from := uint32(0); int(from) < len(g.positions); from++ {
		w.Poll()
		position := g.positions[from]
		w.rewind(states, position)
		atoms := w.stateAtoms(g.graph, states[position], position+1)
		g.AddState(atoms)
		g.AddEdge(from, w.stepAtoms(g.plainSteps, states[position], states[position], position+1))
		possible := g.appendPossible(nil, atoms)
		for _, l := range links[position] {
			to, numbered := numbers[l.to]
			if !numbered {
				to = uint32(len(g.positions))
				numbers[l.to] = to
				g.positions = append(g.positions, l.to)
			}
			if _, repeats := g.takenAt[[2]uint32{from, to}]; !repeats {
				g.takenAt[[2]uint32{from, to}] = l.takenAt
				w.rewind(states, l.takenAt)
				g.AddEdge(to, w.stepAtoms(possible, states[l.takenAt], states[l.to], l.takenAt+1))
			}
		}
	}
	w.walk.states = states
	w.RevertRegisters(atEnd)
	return g
}

// keepRegisters notes what the registers hold in the walk's last state, if the temporal atoms may read that.
func (w *walker) keepRegisters() {
	if w.plan.Serial && len(w.plan.Liveness) > 0 {
		w.registers = append(w.registers, w.CopyRegisters())
	}
}

// rewind makes the history and the registers what they were at a position of a walk.
func (w *walker) rewind(states [][]value.ID, position int) {
	w.walk.states = states[:position+1]
	if w.plan.Serial {
		w.RevertRegisters(w.registers[position])
	}
}

// behaviourOf gives each state of a lasso the seed from which the walk drew the step that leaves it.
func (g *walkGraph) behaviourOf(lasso *temporal.Lasso, walk behaviour) behaviour {
	b := behaviour{loop: lasso.Loop}
	for i, from := range lasso.States {
		to := lasso.States[following(i, len(lasso.States), lasso.Loop)]
		b.states = append(b.states, walk.states[g.positions[from]])
		b.seeds = append(b.seeds, walk.seeds[g.takenAt[[2]uint32{from, to}]])
	}
	return b
}

// breaksWhenWalked follows a lasso for as long as the walk was. It reports whether
// each step exists at its new level, and the property is broken at those levels too.
func (w *walker) breaksWhenWalked(lasso behaviour, property eval.Liveness) (breaks bool) {
	walk, output := w.walk, w.run.Output
	defer func() { w.walk, w.run.Output = walk, output }()
	w.run.Output = nil
	long := lasso.unrolled(len(walk.states))
	steps := max(len(lasso.states), len(walk.states)-1)
	err := w.Try(func() {
		for i := range steps {
			w.walk.states = long.states[:i+1] // the history
			to := long.states[following(i, len(long.states), long.loop)]
			isWanted := func(successor []value.ID) bool { return slices.Equal(successor, to) }
			if !isWanted(long.states[i]) && w.findSuccessor(w.walk.states, long.seeds[i], isWanted) == nil {
				return
			}
		}
		breaks = BreaksLiveness(w.Evaluator, w.plan, property, lasso.states, lasso.loop) &&
			BreaksLiveness(w.Evaluator, w.plan, property, long.states, long.loop)
	})
	if err != nil {
		w.Poll() // a limit ends the walk; any other fault means that the lasso cannot be walked
	}
	return breaks
}

// unrolled repeats a lasso's cycle until it has at least so many states. Its loop is the last turn.
func (b behaviour) unrolled(length int) behaviour {
	long := behaviour{states: slices.Clone(b.states), seeds: slices.Clone(b.seeds), loop: b.loop}
	for len(long.states) < length {
		long.loop = len(long.states)
		long.states = append(long.states, b.states[b.loop:]...)
		long.seeds = append(long.seeds, b.seeds[b.loop:]...)
	}
	return long
}
