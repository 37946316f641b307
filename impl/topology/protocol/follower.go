package protocol

import (
	"slices"
	"time"
)

// A Follower is the state of a client. It mirrors the members of one node at a time, its contact,
// and tells nobody anything. Its methods mean what those of [Core] do.
type Follower struct {
	table
	seeds []string
	// hint is the address in the latest beacon.
	hint string
	// contact is zero until the node that was dialled replies.
	contact Peer
	// dialled is the address of the connection, or of the attempt at one.
	dialled string
}

// NewFollower starts a client that tries the first seed first.
func NewFollower(seeds []string) *Follower {
	f := new(Follower)
	f.SetSeeds(seeds)
	return f
}

// SetSeeds replaces the seeds, and dials the first if the client knew of no node.
func (f *Follower) SetSeeds(seeds []string) {
	f.seeds = slices.Clone(seeds)
	if f.dialled == "" && len(seeds) > 0 {
		f.dial(seeds[0])
	}
}

// Watched returns the address of the contact.
func (f *Follower) Watched() map[string]bool { return map[string]bool{f.dialled: true} }

// Bridges returns the contact, if there is one.
func (f *Follower) Bridges() []Peer {
	if f.contact.ID == "" {
		return nil
	}
	return []Peer{f.contact}
}

// Connected returns a hello that announces nobody.
func (*Follower) Connected(string) Hello { return Hello{} }

// Replied replaces the members by those of the new contact. Merging would be wrong, because no
// node would ever hear, and so refute, what only a client believes. Those that the contact does not
// list become suspects, as it may be about to learn of them.
func (f *Follower) Replied(_ string, reply Reply) {
	f.contact = reply.From
	listed := make(map[string]bool, len(reply.Entries))
	for _, e := range reply.Entries {
		listed[e.ID] = true
	}
	for _, r := range f.records {
		if r.Up && !listed[r.ID] {
			f.put(Entry{Peer: r.Peer}, origin{})
		}
	}
	f.mirror(reply.Entries, origin{inReply: true})
}

// Notified copies the contact's changes.
func (f *Follower) Notified(_ string, entries []Entry) { f.mirror(entries, origin{}) }

func (f *Follower) mirror(entries []Entry, from origin) {
	for _, e := range entries {
		f.put(e, from)
	}
	f.forgetDeparted()
}

// Elapse drops the members that have been suspects for the grace period.
func (f *Follower) Elapse(passed, grace time.Duration) {
	for _, r := range f.overdue(passed, grace) {
		f.convict(r)
	}
	f.forgetDeparted()
}

func (f *Follower) forgetDeparted() {
	f.forget(func(r *record) bool { return !r.listed() })
}

// Silent is the same as Lost.
func (f *Follower) Silent(addr string) { f.Lost(addr) }

// Lost moves on to the next address, going round the seeds, the members and the latest beacon.
func (f *Follower) Lost(addr string) {
	f.contact = Peer{}
	candidates := slices.Clone(f.seeds)
	if f.hint != "" {
		candidates = append(candidates, f.hint)
	}
	for _, r := range f.records {
		candidates = append(candidates, r.Addr)
	}
	slices.Sort(candidates)
	next := slices.IndexFunc(candidates, func(candidate string) bool { return candidate > addr })
	f.dial(candidates[max(next, 0)])
}

// Discovered notes where a node is, and dials it if the client knew of none.
func (f *Follower) Discovered(p Peer) {
	f.hint = p.Addr
	if f.dialled == "" {
		f.dial(p.Addr)
	}
}

// Sweep does nothing: a client keeps no tombstones.
func (*Follower) Sweep() {}

func (f *Follower) dial(addr string) {
	f.dialled = addr
	f.out.Dial = append(f.out.Dial, addr)
}
