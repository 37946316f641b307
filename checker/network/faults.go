package network

import (
	"context"
	"time"
)

// A Barrier is how a blocked route treats connections.
type Barrier int

const (
	// Drop silences them. What they could not deliver arrives after Heal, as TCP would have it.
	Drop Barrier = iota + 1
	// Refuse resets those that are open, and refuses new ones.
	Refuse
)

// A route is the connections that one host dials to another.
type route struct{ from, to int }

// rewire changes which streams flow.
func (n *Network) rewire(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	for _, c := range n.conns {
		c.wakeAll()
	}
}

// Split drops all traffic between the given hosts and the rest, in place of any earlier split.
func (n *Network) Split(hosts ...int) {
	n.rewire(func() {
		n.apart = map[int]bool{}
		for _, id := range hosts {
			n.apart[id] = true
		}
	})
}

// Block bars the connections that one host dials to another, and the datagrams between the two.
// Connections dialled the other way go on.
func (n *Network) Block(from, to int, barrier Barrier) {
	n.rewire(func() { n.blocked[route{from, to}] = barrier })
	for _, c := range n.Conns() {
		if barrier == Refuse && c.From == from && c.To == to {
			c.Cut()
		}
	}
}

// Heal ends the split, and every block.
func (n *Network) Heal() {
	n.rewire(func() {
		n.apart = nil
		clear(n.blocked)
	})
}

// Freeze holds back all that a host sends and receives, or lets it go on.
func (n *Network) Freeze(id int, frozen bool) { n.rewire(func() { n.frozen[id] = frozen }) }

// Pause holds back all streams, or lets them go on.
func (n *Network) Pause(paused bool) { n.rewire(func() { n.paused = paused }) }

// Reaches reports whether nothing keeps one host from connecting to another.
func (n *Network) Reaches(from, to int) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.reaches(from, to)
}

func (n *Network) reaches(from, to int) bool {
	return n.apart[from] == n.apart[to] && !n.frozen[from] && !n.frozen[to] && n.blocked[route{from, to}] == 0
}

// awaitRoute tries a dial as TCP does: again after a second, and then at doubling intervals.
func (n *Network) awaitRoute(ctx context.Context, from, to int) error {
	for pause := time.Second; ; pause *= 2 {
		n.mu.Lock()
		open := n.reaches(from, to)
		refused := n.blocked[route{from, to}] == Refuse
		n.mu.Unlock()
		if open {
			return nil
		}
		if refused {
			return ErrRefused
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
