package topology

import (
	"crypto/tls"
	"errors"
	"net"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

// maxInbound bounds a node's incoming connections: one from each member, and three times as many clients.
const maxInbound = 4 * protocol.MaxMembers

func (n *Node) accept(listener net.Listener) {
	slots := make(chan struct{}, maxInbound)
	for {
		socket, err := listener.Accept()
		if err != nil {
			if !n.survives(err) {
				return
			}
			continue
		}
		select {
		case slots <- struct{}{}:
			n.tasks.Go(func() {
				defer func() { <-slots }()
				c := n.newConn()
				c.end(socket.RemoteAddr().String(), n.serve(c, socket))
				n.step(func() { delete(n.listeners, c) })
			})
		default:
			n.refuse(socket.RemoteAddr().String(), errors.Join(errFull, socket.Close()))
		}
	}
}

// survives waits out an error of a listening socket, such as a lack of file descriptors. It reports
// false if the socket was closed.
func (v *View) survives(err error) bool {
	if v.ctx.Err() != nil || errors.Is(err, net.ErrClosed) {
		return false
	}
	v.config.Logger.Warn("topology: listening failed, and will be tried again", "error", err)
	return sleep(v.ctx, v.config.Retry)
}

// serve answers a caller's hello, and takes in its announcements until the connection fails.
func (n *Node) serve(c *conn, socket net.Conn) error {
	if err := c.attach(socket, func(socket net.Conn) *tls.Conn { return tls.Server(socket, n.config.TLS) }); err != nil {
		return err
	}
	m, err := c.read(wire.MaxSmallBody)
	if err != nil {
		return err
	}
	hello, ok := m.(protocol.Hello)
	if !ok {
		return outOfPlace(m)
	}
	var reply protocol.Reply
	n.step(func() { reply = n.core.Greeted(hello) }, func() {
		c.open(reply, 1+len(reply.Entries))
		n.listeners[c] = true
	})
	for {
		m, err := c.read(wire.MaxSmallBody)
		if err != nil {
			return err
		}
		switch m := m.(type) {
		case protocol.Heartbeat:
		case protocol.Announce:
			if caller := hello.From; hello.Join {
				caller.Incarnation = m.Incarnation
				n.step(func() { n.core.Announced(caller) })
			}
		default:
			return outOfPlace(m)
		}
	}
}
