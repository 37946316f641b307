package protocol

import (
	"slices"
	"strings"
)

type record struct {
	Entry
	// via is the outbound connection that this member depends on, if no bridge watches it.
	via string
}

// A table holds a topology in order of ID, and the effects not yet collected.
type table struct {
	records []*record
	out     Effects
}

// Drain returns the effects of the inputs since the last call.
func (t *table) Drain() Effects {
	out := t.out
	t.out = Effects{}
	return out
}

// Entries returns the members and tombstones in order of ID.
func (t *table) Entries() []Entry {
	entries := make([]Entry, len(t.records))
	for i, r := range t.records {
		entries[i] = r.Entry
	}
	return entries
}

func (t *table) search(id string) (int, bool) {
	return slices.BinarySearchFunc(t.records, id, func(r *record, id string) int {
		return strings.Compare(r.ID, id)
	})
}

func (t *table) find(id string) *record {
	if i, ok := t.search(id); ok {
		return t.records[i]
	}
	return nil
}

// put stores e and reports how the membership changed. It returns nil if there is no room.
func (t *table) put(e Entry) *record {
	r := t.find(e.ID)
	if r == nil {
		if !t.makeRoom() {
			t.out.Refused++
			return nil
		}
		r = new(record)
		i, _ := t.search(e.ID)
		t.records = slices.Insert(t.records, i, r)
	}
	stays := r.Up && e.Up && r.Addr == e.Addr
	if r.Up && !stays {
		t.out.Changes = append(t.out.Changes, Entry{Peer: r.Peer})
	}
	if e.Up && !stays {
		t.out.Changes = append(t.out.Changes, e)
	}
	*r = record{Entry: e}
	return r
}

// makeRoom gives up a tombstone when the table is full, so the departed never keep a node out.
func (t *table) makeRoom() bool {
	if len(t.records) < MaxMembers {
		return true
	}
	i := slices.IndexFunc(t.records, func(r *record) bool { return !r.Up })
	if i < 0 {
		return false
	}
	t.records = slices.Delete(t.records, i, i+1)
	return true
}

func (t *table) forget(gone func(*record) bool) {
	t.records = slices.DeleteFunc(t.records, gone)
}
