package main

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A barrier is what happens to the traffic between two members.
type barrier int

const (
	open barrier = iota
	drop
	refuse
)

const barrierPoll = 20 * time.Millisecond

var errRefused = errors.New("connection refused")

// A rule gives the barrier between two addresses. It must not depend on their order.
type rule func(a, b string) barrier

// routes stands in for a firewall between the members of one process, of either library.
type routes struct {
	rule atomic.Pointer[rule]
	// conns holds each open *routedConn.
	conns sync.Map
}

func (r *routes) between(a, b string) barrier {
	if current := r.rule.Load(); current != nil {
		return (*current)(a, b)
	}
	return open
}

func (r *routes) impose(next rule) {
	r.rule.Store(&next)
	for key := range r.conns.Range {
		if c := key.(*routedConn); next(c.from, c.to) == refuse {
			_ = c.Close() // its user finds out
		}
	}
}

func (r *routes) heal() { r.rule.Store(nil) }

func (r *routes) dial(ctx context.Context, from, to string, connect func() (net.Conn, error)) (net.Conn, error) {
	// TCP tries again after a second, and then at doubling intervals.
	for pause := time.Second; r.between(from, to) == drop; pause *= 2 {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if r.between(from, to) == refuse {
		return nil, errRefused
	}
	conn, err := connect()
	if err != nil {
		return nil, err
	}
	c := &routedConn{Conn: conn, routes: r, from: from, to: to}
	r.conns.Store(c, true)
	return c, nil
}

// A routedConn is the caller's end of a connection. It holds back both directions, and the end of
// the stream, while the route drops traffic.
type routedConn struct {
	net.Conn
	routes   *routes
	from, to string
	closed   atomic.Bool
}

func (c *routedConn) dropping() bool { return c.routes.between(c.from, c.to) == drop }

func (c *routedConn) awaitRoute() error {
	for c.dropping() {
		if c.closed.Load() {
			return net.ErrClosed
		}
		time.Sleep(barrierPoll)
	}
	return nil
}

func (c *routedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err := c.awaitRoute(); err != nil {
		return 0, err
	}
	return n, err
}

func (c *routedConn) Write(p []byte) (int, error) {
	if err := c.awaitRoute(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func (c *routedConn) Close() error {
	c.closed.Store(true)
	c.routes.conns.Delete(c)
	if !c.dropping() {
		return c.Conn.Close()
	}
	go func() {
		for c.dropping() {
			time.Sleep(barrierPoll)
		}
		_ = c.Conn.Close() // nobody is left to tell
	}()
	return c.SetReadDeadline(time.Now())
}
