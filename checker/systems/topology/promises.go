package topology

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/systems/topology/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

// A promise is a part of the library's contract that the spec leaves out, with a way to try it.
type promise struct {
	try func(*bench)
	// timed marks one that measures time, or waits long, and so needs fake time.
	timed bool
}

func allPromises() map[string]promise {
	all := map[string]promise{}
	for _, some := range []map[string]promise{inputPromises(), securityPromises(), apiPromises(), timingPromises()} {
		maps.Copy(all, some)
	}
	return all
}

type promisePlan struct {
	Names []string `json:"names"`
	// Size is the number of nodes, and of bytes, where a promise leaves that open.
	Size int `json:"size"`
}

// promises tries each promise on nodes of its own. Its record lists what was broken.
func promises() checker.History {
	return checker.Workload[promisePlan, []string]{
		Name: "promises", Runs: 2, RealRuns: 1,
		Draw: func(t *rapid.T, scope checker.Scope) promisePlan {
			all := allPromises()
			maps.DeleteFunc(all, func(_ string, p promise) bool { return p.timed && scope.Real })
			return promisePlan{Names: slices.Sorted(maps.Keys(all)), Size: rapid.IntRange(3, 12).Draw(t, "size")}
		},
		Run: runPromises,
		Judge: func(_ *checker.Env, broken []string) (err error) {
			for _, what := range broken {
				err = errors.Join(err, errors.New(what))
			}
			return err
		},
	}
}

func runPromises(env *checker.Env, p promisePlan) ([]string, error) {
	all, broken := allPromises(), []string{}
	for _, name := range p.Names {
		if all[name].try == nil {
			return nil, &checker.InputError{Err: fmt.Errorf("there is no promise %q", name)}
		}
		b := &bench{env: env, size: p.Size, net: network.New(network.Options{Sockets: env.Server != nil})}
		if failure := b.run(all[name].try); failure != "" {
			broken = append(broken, name+": "+string(failure))
		}
	}
	return broken, nil
}

// A bench is where one promise is tried. Its first failure ends the try.
type bench struct {
	env      *checker.Env
	net      *network.Network
	size     int
	closers  []func() error
	warnings atomic.Int64
}

type failure string

// stranger is the host from which a bench speaks the protocol itself.
const stranger = 99

func (b *bench) run(try func(*bench)) (failed failure) {
	defer func() {
		for _, closeIt := range b.closers {
			_ = closeIt() // the try may have closed it
		}
		if cause := recover(); cause != nil {
			var ours bool
			if failed, ours = cause.(failure); !ours {
				panic(cause)
			}
		}
	}()
	try(b)
	return ""
}

func (b *bench) expect(holds bool, format string, args ...any) {
	if !holds {
		panic(failure(fmt.Sprintf(format, args...)))
	}
}

func (b *bench) must(err error) { b.expect(err == nil, "%v", err) }

// await gives a condition less time than any of the library's default timers, or on real time far more.
func (b *bench) await(what string, holds func() bool) {
	pause, most := 5*time.Millisecond, 150
	if b.env.Server != nil {
		pause, most = 100*time.Millisecond, 300
	}
	for tries := 0; !holds(); tries++ {
		b.expect(tries < most, "waited in vain for %s", what)
		time.Sleep(min(pause, time.Duration(tries+1)*time.Millisecond))
	}
}

func (b *bench) awaitMembers(p *process, want ...string) {
	b.await(fmt.Sprint("the members ", want), func() bool { return slices.Equal(ids(p.Members()), want) })
}

// config has the library's defaults for all that it can.
func (b *bench) config(host int, seeds ...int) topology.Config {
	config := topology.Config{
		ID: name(host), Listen: addr(host), Network: b.net.Host(host),
		Logger: slog.New(warningCounter{slog.DiscardHandler, &b.warnings}),
	}
	if b.env.Server != nil {
		// The stranger sends no heartbeats, and on a busy machine a try can outlast the default.
		config.FailAfter = never
	}
	for _, seed := range seeds {
		config.Seeds = append(config.Seeds, addr(seed))
	}
	return config
}

func (b *bench) start(config topology.Config) *process  { return b.keep(launch(config, false)) }
func (b *bench) follow(config topology.Config) *process { return b.keep(launch(config, true)) }

func (b *bench) keep(p *process, err error) *process {
	b.must(err)
	b.closers = append(b.closers, p.Close)
	return p
}

// call connects to a host as the stranger, and writes the messages.
func (b *bench) call(host int, messages ...protocol.Message) net.Conn {
	conn, err := b.net.Host(stranger).Dial(b.env.Context, addr(host))
	b.must(err)
	b.closers = append(b.closers, conn.Close)
	b.say(conn, messages...)
	return conn
}

// impersonate listens as the stranger. The result waits for a call, and reads its hello.
func (b *bench) impersonate() func() net.Conn {
	listener, err := b.net.Host(stranger).Listen(addr(stranger))
	b.must(err)
	b.closers = append(b.closers, listener.Close)
	return func() net.Conn {
		defer time.AfterFunc(patience, func() { _ = listener.Close() }).Stop()
		conn, err := listener.Accept()
		b.must(err)
		b.closers = append(b.closers, conn.Close)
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
	b.closers = append(b.closers, socket.Close)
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
func refusals(p *process) topology.Stats {
	stats := p.Stats()
	stats.Messages, stats.MessageBytes, stats.Heartbeats, stats.FailedDials, stats.TurnedAway = 0, 0, 0, 0, 0
	return stats
}

func (b *bench) awaitRefusals(p *process, want topology.Stats) {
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
