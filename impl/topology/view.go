package topology

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

// ErrClosed is returned once a node, a client or a watcher has been closed.
var ErrClosed = errors.New("topology: closed")

// A Member is a node of the cluster.
type Member struct {
	ID   string
	Addr string
	// Incarnation rises whenever the member has to deny being down, as it does after a restart.
	Incarnation uint64
	// Distance is the number of connections on the shortest route by which news of the member came:
	// 0 for the node itself, and 1 for a neighbour. Where routes form a ring, a shorter may exist.
	Distance int
}

func member(e protocol.Entry) Member {
	return Member{ID: e.ID, Addr: e.Addr, Incarnation: e.Incarnation, Distance: e.Distance}
}

// machine is what [protocol.Core] and [protocol.Follower] have in common.
type machine interface {
	Connected(addr string) protocol.Hello
	Replied(addr string, reply protocol.Reply)
	Notified(addr string, entries []protocol.Entry)
	Lost(addr string)
	Discovered(protocol.Peer)
	Sweep()
	Drain() protocol.Effects
	Entries() []protocol.Entry
	Bridges() []protocol.Peer
}

// A View is what a [Node] or a [Client] knows of the cluster. It is safe for concurrent use.
type View struct {
	config Config
	codec  wire.Codec
	// ctx ends on Close, and takes every socket with it.
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	// mu guards the rest, and is never held while waiting for the network or the user.
	mu        sync.Mutex
	stopped   bool
	machine   machine
	outbound  map[string]*conn
	listeners map[*conn]bool
	watchers  map[*Watcher]bool
	pacers    map[string]*pacer
	stats     Stats
}

func newView(config Config, m machine) *View {
	v := &View{
		config:    config,
		codec:     wire.Codec{Cluster: config.Cluster},
		machine:   m,
		outbound:  map[string]*conn{},
		listeners: map[*conn]bool{},
		watchers:  map[*Watcher]bool{},
		pacers:    map[string]*pacer{},
	}
	v.ctx, v.cancel = context.WithCancel(context.Background())
	return v
}

// run makes the first dials, and starts the housekeeping.
func (v *View) run() {
	v.step(func() {})
	v.every(v.config.Forget/protocol.TombstoneLife, func() {
		v.step(func() {
			v.machine.Sweep()
			v.prunePacers()
		})
	})
}

// Members returns the nodes that are up, in order of ID. A node lists itself.
func (v *View) Members() []Member { return v.list(true) }

// Departed returns the nodes that went down within about Config.Forget. A client remembers none.
func (v *View) Departed() []Member { return v.list(false) }

func (v *View) list(up bool) []Member {
	v.mu.Lock()
	defer v.mu.Unlock()
	var members []Member
	for _, e := range v.machine.Entries() {
		if e.Up == up {
			members = append(members, member(e))
		}
	}
	return members
}

// Bridges returns the nodes to which a connection is open, in order of ID, each with the
// incarnation that answered. A client has at most one.
func (v *View) Bridges() []Member {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.stopped {
		return nil
	}
	var members []Member
	for _, p := range v.machine.Bridges() {
		members = append(members, member(protocol.Entry{Peer: p, Distance: 1}))
	}
	return members
}

// Close drops every connection without a word, and waits for the goroutines to end. Members stays
// as it was. The error is always nil.
func (v *View) Close() error {
	v.mu.Lock()
	v.stop()
	v.mu.Unlock()
	v.cancel()
	v.tasks.Wait()
	return nil
}

// stop makes the machine deaf, so that closing connections does not look like others failing.
func (v *View) stop() {
	v.stopped = true
	for w := range v.watchers {
		w.end(ErrClosed)
	}
}

// step gives the machine one input, does what it asks and then the rest, as one atomic change.
func (v *View) step(input func(), then ...func()) {
	v.mu.Lock()
	if v.stopped {
		v.mu.Unlock()
		return
	}
	input()
	effects := v.machine.Drain()
	v.apply(effects)
	for _, do := range then {
		do()
	}
	v.mu.Unlock()

	// The logger is the user's code, so it runs outside the lock.
	for _, p := range effects.Duplicates {
		v.refuse(p.Addr, errDuplicateID)
	}
	for range effects.Refused {
		v.refuse("", errFull)
	}
}

func (v *View) apply(effects protocol.Effects) {
	for _, addr := range effects.Hangup {
		v.outbound[addr].close()
		delete(v.outbound, addr)
	}
	for _, addr := range effects.Dial {
		v.dial(addr)
	}
	for entries := range slices.Chunk(effects.Notify, protocol.MaxMembers) {
		frame := v.codec.Encode(protocol.News{Entries: entries})
		for c := range v.listeners {
			c.enqueue(frame, len(entries))
		}
	}
	if effects.Announce != 0 {
		for _, c := range v.outbound {
			c.enqueue(v.codec.Encode(protocol.Announce{Incarnation: effects.Announce}), 1)
		}
	}
	for _, e := range effects.Changes {
		for w := range v.watchers {
			w.push(e)
		}
	}
}

func (v *View) every(interval time.Duration, do func()) {
	v.tasks.Go(func() {
		for sleep(v.ctx, interval) {
			do()
		}
	})
}

// closeWith closes a socket when ctx ends. Close waits for that.
func (v *View) closeWith(ctx context.Context, socket io.Closer) {
	v.tasks.Add(1)
	context.AfterFunc(ctx, func() {
		defer v.tasks.Done()
		_ = socket.Close() // nothing is lost that a peer would not learn from the closing itself
	})
}

// sleep reports whether ctx outlasted the pause.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
