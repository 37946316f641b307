package search

import (
	"encoding/binary"
	"slices"
)

// A stride is the states that a search in memory takes through its phases together. That search ends after the
// first stride with a fault, counts all of it, and of several faults reports the one of the earliest phase.
//
// Rounds are cut to suit the machine. So a round that fails is dropped, and played again up to the
// stride in which its failed task began. Then each stride is a round of its own, until one fails.

// stride has the numbers from one up to another.
type stride struct{ from, to int }

// suspects are the states from the start of a stride up to the end of a task that failed.
type suspects stride

// strideFrom returns the stride that starts at a state of the depth in hand, when so many have been generated.
func (c *coordinator) strideFrom(from, generated int) stride {
	size := c.options.Thresholds.BatchStates
	if c.Stats.Diameter > 0 {
		size = c.options.Thresholds.batchSize(from, generated)
	}
	return stride{from, min(from+size, c.End)}
}

// strideEnd returns the end of the stride that has the next state.
func (c *coordinator) strideEnd() int {
	if c.StrideEnd > c.Next {
		return c.StrideEnd
	}
	return c.strideFrom(c.Next, c.Stats.Generated).to
}

// strideAfter returns the stride of the state that follows a round's first so many tasks, as far as it is not committed.
func (c *coordinator) strideAfter(r *round, tasks int) stride {
	current := stride{c.Next, c.strideEnd()}
	generated := c.Stats.Generated
	for i, t := range r.expansions[:tasks] {
		branching := r.expanded[i].Branching // empty for initial states, whose strides do not depend on it
		for number := t.From; number < t.To; number++ {
			steps, length := binary.Uvarint(branching)
			branching = branching[length:]
			generated += int(steps)
			if number+1 == current.to {
				current = c.strideFrom(current.to, generated)
			}
		}
	}
	return current
}

// followStrides is for a round that is about to be committed.
func (c *coordinator) followStrides(r *round) {
	if r.end() < c.End {
		c.StrideEnd = c.strideAfter(r, len(r.expansions)).to
	}
}

func (c *coordinator) suspectsOf(r *round) *suspects {
	var index int
	switch t := r.failed.(type) {
	case *expandTask:
		index = t.Index
	case *keepTask:
		index = t.Index
	case *linkTask:
		index = t.Index
	}
	return &suspects{from: c.strideAfter(r, index).from, to: r.expansions[index].To}
}

// wasCutShort reports whether a round left out batches for another reason than a failure.
func (r *round) wasCutShort() bool {
	return r.end() < r.plannedEnd && !slices.ContainsFunc(r.expanded, func(done report) bool { return done.stops() })
}
