package network

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"
)

// window is how many unread bytes make a writer wait.
const window = 32 << 10

var errReset = errors.New("connection reset")

// A Conn is a connection between two hosts.
type Conn struct {
	From, To int

	network        *Network
	caller, target *end
	// Guarded by network.mu, like the state of the ends.
	cut, stalled, timedOut bool
}

// An end is the net.Conn of one host.
type end struct {
	conn   *Conn
	peer   *end
	host   int
	addr   address
	socket net.Conn // nil in memory

	// unread is what the peer has written. On a manual network, only the first `released` may be read.
	unread   []byte
	released int
	// held keeps the end of the stream from a manual network's caller.
	held, closed       bool
	readBy, writeBy    time.Time
	readable, writable chan struct{}
}

func newConn(from int, to *listener) *Conn {
	c := &Conn{From: from, To: to.host, network: to.network}
	newEnd := func(host int, addr string) *end {
		return &end{conn: c, host: host, addr: address(addr), readable: make(chan struct{}, 1), writable: make(chan struct{}, 1)}
	}
	c.caller = newEnd(from, fmt.Sprintf("host%d:0", from))
	c.target = newEnd(to.host, to.addr)
	c.caller.peer, c.target.peer = c.target, c.caller
	c.caller.held = to.network.options.Manual
	return c
}

func (c *Conn) change(do func()) {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	do()
	c.wakeAll()
}

func (c *Conn) wakeAll() {
	for _, e := range []*end{c.caller, c.target} {
		signal(e.readable)
		signal(e.writable)
	}
}

// InFlight returns the bytes not yet read by the caller and by the target, and whether the
// connection has been cut, or closed by the target.
func (c *Conn) InFlight() (toCaller, toTarget []byte, broken bool) {
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	return c.caller.unread, c.target.unread, c.cut || c.target.closed
}

// Release lets the caller and the target read that many more bytes.
func (c *Conn) Release(toCaller, toTarget int) {
	c.change(func() {
		c.caller.released += toCaller
		c.target.released += toTarget
	})
}

// ReleaseEnd lets the caller find that the connection is broken.
func (c *Conn) ReleaseEnd() { c.change(func() { c.caller.held = false }) }

// TimeOut makes the caller give up waiting, instead of finding that the connection is broken.
func (c *Conn) TimeOut() { c.change(func() { c.timedOut = true }) }

// Cut resets the connection, and loses what it carries, unless the target has closed it already.
func (c *Conn) Cut() {
	c.change(func() {
		if !c.target.closed {
			c.cut = true
			c.caller.unread, c.target.unread = nil, nil
		}
	})
}

// Stall makes the connection deliver nothing more, not even its end.
func (c *Conn) Stall() { c.change(func() { c.stalled = true }) }

func (c *Conn) flowing() bool {
	n := c.network
	return n.options.Manual || !c.stalled && !n.paused && n.reaches(c.From, c.To)
}

func (e *end) Read(p []byte) (int, error) {
	n, err := e.take(p)
	if n > 0 {
		e.conn.network.delay(e.peer.host, e.host)
	}
	switch {
	case e.socket == nil:
		return n, err
	case errors.Is(err, io.EOF):
		return e.socket.Read(p)
	case err != nil:
		return 0, err
	}
	clear(p[:n])
	return io.ReadFull(e.socket, p[:n])
}

func (e *end) take(p []byte) (int, error) {
	c := e.conn
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	for {
		ready := e.unread
		if c.network.options.Manual {
			ready = ready[:min(e.released, len(ready))]
		}
		switch {
		case e.closed:
			return 0, net.ErrClosed
		case c.timedOut && e == c.caller:
			return 0, os.ErrDeadlineExceeded
		case c.cut && !e.held:
			return 0, errReset
		case !c.flowing():
		case len(ready) > 0:
			n := copy(p, ready)
			e.unread, e.released = e.unread[n:], e.released-n
			signal(e.peer.writable)
			return n, nil
		case e.peer.closed && !e.held && len(e.unread) > 0:
			return 0, errReset
		case e.peer.closed && !e.held:
			return 0, io.EOF
		}
		if err := c.network.await(e.readable, e.readBy); err != nil {
			return 0, err
		}
	}
}

// Write to a broken connection succeeds, as the first one does in TCP. Reading finds the break.
func (e *end) Write(p []byte) (int, error) {
	c := e.conn
	c.network.mu.Lock()
	defer c.network.mu.Unlock()
	written := 0
	for written < len(p) {
		chunk := p[written:min(len(p), written+window-len(e.peer.unread))]
		switch {
		case e.closed:
			return written, net.ErrClosed
		case c.cut || e.peer.closed:
			chunk = p[written:]
		case len(chunk) == 0:
			if err := c.network.await(e.writable, e.writeBy); err != nil {
				return written, err
			}
		default:
			// The window is smaller than the kernel's buffers, so this does not wait.
			if e.socket != nil {
				if _, err := e.socket.Write(chunk); err != nil {
					return written, err
				}
			}
			e.peer.unread = append(e.peer.unread, chunk...)
			signal(e.peer.readable)
		}
		written += len(chunk)
		c.network.written[e.host] += len(chunk)
	}
	return written, nil
}

func (e *end) Close() (err error) {
	c := e.conn
	c.change(func() {
		if e.closed {
			err = net.ErrClosed
			return
		}
		e.closed, e.unread = true, nil
		if e == c.caller {
			c.network.conns = slices.DeleteFunc(c.network.conns, func(other *Conn) bool { return other == c })
		}
		if socket, ok := e.socket.(*net.TCPConn); ok && !e.peer.closed {
			err = socket.CloseWrite()
		} else if ok {
			// Without lingering, long campaigns do not use up the ports.
			err = errors.Join(socket.SetLinger(0), socket.Close(), e.peer.socket.Close())
		}
	})
	return err
}

func (e *end) LocalAddr() net.Addr  { return e.addr }
func (e *end) RemoteAddr() net.Addr { return e.peer.addr }

func (e *end) SetDeadline(t time.Time) error {
	return errors.Join(e.SetReadDeadline(t), e.SetWriteDeadline(t))
}

func (e *end) SetReadDeadline(t time.Time) error {
	return e.conn.network.setDeadline(&e.readBy, t, e.readable)
}
func (e *end) SetWriteDeadline(t time.Time) error {
	return e.conn.network.setDeadline(&e.writeBy, t, e.writable)
}
