package network

import (
	"net"
	"slices"
	"time"
)

// mailboxSize is how many unread datagrams a socket keeps. It drops any more.
const mailboxSize = 16

// A mailbox is a datagram socket. The network's lock guards it.
type mailbox struct {
	network *Network
	host    int
	addr    string
	socket  net.PacketConn // nil in memory

	arrived  []datagram
	readBy   time.Time
	readable chan struct{}
	// latest is the last datagram sent to each address.
	latest map[string][]byte
}

type datagram struct {
	from address
	data []byte
}

// ListenPacket opens a datagram socket. It sends to the socket whose address has the same text as the target's.
func (h Host) ListenPacket(addr string) (_ net.PacketConn, err error) {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.mailboxes[addr] != nil {
		return nil, errInUse
	}
	m := &mailbox{network: n, host: h.id, addr: addr, readable: make(chan struct{}, 1), latest: map[string][]byte{}}
	if n.options.Sockets {
		m.socket, err = net.ListenPacket("udp", anyLoopbackPort)
		if err != nil {
			return nil, err
		}
	}
	n.mailboxes[addr] = m
	return m, nil
}

// Relay delivers the latest datagram from one address to another, and reports whether it could.
func (n *Network) Relay(from, to string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	m := n.mailboxes[from]
	return m != nil && m.deliver(to)
}

func (m *mailbox) deliver(to string) bool {
	n := m.network
	data, sent := m.latest[to]
	target := n.mailboxes[to]
	if !sent || target == nil || len(target.arrived) == mailboxSize || !n.reaches(m.host, target.host) || !n.reaches(target.host, m.host) {
		return false
	}
	if m.socket != nil {
		if _, err := m.socket.WriteTo(data, target.socket.LocalAddr()); err != nil {
			return false
		}
	}
	target.arrived = append(target.arrived, datagram{address(m.addr), data})
	signal(target.readable)
	return true
}

func (m *mailbox) WriteTo(p []byte, to net.Addr) (int, error) {
	m.network.mu.Lock()
	defer m.network.mu.Unlock()
	m.latest[to.String()] = slices.Clone(p)
	if !m.network.options.Manual {
		m.deliver(to.String())
	}
	return len(p), nil
}

func (m *mailbox) ReadFrom(p []byte) (int, net.Addr, error) {
	next, err := m.take()
	if err != nil {
		return 0, nil, err
	}
	if m.socket == nil {
		return copy(p, next.data), next.from, nil
	}
	size, _, err := m.socket.ReadFrom(p)
	return size, next.from, err
}

func (m *mailbox) take() (datagram, error) {
	n := m.network
	n.mu.Lock()
	defer n.mu.Unlock()
	defer signal(m.readable) // another reader may be waiting for the same news
	for n.mailboxes[m.addr] == m {
		if len(m.arrived) > 0 {
			next := m.arrived[0]
			m.arrived = m.arrived[1:]
			return next, nil
		}
		if err := n.await(m.readable, m.readBy); err != nil {
			return datagram{}, err
		}
	}
	return datagram{}, net.ErrClosed
}

func (m *mailbox) Close() error {
	n := m.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.mailboxes[m.addr] != m {
		return net.ErrClosed
	}
	delete(n.mailboxes, m.addr)
	signal(m.readable)
	if m.socket != nil {
		return m.socket.Close()
	}
	return nil
}

func (m *mailbox) LocalAddr() net.Addr              { return address(m.addr) }
func (m *mailbox) SetDeadline(t time.Time) error    { return m.SetReadDeadline(t) }
func (m *mailbox) SetWriteDeadline(time.Time) error { return nil } // a write never waits

func (m *mailbox) SetReadDeadline(t time.Time) error {
	return m.network.setDeadline(&m.readBy, t, m.readable)
}
