package protocol

import "slices"

// A Follower is the state of a client. It mirrors the members of one node at a time, its contact,
// and tells nobody anything. Its methods mean what those of [Core] do.
type Follower struct {
	table
	seeds []string
	// hint is the address in the latest beacon.
	hint string
	// contact is zero until the node that was dialled replies.
	contact Peer
	dialled bool
}

// NewFollower starts a client that tries the first seed first.
func NewFollower(seeds []string) *Follower {
	f := &Follower{seeds: slices.Clone(seeds)}
	if len(seeds) > 0 {
		f.dial(seeds[0])
	}
	return f
}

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
// node would ever hear, and so refute, what only a client believes.
func (f *Follower) Replied(addr string, reply Reply) {
	f.contact = reply.From
	listed := make(map[string]bool, len(reply.Entries))
	for _, e := range reply.Entries {
		listed[e.ID] = true
	}
	for _, r := range f.records {
		if !listed[r.ID] {
			f.put(Entry{Peer: r.Peer})
		}
	}
	f.Notified(addr, reply.Entries)
}

// Notified copies the contact's changes.
func (f *Follower) Notified(_ string, entries []Entry) {
	for _, e := range entries {
		f.put(e)
	}
	f.forget(func(r *record) bool { return !r.Up })
}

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
	if !f.dialled {
		f.dial(p.Addr)
	}
}

// Sweep does nothing: a client keeps no tombstones.
func (*Follower) Sweep() {}

func (f *Follower) dial(addr string) {
	f.dialled = true
	f.out.Dial = append(f.out.Dial, addr)
}
