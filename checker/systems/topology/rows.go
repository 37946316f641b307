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

// rows are one caller's parts of the spec's variables, indexed by node less 1.
type rows struct {
	view, conn, bridge, inbox, outbox []tla.Value
	// suspects is a set of nodes.
	suspects []tla.Value
}

func blankRows(nodes int) *rows {
	each := func(v tla.Value) []tla.Value { return slices.Repeat([]tla.Value{v}, nodes) }
	r := &rows{conn: each(tla.String("none")), bridge: each(tla.Int(0)), inbox: each(tla.Seq()), outbox: each(tla.Seq())}
	for n := 1; n <= nodes; n++ {
		r.view = append(r.view, entry{node: n}.value())
	}
	return r
}

// fill enters what a node or a client says. Number gives the node that has an ID and an address.
func (r *rows) fill(members, departed, bridges []topology.Member, client bool, number func(id, addr string) (int, error)) error {
	for i, m := range slices.Concat(members, departed) {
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
		r.view[n-1] = e.value()
	}
	for _, m := range bridges {
		n, err := number(m.ID, m.Addr)
		if err != nil {
			return err
		}
		r.bridge[n-1] = tla.Int(m.Incarnation)
	}
	return nil
}

// stateOfRows returns the variables that have a row for each caller. The tours observe so often
// that the map for each row, which checker.PerNode needs, would slow them.
func stateOfRows(all []*rows) tla.State {
	column := func(of func(*rows) tla.Value) tla.Value {
		values := make([]tla.Value, len(all))
		for i, r := range all {
			values[i] = of(r)
		}
		return tla.Seq(values...)
	}
	return tla.State{
		"view":     column(func(r *rows) tla.Value { return tla.Seq(r.view...) }),
		"conn":     column(func(r *rows) tla.Value { return tla.Seq(r.conn...) }),
		"bridge":   column(func(r *rows) tla.Value { return tla.Seq(r.bridge...) }),
		"inbox":    column(func(r *rows) tla.Value { return tla.Seq(r.inbox...) }),
		"outbox":   column(func(r *rows) tla.Value { return tla.Seq(r.outbox...) }),
		"suspects": column(func(r *rows) tla.Value { return tla.Set(r.suspects...) }),
	}
}
