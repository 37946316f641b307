// Package network is a network for topology nodes whose deliveries and faults a test controls. It
// keeps bytes in memory, or sends them through loopback sockets; either way a reader gets only what
// has been released to it, so it works on fake time. Addresses are mere names, and nothing is ever
// sent to one.
package network

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/topology"
)

// ErrRefused is the result of dialling an address at which nobody listens.
var ErrRefused = errors.New("connection refused")

// Options say how a Network behaves.
type Options struct {
	// Sockets sends everything through real loopback sockets.
	Sockets bool
	// Manual holds every dial at Dials, and every byte, beacon and end of stream until it is asked for.
	Manual bool
	// Latency delays dials and reads between two hosts. It may be nil.
	Latency func(from, to int) time.Duration
}

// A Dial is an attempt to connect.
type Dial struct {
	From int
	Addr string
}

// A Network connects numbered hosts. Its methods are safe for concurrent use.
type Network struct {
	options Options
	// Dials holds a manual network's dials. A reply of nil lets one go ahead.
	Dials checker.Gate[Dial, error]

	mu        sync.Mutex
	listeners map[string]*listener
	mailboxes map[string]*mailbox
	conns     []*Conn
	apart     map[int]bool
	frozen    map[int]bool
	blocked   map[route]Barrier
	names     map[string][]string
	paused    bool
	written   map[int]int
}

// New returns a network without hosts.
func New(options Options) *Network {
	return &Network{
		options:   options,
		listeners: map[string]*listener{},
		mailboxes: map[string]*mailbox{},
		frozen:    map[int]bool{},
		blocked:   map[route]Barrier{},
		names:     map[string][]string{},
		written:   map[int]int{},
	}
}

// Host returns the network as one host sees it.
func (n *Network) Host(id int) topology.Network { return host{n, id} }

// Written returns how many bytes a host has written to its streams.
func (n *Network) Written(id int) int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.written[id]
}

// Conns returns the connections whose callers have not closed them, oldest first.
func (n *Network) Conns() []*Conn {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.conns)
}

// SetName gives a name its IP addresses, in place of any that it had.
func (n *Network) SetName(name string, hosts ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names[name] = hosts
}

func (h host) LookupHost(_ context.Context, name string) ([]string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.names[name]) == 0 {
		return nil, errors.New("no such host")
	}
	return slices.Clone(h.names[name]), nil
}

func (n *Network) delay(from, to int) {
	if n.options.Latency != nil {
		time.Sleep(n.options.Latency(from, to))
	}
}

// Resolve returns the address that a dial leads to. Dials know only the name localhost.
func Resolve(addr string) string { return strings.Replace(addr, "localhost:", "127.0.0.1:", 1) }

type address string

func (a address) Network() string { return "tcp" }
func (a address) String() string  { return string(a) }

const anyLoopbackPort = "127.0.0.1:0"

type host struct {
	*Network
	id int
}

type listener struct {
	host
	addr     string
	socket   net.Listener
	accepted chan net.Conn
	closed   chan struct{}
	// pairing keeps each dial of socket together with its accept.
	pairing sync.Mutex
}

func (h host) Listen(addr string) (net.Listener, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners[addr] != nil {
		return nil, errors.New("address already in use")
	}
	l := &listener{host: h, addr: addr, accepted: make(chan net.Conn), closed: make(chan struct{})}
	if h.options.Sockets {
		var err error
		if l.socket, err = (topology.SystemNetwork{}).Listen(anyLoopbackPort); err != nil {
			return nil, err
		}
	}
	h.listeners[addr] = l
	return l, nil
}

func (l *listener) Addr() net.Addr { return address(l.addr) }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listeners[l.addr] != l {
		return net.ErrClosed
	}
	delete(l.listeners, l.addr)
	close(l.closed)
	if l.socket != nil {
		return l.socket.Close()
	}
	return nil
}

// pair returns the two ends of a new real connection.
func (l *listener) pair() (caller, target net.Conn, err error) {
	l.pairing.Lock()
	defer l.pairing.Unlock()
	if caller, err = (topology.SystemNetwork{}).Dial(context.Background(), l.socket.Addr().String()); err != nil {
		return nil, nil, err
	}
	for {
		if target, err = l.socket.Accept(); err != nil {
			return nil, nil, errors.Join(err, caller.Close())
		}
		if target.RemoteAddr().String() == caller.LocalAddr().String() {
			return caller, target, nil
		}
		_ = target.Close() // another program, which knew this port's last owner
	}
}

func (h host) Dial(ctx context.Context, addr string) (net.Conn, error) {
	if h.options.Manual {
		if verdict, err := h.Dials.Hold(ctx, Dial{h.id, addr}); err != nil || verdict != nil {
			return nil, errors.Join(err, verdict)
		}
	}
	h.mu.Lock()
	l := h.listeners[Resolve(addr)]
	h.mu.Unlock()
	if l == nil {
		return nil, ErrRefused
	}
	h.delay(h.id, l.id)
	if err := h.awaitRoute(ctx, l.id); err != nil {
		return nil, err
	}
	c := newConn(h.Network, h.id, l.id)
	if l.socket != nil {
		var err error
		if c.caller.socket, c.target.socket, err = l.pair(); err != nil {
			return nil, err
		}
	}
	h.mu.Lock()
	h.conns = append(h.conns, c)
	h.mu.Unlock()
	select {
	case l.accepted <- c.target:
		return c.caller, nil
	case <-l.closed:
		return nil, errors.Join(ErrRefused, c.target.Close(), c.caller.Close())
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), c.target.Close(), c.caller.Close())
	}
}
