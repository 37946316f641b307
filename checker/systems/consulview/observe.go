package consulview

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/model/tla"
)

var (
	none    = tla.Seq()
	idle    = waitingAt("idle", fields{})
	reading = waitingAt("read", fields{})
	denied  = waitingAt("denied", fields{})
)

type fields = map[string]tla.Value

func waitingAt(at string, rest fields) tla.Value {
	rest["at"] = tla.String(at)
	return tla.Record(rest)
}

// serverState is what Consul holds.
type serverState struct {
	members          []consulview.Member
	holder, sessions tla.Value
}

// name returns the model's name for a session, or its ID if the driver saw nobody create it.
func (d *driver) name(session string) tla.Value {
	if name, known := d.names[session]; known {
		return name
	}
	return tla.String(session)
}

// look goes through the library's own Leader and Members, so the model judges those too.
func (d *driver) look() (*serverState, error) {
	if d.server != nil {
		return d.server, nil
	}
	holder, held, err := d.looker.Leader(context.Background())
	if err != nil {
		return nil, err
	}
	members, err := d.looker.Members(context.Background())
	if err != nil {
		return nil, err
	}
	server := &serverState{members: members, holder: none}
	if held {
		server.holder = d.nameMember(holder)
	}
	sessions := make([]tla.Value, len(members))
	for i, member := range members {
		sessions[i] = d.nameMember(member)
	}
	server.sessions = tla.Set(sessions...)
	d.server = server
	return server, nil
}

// nameMember takes the node from the member's ID, so that a wrong ID shows.
func (d *driver) nameMember(member consulview.Member) tla.Value {
	name := d.name(member.Session)
	if name.At(tla.Int(1)).Text() != member.ID {
		return tla.String(fmt.Sprintf("%v under the ID %q", name, member.ID))
	}
	return name
}

func (d *driver) Observe() (tla.State, error) {
	server, err := d.look()
	if err != nil {
		return nil, err
	}
	nodes := table{}
	for _, n := range d.nodes {
		row, err := d.observeNode(n)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", n.name, err)
		}
		nodes.add(n.name, row)
	}
	var terms []tla.Value
	for grant := range d.tokens {
		terms = append(terms, tla.Int(grant))
	}
	state := tla.State{"holder": server.holder, "sessions": server.sessions, "terms": tla.Set(terms...), "accepted": tla.Seq(d.taken...)}
	return nodes.beside(state), nil
}

// A table gathers the variables that are functions on the nodes.
type table map[string][]tla.Pair

func (t table) add(node tla.Value, row fields) {
	for variable, value := range row {
		t[variable] = append(t[variable], tla.Pair{Key: node, Value: value})
	}
}

// beside adds the table's variables to a state.
func (t table) beside(state tla.State) tla.State {
	for variable, column := range t {
		state[variable] = tla.Function(column...)
	}
	return state
}

func (d *driver) observeNode(n *node) (fields, error) {
	heard := "loss"
	if n.heard.Leading {
		if heard = "gain"; n.heard.Term.Context().Err() != nil {
			heard = "ended"
		}
	}
	leads, err := d.observeTerm(n)
	if err != nil {
		return nil, err
	}
	threads, err := d.observeCalls(n)
	if err != nil {
		return nil, err
	}
	return fields{
		"phase": tla.String(threads.phase), "watch": tla.Seq(threads.watch...), "renewer": tla.Seq(threads.renewer...),
		"starts": tla.Int(n.starts), "session": d.name(n.view.Session()), "leader": tla.Bool(leads), "heard": tla.String(heard),
	}, nil
}

// observeTerm also checks that Term, IsLeader and the term's context tell one story.
func (d *driver) observeTerm(n *node) (leads bool, err error) {
	lasted := n.term != nil && n.term.Context().Err() == nil // before a question makes the view read its clock
	term, leads := n.view.Term()
	switch {
	case leads != n.view.IsLeader() || leads != (term != nil):
		return false, errors.New("its Term and IsLeader disagree")
	case lasted && term != n.term:
		return false, errors.New("a term is over, but its context was not cancelled")
	case leads && term.Context().Err() != nil:
		return false, errors.New("the current term's context is cancelled")
	case leads && term != n.term && d.maxWrites > 0:
		d.tokens[n.grant] = term.Token()
	}
	n.term = term
	return leads, nil
}

// threads says what each of a view's threads is waiting for.
type threads struct {
	phase          string
	watch, renewer []tla.Value // by run
}

func (d *driver) observeCalls(n *node) (threads, error) {
	runs := d.env.Constants["MaxStarts"].Int()
	t := threads{phase: n.phase.Load().(string), watch: make([]tla.Value, runs), renewer: make([]tla.Value, runs)}
	for _, held := range n.gate.Held() {
		var thread []tla.Value
		if n.revoked && (held.step == wire.Read || held.step == wire.Destroy) {
			t.watch[0] = denied
			continue
		}
		switch held.step {
		case wire.Read, wire.Acquire:
			thread = t.watch
		case wire.Create, wire.Renew:
			thread = t.renewer
		case wire.Release, wire.Destroy:
			if (t.phase == starting || t.phase == stopping) && held.Session == n.view.Session() {
				t.phase = map[wire.Kind]string{wire.Release: "releasing", wire.Destroy: "destroying"}[held.step]
				continue
			}
		}
		if thread == nil || held.run < 1 || held.run > runs || !thread[held.run-1].IsZero() {
			return t, fmt.Errorf("no thread of the model accounts for its call %s %s", held.request.Method, held.request.URL.Path)
		}
		thread[held.run-1] = d.describe(held)
	}
	if t.phase == starting {
		if t.phase = "joining"; n.starts <= runs && t.watch[n.starts-1].IsZero() {
			t.phase = "creating"
		}
	}
	for run := range runs {
		for _, thread := range [][]tla.Value{t.watch, t.renewer} {
			if thread[run].IsZero() {
				thread[run] = idle
			}
		}
	}
	return t, nil
}

func (d *driver) describe(held *heldCall) tla.Value {
	session := d.name(held.Session)
	age := tla.Int(min(int(time.Since(held.sent)/d.tick()), d.leaseTicks))
	switch late := held.late; {
	case held.Kind == wire.Read && late == nil:
		return reading
	case held.Kind == wire.Read:
		return waitingAt("answer", fields{"ok": tla.Bool(late.reply.OK), "holder": d.name(late.reply.Session)})
	case held.Kind == wire.Peek:
		return waitingAt("acquire", fields{"session": session})
	case held.Kind == wire.Acquire && late == nil && held.admitted == nil:
		return waitingAt("lock", fields{"session": session, "seen": {}})
	case held.Kind == wire.Acquire && late == nil:
		return waitingAt("commit", fields{"session": session, "seen": {}})
	case held.Kind == wire.Acquire:
		return waitingAt("verdict", fields{"session": session, "grant": tla.Int(late.grant)})
	case late == nil:
		return waitingAt(string(held.Kind), fields{"session": session, "age": age})
	case held.Kind == wire.Confirm:
		return waitingAt("renewal", fields{"session": session, "age": age})
	default:
		return waitingAt("renewal", fields{"session": d.name(late.reply.Session), "age": age})
	}
}
