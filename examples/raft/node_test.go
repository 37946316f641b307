package raft_test

import (
	"errors"
	"log/slog"
	"math"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// node is the least that an application puts around the library. It knows nothing of the spec.
type node struct {
	*raft.RawNode
	id   uint64
	disk disk
	log  *slog.Logger
}

// disk outlives a restart. It names the members from the start, so that no entry has to.
type disk struct {
	*raft.MemoryStorage
	members []uint64
}

func (d disk) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	state, _, err := d.MemoryStorage.InitialState()
	return state, &raftpb.ConfState{Voters: d.members}, err
}

func newNode(id uint64, members []uint64, log *slog.Logger) (*node, error) {
	n := &node{id: id, disk: disk{raft.NewMemoryStorage(), members}, log: log}
	return n, n.restart()
}

// restart forgets all that is not on the disk.
func (n *node) restart() (err error) {
	n.RawNode, err = raft.NewRawNode(&raft.Config{
		ID:              n.id,
		Storage:         n.disk,
		ElectionTick:    10,
		HeartbeatTick:   1,
		MaxInflightMsgs: 4,
		MaxSizePerMsg:   1, // one entry at a time, so that a follower can hold a part of the leader's log
		Logger:          &raft.DefaultLogger{Logger: slog.NewLogLogger(n.log.Handler(), slog.LevelInfo)},
	})
	return err
}

// flush saves what the library wants saved, and returns what it wants sent.
func (n *node) flush() ([]*raftpb.Message, error) {
	var outgoing []*raftpb.Message
	for n.HasReady() {
		ready := n.Ready()
		err := n.disk.Append(ready.Entries)
		if !raft.IsEmptyHardState(ready.HardState) {
			err = errors.Join(err, n.disk.SetHardState(ready.HardState))
		}
		if err != nil {
			return nil, err
		}
		outgoing = append(outgoing, ready.Messages...)
		n.Advance(ready)
	}
	return outgoing, nil
}

// entries returns the whole log.
func (n *node) entries() ([]*raftpb.Entry, error) {
	last, err := n.disk.LastIndex()
	if err != nil || last == 0 {
		return nil, err
	}
	return n.disk.Entries(1, last+1, math.MaxUint64)
}
