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
	net   []*raftpb.Message
	took  []tla.Action // in the last Do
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

func (d *driver) Do(action tla.Action) error {
	// Each action has some of these. In Lose and Repeat, m is a bound variable.
	var args struct {
		N     uint64  `tla:",omitzero"`
		Value string  `tla:",omitzero"`
		M     message `tla:",omitzero"`
	}
	if err := action.Unmarshal(&args); err != nil {
		return err
	}
	d.took = []tla.Action{action}
	n := d.nodes[args.N]

	switch action.Name {
	case "Campaign":
		return d.call(n, n.Campaign)
	case "Propose":
		return d.call(n, func() error { return n.Propose([]byte(args.Value)) })
	case "Restart":
		return n.restart()
	case "UpdateTerm":
		// The library handles the message in the same call.
		d.report("Handle"+args.M.Type, action.Args...)
		return d.deliver(args.M)
	case "IgnoreStale", "HandleVoteRequest", "HandleVoteResponse", "HandleAppendRequest", "HandleAppendResponse":
		return d.deliver(args.M)
	case "Lose":
		_, err := d.takeFromNet(args.M)
		return err
	case "Repeat":
		return d.repeat(args.M)
	}
	return checker.ErrUnknownAction
}

// Took makes the driver a checker.Reporter. The checker holds each of these actions to the spec.
func (d *driver) Took() []tla.Action { return d.took }

func (d *driver) report(name string, args ...tla.Arg) {
	d.took = append(d.took, tla.Action{Name: name, Args: args})
}

// call makes one call into a node, and sends the messages that come of it.
func (d *driver) call(n *node, call func() error) error {
	before := n.BasicStatus()
	if err := call(); err != nil {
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
		d.report("Propose", n) // an argument that is left out may have any value
	}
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

func (d *driver) deliver(wanted message) error {
	m, err := d.takeFromNet(wanted)
	if err != nil {
		return err
	}
	n := d.nodes[m.GetTo()]
	return d.call(n, func() error { return n.Step(m) })
}

func (d *driver) repeat(wanted message) error {
	m, err := d.takeFromNet(wanted)
	if err != nil {
		return err
	}
	d.net = append(d.net, m, m)
	return nil
}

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
