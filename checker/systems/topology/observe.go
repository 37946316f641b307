package topology

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
	"github.com/lockstep/lockstep/internal/lists"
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

func (d *driver) Observe() (tla.State, error) {
	conns, dials := d.net.Conns(), d.net.Dials.Held()
	for i, r := range d.seen.rows {
		a := i + 1
		r.clear()
		if err := errors.Join(d.observeProcess(a, r), d.observeNetwork(a, r, conns, dials)); err != nil {
			return nil, fmt.Errorf("%s: %w", name(a), err)
		}
	}
	state := d.seen.state()
	state["running"] = checker.Where(d.callers, func(a tla.Value) bool { return d.running[a.Int()] != nil })
	state["paused"] = checker.Where(d.callers, func(a tla.Value) bool { return d.paused[a.Int()] })
	state["apart"] = d.apart
	state["blocked"] = tla.Set(d.blocked...)
	return state, nil
}

// node returns the number of the node with this ID and address.
func (d *driver) node(id, address string) (int, error) {
	n := hostAt(address)
	if n < 1 || n > d.nodes || id != name(n) {
		return 0, fmt.Errorf("there is no node %q at %q", id, address)
	}
	return n, nil
}

func (d *driver) observeProcess(a int, r *rows) error {
	p := d.running[a]
	if p == nil {
		return nil
	}
	members := p.Members()
	if err := r.fill(members, p.Departed(), p.Bridges(), p.Node == nil, d.node); err != nil {
		return err
	}
	stats, written := p.Stats(), d.net.Written(a)-p.writtenBefore
	// A cut before the reply looks like being turned away.
	want := topology.Stats{
		Messages: stats.Messages, TurnedAway: stats.TurnedAway,
		MessageBytes: uint64(written), FailedDials: p.failedDials, SilentPeers: p.silences,
	}
	if stats != want {
		return fmt.Errorf("its counters are %+v, and should be %+v", stats, want)
	}
	return p.checkEvents(members)
}

// checkEvents makes sure that the events alternate, and add up to the members.
func (p *driven) checkEvents(members []topology.Member) error {
	for {
		event, err := p.watcher.Next(checker.NoWait())
		if errors.Is(err, context.Canceled) {
			break
		} else if err != nil {
			return fmt.Errorf("watching: %w", err)
		}
		if p.announced[event.Member.ID] == event.Up {
			return fmt.Errorf("the event %s changes nothing", event)
		}
		delete(p.announced, event.Member.ID)
		if event.Up {
			p.announced[event.Member.ID] = true
		}
	}
	if len(members) != len(p.announced) || slices.ContainsFunc(members, func(m topology.Member) bool { return !p.announced[m.ID] }) {
		return fmt.Errorf("its events add up to %v, but it lists %v", p.announced, members)
	}
	return nil
}

func (d *driver) observeNetwork(a int, r *rows, conns []*network.Conn, dials []network.Dial) error {
	claim := func(b int, state string) error {
		if b < 1 || b > d.nodes || r.conn.items[b-1].Text() != "none" {
			return fmt.Errorf("it makes a second connection to %d, or one to no node", b)
		}
		r.conn.items[b-1] = tla.String(state)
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
		r.inbox.items[c.To-1], inErr = d.queue(toCaller)
		r.outbox.items[c.To-1], outErr = d.queue(toTarget)
		err = errors.Join(err, inErr, outErr, claim(c.To, state))
	}
	return err
}

// queue decodes a stream once, however long it stays in flight.
func (d *driver) queue(stream []byte) (tla.Value, error) {
	if known, ok := d.queues[string(stream)]; ok {
		return known, nil
	}
	decoded, err := d.decodeQueue(stream)
	if err == nil {
		d.queues[string(stream)] = decoded
	}
	return decoded, err
}

func (d *driver) decodeQueue(stream []byte) (tla.Value, error) {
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

// news returns a message in the spec's form, which hides every order that is not promised.
func (d *driver) news(reply uint64, entries []protocol.Entry) (tla.Value, error) {
	all := make([]entry, len(entries))
	for i, e := range entries {
		n, err := d.node(e.ID, e.Addr)
		if err != nil {
			return tla.Value{}, err
		}
		all[i] = entry{node: n, inc: e.Incarnation, up: e.Up, left: e.Left, dist: e.Distance}
	}
	byDistance := func(a, b entry) int { return cmp.Compare(a.dist, b.dist) }
	// A reply that is not nearest first is left as it is, for the spec to object to.
	if reply == 0 || slices.IsSortedFunc(all, byDistance) {
		slices.SortStableFunc(all, func(a, b entry) int { return cmp.Or(byDistance(a, b), cmp.Compare(a.node, b.node)) })
	}
	return tla.Record(tla.State{"reply": tla.Int(reply), "entries": tla.Seq(lists.Map(all, entry.value)...)}), nil
}
