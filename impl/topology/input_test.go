package topology_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
	"github.com/lockstep/lockstep/internal/participant"
)

// A defect makes a bad frame where about would make a good one, and says how it is counted.
type defect struct {
	spoil   func(about func(protocol.Peer) protocol.Message, size int) []byte
	counted topology.Stats
}

func defects() map[string]defect {
	edit := func(counted topology.Stats, change func(frame []byte, size int) []byte) defect {
		return defect{func(about func(protocol.Peer) protocol.Message, size int) []byte {
			return change(codec.Encode(about(peer(stranger))), size)
		}, counted}
	}
	invalid := topology.Stats{Invalid: 1}
	from := func(id, address string, incarnation uint64) defect {
		return defect{func(about func(protocol.Peer) protocol.Message, _ int) []byte {
			return codec.Encode(about(protocol.Peer{ID: id, Addr: address, Incarnation: incarnation}))
		}, invalid}
	}
	resize := func(frame []byte, size int) []byte {
		binary.BigEndian.PutUint32(frame[4:], uint32(size))
		return frame
	}
	truncated := topology.Stats{Truncated: 1}
	return map[string]defect{
		"half a header":    edit(truncated, func(f []byte, size int) []byte { return f[:1+size%(wire.HeaderSize-1)] }),
		"half a body":      edit(truncated, func(f []byte, size int) []byte { return f[:len(f)-size] }),
		"a short body":     edit(truncated, func(f []byte, size int) []byte { return resize(f[:len(f)-size], len(f)-size-wire.HeaderSize) }),
		"a huge length":    edit(topology.Stats{Oversized: 1}, func(f []byte, _ int) []byte { return resize(f, wire.MaxBody+1) }),
		"another protocol": edit(topology.Stats{Foreign: 1}, func([]byte, int) []byte { return []byte("GET / HTTP/1.1\r\n\r\n") }),
		"another cluster":  edit(topology.Stats{Foreign: 1}, func(f []byte, _ int) []byte { f[wire.HeaderSize+1]++; return f }),
		"another version":  edit(topology.Stats{UnknownVersion: 1}, func(f []byte, _ int) []byte { f[2]++; return f }),
		"an unknown kind":  edit(invalid, func(f []byte, _ int) []byte { f[3] = 200; return resize(f[:wire.HeaderSize], 0) }),
		"a byte too many":  edit(invalid, func(f []byte, _ int) []byte { return resize(append(f, 0), len(f)+1-wire.HeaderSize) }),
		"the wrong kind":   edit(invalid, func([]byte, int) []byte { return codec.Encode(protocol.Heartbeat{}) }),
		"no port":          from("x", "127.0.0.1", 1),
		"port 0":           from("x", "127.0.0.1:0", 1),
		"no host":          from("x", ":7000", 1),
		"any host":         from("x", "0.0.0.0:7000", 1),
		"a long ID":        from(strings.Repeat("x", wire.MaxName+1), addr(stranger), 1),
		"a line break":     from("x\n", addr(stranger), 1),
		"broken UTF-8":     from("\xff", addr(stranger), 1),
		"incarnation 0":    from("x", addr(stranger), 0),
		"an overflow":      from("x", addr(stranger), protocol.MaxIncarnation+1),
	}
}

func TestInput(t *testing.T) {
	for name, try := range map[string]func(*bench){
		"bad news ends its connection":       badNews,
		"a full topology turns members away": fullTopology,
		"a slow listener is dropped":         slowListener,
		"bad input cannot flood the log":     logIsSparse,
		"a spent tombstone goes no further":  spentTombstone,
		"a fault narrows rule 8":             distanceBound,
	} {
		t.Run(name, func(t *testing.T) { onBothNetworks(t, try) })
	}
}

func TestBadFrames(t *testing.T) {
	for name, d := range defects() {
		t.Run("a hello with "+name, func(t *testing.T) { onBothNetworks(t, d.inHello) })
		t.Run("a reply with "+name, func(t *testing.T) { onBothNetworks(t, d.inReply) })
		t.Run("a beacon with "+name, func(t *testing.T) { onBothNetworks(t, d.inBeacon) })
	}
}

