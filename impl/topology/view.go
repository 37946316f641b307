package topology

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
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
	// Incarnation rises whenever the member has to deny being down, as it does after a restart, and
	// whenever its Meta changes.
	Incarnation uint64
	// Distance is the number of connections on the shortest route by which news of the member came:
	// 0 for the node itself, and 1 for a neighbour. Where routes form a ring, a shorter may exist.
	Distance int
	// Meta is what the member gave as Config.Meta, or to [Node.SetMeta].
	Meta string
	// Suspect says that some node cannot reach the member, which has yet to deny being down. It is
	// still a member, and no event marks this.
	Suspect bool
	// Left says that a departed member called [Node.Leave]. Otherwise it failed. A suspect has it if
	// a peer remembers such a call, which may be an earlier run's.
	Left bool
}

func member(m protocol.Member) Member {
	return Member{
		ID: m.ID, Addr: m.Addr, Incarnation: m.Incarnation, Distance: m.Distance,
		Meta: m.Meta, Suspect: m.Suspect, Left: m.Left,
	}
}

// machine is what [protocol.Core] and [protocol.Follower] have in common.
type machine interface {
	Connected(addr string) protocol.Hello
	Replied(addr string, reply protocol.Reply)
	Notified(addr string, entries []protocol.Entry)
	Lost(addr string)
	Silent(addr string)
	Discovered(protocol.Peer)
	SetSeeds(seeds []string)
	Elapse(passed, grace time.Duration)
	Sweep()
	Drain() protocol.Effects
	Size() int
	Members() []protocol.Member
	Watched() map[string]bool
	Bridges() []protocol.Peer
}

// A View is what a [Node] or a [Client] knows of the cluster. It is safe for concurrent use.
type View struct {
	config Config
	codec  wire.Codec
	// id, addr and core are zero for a client. For a node, core is the machine.
	id, addr string
	core     *protocol.Core
	// security is nil without TLS.
	security atomic.Pointer[security]
	// ctx ends on Close, and takes every socket with it.
	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	// mu guards the rest, and is never held while waiting for the network or the user.
	mu        sync.Mutex
	stopped   bool
	machine   machine
	seeds     seeds
	clock     clock
	rounds    rounds
	conns     map[*conn]bool
	outbound  map[string]*call
	listeners map[*conn]bool
	// postponed holds the calls that wait for the news to get round.
	postponed []*call
	// spare holds, by the caller's address, the incoming connections that could carry a call back.
	spare map[string]*conn
	batch batch
	// troubles wait to be logged once the lock is released.
	troubles []trouble
	watchers map[*Watcher]bool
	pacers   map[string]*pacer
	stats    Stats
}

func newView(config Config, m machine, secured *security) *View {
	v := &View{
		config:    config,
		codec:     wire.Codec{Cluster: config.Cluster},
		machine:   m,
		conns:     map[*conn]bool{},
		outbound:  map[string]*call{},
		spare:     map[string]*conn{},
		listeners: map[*conn]bool{},
		watchers:  map[*Watcher]bool{},
		pacers:    map[string]*pacer{},
	}
	v.clock = newClock(config)
	v.batch = v.newBatch()
	v.security.Store(secured)
	v.ctx, v.cancel = context.WithCancel(context.Background())
	return v
}

// run makes the first dials, and starts the housekeeping.
func (v *View) run() {
	v.step(func() { v.addSeeds(v.config.Seeds) })
	v.tasks.Go(v.keepTime)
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
	chosen := slices.DeleteFunc(v.machine.Members(), func(m protocol.Member) bool { return m.Listed != up })
	members := slices.Grow([]Member(nil), len(chosen))
	for _, m := range chosen {
		members = append(members, member(m))
	}
	return members
}

// Bridges returns the nodes to which a connection is open, in order of ID, each with the
// incarnation and the metadata that answered. A client has at most one.
func (v *View) Bridges() []Member {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.stopped {
		return nil
	}
	var members []Member
	for _, p := range v.machine.Bridges() {
		members = append(members, member(protocol.Member{Peer: p, Distance: 1}))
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
	v.batch.timer.Stop()
	for _, out := range v.outbound {
		if out.pause != nil {
			out.pause.Stop()
		}
	}
	for w := range v.watchers {
		w.end(ErrClosed)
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
