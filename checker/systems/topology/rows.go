package topology

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/model/tla"
)

// entry is the spec's record of that name.
type entry struct {
	node, dist int
	inc        uint64
	up, left   bool
}

// entryValues holds the tla.Value of each entry. Few differ, and each observation has many.
var entryValues sync.Map

func (e entry) value() tla.Value {
	if known, ok := entryValues.Load(e); ok {
		return known.(tla.Value)
	}
	v := tla.Record(map[string]tla.Value{
		"node": tla.Int(e.node), "inc": tla.Int(e.inc), "up": tla.Bool(e.up), "left": tla.Bool(e.left), "dist": tla.Int(e.dist),
	})
	entryValues.Store(e, v)
	return v
}

// A row is the parts of a sequence that is observed again and again. The tours do that
// half a million times, and from one step to the next few rows change.
type row struct {
	items []tla.Value
	last  tla.Value
}

func newRow(size int) row { return row{items: make([]tla.Value, size)} }

func (r *row) value() tla.Value {
	if r.last.IsZero() || !slices.EqualFunc(r.items, r.last.Items(), tla.Value.Equal) {
		r.last = tla.Seq(r.items...)
	}
	return r.last
}

// rows are one caller's parts of the spec's variables, indexed by node less 1.
type rows struct {
	view, conn, bridge, inbox, outbox row
	// suspects is a set of nodes.
	suspects []tla.Value
	// unknown has the entry of each node that the caller has not heard of.
	unknown []tla.Value
}

func blankRows(nodes int) *rows {
	r := &rows{view: newRow(nodes), conn: newRow(nodes), bridge: newRow(nodes), inbox: newRow(nodes), outbox: newRow(nodes)}
	for n := 1; n <= nodes; n++ {
		r.unknown = append(r.unknown, entry{node: n}.value())
	}
	r.clear()
	return r
}

func (r *rows) clear() {
	copy(r.view.items, r.unknown)
	for i := range r.unknown {
		r.conn.items[i] = tla.String("none")
		r.bridge.items[i] = tla.Int(0)
		r.inbox.items[i] = tla.Seq()
		r.outbox.items[i] = tla.Seq()
	}
	r.suspects = r.suspects[:0]
}

// fill enters what a node or a client says. Number gives the node that has an ID and an address.
func (r *rows) fill(members, departed, bridges []topology.Member, client bool, number func(id, addr string) (int, error)) error {
	for i, m := range append(slices.Clip(members), departed...) {
		n, err := number(m.ID, m.Addr)
		if err != nil {
			return err
		}
		e := entry{node: n, inc: m.Incarnation, left: m.Left}
		if m.Suspect {
			r.suspects = append(r.suspects, tla.Int(n))
		} else if i < len(members) {
			e.up = true
			e.dist = m.Distance
		}
		if m.Suspect && client {
			// The spec's clients keep no tombstones.
			e = entry{node: n}
		}
		r.view.items[n-1] = e.value()
	}
	for _, m := range bridges {
		n, err := number(m.ID, m.Addr)
		if err != nil {
			return err
		}
		r.bridge.items[n-1] = tla.Int(m.Incarnation)
	}
	return nil
}

// A grid has the rows of every caller.
type grid struct {
	rows []*rows
	// These have a whole row as each item.
	view, conn, bridge, inbox, outbox, suspects row
}

func newGrid(callers, nodes int) *grid {
	g := &grid{
		view: newRow(callers), conn: newRow(callers), bridge: newRow(callers),
		inbox: newRow(callers), outbox: newRow(callers), suspects: newRow(callers),
	}
	for range callers {
		g.rows = append(g.rows, blankRows(nodes))
	}
	return g
}

// state returns the variables that have a row for each caller.
func (g *grid) state() tla.State {
	for i, r := range g.rows {
		g.view.items[i] = r.view.value()
		g.conn.items[i] = r.conn.value()
		g.bridge.items[i] = r.bridge.value()
		g.inbox.items[i] = r.inbox.value()
		g.outbox.items[i] = r.outbox.value()
		g.suspects.items[i] = tla.Set(r.suspects...)
	}
	const variables = 10 // with those that the driver adds
	state := make(tla.State, variables)
	state["view"] = g.view.value()
	state["conn"] = g.conn.value()
	state["bridge"] = g.bridge.value()
	state["inbox"] = g.inbox.value()
	state["outbox"] = g.outbox.value()
	state["suspects"] = g.suspects.value()
	return state
}
