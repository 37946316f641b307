package topology

import (
	"errors"
	"net"

	"github.com/lockstep/lockstep/impl/topology/protocol"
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
				n.serve(socket)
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

// serve runs an incoming connection until it fails.
func (n *Node) serve(socket net.Conn) {
	n.mu.Lock()
	c := n.newConn(false)
	n.mu.Unlock()
	err := c.attach(socket, "")
	if err == nil {
		err = c.converse()
	}
	c.end(socket.RemoteAddr().String(), err)
}

// answering reports whether the peer has called on this connection.
func (c *conn) answering() bool { return c.caller != nil }

// greeted answers a hello, and makes the caller a listener. On a socket that this side opened, only
// a member may call back.
func (c *conn) greeted(hello protocol.Hello) bool {
	v := c.view
	expected := func() bool {
		return v.core != nil && !c.answering() && (!c.dialled || hello.Join && c.listening())
	}
	return c.stepIf(expected, func() {
		reply := v.core.Greeted(hello)
		// The reply has this step's news already, so that goes out before the caller listens.
		v.applyEffects(fromCaller)
		c.send(reply, 1+len(reply.Entries))
		c.caller = &hello
		c.silence.due = 0
		c.silence.heardAt = v.clock.now
		c.silence.bridgedAt = v.clock.now
		c.silence.promised = !hello.Join
		v.listeners[c] = true
		if hello.Join && !c.dialled && hello.From.ID != v.id {
			v.offer(c)
		}
	})
}

func (c *conn) announced(m protocol.Announce) bool {
	return c.stepIf(c.answering, func() {
		if !c.caller.Join {
			return
		}
		caller := c.caller.From
		caller.Incarnation = m.Incarnation
		caller.Meta = m.Meta
		if m.Left {
			c.view.core.CallerLeft(caller)
		} else {
			c.view.core.Announced(caller)
		}
	})
}

func (c *conn) pinged(m protocol.Ping) bool {
	return c.stepIf(c.answering, func() {
		c.silence.promised = m.Again
		c.sendHeartbeat(protocol.Heartbeat{})
	})
}

func (c *conn) callerGone() {
	v := c.view
	delete(v.listeners, c)
	if !c.answering() || !c.caller.Join {
		return
	}
	if v.spare[c.caller.From.Addr] == c {
		delete(v.spare, c.caller.From.Addr)
	}
	v.core.CallerGone(c.caller.From.ID)
}
