package pgbus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/retry"
)

const listenSQL = `/* lockstep:listen */ DO $$ BEGIN EXECUTE format('LISTEN %I', pgbus_channel()); END $$`

var (
	errReconnected = errors.New("pgbus: the listener reconnected")
	errOverflow    = errors.New("pgbus: subscribers are too slow, and the queue overflowed")
)

// A Listener is a connection of the bus's own. A *pgx.Conn is one.
type Listener interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	WaitForNotification(ctx context.Context) (*pgconn.Notification, error)
	Ping(ctx context.Context) error
	Close(ctx context.Context) error
}

func (b *Bus) dial(ctx context.Context) (Listener, error) {
	if b.config.Dial != nil {
		return b.config.Dial(ctx)
	}
	pool, ok := b.db.(*pgxpool.Pool)
	if !ok {
		return nil, errors.New("the handle is not a *pgxpool.Pool, so Config.Dial is required")
	}
	conn, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	return conn.Hijack(), nil
}

// connect returns a connection that has been seen to deliver notifications.
func (b *Bus) connect(ctx context.Context) (Listener, error) {
	ctx, cancel := context.WithTimeout(ctx, b.config.Timeout)
	defer cancel()
	listener, err := b.dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("pgbus: connect the listener: %w", err)
	}
	if err := b.startListening(ctx, listener); err != nil {
		b.hangUp(listener)
		return nil, err
	}
	return listener, nil
}

func (b *Bus) startListening(ctx context.Context, listener Listener) error {
	if _, err := listener.Exec(ctx, listenSQL); err != nil {
		return fmt.Errorf("pgbus: listen: %w", err)
	}
	// The probe leaves by another connection, as even a pooler returns a
	// session's own notifications to it.
	probe := "pgbus.probe." + rand.Text()
	if err := Publish(ctx, b.db, probe, nil); err != nil {
		return err
	}
	for {
		notification, err := listener.WaitForNotification(ctx)
		switch {
		case notification == nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return ErrNoDelivery
		case notification == nil:
			return fmt.Errorf("pgbus: wait for a test notification: %w", err)
		case strings.HasSuffix(notification.Payload, probe):
			return nil
		}
		b.enqueue(notification.Payload)
	}
}

func (b *Bus) hangUp(listener Listener) {
	ctx, cancel := context.WithTimeout(context.Background(), b.config.Timeout)
	defer cancel()
	_ = listener.Close(ctx) // the socket is closed even if the goodbye fails
}

// listen drains one connection after another until the bus closes.
func (b *Bus) listen(listener Listener) {
	redial := func() (err error) {
		listener, err = b.connect(b.life)
		return err
	}
	for {
		var err error
		for err == nil {
			err = b.awaitNotification(listener)
		}
		b.noteOutage(err)
		b.hangUp(listener)
		if b.life.Err() != nil || retry.Forever(b.life, redial, b.noteOutage) != nil {
			return
		}
		b.setOutage(nil)
		b.announceLoss(errReconnected)
	}
}

// awaitNotification queues one notification, or pings a silent connection: a
// session can die and leave its socket open.
func (b *Bus) awaitNotification(listener Listener) error {
	wait, cancel := context.WithTimeout(b.life, b.config.Heartbeat)
	defer cancel()
	notification, err := listener.WaitForNotification(wait)
	if notification != nil { // pgx can return one together with an error
		b.enqueue(notification.Payload)
		return b.life.Err()
	}
	if !errors.Is(wait.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("pgbus: wait for notifications: %w", err)
	}
	ping, cancel := context.WithTimeout(b.life, b.config.Timeout)
	defer cancel()
	if err := listener.Ping(ping); err != nil {
		return fmt.Errorf("pgbus: heartbeat: %w", err)
	}
	return nil
}

// enqueue never blocks, since a listener that stops reading fills the server's
// queue for everyone.
func (b *Bus) enqueue(notification string) {
	select {
	case b.queue <- notification:
	default:
		b.dropped(errOverflow)
	}
}

func (b *Bus) noteOutage(err error) {
	b.setOutage(err)
	b.report("the listener is down", err)
}

func (b *Bus) setOutage(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outage = err
}