// stillServes makes sure that bad input was counted and changed nothing, and that a node can join.
func (b *bench) stillServes(p *participant.Process, counted topology.Stats) {
	b.awaitRefusals(p, counted)
	b.await("a warning", func() bool { return b.warnings.Load() == 1 })
	b.expect(len(p.Members()) == 1, "the members are %v", p.Members())
	b.start(b.config(2, 1))
	b.awaitMembers(p, name(1), name(2))
}

func (d defect) inHello(b *bench) {
	p := b.start(b.config(1))
	conn := b.call(1)
	b.write(conn, d.spoil(func(from protocol.Peer) protocol.Message { return protocol.Hello{From: from, Join: true} }, b.size))
	d.end(b, conn)
	b.stillServes(p, d.counted)
}

func (d defect) inReply(b *bench) {
	answer := b.impersonate()
	p := b.start(b.config(1, stranger))
	conn := answer()
	b.write(conn, d.spoil(func(from protocol.Peer) protocol.Message { return protocol.Reply{From: from} }, b.size))
	d.end(b, conn)
	b.stillServes(p, d.counted)
}

// end closes a connection that carries a truncated frame. Any other, the node must close.
func (d defect) end(b *bench, conn net.Conn) {
	if d.counted.Truncated > 0 {
		b.must(conn.Close())
	} else {
		b.awaitHangup(conn)
	}
}

func (b *bench) awaitHangup(conn net.Conn) {
	b.must(conn.SetReadDeadline(time.Now().Add(patience)))
	_, err := io.Copy(io.Discard, conn)
	b.must(err)
}

func (d defect) inBeacon(b *bench) {
	p := b.start(b.discovering(1))
	send := b.datagrams(1)
	send(d.spoil(func(from protocol.Peer) protocol.Message { return protocol.Beacon{From: from} }, b.size))
	b.awaitRefusals(p, d.counted)
	b.start(b.discovering(2, 1))
	b.awaitMembers(p, name(1), name(2))
}

// discovering is the configuration of a host that hears beacons, and sends its own to the targets.
func (b *bench) discovering(host int, targets ...int) topology.Config {
	config := b.config(host)
	config.Discovery.Listen = addr(host)
	for _, target := range targets {
		config.Discovery.Targets = append(config.Discovery.Targets, addr(target))
	}
	return config
}

func badNews(b *bench) {
	answer := b.impersonate()
	p := b.start(b.config(1, stranger))
	far := protocol.Entry{Peer: peer(2), Up: true, Distance: 1 << 20}
	wordy := protocol.Entry{Peer: peer(2), Up: true, Distance: 2}
	wordy.Meta = strings.Repeat("x", protocol.MaxMeta+1)
	bad := []protocol.Message{
		protocol.Hello{},
		protocol.Ping{},
		protocol.Announce{Incarnation: 2},
		replyOf(stranger),
		protocol.News{Entries: []protocol.Entry{wordy}},
		protocol.News{Entries: []protocol.Entry{far}},
		protocol.News{Entries: []protocol.Entry{{Peer: peer(2), Up: true}}},
		protocol.News{Entries: []protocol.Entry{{Peer: peer(2), Life: protocol.TombstoneLife + 1}}},
	}
	for _, m := range bad {
		conn := answer()
		b.say(conn, replyOf(stranger), protocol.Heartbeat{}, m)
		b.awaitHangup(conn)
	}
	// A client cannot announce itself into the cluster, nor send news.
	b.awaitHangup(b.call(1, protocol.Hello{}, protocol.Heartbeat{}, protocol.Announce{Incarnation: 2}, protocol.News{}))
	b.awaitRefusals(p, topology.Stats{Invalid: uint64(len(bad)) + 1})
	b.must(answer().Close())
	b.awaitSurvivors(p, name(1))
	b.expect(slices.Equal(ids(p.Departed()), []string{name(stranger)}), "the departed are %v", p.Departed())
}

// fed starts a node in direct mode, so that it dials nobody that it hears of, and answers it.
func (b *bench) fed(entries ...protocol.Entry) (*participant.Process, net.Conn) {
	answer := b.impersonate()
	config := b.unhurried(1, stranger)
	config.DirectOnly = true
	p := b.start(config)
	conn := answer()
	b.say(conn, replyOf(stranger, entries...))
	b.await("the bridge", func() bool { return len(p.Bridges()) == 1 })
	return p, conn
}

