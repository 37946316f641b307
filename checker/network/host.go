package network

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
)

const anyLoopbackPort = "127.0.0.1:0"

// A Host is the network as one numbered host sees it.
type Host struct {
	network *Network
	id      int
}

type address string

func (a address) Network() string { return "tcp" }
func (a address) String() string  { return string(a) }

// LookupHost returns the addresses that [Network.SetName] gave a name.
func (h Host) LookupHost(_ context.Context, name string) ([]string, error) {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.names[name]) == 0 {
		return nil, errors.New("no such host")
	}
	return slices.Clone(n.names[name]), nil
}

// Dial connects to the host that listens at an address.
func (h Host) Dial(ctx context.Context, addr string) (net.Conn, error) {
	n := h.network
	if n.options.Manual {
		refusal, err := n.Dials.Hold(ctx, Dial{h.id, addr})
		if err != nil || refusal != nil {
			return nil, errors.Join(err, refusal)
		}
	}
	n.mu.Lock()
	l := n.listeners[Resolve(addr)]
	n.mu.Unlock()
	if l == nil {
		return nil, ErrRefused
	}
	n.delay(h.id, l.host)
	if err := n.awaitRoute(ctx, h.id, l.host); err != nil {
		return nil, err
	}
	c := newConn(h.id, l)
	if err := l.addSockets(c); err != nil {
		return nil, err
	}
	n.mu.Lock()
	n.conns = append(n.conns, c)
	n.mu.Unlock()
	select {
	case l.accepted <- c.target:
		return c.caller, nil
	case <-l.closed:
		return nil, errors.Join(ErrRefused, c.target.Close(), c.caller.Close())
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), c.target.Close(), c.caller.Close())
	}
}

type listener struct {
	network  *Network
	host     int
	addr     string
	socket   net.Listener // nil in memory
	accepted chan net.Conn
	closed   chan struct{}
	// pairing keeps each dial of socket together with its accept.
	pairing sync.Mutex
}

// Listen accepts streams at an address, which may be any text.
func (h Host) Listen(addr string) (_ net.Listener, err error) {
	n := h.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners[addr] != nil {
		return nil, errInUse
	}
	l := &listener{network: n, host: h.id, addr: addr, accepted: make(chan net.Conn), closed: make(chan struct{})}
	if n.options.Sockets {
		config := net.ListenConfig{KeepAlive: -1}
		config.SetMultipathTCP(false) // which would make each connection dearer
		l.socket, err = config.Listen(context.Background(), "tcp", anyLoopbackPort)
		if err != nil {
			return nil, err
		}
	}
	n.listeners[addr] = l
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
	n := l.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners[l.addr] != l {
		return net.ErrClosed
	}
	delete(n.listeners, l.addr)
	close(l.closed)
	if l.socket != nil {
		return l.socket.Close()
	}
	return nil
}

// addSockets gives a connection the two ends of a real one, unless the network is in memory.
func (l *listener) addSockets(c *Conn) error {
	if l.socket == nil {
		return nil
	}
	l.pairing.Lock()
	defer l.pairing.Unlock()
	caller, err := (&net.Dialer{KeepAlive: -1}).Dial("tcp", l.socket.Addr().String())
	if err != nil {
		return err
	}
	for {
		target, err := l.socket.Accept()
		if err != nil {
			return errors.Join(err, caller.Close())
		}
		if target.RemoteAddr().String() == caller.LocalAddr().String() {
			c.caller.socket, c.target.socket = caller, target
			return nil
		}
		_ = target.Close() // another program, which knew this port's last owner
	}
}
