package protocol

import (
	"slices"
	"strings"
	"time"
)

type record struct {
	Entry
	// last is the latest entry that was up, once Entry is a tombstone.
	last Entry
	// suspect keeps a member listed although its entry is a tombstone, so that it has time to refute.
	suspect bool
	// waited is how long it has been a suspect.
	waited time.Duration
	// hushed marks a tombstone that is told to nobody, and that any news replaces.
	hushed bool
	// disputes are the outbound connections whose last word was that this suspect is up.
	disputes []string
	// source is the outbound connection that the entry came over, if any.
	source string
	// via is the outbound connection that this member depends on, if no bridge watches it.
	via string
}

func (r *record) listed() bool { return r.Up || r.suspect }

func (r *record) member() Member {
	m := Member{Peer: r.Peer, Distance: r.Distance, Listed: r.listed(), Suspect: r.suspect, Left: r.Left}
	if !r.Up {
		m.Meta = r.last.Meta
	}
	if r.suspect {
		m.Addr = r.last.Addr
		m.Distance = r.last.Distance
	}
	return m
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

// Size counts the members and the departed.
func (t *table) Size() int { return len(t.records) }

// Entries returns the latest news of each node, in order of ID.
func (t *table) Entries() []Entry {
	entries := make([]Entry, len(t.records))
	for i, r := range t.records {
		entries[i] = r.Entry
	}
	return entries
}

// Members returns the members and the departed, in order of ID.
func (t *table) Members() []Member {
	members := make([]Member, len(t.records))
	for i, r := range t.records {
		members[i] = r.member()
	}
	return members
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
func (t *table) put(e Entry, from origin) *record {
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
	before := r.member()
	next := record{Entry: e, last: r.last}
	if r.Up {
		next.last = r.Entry
	}

	// Only the member's own word, that it has left, is believed at once.
	next.suspect = before.Listed && !e.Up && !from.heard(e).Left

	if r.suspect && r.Incarnation == e.Incarnation {
		next.waited = r.waited
	} else if next.suspect {
		t.out.Doubt = true
	}
	*r = next
	t.report(before, r.member())
	return r
}

// report adds the changes that lead from one state of a member to another.
func (t *table) report(before, after Member) {
	if before.Listed && after.Listed && before.Addr == after.Addr {
		if before.Meta != after.Meta {
			t.out.Changes = append(t.out.Changes, Change{Member: after, Updated: true})
		}
		return
	}
	if before.Listed {
		t.out.Changes = append(t.out.Changes, Change{Member: Member{Peer: before.Peer, Left: after.Left}})
	}
	if after.Listed {
		t.out.Changes = append(t.out.Changes, Change{Member: after})
	}
}

// convict removes a suspect from the members. Nobody is told: each node judges for itself.
func (t *table) convict(r *record) {
	before := r.member()
	r.suspect = false
	t.report(before, r.member())
}

// overdue lets time pass for the suspects, and returns those whose grace is over.
func (t *table) overdue(passed, grace time.Duration) []*record {
	var due []*record
	for _, r := range t.records {
		if !r.suspect {
			continue
		}
		r.waited += passed
		if r.waited >= grace {
			due = append(due, r)
		}
	}
	return due
}

// makeRoom gives up a tombstone when the table is full, so the departed never keep a node out.
func (t *table) makeRoom() bool {
	if len(t.records) < MaxMembers {
		return true
	}
	i := slices.IndexFunc(t.records, func(r *record) bool { return !r.listed() })
	if i < 0 {
		return false
	}
	t.records = slices.Delete(t.records, i, i+1)
	return true
}

func (t *table) forget(gone func(*record) bool) {
	t.records = slices.DeleteFunc(t.records, gone)
}
