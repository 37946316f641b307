package network

import (
	"errors"
	"net"
	"slices"

	"github.com/lockstep/lockstep/impl/topology"
)

// A mailbox is a datagram socket.
type mailbox struct {
	// PacketConn is nil in memory. Nodes call none of its methods that are not replaced here.
	net.PacketConn
	host
	addr    string
	arrived chan []byte
	closed  chan struct{}
	// latest is the last datagram sent to each address. It is guarded by the network's lock.
	latest map[string][]byte
}

func (h host) ListenPacket(addr string) (net.PacketConn, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.mailboxes[addr] != nil {
		return nil, errors.New("address already in use")
	}
	m := &mailbox{host: h, addr: addr, arrived: make(chan []byte, 16), closed: make(chan struct{}), latest: map[string][]byte{}}
	if h.options.Sockets {
		var err error
		if m.PacketConn, err = (topology.SystemNetwork{}).ListenPacket(anyLoopbackPort); err != nil {
			return nil, err
		}
	}
	h.mailboxes[addr] = m
	return m, nil
}

// Relay delivers the latest datagram from one address to another, and reports whether there was one.
func (n *Network) Relay(from, to string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	m := n.mailboxes[from]
	return m != nil && m.deliver(to)
}

func (m *mailbox) deliver(to string) bool {
	datagram, sent := m.latest[to]
	target := m.mailboxes[to]
	if !sent || target == nil || !m.reaches(m.id, target.id) || !m.reaches(target.id, m.id) || len(target.arrived) == cap(target.arrived) {
		return false
	}
	if m.PacketConn != nil {
		if _, err := m.PacketConn.WriteTo(datagram, target.LocalAddr()); err != nil {
			return false
		}
	}
	target.arrived <- datagram
	return true
}

func (m *mailbox) WriteTo(p []byte, to net.Addr) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.latest[to.String()] = slices.Clone(p)
	if !m.options.Manual {
		m.deliver(to.String())
	}
	return len(p), nil
}

func (m *mailbox) ReadFrom(p []byte) (int, net.Addr, error) {
	select {
	case datagram := <-m.arrived:
		if m.PacketConn != nil {
			return m.PacketConn.ReadFrom(p)
		}
		return copy(p, datagram), address("remote"), nil
	case <-m.closed:
		return 0, nil, net.ErrClosed
	}
}

func (m *mailbox) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.mailboxes[m.addr] != m {
		return net.ErrClosed
	}
	delete(m.mailboxes, m.addr)
	close(m.closed)
	if m.PacketConn != nil {
		return m.PacketConn.Close()
	}
	return nil
}
