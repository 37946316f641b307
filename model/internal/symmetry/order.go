package symmetry

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// sorter puts the points of a state in an order that does not depend on their names.
//
// Colours settle most of it. Points that stay tied are usually twins: swapping them changes nothing,
// so their order does not matter. Otherwise, as in a ring, each is singled out in turn, which lets
// the colours settle more, and the least result counts. Two ways to one result show a
// permutation that leaves the state as it is, and choices that it maps to earlier ones are skipped.
//
// Hashes that collide could at worst make two renamings of one state count as two states.
type sorter struct {
	renamer
	blocks   []tie
	unsorted [MaxPoints]uint8

	state   []value.ID
	related pointSet
	links   links
	earlier []tie // see refine
	// twins and strangers have, for each point, those that are known to be its twins, and known not to be.
	twins, strangers [MaxPoints]pointSet

	levels              []level
	found               bool
	first, least, fresh renaming
}

// level is one choice of a point to single out.
type level struct {
	colouring
	chosen int
	tried  pointSet
	// alike has, for each point, those that would give the same results if they were chosen here.
	alike [MaxPoints]pointSet
}

func newSorter(h *value.Heap, blocks [][]value.ID) *sorter {
	s := &sorter{}
	s.init(h, blocks)
	for _, block := range blocks {
		t := tie{from: len(s.names), to: len(s.names) + len(block)}
		for point := t.from; point < t.to; point++ {
			t.points |= only(point)
			s.unsorted[point] = uint8(point)
		}
		s.blocks = append(s.blocks, t)
		s.names = append(s.names, block...)
	}
	s.levels = make([]level, len(s.names)+1)
	return s
}

// sort returns the renaming within the blocks that stands for all those of a state. It is valid until the next call.
func (s *sorter) sort(state []value.ID) *renaming {
	s.tidy()
	s.state = state
	top := &s.levels[0].colouring
	s.colourByRoles(top)
	if len(top.ties) == 0 {
		s.apply(top)
		return &s.fresh
	}
	s.links.pins, s.links.ends = s.links.pins[:0], s.links.ends[:0]
	for i, id := range state {
		s.findLinks(id, uint64(i), top.tied)
	}
	for point := range s.names {
		s.twins[point], s.strangers[point] = only(point), 0
	}
	s.found = false
	s.explore(0)
	return &s.least
}

// apply renames the state into fresh, so that its points come in the order of a colouring.
func (s *sorter) apply(c *colouring) {
	p := &s.fresh.points
	p.moved = 0
	for place, point := range c.order[:len(s.names)] {
		p.images[point] = uint8(place)
		if int(point) != place {
			p.moved |= only(int(point))
		}
	}
	s.fresh.result = s.fresh.result[:0]
	for _, id := range s.state {
		s.fresh.result = append(s.fresh.result, s.rename(id, p))
	}
}

// explore tries the orders that a level's colours leave open.
func (s *sorter) explore(depth int) {
	l := &s.levels[depth]
	s.refine(&l.colouring)
	open := slices.IndexFunc(l.ties, func(t tie) bool { return !s.allTwins(t.points) })
	if open < 0 {
		s.apply(&l.colouring)
		s.weigh(depth)
		return
	}
	s.heap.Poll()
	l.tried = 0
	for point := range s.names {
		l.alike[point] = only(point)
	}
	for left := l.ties[open].points; left != 0 && !s.repeatsAbove(depth); left = left.rest() {
		l.chosen = left.first()
		if l.repeats() || s.hasTwin(l.chosen, l.tried) {
			continue
		}
		next := &s.levels[depth+1].colouring
		next.colours = l.colours
		next.colours[l.chosen] = combine(l.colours[l.chosen], uint64(depth))
		next.order = l.order
		s.split(next, l.ties)
		s.explore(depth + 1)
		l.tried |= only(l.chosen)
	}
}

// repeats reports whether the choice in hand is known to give what an earlier one gave.
func (l *level) repeats() bool { return l.alike[l.chosen]&l.tried != 0 }

func (s *sorter) repeatsAbove(depth int) bool {
	for i := range depth {
		if s.levels[i].repeats() {
			return true
		}
	}
	return false
}

// weigh compares the fresh result with the earlier ones.
func (s *sorter) weigh(depth int) {
	if !s.found {
		s.found = true
		s.first.set(&s.fresh)
		s.least.set(&s.fresh)
		return
	}
	switch order := slices.CompareFunc(s.fresh.result, s.least.result, s.heap.Compare); {
	case order < 0:
		s.least.set(&s.fresh)
	case order == 0:
		s.learn(&s.least, depth)
	case slices.Equal(s.fresh.result, s.first.result):
		s.learn(&s.first, depth)
	}
}

// learn takes an earlier renaming with the same result as the fresh one. Doing one and undoing the other leaves the
// state as it is. So at each level whose earlier choices that leaves in place, a point and its image are alike.
func (s *sorter) learn(earlier *renaming, depth int) {
	var undo [MaxPoints]int
	for point := range s.names {
		undo[earlier.points.image(point)] = point
	}
	image := func(point int) int { return undo[s.fresh.points.image(point)] }
	for i := range depth {
		l := &s.levels[i]
		for point := range s.names {
			unite(&l.alike, point, image(point))
		}
		if image(l.chosen) != l.chosen {
			return
		}
	}
}

// unite merges the classes of two points.
func unite(classes *[MaxPoints]pointSet, a, b int) {
	both := classes[a] | classes[b]
	for left := both; left != 0; left = left.rest() {
		classes[left.first()] = both
	}
}

func (s *sorter) allTwins(points pointSet) bool {
	for left := points.rest(); left != 0; left = left.rest() {
		if !s.areTwins(points.first(), left.first()) {
			return false
		}
	}
	return true
}

func (s *sorter) hasTwin(point int, among pointSet) bool {
	for left := among; left != 0; left = left.rest() {
		if s.areTwins(left.first(), point) {
			return true
		}
	}
	return false
}

// areTwins takes two points that had the same colour from the start.
func (s *sorter) areTwins(a, b int) bool {
	if s.twins[a]&only(b) != 0 {
		return true
	}
	if s.strangers[a]&s.twins[b] != 0 {
		return false
	}
	p := swap(a, b)
	for _, id := range s.state {
		if s.of(id).related&p.moved != 0 && s.rename(id, &p) != id {
			s.strangers[a] |= only(b)
			return false
		}
	}
	unite(&s.twins, a, b)
	return true
}
