package topology

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/impl/topology/protocol"
)

// A batch is the news that waits in the listeners' backlogs.
type batch struct {
	// tombstones holds its last entry for a node, if that is one.
	tombstones map[string]protocol.Entry
	// timer sends it when it is due, which is zero while there is none.
	timer     *time.Timer
	due       time.Time
	flushedAt time.Time
}

func (v *View) newBatch() batch {
	timer := time.AfterFunc(time.Hour, func() { v.step(v.flushListeners) })
	timer.Stop()
	return batch{tombstones: map[string]protocol.Entry{}, timer: timer}
}

// notify tells the listeners. News that can wait goes out in batches, so that however much of it
// there is, a node makes only so many writes a second.
func (v *View) notify(news []protocol.Entry, canWait bool) {
	for entries := range slices.Chunk(v.notYetBatched(news), protocol.MaxMembers) {
		frame := v.codec.Encode(protocol.News{Entries: entries})
		for c := range v.listeners {
			c.enqueueCounted(frame, len(entries))
		}
	}
	wait := v.linger()
	if !canWait {
		// The first goes out at once. In a burst, as when many nodes join, the rest share their writes.
		wait = wait/64 - time.Since(v.batch.flushedAt)
	}
	if wait <= 0 {
		v.flushListeners()
		return
	}
	due := time.Now().Add(wait)
	if !v.batch.due.IsZero() && v.batch.due.Before(due) {
		return
	}
	v.batch.due = due
	v.batch.timer.Reset(wait)
}

// notYetBatched leaves out what is waiting to be sent already. Every echo of older news makes a
// node repeat its tombstone, and in a large cluster there are many echoes.
func (v *View) notYetBatched(news []protocol.Entry) []protocol.Entry {
	fresh := make([]protocol.Entry, 0, len(news))
	for _, e := range news {
		if e.Up || v.batch.tombstones[e.ID] != e {
			fresh = append(fresh, e)
		}
	}
	for _, e := range fresh {
		if e.Up {
			delete(v.batch.tombstones, e.ID)
		} else {
			v.batch.tombstones[e.ID] = e
		}
	}
	return fresh
}

func (v *View) flushListeners() {
	clear(v.batch.tombstones)
	v.batch.flushedAt = time.Now()
	v.batch.due = time.Time{}
	v.batch.timer.Stop()
	for c := range v.listeners {
		c.flush()
	}
}

// linger is how long work that hearsay causes may wait. It grows with the cluster, as the work
// does, but stays a small part of the time in which a refutation must get round.
func (v *View) linger() time.Duration {
	const step = 32
	linger := v.config.Retry / step * time.Duration(1+v.machine.Size()/step)
	return min(linger, v.config.Grace/16)
}
