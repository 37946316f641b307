package eval

import "github.com/lockstep/lockstep/model/internal/value"

func randomNatives() map[string]native {
	return map[string]native{
		"TLC!RandomElement": {traits: isRandom, symbolicArgs: 1, run: func(c *nativeCall, a operands) value.ID {
			return c.Draw(a[0], c.random)
		}},
		"Randomization!RandomSubset":       {traits: isRandom, symbolicArgs: 2, run: randomSubset},
		"Randomization!RandomSetOfSubsets": {traits: isRandom, run: randomSetOfSubsets},
	}
}

func randomSubset(c *nativeCall, a operands) value.ID {
	size, set, mark := c.count(a[0]), a[1], c.Mark()
	if size > value.MaxListed {
		value.Refusef("cannot draw %d members: the limit is %d", size, value.MaxListed)
	}
	if c.Size(set) < 4*float64(size) {
		members := c.Counted(set)
		for _, i := range c.random.Perm(len(members))[:min(size, len(members))] {
			c.Push(members[i])
		}
		return c.PopSet(mark)
	}
	for drawn := map[value.ID]bool{}; len(drawn) < size; {
		member := c.Draw(set, c.random)
		drawn[member] = true
		c.Push(member)
	}
	return c.PopSet(mark)
}

func randomSetOfSubsets(c *nativeCall, a operands) value.ID {
	count, meanSize, members := c.count(a[0]), c.count(a[1]), c.Members(a[2])
	if meanSize > len(members) || float64(count) > c.Size(c.Powerset(a[2])) || count > value.MaxListed {
		value.Failf("cannot draw %d subsets of about %d members from a set of %d", count, meanSize, len(members))
	}
	mark := c.Mark()
	for range count {
		subset := c.Mark()
		for _, member := range members {
			if c.random.IntN(len(members)) < meanSize {
				c.Push(member)
			}
		}
		c.Push(c.PopSorted(subset))
	}
	return c.PopSet(mark)
}

// drawnApart gives a random constant a sequence of its own, so it does not matter which state first needs it.
func (e *Evaluator) drawnApart(t *term) code {
	inner := e.value(t.args[0])
	return closure(func() value.ID {
		outer := *e.pcg
		e.pcg.Seed(^e.run.Seed, t.def.Key)
		id := inner.get()
		*e.pcg = outer
		return id
	})
}
