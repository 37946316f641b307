package topology

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/checker/systems/topology/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
	"github.com/lockstep/lockstep/model/tla"
)

var codec = wire.Codec{Cluster: "default"}

type frame struct {
	message protocol.Message
	size    int
}

func frames(stream []byte) ([]frame, error) {
	var all []frame
	for r := bytes.NewReader(stream); r.Len() > 0; {
		before := r.Len()
		m, err := codec.Read(r, wire.MaxBody)
		if err != nil {
			return nil, fmt.Errorf("a node wrote a bad frame: %w", err)
		}
		all = append(all, frame{m, before - r.Len()})
	}
	return all, nil
}

// entry is the spec's record of that name.
type entry struct {
	node, dist int
	inc        uint64
	up         bool
}

// rows are one caller's parts of the spec's variables, indexed by node less 1.
type rows struct{ view, conn, bridge, inbox, outbox []tla.Value }

func (d *driver) Observe() (tla.State, error) {
	var running, apart, view, conn, bridge, inbox, outbox []tla.Value
	conns, dials := d.net.Conns(), d.net.Dials.Held()
	for a := 1; a <= d.callers; a++ {
		r := d.blankRows()
		if err := errors.Join(d.observeProcess(a, r), d.observeNetwork(a, r, conns, dials)); err != nil {
			return nil, fmt.Errorf("%s: %w", name(a), err)
		}
		view, conn, bridge = append(view, tla.Seq(r.view...)), append(conn, tla.Seq(r.conn...)), append(bridge, tla.Seq(r.bridge...))
		inbox, outbox = append(inbox, tla.Seq(r.inbox...)), append(outbox, tla.Seq(r.outbox...))
		if d.running[a] != nil {
			running = append(running, tla.Int(a))
		}
		if !d.net.Reaches(1, a) {
			apart = append(apart, tla.Int(a))
		}
	}
	return tla.State{
		"running": tla.Set(running...), "apart": tla.Set(apart...), "view": tla.Seq(view...), "conn": tla.Seq(conn...),
		"bridge": tla.Seq(bridge...), "inbox": tla.Seq(inbox...), "outbox": tla.Seq(outbox...),
	}, nil
}

func (d *driver) blankRows() rows {
	each := func(v tla.Value) []tla.Value { return slices.Repeat([]tla.Value{v}, d.nodes) }
	r := rows{each(tla.Value{}), each(tla.String("none")), each(tla.Int(0)), each(tla.Seq()), each(tla.Seq())}
	for i := range r.view {
		r.view[i] = d.value(entry{node: i + 1})
	}
	return r
}

func (d *driver) value(e entry) tla.Value {
	v, ok := d.entries[e]
	if !ok {
		v = tla.Record(map[string]tla.Value{"node": tla.Int(e.node), "inc": tla.Int(e.inc), "up": tla.Bool(e.up), "dist": tla.Int(e.dist)})
		d.entries[e] = v
	}
	return v
}

// node returns the number of the node with this ID and address.
func (d *driver) node(id, address string) (int, error) {
	n := hostAt(address)
	if n < 1 || n > d.nodes || id != name(n) {
		return 0, fmt.Errorf("there is no node %q at %q", id, address)
	}
	return n, nil
}

func (d *driver) observeProcess(a int, r rows) error {
	p := d.running[a]
	if p == nil {
		return nil
	}
	members, departed := p.Members(), p.Departed()
	for i, m := range slices.Concat(members, departed) {
		n, err := d.node(m.ID, m.Addr)
		if err != nil {
			return err
		}
		r.view[n-1] = d.value(entry{n, m.Distance, m.Incarnation, i < len(members)})
	}
	for _, m := range p.Bridges() {
		n, err := d.node(m.ID, m.Addr)
		if err != nil {
			return err
		}
		r.bridge[n-1] = tla.Int(m.Incarnation)
	}
	stats, written := p.Stats(), d.net.Written(a)-p.writtenBefore
	// A cut before the reply looks like being turned away.
	if stats != (topology.Stats{Messages: stats.Messages, TurnedAway: stats.TurnedAway, MessageBytes: uint64(written), FailedDials: p.failedDials}) {
		return fmt.Errorf("it wrote %d bytes, had %d dials fail and was sent nothing wrong, but its counters are %+v", written, p.failedDials, stats)
	}
	return p.checkEvents(members)
}

// checkEvents makes sure that the events alternate, and add up to the members.
func (p *driven) checkEvents(members []topology.Member) error {
	for {
		event, err := p.watcher.Next(expired)
		if errors.Is(err, context.Canceled) {
			break
		} else if err != nil {
			return fmt.Errorf("watching: %w", err)
		}
		if p.announced[event.Member.ID] == event.Up {
			return fmt.Errorf("the event %s changes nothing", event)
		}
		if delete(p.announced, event.Member.ID); event.Up {
			p.announced[event.Member.ID] = true
		}
	}
	if len(members) != len(p.announced) || slices.ContainsFunc(members, func(m topology.Member) bool { return !p.announced[m.ID] }) {
		return fmt.Errorf("its events add up to %v, but it lists %v", p.announced, members)
	}
	return nil
}

func (d *driver) observeNetwork(a int, r rows, conns []*network.Conn, dials []network.Dial) error {
	claim := func(b int, state string) error {
		if b < 1 || b > d.nodes || r.conn[b-1].Text() != "none" {
			return fmt.Errorf("it makes a second connection to %d, or one to no node", b)
		}
		r.conn[b-1] = tla.String(state)
		return nil
	}
	var err error
	for _, held := range dials {
		if held.From == a {
			err = errors.Join(err, claim(hostAt(held.Addr), "dialing"))
		}
	}
	for _, c := range conns {
		if c.From != a {
			continue
		}
		toCaller, toTarget, broken := c.InFlight()
		state := "open"
		if broken {
			state = "broken"
		}
		var inErr, outErr error
		r.inbox[c.To-1], inErr = d.queue(toCaller)
		r.outbox[c.To-1], outErr = d.queue(toTarget)
		err = errors.Join(err, inErr, outErr, claim(c.To, state))
	}
	return err
}

func (d *driver) queue(stream []byte) (tla.Value, error) {
	all, err := frames(stream)
	items := make([]tla.Value, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		switch m := all[i].message.(type) {
		case protocol.Reply:
			items[i], err = d.news(m.From.Incarnation, m.Entries)
		case protocol.News:
			items[i], err = d.news(0, m.Entries)
		case protocol.Announce:
			items[i] = tla.Int(m.Incarnation)
		default:
			err = fmt.Errorf("a connection carries an unexpected %T", m)
		}
	}
	return tla.Seq(items...), err
}

func (d *driver) news(reply uint64, entries []protocol.Entry) (tla.Value, error) {
	items := make([]tla.Value, len(entries))
	for i, e := range entries {
		n, err := d.node(e.ID, e.Addr)
		if err != nil {
			return tla.Value{}, err
		}
		items[i] = d.value(entry{n, e.Distance, e.Incarnation, e.Up})
	}
	return tla.Record(map[string]tla.Value{"reply": tla.Int(reply), "entries": tla.Seq(items...)}), nil
}
