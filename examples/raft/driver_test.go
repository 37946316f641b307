// Package raft_test binds go.etcd.io/raft/v3 to Raft.tla.
package raft_test

import (
	"reflect"
	"slices"
	"testing"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/checktest"
	"github.com/lockstep/lockstep/model/tla"
)

func TestRaft(t *testing.T) {
	checktest.Verify(t, checker.System{Name: "raft", Manifest: "manifest.json", Drive: drive})
}

// driver plays the network, the clients and the clock for a cluster of real nodes.
// It has none of Raft's rules: it makes calls, and says what it saw come of them.
type driver struct {
	nodes map[uint64]*node
	net   []*raftpb.Message // in flight
	took  []tla.Action      // in the last Do
}

func drive(env *checker.Env) (checker.Driver, error) {
	var constants struct{ Nodes tla.SetOf[uint64] }
	if err := tla.UnmarshalState(env.Constants, &constants); err != nil {
		return nil, err
	}
	d := &driver{nodes: map[uint64]*node{}}
	for _, id := range constants.Nodes {
		n, err := newNode(id, constants.Nodes, env.Log)
		if err != nil {
			return nil, err
		}
		d.nodes[id] = n
	}
	return d, nil
}

// Do takes one step. It is never asked for the actions that manifest.json lists as reported.
func (d *driver) Do(action tla.Action) error {
	d.took = []tla.Action{action}
	switch action.Name {
	case "Campaign", "Propose", "Restart":
		return d.doAtNode(action)
	case "UpdateTerm", "IgnoreStale", "Lose", "Repeat",
		"HandleVoteRequest", "HandleVoteResponse", "HandleAppendRequest", "HandleAppendResponse":
		return d.doWithMessage(action)
	}
	return checker.ErrUnknownAction
}

func (d *driver) doAtNode(action tla.Action) error {
	var args struct {
		N     uint64
		Value string `tla:",omitzero"` // only Propose has one
	}
	if err := action.Unmarshal(&args); err != nil {
		return err
	}
	n := d.nodes[args.N]
	switch action.Name {
	case "Campaign":
		return d.call(n, n.Campaign)
	case "Propose":
		return d.call(n, func() error { return n.Propose([]byte(args.Value)) })
	}
	return n.restart()
}

func (d *driver) doWithMessage(action tla.Action) error {
	// In Lose and Repeat, m is no parameter but a bound variable. Unmarshal reads either.
	var args struct{ M message }
	if err := action.Unmarshal(&args); err != nil {
		return err
	}
	m, err := d.takeFromNet(args.M)
	if err != nil {
		return err
	}
	switch action.Name {
	case "Lose":
		return nil
	case "Repeat":
		d.net = append(d.net, m, m)
		return nil
	case "UpdateTerm":
		// The library goes on to handle the message in the same call: HandleVoteRequest(m), say.
		d.report("Handle"+args.M.Type, action.Args...)
	}
	n := d.nodes[m.GetTo()]
	return d.call(n, func() error { return n.Step(m) })
}

// Took makes the driver a checker.Reporter. The checker holds each of these actions to the spec.
func (d *driver) Took() []tla.Action { return d.took }

func (d *driver) report(name string, args ...tla.Arg) {
	d.took = append(d.took, tla.Action{Name: name, Args: args})
}

// call makes one call into a node, and sends the messages that come of it.
func (d *driver) call(n *node, do func() error) error {
	before := n.BasicStatus()
	if err := do(); err != nil {
		return err
	}
	sent, err := n.flush()
	if err != nil {
		return err
	}
	d.net = append(d.net, sent...)
	d.reportEffects(before, n.BasicStatus(), sent)
	return nil
}

// reportEffects names the actions that a node took of its own accord in a call.
func (d *driver) reportEffects(before, after raft.BasicStatus, sent []*raftpb.Message) {
	n := number("n", after.ID)
	leads := after.RaftState == raft.StateLeader
	if leads && before.RaftState != raft.StateLeader {
		d.report("BecomeLeader", n)
		// A new leader appends an entry of its own. Its value is left out, so any that the spec allows will do.
		d.report("Propose", n)
	}
	// A candidate also stands down for a later term or for a leader, but those are steps that were asked for.
	stoodDown := before.RaftState == raft.StateCandidate && after.RaftState == raft.StateFollower
	if stoodDown && after.GetTerm() == before.GetTerm() && after.Lead == raft.None {
		d.report("Concede", n)
	}
	if leads && after.GetCommit() != before.GetCommit() {
		d.report("Commit", n, number("index", after.GetCommit()))
	}
	for _, m := range sent {
		if m.GetType() == raftpb.MsgApp {
			count := uint64(len(m.GetEntries()))
			d.report("SendAppend", n, number("to", m.GetTo()), number("index", m.GetIndex()), number("count", count))
		}
	}
}

func number(name string, value uint64) tla.Arg { return tla.Arg{Name: name, Value: tla.Int(value)} }

// takeFromNet removes the real message that the spec's stands for.
func (d *driver) takeFromNet(wanted message) (*raftpb.Message, error) {
	i := slices.IndexFunc(d.net, func(m *raftpb.Message) bool { return reflect.DeepEqual(messageOf(m), wanted) })
	if i < 0 {
		return nil, checker.Decline("no node has sent that message")
	}
	m := d.net[i]
	d.net = slices.Delete(d.net, i, i+1)
	return m, nil
}
