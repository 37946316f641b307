package protocol

import (
	"slices"
	"time"
)

// This file decides who is down. A tombstone for a member is only a suspicion. It travels like any
// news, so a member that any route reaches hears it and refutes it. A node drops a suspect when its
// own grace period is over, and tells nobody, so no node's mistake becomes another's.

// ringWatches is how many of the members after it, in order of ID, a node watches all the time.
const ringWatches = 2

// Elapse lets time pass, and drops the members that have been suspects for the grace period.
func (c *Core) Elapse(passed, grace time.Duration) {
	c.tellMeta()
	lostMost := c.lostMost()
	for _, r := range c.overdue(passed, grace) {
		if c.reaches(r.member().Peer) {
			// It answers this node, whatever others say and however late its refutation is. Should the
			// bridge end, there must be time to dial again.
			r.waited = grace / 2
			continue
		}

		c.convict(r)

		// The fault is probably this node's own. On its return it must not accuse the rest.
		r.hushed = lostMost && len(r.disputes) == 0

		c.rearm(func(string) bool { return true })
	}
}

// noteDispute remembers a peer that lists a suspect, until it shows that it has heard the tombstone.
// That peer will not repeat its news, so only the tombstone, once told, can bring the member back.
func (r *record) noteDispute(e Entry, via string) {
	r.disputes = slices.DeleteFunc(r.disputes, func(addr string) bool { return addr == via })
	if e.Up && via != "" {
		r.disputes = append(r.disputes, via)
	}
}

// lostMost reports whether more members are in doubt than are up.
func (c *Core) lostMost() bool {
	lost, up := 0, 0
	for _, r := range c.records {
		if r.Up {
			up++
		} else if r.suspect || r.hushed {
			lost++
		}
	}
	return lost > up
}

// unreachable suspects the members at addr, since no connection can be made to it.
func (c *Core) unreachable(addr string) {
	for _, r := range c.absent(addr, "") {
		if c.excused[r.ID] {
			// It has refuted this already, so the fault lies in the route from here.
			continue
		}

		if r.Up {
			c.learn(tombstone(r.Peer), origin{})
		}

		// Whoever began the suspicion, its refutation answers this node too.
		c.excused[r.ID] = true
	}
}

// absent returns the members that should be at addr, where only found is.
func (c *Core) absent(addr, found string) []*record {
	var absent []*record
	for _, r := range c.records {
		if r.listed() && r.Addr == addr && r.ID != found && r != c.self && !c.reaches(r.Peer) {
			absent = append(absent, r)
		}
	}
	return absent
}

// CallerGone reports that a cluster connection from this member has ended.
func (c *Core) CallerGone(id string) {
	c.rearm(func(excused string) bool { return excused == id })
}

// rearm lets the next failed dial count again, since the route of the refutation may have gone.
func (c *Core) rearm(affected func(id string) bool) {
	for id := range c.excused {
		if affected(id) {
			delete(c.excused, id)
		}
	}
}

// recheck dials addr again while a suspect is there, which may have no other way to hear of it.
func (c *Core) recheck(addr string) {
	if slices.ContainsFunc(c.records, func(r *record) bool { return r.suspect && r.last.Addr == addr }) {
		c.dial(addr)
	}
}

// Watched returns the addresses of the bridges whose silence must be noticed soon: those to the
// next members in order of ID, those to suspects, and those that other members are known through.
// In a symmetric cluster without faults their number does not depend on its size.
func (c *Core) Watched() map[string]bool {
	bridges := map[string][]string{}
	for addr, l := range c.links {
		if l.open {
			bridges[l.peer.ID] = append(bridges[l.peer.ID], addr)
		}
	}
	watched := map[string]bool{}
	own, _ := c.search(c.self.ID)
	following := 0
	for _, r := range slices.Concat(c.records[own:], c.records[:own]) {
		next := r.Up && following < ringWatches && bridges[r.ID] != nil
		if next {
			following++
		}
		if next || !r.Up {
			for _, addr := range bridges[r.ID] {
				watched[addr] = true
			}
		}
		if r.via != "" || r.source != "" && c.excused[r.ID] && bridges[r.ID] == nil {
			watched[r.source] = true
		}
	}
	return watched
}
