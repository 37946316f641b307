package topology

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

// maxBacklog is how many bytes may wait for one peer before it is disconnected. Dropping news
// instead would leave it wrong for good; a new connection brings it the whole topology.
const maxBacklog = 2 * wire.MaxBody

// A conn is one connection. Its owner reads; a goroutine of its own writes.
type conn struct {
	view   *View
	ctx    context.Context
	close  context.CancelFunc
	stream net.Conn
	reader *bufio.Reader
	wake   chan struct{}

	// Guarded by view.mu.
	writing bool
	backlog []byte
	// finish asks the writer to close the connection once the backlog is out.
	finish bool
}

func (v *View) newConn() *conn {
	c := &conn{view: v, wake: make(chan struct{}, 1)}
	c.ctx, c.close = context.WithCancel(v.ctx)
	return c
}

// attach takes over a socket. With TLS configured, secure wraps it and the handshake is run.
func (c *conn) attach(socket net.Conn, secure func(net.Conn) *tls.Conn) error {
	c.view.closeWith(c.ctx, socket)
	c.stream = socket
	if c.view.config.TLS != nil {
		ctx, cancel := context.WithTimeout(c.ctx, c.view.config.FailAfter)
		defer cancel()
		secured := secure(socket)
		if err := secured.HandshakeContext(ctx); err != nil {
			return fmt.Errorf("%w: %w", errUntrusted, err)
		}
		c.stream = secured
	}
	c.reader = bufio.NewReaderSize(c.stream, wire.MaxSmallBody)
	return nil
}

// read returns the next message. The deadline covers a whole frame, so a trickle cannot hold it off.
func (c *conn) read(limit int) (protocol.Message, error) {
	if err := c.stream.SetReadDeadline(time.Now().Add(c.view.config.FailAfter)); err != nil {
		return nil, err
	}
	return c.view.codec.Read(c.reader, limit)
}

// open sends the first message, which counts as the given number, and lets others follow it.
func (c *conn) open(first protocol.Message, messages int) {
	c.writing = true
	c.enqueue(c.view.codec.Encode(first), messages)
	c.view.tasks.Go(c.write)
}

// enqueue never waits. It does nothing before open, as the first message will be up to date.
func (c *conn) enqueue(frame []byte, messages int) {
	if !c.writing {
		return
	}
	if len(c.backlog)+len(frame) > maxBacklog {
		c.giveUp()
		return
	}
	c.backlog = append(c.backlog, frame...)
	c.view.stats.Messages += uint64(messages)
	c.view.stats.MessageBytes += uint64(len(frame))
	signal(c.wake)
}

func (c *conn) giveUp() {
	if c.writing {
		c.view.stats.SlowPeers++
	}
	c.writing, c.backlog = false, nil
	c.close()
}

func (c *conn) write() {
	defer c.close()
	config := &c.view.config
	idle := time.NewTimer(config.Heartbeat)
	defer idle.Stop()
	for {
		beat := false
		select {
		case <-c.ctx.Done():
			return
		case <-c.wake:
		case <-idle.C:
			beat = true
		}
		data, last := c.take(beat)
		if len(data) > 0 && !c.send(data) || last {
			return
		}
		if len(data) > 0 {
			idle.Reset(config.Heartbeat)
		}
	}
}

// take empties the backlog. If a beat is due and there is nothing to say, it returns a heartbeat.
func (c *conn) take(beat bool) (data []byte, last bool) {
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	data, c.backlog = c.backlog, nil
	if beat && len(data) == 0 {
		c.view.stats.Heartbeats++
		data = c.view.codec.Encode(protocol.Heartbeat{})
	}
	return data, c.finish
}

func (c *conn) send(data []byte) bool {
	err := c.stream.SetWriteDeadline(time.Now().Add(c.view.config.FailAfter))
	if err == nil {
		_, err = c.stream.Write(data)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.view.mu.Lock()
		defer c.view.mu.Unlock()
		c.giveUp()
	}
	return err == nil
}

// end closes the connection, and counts the cause unless this side had closed it already.
func (c *conn) end(peer string, cause error) {
	if c.ctx.Err() == nil {
		c.view.refuse(peer, cause)
	}
	c.close()
}

func outOfPlace(m protocol.Message) error {
	return fmt.Errorf("%w: %T is out of place", wire.ErrInvalid, m)
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
