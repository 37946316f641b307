package topology_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
	"github.com/lockstep/lockstep/internal/participant"
)

const (
	// stranger is the host from which a bench speaks the protocol itself.
	stranger  = 99
	firstPort = 7000
	never     = 10_000 * time.Hour
	// patience bounds a wait on a connection.
	patience = 25 * time.Second
	// grace is the default of Config.Grace.
	grace = 2500 * time.Millisecond
)

var codec = wire.Codec{Cluster: "default"}

// expired makes Watcher.Next return without waiting.
var expired = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

func name(host int) string { return fmt.Sprint("n", host) }

// A bench runs nodes on a network of its own, and can speak the protocol to them itself.
type bench struct {
	t       *testing.T
	net     *network.Network
	sockets bool
	// size is the number of nodes, and of bytes, where a test leaves that open.
	size     int
	warnings atomic.Int64
}

// onFakeTime runs a test in memory, with a small size and a large one.
func onFakeTime(t *testing.T, try func(*bench)) {
	for _, size := range []int{3, 12} {
		synctest.Test(t, func(t *testing.T) { try(newBench(t, size, false)) })
	}
}

// onBothNetworks runs it on loopback sockets and real time as well.
func onBothNetworks(t *testing.T, try func(*bench)) {
	t.Parallel()
	onFakeTime(t, try)
	if !testing.Short() {
		try(newBench(t, 7, true))
	}
}

func newBench(t *testing.T, size int, sockets bool) *bench {
	return &bench{t: t, size: size, sockets: sockets, net: network.New(network.Options{Sockets: sockets})}
}

// closeAtEnd closes something that the test may have closed already.
func (b *bench) closeAtEnd(closer io.Closer) { b.t.Cleanup(func() { _ = closer.Close() }) }

func (b *bench) expect(holds bool, format string, args ...any) {
	b.t.Helper()
	if !holds {
		b.t.Fatalf(format, args...)
	}
}

func (b *bench) must(err error) {
	b.t.Helper()
	must(b.t, err)
}

// await gives a condition less time than any of the library's default timers, or on real time far more.
func (b *bench) await(what string, holds func() bool) {
	b.t.Helper()
	pause, most := 5*time.Millisecond, 150
	if b.sockets {
		pause, most = 100*time.Millisecond, 300
	}
	for tries := 0; !holds(); tries++ {
		b.expect(tries < most, "waited in vain for %s", what)
		time.Sleep(min(pause, time.Duration(tries+1)*time.Millisecond))
	}
}

// awaitVerdict is await for a condition that takes a grace period.
func (b *bench) awaitVerdict(what string, holds func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(grace); !holds() && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	b.await(what, holds)
}

// awaitSurvivors is awaitMembers for when one has yet to be dropped.
func (b *bench) awaitSurvivors(p *participant.Process, want ...string) {
	b.t.Helper()
	b.awaitVerdict(fmt.Sprint("the members ", want), func() bool { return slices.Equal(ids(p.Members()), want) })
}

// unhurried is the configuration of a node that waits for ever for the stranger to answer a ping.
func (b *bench) unhurried(host int, seeds ...int) topology.Config {
	config := b.config(host, seeds...)
	config.Heartbeat = time.Hour
	config.Grace = grace
	return config
}

func (b *bench) awaitMembers(p *participant.Process, want ...string) {
	b.t.Helper()
	b.await(fmt.Sprint("the members ", want), func() bool { return slices.Equal(ids(p.Members()), want) })
}

// config has the library's defaults for all that it can.
func (b *bench) config(host int, seeds ...int) topology.Config {
	config := topology.Config{
		ID: name(host), Listen: addr(host), Network: b.net.Host(host),
		Logger: slog.New(warningCounter{slog.DiscardHandler, &b.warnings}),
	}
	if b.sockets {
		// The stranger answers no pings, and on a busy machine a try can outlast the default.
		config.FailAfter = never
		config.Grace = grace
	}
	for _, seed := range seeds {
		config.Seeds = append(config.Seeds, addr(seed))
	}
	return config
}

func (b *bench) start(config topology.Config) *participant.Process {
	return b.keep(participant.Launch(config, false))
}
func (b *bench) follow(config topology.Config) *participant.Process {
	return b.keep(participant.Launch(config, true))
}

func (b *bench) keep(p *participant.Process, err error) *participant.Process {
	b.must(err)
	b.closeAtEnd(p)
	return p
}

// call connects to a host as the stranger, and writes the messages.
func (b *bench) call(host int, messages ...protocol.Message) net.Conn {
	conn, err := b.net.Host(stranger).Dial(b.t.Context(), addr(host))
	b.must(err)
	b.closeAtEnd(conn)
	b.say(conn, messages...)
	return conn
}

// impersonate listens as the stranger. The result waits for a call, and reads its hello.
func (b *bench) impersonate() func() net.Conn {
	listener, err := b.net.Host(stranger).Listen(addr(stranger))
	b.must(err)
	b.closeAtEnd(listener)
	return func() net.Conn {
		defer time.AfterFunc(patience, func() { _ = listener.Close() }).Stop()
		conn, err := listener.Accept()
		b.must(err)
		b.closeAtEnd(conn)
		b.hear(conn)
		return conn
	}
}

func (b *bench) say(conn net.Conn, messages ...protocol.Message) {
	for _, m := range messages {
		b.write(conn, codec.Encode(m))
	}
}

func (b *bench) write(conn net.Conn, data []byte) {
	b.must(conn.SetWriteDeadline(time.Now().Add(patience)))
	_, err := conn.Write(data)
	b.must(err)
}

func (b *bench) hear(conn net.Conn) protocol.Message {
	b.must(conn.SetReadDeadline(time.Now().Add(patience)))
	m, err := codec.Read(conn, wire.MaxBody)
	b.must(err)
	return m
}

// datagrams returns a way for the stranger to send to a host.
func (b *bench) datagrams(host int) func([]byte) {
	socket, err := b.net.Host(stranger).ListenPacket(addr(stranger))
	b.must(err)
	b.closeAtEnd(socket)
	return func(datagram []byte) {
		_, err := socket.WriteTo(datagram, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: firstPort + host})
		b.must(err)
	}
}

func peer(host int) protocol.Peer {
	return protocol.Peer{ID: name(host), Addr: addr(host), Incarnation: 1}
}

// replyOf is the reply of a node that knows only itself and the given entries.
func replyOf(host int, entries ...protocol.Entry) protocol.Reply {
	return protocol.Reply{From: peer(host), Entries: append([]protocol.Entry{{Peer: peer(host), Up: true, Distance: 1}}, entries...)}
}

// refusals are a process's counters, less those of its own traffic.
func refusals(p *participant.Process) topology.Stats {
	stats := p.Stats()
	stats.Messages, stats.MessageBytes, stats.Heartbeats, stats.FailedDials, stats.TurnedAway = 0, 0, 0, 0, 0
	return stats
}

func (b *bench) awaitRefusals(p *participant.Process, want topology.Stats) {
	b.t.Helper()
	b.await(fmt.Sprintf("the counters %+v", want), func() bool { return refusals(p) == want })
}

type warningCounter struct {
	slog.Handler
	count *atomic.Int64
}

func (warningCounter) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (w warningCounter) Handle(context.Context, slog.Record) error {
	w.count.Add(1)
	return nil
}
