package standard

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// The graph modules define these operators through the infinite set of all paths.
func graphOperators() map[string]Operator {
	table := map[string]Operator{
		"Graphs!IsStronglyConnected": predicate("0", func(c *Call, a Operands) bool {
			g := c.graph(a[0], true)
			return !slices.ContainsFunc(g.nodes, func(node value.ID) bool { return len(g.reach(node)) < len(g.nodes) })
		}),
		"UndirectedGraphs!ConnectedComponents": pure("0", func(c *Call, a Operands) value.ID {
			g, mark := c.graph(a[0], false), c.Mark()
			for _, node := range g.nodes {
				c.Push(c.Set(g.reach(node)...))
			}
			return c.PopSet(mark)
		}),
	}
	for module, directed := range map[string]bool{"Graphs": true, "UndirectedGraphs": false} {
		table[module+"!SimplePath"] = pure("0", func(c *Call, a Operands) value.ID { return c.simplePaths(c.graph(a[0], directed)) })
		table[module+"!AreConnectedIn"] = predicate("000", func(c *Call, a Operands) bool {
			g := c.graph(a[2], directed)
			return c.Among(g.nodes, a[0]) && c.Among(g.reach(a[0]), a[1])
		})
	}
	return table
}

type graph struct {
	nodes      []value.ID
	successors map[value.ID][]value.ID
}

// graph reads [node |-> set, edge |-> set]. As in the modules, an edge counts only if it joins nodes.
func (c *Call) graph(record value.ID, directed bool) graph {
	nodes := c.field(record, "node")
	g := graph{c.Counted(nodes), map[value.ID][]value.ID{}}
	for _, edge := range c.Members(c.field(record, "edge")) {
		ends := c.ends(edge, directed)
		if len(ends) != 2 || !c.Decide(min(c.Membership(nodes, ends[0]), c.Membership(nodes, ends[1]))) {
			continue
		}
		g.successors[ends[0]] = append(g.successors[ends[0]], ends[1])
		if !directed {
			g.successors[ends[1]] = append(g.successors[ends[1]], ends[0])
		}
	}
	return g
}

// ends returns what an edge joins. An undirected edge with one member joins it to itself.
func (c *Call) ends(edge value.ID, directed bool) []value.ID {
	if directed {
		return c.Sequence(edge)
	}
	members := c.Counted(edge)
	if len(members) == 1 {
		return []value.ID{members[0], members[0]}
	}
	return members
}

func (g graph) reach(start value.ID) []value.ID {
	reached, seen := []value.ID{start}, map[value.ID]bool{start: true}
	for i := 0; i < len(reached); i++ {
		for _, next := range g.successors[reached[i]] {
			if !seen[next] {
				seen[next] = true
				reached = append(reached, next)
			}
		}
	}
	return reached
}

func (c *Call) simplePaths(g graph) value.ID {
	mark := c.Mark()
	var extend func(path, choices []value.ID)
	extend = func(path, choices []value.ID) {
		for _, node := range choices {
			if !slices.Contains(path, node) {
				path := append(path, node)
				c.pushBounded(mark, c.Tuple(path...))
				extend(path, g.successors[node])
			}
		}
	}
	extend(nil, g.nodes)
	return c.PopSet(mark)
}
