package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/lockstep/lockstep/impl/topology"
)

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

func startTopology(id, seed string) (member, error) {
	m := new(meter)
	config := topology.Config{ID: id, Network: meteredNetwork{meter: m}}
	if seed != "" {
		config.Seeds = []string{seed}
	}
	node, err := topology.Start(config)
	if err != nil {
		return nil, err
	}
	return topologyMember{node, m}, nil
}

type meteredNetwork struct {
	topology.SystemNetwork
	meter *meter
}

func (n meteredNetwork) Dial(ctx context.Context, addr string) (net.Conn, error) {
	return n.meter.wrap(n.SystemNetwork.Dial(ctx, addr))
}

func (n meteredNetwork) Listen(addr string) (net.Listener, error) {
	listener, err := n.SystemNetwork.Listen(addr)
	return meteredListener{listener, n.meter}, err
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

func startMemberlist(id, seed string) (member, error) {
	transport, err := newMeteredTransport()
	if err != nil {
		return nil, err
	}
	config := memberlist.DefaultLocalConfig()
	config.Name, config.Transport, config.LogOutput = id, transport, io.Discard
	config.BindAddr, config.BindPort = "127.0.0.1", transport.GetAutoBindPort()
	list, err := memberlist.Create(config)
	if err != nil {
		return nil, errors.Join(err, transport.Shutdown())
	}
	if seed != "" {
		if _, err := list.Join([]string{seed}); err != nil {
			return nil, errors.Join(err, list.Shutdown())
		}
	}
	return memberlistMember{list, transport.meter}, nil
}

type meteredTransport struct {
	*memberlist.NetTransport
	meter    *meter
	accepted chan net.Conn
}

func newMeteredTransport() (*meteredTransport, error) {
	inner, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{BindAddrs: []string{"127.0.0.1"}, Logger: log.New(io.Discard, "", 0)})
	if err != nil {
		return nil, err
	}
	t := &meteredTransport{inner, new(meter), make(chan net.Conn)}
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
	return t.NetTransport.WriteToAddress(p, to)
}

func (t *meteredTransport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	return t.meter.wrap(t.NetTransport.DialAddressTimeout(to, timeout))
}
