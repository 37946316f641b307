package topology_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
	"github.com/lockstep/lockstep/internal/participant"
)

func TestTiming(t *testing.T) {
	for name, try := range map[string]func(*bench){
		"forming takes N(N-1)(N+2) messages":       formation,
		"a silent peer is dropped":                 silence,
		"a peer that does not read is dropped":     deafness,
		"dials are paced":                          pacing,
		"the first pause is Retry/32, with jitter": firstPause,
		"the departed are forgotten":               forgetting,
		"beacons repeat":                           beaconsRepeat,
		"failed beacons are reported once":         beaconsFail,
		"a failed accept does not end listening":   acceptFails,
	} {
		t.Run(name, func(t *testing.T) { onFakeTime(t, try) })
	}
}

// moment is far less than any of the library's timers.
const moment = time.Millisecond

func formation(b *bench) {
	var all []*participant.Process
	for host := 1; host <= b.size; host++ {
		all = append(all, b.start(b.config(host, 1)))
	}
	time.Sleep(10*time.Second + time.Second/2)
	var sum topology.Stats
	for i, p := range all {
		stats := p.Stats()
		sum.Messages, sum.Heartbeats = sum.Messages+stats.Messages, sum.Heartbeats+stats.Heartbeats
		b.expect(len(p.Bridges()) == b.size-1, "%s has the bridges %v", name(i+1), p.Bridges())
		b.expect(stats.MessageBytes+wire.HeaderSize*stats.Heartbeats == uint64(b.net.Written(i+1)), "%+v does not add up to the bytes written", stats)
	}
	n := uint64(b.size)
	// Each second, a node pings two bridges and one more, and each ping is answered.
	b.expect(sum.Messages == n*(n-1)*(n+2) && sum.Heartbeats == 10*2*n*min(n-1, 3), "%d nodes sent %+v in 10s", n, sum)
}

// at expects the counters to stay as they are until just before d has passed, and then to be as given.
func (b *bench) at(d time.Duration, p *participant.Process, want topology.Stats) {
	b.t.Helper()
	before := refusals(p)
	time.Sleep(d - moment)
	b.expect(refusals(p) == before, "before %v the counters are %+v", d, refusals(p))
	time.Sleep(2 * moment)
	b.expect(refusals(p) == want, "after %v the counters are %+v", d, refusals(p))
}

func silence(b *bench) {
	answer := b.impersonate()
	p := b.start(b.config(1, stranger))
	b.say(answer(), replyOf(stranger))
	b.call(1)
	b.call(1, protocol.Hello{})
	// The bridge is pinged after a second, and has another to answer.
	b.at(2*time.Second, p, topology.Stats{SilentPeers: 1})
	b.expect(p.Members()[1].Suspect, "the members are %+v", p.Members())
	b.at(3*time.Second-moment, p, topology.Stats{SilentPeers: 2})
	// The client's hello counts as heard at the tick after it.
	b.at(time.Second/4-moment, p, topology.Stats{SilentPeers: 3})
	b.awaitMembers(p, name(1))

	secured := b.start(withTLS(b.config(2), b.newTLS()))
	b.call(2)
	b.at(5*time.Second, secured, topology.Stats{Untrusted: 1})
}

func deafness(b *bench) {
	answer := b.impersonate()
	config := b.config(1, stranger)
	config.DirectOnly = true
	p := b.start(config)
	conn := answer()
	b.say(conn, replyOf(stranger))
	deaf := b.call(1, protocol.Hello{})
	b.hear(deaf)
	// News in a burst would wait for its batch.
	time.Sleep(10 * moment)
	b.say(conn, crowd("x", 4000, 1, true))
	// Both go on showing signs of life.
	for range 9 {
		time.Sleep(time.Second / 2)
		b.say(conn, protocol.Heartbeat{})
		b.say(deaf, protocol.Heartbeat{})
	}
	b.at(time.Second/2, p, topology.Stats{SlowPeers: 1})
}

// meddler counts a host's dials, and fails its next accepts or beacons.
type meddler struct {
	topology.Network
	dials, failures atomic.Int64
}

var errMeddled = errors.New("the system is out of resources")

func (m *meddler) Dial(ctx context.Context, addr string) (net.Conn, error) {
	m.dials.Add(1)
	return m.Network.Dial(ctx, addr)
}

func (m *meddler) Listen(addr string) (net.Listener, error) {
	listener, err := m.Network.Listen(addr)
	return meddledListener{listener, m}, err
}

type meddledListener struct {
	net.Listener
	*meddler
}

func (l meddledListener) Accept() (net.Conn, error) {
	if l.failures.Add(-1) >= 0 {
		return nil, errMeddled
	}
	return l.Listener.Accept()
}

