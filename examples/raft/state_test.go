package raft_test

import (
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/lockstep/lockstep/model/tla"
)

// These types mirror the values of Raft.tla. Package tla converts them.

type state struct {
	Term   map[uint64]uint64
	Vote   map[uint64]uint64
	Log    map[uint64][]entry
	Commit map[uint64]uint64
	Role   map[uint64]string
	Leader map[uint64]uint64
	Match  map[uint64]map[uint64]uint64
	Net    tla.BagOf[message]
}

type entry struct {
	Term  uint64
	Value string
}

type message struct {
	Type     string
	From, To uint64
	Term     uint64
	Index    uint64
	LogTerm  uint64
	Entries  []entry
	Commit   uint64
	Reject   bool
}

var roles = map[raft.StateType]string{
	raft.StateFollower:  "follower",
	raft.StateCandidate: "candidate",
	raft.StateLeader:    "leader",
}

var messageTypes = map[raftpb.MessageType]string{
	raftpb.MsgVote:     "VoteRequest",
	raftpb.MsgVoteResp: "VoteResponse",
	raftpb.MsgApp:      "AppendRequest",
	raftpb.MsgAppResp:  "AppendResponse",
}

func entriesOf(stored []*raftpb.Entry) []entry {
	var entries []entry
	for _, e := range stored {
		entries = append(entries, entry{Term: e.GetTerm(), Value: string(e.GetData())})
	}
	return entries
}

func messageOf(sent *raftpb.Message) message {
	m := message{
		Type:    messageTypes[sent.GetType()],
		From:    sent.GetFrom(),
		To:      sent.GetTo(),
		Term:    sent.GetTerm(),
		Index:   sent.GetIndex(),
		LogTerm: sent.GetLogTerm(),
		Entries: entriesOf(sent.GetEntries()),
		Commit:  sent.GetCommit(),
		Reject:  sent.GetReject(),
	}
	if sent.GetType() == raftpb.MsgAppResp {
		m.LogTerm = 0 // a hint at what to send next, which the spec leaves to the leader
	}
	return m
}

// Observe shows every variable but ballots, which the library keeps to itself.
func (d *driver) Observe() (tla.State, error) {
	s := state{
		Term:   map[uint64]uint64{},
		Vote:   map[uint64]uint64{},
		Log:    map[uint64][]entry{},
		Commit: map[uint64]uint64{},
		Role:   map[uint64]string{},
		Leader: map[uint64]uint64{},
		Match:  map[uint64]map[uint64]uint64{},
	}
	for id, n := range d.nodes {
		entries, err := n.entries()
		if err != nil {
			return nil, err
		}
		status := n.Status()
		s.Term[id] = status.GetTerm()
		s.Vote[id] = status.GetVote()
		s.Log[id] = entriesOf(entries)
		s.Commit[id] = status.GetCommit()
		s.Role[id] = roles[status.RaftState]
		s.Leader[id] = status.Lead
		s.Match[id] = map[uint64]uint64{}
		for peer := range d.nodes {
			s.Match[id][peer] = status.Progress[peer].Match
		}
		s.Match[id][id] = 0 // the spec's leader counts itself without a record
	}
	for _, m := range d.net {
		s.Net = append(s.Net, messageOf(m))
	}
	return tla.MarshalState(s)
}
