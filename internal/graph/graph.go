// Package graph is a model's state graph, built as far as it is asked for, and
// what the checker does with one: track observations, plan tours, derive traces.
package graph

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

// Deadlock is the property that every state has a successor.
const Deadlock = "deadlock"

// Assertion is the property that no step from any state fails an Assert.
const Assertion = "assertion"

// Graph caches a model's successors. It is safe for concurrent use.
//
// Its first error sticks, and leaves the graph with missing edges. Whoever
// draws a conclusion from a graph must ask Err first.
type Graph struct {
	Model     *model.Model
	Variables []string
	Inits     []*Node
	// Reported, if not nil, says which actions happen only when a driver reports them. Set it before asking for edges.
	Reported func(action string) bool

	internal func(action string) bool

	mu      sync.Mutex // guards the rest
	err     error
	machine *model.Machine
	nodes   []*Node
	edges   int
	labels  map[model.Label]*Label
	values  map[model.Ref]*tla.Value

	requests map[*Edge][]Request // of those edges whose action binds variables, once they are asked for
}

// Node is a state. Its values and edges are found once, and then read without the lock.
type Node struct {
	id     model.State
	values atomic.Pointer[[]*tla.Value]
	edges  atomic.Pointer[[]*Edge]
}

// Edge is a transition.
type Edge struct {
	From, To *Node
	*Label
	Bound string // the constraint that it does not meet, if it is out of bounds
	id    int
}

// InBounds reports whether the transition meets the model's constraints.
func (e *Edge) InBounds() bool { return e.Bound == "" }

// Label is an action with its arguments. Labels of two graphs are compared by Text.
type Label struct {
	Action   tla.Action
	Text     string
	Internal bool
	Reported bool

	binds bool // the action has a \E inside it
}

// Askable reports whether a driver may be asked for the step.
func (l *Label) Askable() bool { return !l.Internal && !l.Reported }

// New starts a graph. internal, which may be nil, says which actions the code takes by itself.
// The end of ctx interrupts an evaluation, and becomes the graph's error.
func New(ctx context.Context, m *model.Model, internal func(action string) bool) (*Graph, error) {
	machine, err := m.NewMachine()
	if err != nil {
		return nil, err
	}
	machine.StopWith(ctx)
	g := &Graph{
		Model:     m,
		Variables: m.Variables(),
		internal:  internal,
		machine:   machine,
		labels:    map[model.Label]*Label{},
		requests:  map[*Edge][]Request{},
		values:    map[model.Ref]*tla.Value{},
	}
	inits, err := machine.Init()
	for _, state := range inits {
		g.Inits = append(g.Inits, g.node(state))
	}
	if err == nil && len(inits) == 0 {
		err = errors.New(m.Name() + " has no initial state")
	}
	return g, err
}

// Err returns the first evaluation error, or ErrTooLarge.
func (g *Graph) Err() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.err
}

// Edges returns the transitions from a state, in a fixed order.
func (g *Graph) Edges(from *Node) []*Edge {
	edges, err := g.tryEdges(from)
	if err != nil && g.Err() == nil {
		g.fail(g.Model.WithCalls(context.Background(), err, g.State(from)))
	}
	return edges
}

