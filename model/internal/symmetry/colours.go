package symmetry

import (
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

// colouring gives each point a hash of what is known about it, and sorts each block by that.
type colouring struct {
	colours [MaxPoints]uint64
	order   [MaxPoints]uint8
	ties    []tie    // those whose points may yet not be interchangeable, in order
	tied    pointSet // their points
}

// tie is a run of points in an order that nothing has told apart so far.
type tie struct {
	points   pointSet
	from, to int
}

// colourByRoles colours the points by their roles in the variables.
func (s *sorter) colourByRoles(c *colouring) {
	clear(c.colours[:len(s.names)])
	s.related = 0
	for i, id := range s.state {
		variable := s.of(id)
		s.related |= variable.related
		label, roles := uint64(i+1)*spread, s.roles[variable.roles:]
		for left := variable.points; left != 0; left = left.rest() {
			c.colours[left.first()] += flat.Mix(label, roles[0])
			roles = roles[1:]
		}
	}
	c.order = s.unsorted
	s.split(c, s.blocks)
}

// split sorts the points of some ties by their new colours, and notes the ties that remain.
func (s *sorter) split(c *colouring, ties []tie) {
	c.ties = c.ties[:0]
	c.tied = 0
	for _, t := range ties {
		order := c.order[t.from:t.to]
		for i := 1; i < len(order); i++ { // an insertion sort, as ties are short
			point, at := order[i], i
			colour := c.colour(point)
			for ; at > 0 && c.colour(order[at-1]) > colour; at-- {
				order[at] = order[at-1]
			}
			order[at] = point
		}
		if t.points&s.related != 0 {
			c.noteTies(t, s.related)
		}
	}
}

func (c *colouring) colour(point uint8) uint64 { return c.colours[point%MaxPoints] }

func (c *colouring) noteTies(within tie, related pointSet) {
	for from := within.from; from < within.to; {
		t := tie{from: from, to: from}
		for colour := c.colour(c.order[from]); t.to < within.to && c.colour(c.order[t.to]) == colour; t.to++ {
			t.points |= only(int(c.order[t.to]))
		}
		if t.points.rest() != 0 && t.points&related != 0 {
			c.ties = append(c.ties, t)
			c.tied |= t.points
		}
		from = t.to
	}
}

// links are the entries of a state that relate points, each as a run of pins.
type links struct {
	pins []pin
	ends []int
}

// findLinks adds the entries in a value that relate one of some points. label tells where the value is.
func (s *sorter) findLinks(id value.ID, label uint64, wanted pointSet) {
	if s.of(id).related&wanted == 0 {
		return
	}
	start := s.pushEntries(id)
	for i, end := start, len(s.parts); i < end; i += 2 {
		key, result := &s.parts[i], &s.parts[i+1]
		inner := combine(label, entryShape(key, result))
		if relatedBy(id, key, result)&wanted != 0 {
			s.links.pins = s.appendPins(s.links.pins, inner, key, result)
			s.links.ends = append(s.links.ends, len(s.links.pins))
		}
		if result.related&wanted != 0 {
			s.findLinks(result.id, inner, wanted)
		}
	}
	s.parts = s.parts[:start]
}

// refine tells tied points apart by the colours of those that they are linked to, for as long as that helps.
func (s *sorter) refine(c *colouring) {
	for len(c.ties) > 0 {
		tied, count := c.tied, len(c.ties)
		start := 0
		for _, end := range s.links.ends {
			pins := s.links.pins[start:end]
			var link uint64
			for _, p := range pins {
				link += flat.Mix(p.role, c.colours[p.point])
			}
			for _, p := range pins {
				s.sums[p.point] += flat.Mix(p.role, link)
			}
			start = end
		}
		for point := range s.names {
			if tied&only(point) != 0 {
				c.colours[point] = combine(c.colours[point], s.sums[point])
			}
			s.sums[point] = 0
		}
		s.earlier = append(s.earlier[:0], c.ties...)
		s.split(c, s.earlier)
		if c.tied == tied && len(c.ties) == count {
			return
		}
	}
}
