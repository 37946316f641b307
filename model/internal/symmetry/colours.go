package symmetry

import (
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

// colouring gives each point a hash of what is known about it, and sorts each block by that.
type colouring struct {
	colours [maxPoints]uint64
	order   [maxPoints]uint8
	// ties are the sets of points with one colour that may yet not be interchangeable, in order.
	ties []pointSet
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
	s.arrange(c)
}

// arrange works out order and ties from the colours.
func (s *sorter) arrange(c *colouring) {
	c.ties = c.ties[:0]
	start := 0
	for _, block := range s.blocks {
		order := c.order[start : start+len(block)]
		for i := range order { // an insertion sort, as blocks are short
			colour, at := c.colours[start+i], i
			for ; at > 0 && c.colours[order[at-1]] > colour; at-- {
				order[at] = order[at-1]
			}
			order[at] = uint8(start + i)
		}
		if s.related != 0 {
			c.noteTies(order, s.related)
		}
		start += len(block)
	}
}

func (c *colouring) noteTies(order []uint8, related pointSet) {
	var tie pointSet
	for i, point := range order {
		tie |= only(int(point))
		if i+1 < len(order) && c.colours[order[i+1]] == c.colours[point] {
			continue
		}
		if tie.rest() != 0 && tie&related != 0 {
			c.ties = append(c.ties, tie)
		}
		tie = 0
	}
}

func (c *colouring) tied() (points pointSet) {
	for _, tie := range c.ties {
		points |= tie
	}
	return points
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
		tied, count := c.tied(), len(c.ties)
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
		s.arrange(c)
		if c.tied() == tied && len(c.ties) == count {
			return
		}
	}
}
