package temporal

import (
	"slices"
	"unsafe"
)

const (
	maxNodes        = 1 << 12
	maxAlternatives = 1 << 9  // the successors of one node on one edge
	maxDecisions    = 1 << 21 // in the decision trees of all nodes
)

// tableau is an automaton whose nodes are what a formula demands of the rest of
// a behaviour. It is built on demand, so it holds only what the graph leads to.
type tableau struct {
	graph     *Graph
	terms     *terms
	nodes     []*node // the first demands the whole formula
	byDemands map[*term]*node
	decisions int

	// While one edge is being worked out:
	edge  edge
	asked []*term
}

type node struct {
	id      uint32
	demands *term
	tree    decision
	seen    []uint64 // a bit for each state

	firstVisit, lastVisit uint32 // in the product
}

// decision is a tree that tests an edge until it knows a node's successors on it.
type decision struct {
	known      bool
	test       *term // nil in a leaf
	branches   *[2]decision
	successors []*node
}

func newTableau(g *Graph, ts *terms, formula *term) *tableau {
	t := &tableau{graph: g, terms: ts, byDemands: map[*term]*node{}}
	t.node(formula)
	return t
}

func (t *tableau) node(demands *term) *node {
	n := t.byDemands[demands]
	if n == nil {
		n = &node{id: uint32(len(t.nodes)), demands: demands, seen: make([]uint64, t.graph.states/64+1), firstVisit: noVisit}
		t.terms.chargeJob(8 * len(n.seen))
		t.nodes, t.byDemands[demands] = append(t.nodes, n), n
		t.terms.refuseIf(len(t.nodes) > maxNodes)
	}
	return n
}

// isTransient reports whether every behaviour that meets n's demands can leave
// n for good: n has a demand that is met in finite time and that no [] renews.
func (n *node) isTransient() bool {
	demands := n.demands.operands(allOf)
	return slices.ContainsFunc(demands, func(d *term) bool {
		renews := func(other *term) bool { return other.kind == always && other.contains(d) }
		return !d.isLimit() && d.kind != always && (d.kind != eventually || !slices.ContainsFunc(demands, renews))
	})
}

func (t *term) contains(part *term) bool {
	return t == part || t.id > part.id && slices.ContainsFunc(t.args, func(arg *term) bool { return arg.contains(part) })
}

// successors also reports whether the answer is the same for all edges from e's source.
func (t *tableau) successors(n *node, e edge) (_ []*node, byState bool) {
	d, byState := &n.tree, true
	for d.test != nil {
		byState = byState && d.test.is(ofState)
		d = t.branch(d, e)
	}
	if d.known {
		return d.successors, byState
	}
	return t.learn(n, e), false
}

func (t *tableau) branch(d *decision, e edge) *decision {
	if t.graph.holds(d.test, e) {
		return &d.branches[1]
	}
	return &d.branches[0]
}

// learn works out n's successors on e, and adds the tests that this took to n's tree.
// Edges that agree on the first tests are asked the same next one.
func (t *tableau) learn(n *node, e edge) []*node {
	t.edge, t.asked = e, t.asked[:0]
	alternatives := t.progress(n.demands)
	if t.terms.err != nil {
		return nil
	}
	d := &n.tree
	for _, test := range t.asked {
		if d.test == nil {
			d.test, d.branches = test, new([2]decision)
			t.decisions++
			t.terms.chargeJob(int(unsafe.Sizeof(*d.branches)))
		}
		d = t.branch(d, e)
	}
	t.terms.refuseIf(t.decisions > maxDecisions)
	t.terms.chargeJob(8 * len(alternatives))
	d.known = true
	for _, demands := range alternatives {
		if t.terms.err != nil {
			return nil
		}
		d.successors = append(d.successors, t.node(t.terms.junction(allOf, slices.Clone(demands))))
	}
	return d.successors
}

// progress returns what d demands after the present edge: all the terms of any
// one alternative. Each alternative is sorted, and none includes another.
func (t *tableau) progress(d *term) [][]*term {
	switch {
	case t.terms.exceeded():
		return nil
	case d.is(propositional):
		t.asked = append(t.asked, d)
		if t.graph.holds(d, t.edge) {
			return [][]*term{nil}
		}
		return nil
	case d.isLimit():
		return [][]*term{{d}}
	case d.kind == always:
		return t.both(t.progress(d.args[0]), [][]*term{{d}})
	case d.kind == eventually:
		return t.include(t.progress(d.args[0]), []*term{d})
	case d.kind == allOf:
		all := [][]*term{nil}
		for _, arg := range d.args {
			all = t.both(all, t.progress(arg))
		}
		return all
	}
	var some [][]*term
	for _, arg := range d.args {
		for _, alternative := range t.progress(arg) {
			some = t.include(some, alternative)
		}
	}
	return some
}

func (t *tableau) both(left, right [][]*term) [][]*term {
	var product [][]*term
	for _, a := range left {
		for _, b := range right {
			if t.terms.exceeded() {
				return nil
			}
			union := slices.Concat(a, b)
			slices.SortFunc(union, byID)
			product = t.include(product, slices.Compact(union))
		}
	}
	return product
}

func (t *tableau) include(alternatives [][]*term, added []*term) [][]*term {
	if slices.ContainsFunc(alternatives, func(old []*term) bool { return isSubset(old, added) }) {
		return alternatives
	}
	t.terms.refuseIf(len(alternatives) >= maxAlternatives)
	return append(slices.DeleteFunc(alternatives, func(old []*term) bool { return isSubset(added, old) }), added)
}

func isSubset(small, large []*term) bool {
	for _, t := range large {
		if len(small) > 0 && small[0] == t {
			small = small[1:]
		}
	}
	return len(small) == 0
}