func (m *meddler) ListenPacket(addr string) (net.PacketConn, error) {
	socket, err := m.Network.ListenPacket(addr)
	return meddledSocket{socket, m}, err
}

type meddledSocket struct {
	net.PacketConn
	*meddler
}

func (s meddledSocket) WriteTo(p []byte, to net.Addr) (int, error) {
	if s.failures.Add(-1) >= 0 {
		return 0, errMeddled
	}
	return s.PacketConn.WriteTo(p, to)
}

func pacing(b *bench) {
	config := b.config(1, 2)
	m := &meddler{Network: config.Network}
	config.Network = m
	p := b.start(config)
	expectDials := func(d time.Duration, least, most int64) {
		time.Sleep(d)
		dials := m.dials.Swap(0)
		b.expect(least <= dials && dials <= most, "it dialled %d times in %v, not %d to %d", dials, d, least, most)
	}
	expectDials(moment, 1, 1)
	expectDials(time.Second/2, 3, 4)
	expectDials(time.Minute, 49, 82)

	// A connection that lasted is replaced at once.
	seed := b.start(b.config(2))
	expectDials(5*time.Second, 1, 1)
	b.must(seed.Close())
	expectDials(moment, 1, 1)

	// A seed that turns out to be the node itself is given up.
	b.must(p.Close())
	config.Seeds = []string{"localhost:7001", addr(1)}
	p = b.start(config)
	expectDials(time.Minute, 1, 1)
	b.expect(len(p.Bridges()) == 0 && refusals(p) == topology.Stats{}, "it has the bridges %v and the counters %+v", p.Bridges(), refusals(p))
}

func firstPause(b *bench) {
	const seeds, pause = 400, time.Second / 32
	config := b.config(1)
	for seed := range seeds {
		config.Seeds = append(config.Seeds, addr(2+seed))
	}
	p, began := b.start(config), time.Now()
	retriesAfter := func(d time.Duration) uint64 {
		time.Sleep(time.Until(began.Add(d)))
		return p.Stats().FailedDials - seeds
	}
	early, half, late := retriesAfter(pause*3/4-time.Microsecond), retriesAfter(pause), retriesAfter(pause*5/4+time.Microsecond)
	b.expect(early == 0 && 0 < half && half < seeds && late == seeds,
		"of %d seeds, it had retried %d, %d and %d after 3/4, 4/4 and 5/4 of the pause", seeds, early, half, late)
}

func forgetting(b *bench) {
	p, gone := b.start(b.unhurried(1)), b.start(b.unhurried(2, 1))
	b.awaitMembers(p, name(1), name(2))
	b.must(gone.Close())
	time.Sleep(5 * time.Minute)
	heir := b.start(b.unhurried(3, 1))
	time.Sleep(5*time.Minute - time.Second)
	b.expect(len(p.Departed()) == 1 && len(heir.Departed()) == 1, "a departure was forgotten within 10m")
	time.Sleep(2 * time.Second)
	b.expect(len(heir.Departed()) == 0, "a newcomer's copy of a tombstone is as young as the original")
	time.Sleep(20 * time.Second)
	b.expect(len(p.Departed()) == 0 && len(p.Members()) == 2, "after 10m the departed are %v, and the members %v", p.Departed(), p.Members())
}

func beaconsRepeat(b *bench) {
	b.start(b.discovering(1, 2))
	time.Sleep(time.Second / 2)
	p := b.start(b.discovering(2))
	time.Sleep(time.Second/2 - moment)
	b.expect(len(p.Members()) == 1, "a beacon came early")
	b.awaitMembers(p, name(1), name(2))
	b.expect(b.warnings.Load() == 0, "there were warnings")
}

func beaconsFail(b *bench) {
	config := b.discovering(1, 2)
	m := &meddler{Network: config.Network}
	config.Network = m
	b.start(config)
	time.Sleep(time.Second / 2)
	m.failures.Store(3)
	p := b.start(b.discovering(2))
	time.Sleep(3 * time.Second)
	b.expect(len(p.Members()) == 1 && b.warnings.Load() == 1, "three failed beacons gave %d warnings", b.warnings.Load())
	b.awaitMembers(p, name(1), name(2))
}

func acceptFails(b *bench) {
	config := b.config(1)
	m := &meddler{Network: config.Network}
	m.failures.Store(2)
	config.Network = m
	p := b.start(config)
	time.Sleep(2*time.Second - moment)
	b.expect(m.failures.Load() == 0 && b.warnings.Load() == 2, "it did not warn of each failure, and wait")
	b.start(b.config(2, 1))
	b.awaitMembers(p, name(1), name(2))
}