// crowd is news of many nodes, whose names begin with prefix. They are up, or have left.
func crowd(prefix string, count int, incarnation uint64, up bool) protocol.News {
	var news protocol.News
	for i := range count {
		e := protocol.Entry{Peer: protocol.Peer{ID: fmt.Sprintf("%s%04d", prefix, i), Addr: addr(2), Incarnation: incarnation}}
		if e.Up = up; up {
			e.Distance = 2
		} else {
			e.Left = true
			e.Life = protocol.TombstoneLife
		}
		news.Entries = append(news.Entries, e)
	}
	return news
}

func fullTopology(b *bench) {
	p, conn := b.fed()
	b.say(conn, crowd("a", 10, 1, false), crowd("x", protocol.MaxMembers, 1, true))
	b.awaitRefusals(p, topology.Stats{OverLimit: 2})
	b.expect(len(p.Members()) == protocol.MaxMembers && len(p.Departed()) == 0, "it has %d members and %d departed", len(p.Members()), len(p.Departed()))
}

func spentTombstone(b *bench) {
	p, conn := b.fed(protocol.Entry{Peer: peer(2), Up: true, Distance: 2})
	b.say(conn, protocol.News{Entries: []protocol.Entry{{Peer: peer(2)}, {Peer: peer(3)}, {Peer: peer(4), Life: 1}}})
	b.awaitSurvivors(p, name(1), name(stranger))
	b.expect(slices.Equal(ids(p.Departed()), []string{name(2), name(4)}), "the departed are %v", p.Departed())
}

func slowListener(b *bench) {
	p, conn := b.fed()
	b.call(1, protocol.Hello{})
	client := b.follow(b.config(3, 1))
	b.awaitMembers(client, name(1), name(stranger))
	// Twenty rounds pass the limit of a backlog, and two do not come near it.
	for round := range uint64(20) {
		b.expect(round > 2 || p.Stats().SlowPeers == 0, "a listener was dropped after %d rounds", round)
		b.say(conn, crowd(strings.Repeat("x", wire.MaxName-4), 4000, round+1, true))
		b.await("the other listener to keep up", func() bool {
			members := client.Members()
			return members[len(members)-1].Incarnation == round+1 && len(members) > 4000
		})
	}
	b.awaitRefusals(p, topology.Stats{SlowPeers: 1})
}

func logIsSparse(b *bench) {
	p := b.start(b.discovering(1))
	send := b.datagrams(1)
	beacon := codec.Encode(protocol.Beacon{From: peer(stranger)})
	for i := range uint64(8) {
		send(append(beacon, make([]byte, 1+i*wire.MaxSmallBody/4)...))
		b.awaitRefusals(p, topology.Stats{Oversized: i + 1})
	}
	send(nil)
	b.awaitRefusals(p, topology.Stats{Oversized: 8, Truncated: 1})
	b.await("five warnings", func() bool { return b.warnings.Load() == 5 })
}

// distanceBound feeds a node distances that no small model reaches.
func distanceBound(b *bench) {
	at := func(host, distance int, incarnation uint64) protocol.Entry {
		return protocol.Entry{Peer: protocol.Peer{ID: name(host), Addr: addr(host), Incarnation: incarnation}, Up: true, Distance: distance}
	}
	news := func(entries ...protocol.Entry) protocol.News { return protocol.News{Entries: entries} }
	p, conn := b.fed(at(2, 4, 1), at(3, 3, 1))
	b.awaitMembers(p, name(1), name(3), name(stranger))
	b.say(conn, news(at(4, 9, 1), at(5, 2, 2)), news(at(6, 9, 1)), news(at(3, 9, 2)))
	want := []topology.Member{
		{ID: name(1), Addr: addr(1), Incarnation: 1},
		{ID: name(3), Addr: addr(3), Incarnation: 2, Distance: 6},
		{ID: name(4), Addr: addr(4), Incarnation: 1, Distance: 5},
		{ID: name(5), Addr: addr(5), Incarnation: 2, Distance: 2},
		{ID: name(6), Addr: addr(6), Incarnation: 1, Distance: 6},
		{ID: name(stranger), Addr: addr(stranger), Incarnation: 1, Distance: 1},
	}
	b.await(fmt.Sprint(want), func() bool { return slices.Equal(p.Members(), want) })
}