// tryEdges is Edges for a state in which the spec need not make sense. Its error does not stick.
func (g *Graph) tryEdges(from *Node) ([]*Edge, error) {
	if edges := from.edges.Load(); edges != nil {
		return *edges, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if edges := from.edges.Load(); edges != nil {
		return *edges, nil // another goroutine was first
	}
	if len(g.nodes) > maxNodes {
		return nil, errTooManyNodes
	}
	steps, err := g.machine.Next(from.id)
	if err != nil {
		return nil, err
	}
	block := make([]Edge, len(steps)) // one allocation for all
	edges := make([]*Edge, len(steps))
	for i, step := range steps {
		bound, err := g.machine.BoundPassed(from.id, step.To)
		if err != nil {
			return nil, err
		}
		block[i] = Edge{From: from, To: g.node(step.To), Label: g.label(step.Label), Bound: bound, id: g.edges}
		edges[i] = &block[i]
		g.edges++
	}
	from.edges.Store(&edges)
	return edges, nil
}

// Seen counts the states whose successors are known, and their transitions within the model's bounds.
func (g *Graph) Seen() (states, transitions int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, n := range g.nodes {
		if n == nil || n.edges.Load() == nil {
			continue
		}
		states++
		for _, e := range *n.edges.Load() {
			if e.InBounds() {
				transitions++
			}
		}
	}
	return states, transitions
}

// State returns a node's variables.
func (g *Graph) State(n *Node) tla.State {
	state := make(tla.State, len(g.Variables))
	for i, value := range g.valuesOf(n) {
		state[g.Variables[i]] = *value
	}
	return state
}

// Find returns the node of a whole state, reachable or not.
func (g *Graph) Find(state tla.State) (*Node, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	id, err := g.machine.StateOf(state)
	if err != nil {
		return nil, err
	}
	return g.node(id), nil
}

// Holds evaluates a state predicate.
func (g *Graph) Holds(predicate string, n *Node) (bool, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	operator, err := g.machine.Operator(predicate)
	if err != nil {
		return false, err
	}
	result, err := operator.Eval(n.id)
	return err == nil && g.machine.Value(result).Bool(), err
}

// Breaks reports whether a behaviour breaks a property. If loop is not negative, the last state returns to nodes[loop].
func (g *Graph) Breaks(property string, nodes []*Node, loop int) bool {
	if property == Deadlock || property == Assertion {
		return g.isStuck(property, nodes[len(nodes)-1])
	}
	states := make([]model.State, len(nodes))
	for i, n := range nodes {
		states[i] = n.id
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	broken, err := g.machine.Breaks(property, states, loop)
	g.failLocked(err)
	return broken
}

// FaultAfter returns the error in finding a state's successors, if there is one. It does not stick.
func (g *Graph) FaultAfter(n *Node) error {
	_, err := g.tryEdges(n)
	return err
}

// isStuck reports whether a state breaks Deadlock or Assertion.
func (g *Graph) isStuck(property string, n *Node) bool {
	if property == Assertion && model.IsAssertion(g.FaultAfter(n)) {
		return true
	}
	edges := g.Edges(n) // makes any other error stick
	return property == Deadlock && len(edges) == 0
}

// EndsInBounds reports whether a search would go on from a behaviour's last state.
func (g *Graph) EndsInBounds(nodes []*Node) bool {
	last := len(nodes) - 1
	return last == 0 || slices.ContainsFunc(g.Edges(nodes[last-1]), func(e *Edge) bool { return e.To == nodes[last] && e.InBounds() })
}

// Restricted reports whether the spec may forbid some paths, by a conjunct that is not fairness.
func (g *Graph) Restricted() (bool, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	watch, err := g.machine.WatchSpec()
	if err != nil {
		return false, err
	}
	return watch.Remembers(), nil
}

// Why names the conjunct that keeps an action from leading to want, or returns "".
func (g *Graph) Why(from *Node, action tla.Action, want tla.State) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	failure, err := g.machine.Why(from.id, action, want)
	if err != nil || failure.Text == "" {
		return ""
	}
	return failure.Position + ": " + failure.Text
}

func (g *Graph) valuesOf(n *Node) []*tla.Value {
	if values := n.values.Load(); values != nil {
		return *values
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	values := make([]*tla.Value, len(g.Variables))
	for i := range values {
		ref := g.machine.Ref(n.id, i)
		if g.values[ref] == nil {
			g.values[ref] = new(g.machine.Value(ref))
		}
		values[i] = g.values[ref]
	}
	n.values.Store(&values)
	return values
}

// fail makes an error stick, if there is one.
func (g *Graph) fail(err error) {
	if err == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failLocked(err)
}

// The rest need g.mu.

func (g *Graph) failLocked(err error) {
	if g.err == nil {
		g.err = err
	}
}

func (g *Graph) node(id model.State) *Node {
	for int(id) >= len(g.nodes) {
		g.nodes = append(g.nodes, nil)
	}
	if g.nodes[id] == nil {
		g.nodes[id] = &Node{id: id}
	}
	return g.nodes[id]
}

func (g *Graph) label(id model.Label) *Label {
	if g.labels[id] == nil {
		action := g.machine.Action(id)
		binds, err := g.machine.Binds(action.Name)
		g.failLocked(err)
		g.labels[id] = &Label{
			Action:   action,
			Text:     action.String(),
			Internal: g.internal != nil && g.internal(action.Name),
			Reported: g.Reported != nil && g.Reported(action.Name),
			binds:    binds,
		}
	}
	return g.labels[id]
}
