package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/lockstep/lockstep/impl/topology"
)

// A member is a running node of either library.
type member interface {
	Addr() string
	Size() int
	// Connected reports whether it has every connection that it keeps open.
	Connected() bool
	// Sent returns the bytes and the packets (writes or datagrams) sent so far, without TCP's and UDP's headers.
	Sent() (bytes, packets uint64)
	Close() error
}

type library struct {
	name  string
	start func(setup) (member, error)
}

// setup describes a member, which joins the seed unless that is empty.
type setup struct {
	id, seed string
	routes   *routes
	onDown   func(id string)
}

var libraries = []library{{"topology", startTopology}, {"memberlist", startMemberlist}}

// A meter counts writes, for both libraries alike.
type meter struct{ bytes, packets atomic.Uint64 }

func (m *meter) Sent() (bytes, packets uint64) { return m.bytes.Load(), m.packets.Load() }

func (m *meter) count(packet []byte) {
	m.bytes.Add(uint64(len(packet)))
	m.packets.Add(1)
}

func (m *meter) wrap(conn net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return meteredConn{conn, m}, nil
}

type meteredConn struct {
	net.Conn
	meter *meter
}

func (c meteredConn) Write(p []byte) (int, error) {
	c.meter.count(p)
	return c.Conn.Write(p)
}

type topologyMember struct {
	*topology.Node
	*meter
}

func (m topologyMember) Size() int { return len(m.Members()) }

func (m topologyMember) Connected() bool { return len(m.Bridges()) == m.Size()-1 }

func startTopology(s setup) (member, error) {
	network := &meteredNetwork{meter: new(meter), routes: s.routes}
	config := topology.Config{ID: s.id, Network: network, Logger: slog.New(slog.DiscardHandler)}
	if s.seed != "" {
		config.Seeds = []string{s.seed}
	}
	node, err := topology.Start(config)
	if err != nil {
		return nil, err
	}
	watcher := node.Watch()
	go func() {
		for {
			event, err := watcher.Next(context.Background())
			if errors.Is(err, topology.ErrLagged) {
				log.Fatal("DOWN events went uncounted: ", err)
			} else if err != nil {
				return
			}
			if !event.Up {
				s.onDown(event.Member.ID)
			}
		}
	}()
	return topologyMember{node, network.meter}, nil
}

type meteredNetwork struct {
	topology.SystemNetwork
	meter  *meter
	routes *routes
	// own is the address listened on, which a node does before it dials.
	own string
}

func (n *meteredNetwork) Dial(ctx context.Context, addr string) (net.Conn, error) {
	return n.meter.wrap(n.routes.dial(ctx, n.own, addr, func() (net.Conn, error) { return n.SystemNetwork.Dial(ctx, addr) }))
}

func (n *meteredNetwork) Listen(addr string) (net.Listener, error) {
	listener, err := n.SystemNetwork.Listen(addr)
	if err != nil {
		return nil, err
	}
	n.own = listener.Addr().String()
	return meteredListener{listener, n.meter}, nil
}

type meteredListener struct {
	net.Listener
	meter *meter
}

func (l meteredListener) Accept() (net.Conn, error) { return l.meter.wrap(l.Listener.Accept()) }

type memberlistMember struct {
	*memberlist.Memberlist
	*meter
}

func (m memberlistMember) Addr() string { return m.LocalNode().Address() }
func (m memberlistMember) Size() int    { return m.NumMembers() }
func (m memberlistMember) Close() error { return m.Shutdown() }

func (memberlistMember) Connected() bool { return true }

// departures hears memberlist's events.
type departures func(id string)

func (departures) NotifyJoin(*memberlist.Node)      {}
func (departures) NotifyUpdate(*memberlist.Node)    {}
func (d departures) NotifyLeave(n *memberlist.Node) { d(n.Name) }

func startMemberlist(s setup) (member, error) {
	transport, err := newMeteredTransport(s.routes)
	if err != nil {
		return nil, err
	}
	config := memberlist.DefaultLANConfig()
	config.Name = s.id
	config.Transport = transport
	config.LogOutput = io.Discard
	config.Events = departures(s.onDown)
	config.BindAddr, config.BindPort = "127.0.0.1", transport.GetAutoBindPort()
	list, err := memberlist.Create(config)
	if err != nil {
		return nil, errors.Join(err, transport.Shutdown())
	}
	if s.seed != "" {
		if _, err := list.Join([]string{s.seed}); err != nil {
			return nil, errors.Join(err, list.Shutdown())
		}
	}
	return memberlistMember{list, transport.meter}, nil
}

type meteredTransport struct {
	*memberlist.NetTransport
	meter    *meter
	routes   *routes
	own      string
	accepted chan net.Conn
}

func newMeteredTransport(r *routes) (*meteredTransport, error) {
	inner, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{BindAddrs: []string{"127.0.0.1"}, Logger: log.New(io.Discard, "", 0)})
	if err != nil {
		return nil, err
	}
	t := &meteredTransport{NetTransport: inner, meter: new(meter), routes: r, accepted: make(chan net.Conn)}
	t.own = fmt.Sprint("127.0.0.1:", inner.GetAutoBindPort())
	go func() {
		for conn := range inner.StreamCh() {
			t.accepted <- meteredConn{conn, t.meter}
		}
	}()
	return t, nil
}

func (t *meteredTransport) StreamCh() <-chan net.Conn { return t.accepted }

func (t *meteredTransport) WriteToAddress(p []byte, to memberlist.Address) (time.Time, error) {
	t.meter.count(p)
	if t.routes.between(t.own, to.Addr) != open {
		return time.Now(), nil
	}
	return t.NetTransport.WriteToAddress(p, to)
}

func (t *meteredTransport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return t.meter.wrap(t.routes.dial(ctx, t.own, to.Addr, func() (net.Conn, error) { return t.NetTransport.DialAddressTimeout(to, timeout) }))
}
