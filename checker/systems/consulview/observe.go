package consulview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

var (
	none    = tla.Seq()
	idle    = waitingAt("idle", tla.State{})
	reading = waitingAt("read", tla.State{})
	denied  = waitingAt("denied", tla.State{})
)

func waitingAt(at string, rest tla.State) tla.Value {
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
	if name, known := d.sessions[session]; known {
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
	d.server = &serverState{members: members, holder: none, sessions: tla.Set(lists.Map(members, d.nameMember)...)}
	if held {
		d.server.holder = d.nameMember(holder)
	}
	return d.server, nil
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
	state, err := checker.PerNode(d.env.Constants["Nodes"].Members(), d.observeNode)
	if err != nil {
		return nil, err
	}
	state["holder"] = server.holder
	state["sessions"] = server.sessions
	state["terms"] = tla.Set(lists.Map(slices.Collect(maps.Keys(d.tokens)), tla.Int)...)
	state["accepted"] = tla.Seq(d.taken...)
	return state, nil
}

// Held leaves out the calls of a watch that is denied the key, which the model does not follow.
func (d *driver) Held() (actions []tla.Action) {
	for _, n := range d.nodes {
		for _, held := range n.gate.Held() {
			name := callActions[held.Note.step]
			if held.Answered() {
				name += "Reply"
			}
			if !n.denied(held) {
				actions = append(actions, actionOf(name, n.name))
			}
		}
	}
	return actions
}

func actionOf(name string, node tla.Value) tla.Action {
	return tla.Action{Name: name, Args: []tla.Arg{{Name: "n", Value: node}}}
}

func (n *node) denied(held *heldCall) bool {
	return n.revoked && (held.Note.step == wire.Read || held.Note.step == wire.Destroy)
}

func (d *driver) observeNode(name tla.Value) (tla.State, error) {
	n := d.node(name)
	heard := "gain"
	if !n.heard.Leading {
		heard = "loss"
	} else if n.heard.Term.Context().Err() != nil {
		heard = "ended"
	}
	leads, err := d.observeTerm(n)
	if err != nil {
		return nil, err
	}
	row, err := d.observeCalls(n)
	if err != nil {
		return nil, err
	}
	row["starts"] = tla.Int(n.starts)
	row["session"] = d.name(n.view.Session())
	row["leader"] = tla.Bool(leads)
	row["heard"] = tla.String(heard)
	return row, nil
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

// observeCalls tells from a view's held calls what each of its threads is waiting for, and its phase.
func (d *driver) observeCalls(n *node) (tla.State, error) {
	runs := d.env.Constants["MaxStarts"].Int()
	phase := n.phase()
	watch := slices.Repeat([]tla.Value{idle}, runs)
	renewer := slices.Clone(watch)
	for _, held := range n.gate.Held() {
		call := held.Note
		parting := (phase == starting || phase == stopping) && call.Session == n.view.Session()
		free := func(thread []tla.Value) bool {
			return call.run >= 1 && call.run <= runs && thread[call.run-1].Equal(idle)
		}
		switch {
		case n.denied(held):
			watch[0] = denied
		case call.step == wire.Release && parting:
			phase = "releasing"
		case call.step == wire.Destroy && parting:
			phase = "destroying"
		case (call.step == wire.Read || call.step == wire.Acquire) && free(watch):
			watch[call.run-1] = d.describe(call, held.Answered())
		case (call.step == wire.Create || call.step == wire.Renew) && free(renewer):
			renewer[call.run-1] = d.describe(call, held.Answered())
		default:
			return nil, fmt.Errorf("no thread of the model accounts for its call %s %s", held.Request.Method, held.Request.URL.Path)
		}
	}
	if phase == starting {
		phase = "joining"
		if n.starts <= runs && watch[n.starts-1].Equal(idle) {
			phase = "creating"
		}
	}
	return tla.State{"phase": tla.String(phase), "watch": tla.Seq(watch...), "renewer": tla.Seq(renewer...)}, nil
}

func (d *driver) describe(call note, late bool) tla.Value {
	session := d.name(call.Session)
	age := tla.Int(min(int(time.Since(call.sent)/d.tick()), d.leaseTicks))
	switch {
	case call.Kind == wire.Read && !late:
		return reading
	case call.Kind == wire.Read:
		return waitingAt("answer", tla.State{"ok": tla.Bool(call.reply.OK), "holder": d.name(call.reply.Session)})
	case call.Kind == wire.Peek:
		return waitingAt("acquire", tla.State{"session": session})
	case call.Kind == wire.Acquire && !late && call.admitted == nil:
		return waitingAt("lock", tla.State{"session": session, "seen": {}})
	case call.Kind == wire.Acquire && !late:
		return waitingAt("commit", tla.State{"session": session, "seen": {}})
	case call.Kind == wire.Acquire:
		return waitingAt("verdict", tla.State{"session": session, "grant": tla.Int(call.grant)})
	case !late:
		return waitingAt(string(call.Kind), tla.State{"session": session, "age": age})
	case call.Kind == wire.Confirm:
		return waitingAt("renewal", tla.State{"session": session, "age": age})
	default:
		return waitingAt("renewal", tla.State{"session": d.name(call.reply.Session), "age": age})
	}
}
