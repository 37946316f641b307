package postgres

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// A Cutter dials connections whose link can die partway through a write, with
// no word to the server. The zero Cutter is ready.
type Cutter struct {
	mu    sync.Mutex
	where func(length int) int // nil unless a cut is due
	done  chan struct{}
	dead  []net.Conn
}

// Dial is a pgconn.DialFunc.
func (c *Cutter) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &cuttableConn{Conn: conn, cutter: c}, nil
}

// CutNextWrite cuts the link that next carries a write of the library's, after as
// many of its bytes as where says. The channel is closed once those are sent.
func (c *Cutter) CutNextWrite(where func(length int) int) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.where, c.done = where, make(chan struct{})
	return c.done
}

// Release calls off a cut that is due, and lets the server learn of the dead links.
func (c *Cutter) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.dead {
		_ = conn.Close() // nothing can be lost that is not lost already
	}
	c.where, c.dead = nil, nil
}

// cut sends the start of a message and kills its link, if a cut is due.
func (c *Cutter) cut(conn *cuttableConn, message []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.where == nil || !bytes.Contains(message, []byte(syncstate.Subject(""))) {
		return
	}
	conn.dead.Store(true)
	_, _ = conn.Conn.Write(message[:c.where(len(message))]) // a failure is only an earlier cut
	c.where = nil
	c.dead = append(c.dead, conn.Conn)
	close(c.done)
}

type cuttableConn struct {
	net.Conn
	cutter *Cutter
	dead   atomic.Bool
}

func (c *cuttableConn) Write(message []byte) (int, error) {
	if !c.dead.Load() {
		c.cutter.cut(c, message)
	}
	if c.dead.Load() {
		return len(message), nil
	}
	return c.Conn.Write(message)
}

func (c *cuttableConn) Read(buffer []byte) (int, error) {
	for {
		n, err := c.Conn.Read(buffer)
		if !c.dead.Load() {
			return n, err
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c *cuttableConn) Close() error {
	if c.dead.Load() {
		return c.SetReadDeadline(time.Now()) // ends a Read, and sends no FIN
	}
	return c.Conn.Close()
}
