package topology

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

const (
	// maxBacklog is how many bytes may wait for one peer before it is disconnected. Dropping news
	// instead would leave it wrong for good; a new connection brings it the whole topology.
	maxBacklog = 2 * wire.MaxBody
	readBuffer = 1 << 10
)

// A conn is one socket. It carries this side's call, the peer's, or both: what a caller sends and
// what a target sends are different kinds of message. One goroutine reads, and another writes while
// there is a backlog.
type conn struct {
	view   *View
	ctx    context.Context
	cancel context.CancelCauseFunc
	// dialled says that this side opened the socket.
	dialled bool
	stream  net.Conn
	reader  *bufio.Reader
	// calling says that this side has sent a hello, so that large frames may come.
	calling atomic.Bool
	// heard says that a frame has arrived since the last tick.
	heard atomic.Bool

	// Guarded by view.mu.
	call *call
	// caller is the peer's hello.
	caller  *protocol.Hello
	trust   *trust
	silence silence
	sending bool
	backlog []byte
	// finish asks the writer to close the connection once the backlog is out.
	finish bool
}

// newConn gives a connection FailAfter to get through its first exchange. The lock must be held.
func (v *View) newConn(dialled bool) *conn {
	c := &conn{view: v, dialled: dialled}
	c.ctx, c.cancel = context.WithCancelCause(v.ctx)
	c.silence.due = v.clock.after(v.config.FailAfter)
	v.conns[c] = true
	return c
}

func (c *conn) close() { c.cancel(nil) }

// attach takes over a socket. With TLS configured, it runs the handshake.
func (c *conn) attach(socket net.Conn, serverName string) error {
	c.view.closeWith(c.ctx, socket)
	c.stream = socket
	if c.view.config.TLS != nil {
		secured, err := c.secure(socket, serverName)
		if err != nil {
			return fmt.Errorf("%w: %w", errUntrusted, err)
		}
		c.stream = secured
	}
	c.reader = bufio.NewReaderSize(c.stream, readBuffer)
	return nil
}

func (c *conn) secure(socket net.Conn, serverName string) (*tls.Conn, error) {
	config := c.view.security.Load().config
	secured := tls.Server(socket, config)
	if c.dialled {
		secured = tls.Client(socket, withServerName(config, serverName))
	}
	if err := secured.HandshakeContext(c.ctx); err != nil {
		return nil, err
	}
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	c.trust = &trust{chain: secured.ConnectionState().PeerCertificates, since: time.Now()}
	if latest := c.view.security.Load().config; latest != config {
		return secured, c.trust.check(latest, c.dialled)
	}
	return secured, nil
}

// converse takes in frames until the connection fails.
func (c *conn) converse() error {
	for {
		// The limit can rise while this waits, so it is read once a frame has begun.
		if _, err := c.reader.Peek(1); err != nil {
			return err
		}
		limit := wire.MaxSmallBody
		if c.calling.Load() {
			limit = wire.MaxBody
		}
		m, err := c.view.codec.Read(c.reader, limit)
		if err != nil {
			return err
		}
		c.heard.Store(true)
		if !c.takeIn(m) {
			return fmt.Errorf("%w: %T is out of place", wire.ErrInvalid, m)
		}
	}
}

// takeIn reports whether the message was in its place.
func (c *conn) takeIn(m protocol.Message) bool {
	switch m := m.(type) {
	case protocol.Hello:
		return c.greeted(m)
	case protocol.Announce:
		return c.announced(m)
	case protocol.Ping:
		return c.pinged(m)
	case protocol.Reply:
		return c.replied(m)
	case protocol.News:
		return c.notified(m)
	case protocol.Heartbeat:
		return c.stepIf(c.established, func() {})
	}
	return false
}

// stepIf takes a step if the connection is ready for it, and reports false if it is not.
func (c *conn) stepIf(ready func() bool, input func()) bool {
	fits := true
	c.view.step(func() {
		fits = ready()
		if fits {
			input()
		}
	})
	return fits
}

func (c *conn) established() bool { return c.answering() || c.listening() }

// send writes a message, which counts as the given number.
func (c *conn) send(m protocol.Message, messages int) {
	c.enqueueCounted(c.view.codec.Encode(m), messages)
	c.flush()
}

func (c *conn) sendHeartbeat(m protocol.Message) {
	if c.enqueue(c.view.codec.Encode(m)) {
		c.view.stats.Heartbeats++
	}
	c.flush()
}

func (c *conn) enqueueCounted(frame []byte, messages int) {
	if c.enqueue(frame) {
		c.view.stats.Messages += uint64(messages)
		c.view.stats.MessageBytes += uint64(len(frame))
	}
}

// enqueue never waits. It reports whether the frame was taken.
func (c *conn) enqueue(frame []byte) bool {
	if len(c.backlog)+len(frame) > maxBacklog {
		c.giveUp()
	}
	if c.ctx.Err() != nil {
		return false
	}
	c.backlog = append(c.backlog, frame...)
	return true
}

// flush starts the writer, unless it runs. What gathers while it writes goes out as one batch.
func (c *conn) flush() {
	if !c.sending && (len(c.backlog) > 0 || c.finish) {
		c.sending = true
		c.view.tasks.Go(c.write)
	}
}

func (c *conn) giveUp() {
	if c.ctx.Err() == nil {
		c.view.stats.SlowPeers++
	}
	c.backlog = nil
	c.close()
}

func (c *conn) write() {
	for batch := c.nextBatch(); len(batch) > 0; batch = c.nextBatch() {
		err := c.stream.SetWriteDeadline(time.Now().Add(c.view.config.FailAfter))
		if err == nil {
			_, err = c.stream.Write(batch)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			c.view.mu.Lock()
			c.giveUp()
			c.view.mu.Unlock()
		}
		if err != nil {
			// The peer's last words, such as its farewell, may wait unread. The reader ends the
			// connection once it has had them.
			sleep(c.ctx, c.view.clock.tick)
			c.close()
			return
		}
	}
}

// nextBatch empties the backlog. If there is none, the writer must end.
func (c *conn) nextBatch() []byte {
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	batch := c.backlog
	c.backlog = nil
	c.sending = len(batch) > 0
	if !c.sending && c.finish {
		c.close()
	}
	return batch
}

// end closes the connection, and tells the machine. It counts the cause, unless this side had
// closed the connection for a reason of its own.
func (c *conn) end(peer string, cause error) {
	timedOut := errors.Is(context.Cause(c.ctx), os.ErrDeadlineExceeded)
	if timedOut {
		cause = fmt.Errorf("%w: %w", os.ErrDeadlineExceeded, cause)
	}
	if timedOut || c.ctx.Err() == nil {
		c.view.refuse(peer, cause)
	}
	c.close()
	c.view.step(func() {
		delete(c.view.conns, c)
		c.callerGone()
		c.callEnded(errors.Is(cause, os.ErrDeadlineExceeded))
	})
}
