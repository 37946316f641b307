package standard

import "github.com/lockstep/lockstep/model/internal/value"

func randomOperators() map[string]Operator {
	return map[string]Operator{
		"TLC!RandomElement": {Traits: Random, SymbolicArgs: 1, Run: func(c *Call, a Operands) value.ID {
			return c.Draw(a[0], c.Rand)
		}},
		"Randomization!RandomSubset":       {Traits: Random, SymbolicArgs: 2, Run: randomSubset},
		"Randomization!RandomSetOfSubsets": {Traits: Random, Run: randomSetOfSubsets},
	}
}

func randomSubset(c *Call, a Operands) value.ID {
	size, set := c.count(a[0]), a[1]
	mark := c.Mark()
	if size > value.MaxListed {
		value.Refusef("cannot draw %d members: the limit is %d", size, value.MaxListed)
	}
	if c.Size(set) < 4*float64(size) {
		members := c.Ordered(set)
		for _, i := range c.Rand.Perm(len(members))[:min(size, len(members))] {
			c.Push(members[i])
		}
		return c.PopSet(mark)
	}
	for drawn := map[value.ID]bool{}; len(drawn) < size; {
		member := c.Draw(set, c.Rand)
		drawn[member] = true
		c.Push(member)
	}
	return c.PopSet(mark)
}

func randomSetOfSubsets(c *Call, a Operands) value.ID {
	count, meanSize := c.count(a[0]), c.count(a[1])
	c.RequireOrder(a[2])
	members := c.Members(a[2])
	if meanSize > len(members) || float64(count) > c.Size(c.Powerset(a[2])) || count > value.MaxListed {
		value.Failf("cannot draw %d subsets of about %d members from a set of %d", count, meanSize, len(members))
	}
	mark := c.Mark()
	for range count {
		subset := c.Mark()
		for _, member := range members {
			if c.Rand.IntN(len(members)) < meanSize {
				c.Push(member)
			}
		}
		c.Push(c.PopSorted(subset))
	}
	return c.PopSet(mark)
}
