package pgbus

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/retry"
)

const (
	// A restore or a new schema replaces the secret's row, and perhaps the channel.
	tablesSQL = `(SELECT concat_ws(' ', pgbus_channel(), tableoid, xmin) FROM pgbus_secret)`

	// The server keeps every notification until each listener has taken it. So it
	// is told to drop this one if its socket stays full, as when the process is paused.
	listenSQL = `/* lockstep:listen */ DO $$ BEGIN
	PERFORM set_config('tcp_user_timeout', '%d', false), set_config('pgbus.tables', ` + tablesSQL + `, false);
	EXECUTE 'LISTEN ' || quote_ident(pgbus_channel());
END $$`

	heartbeatSQL = `/* lockstep:heartbeat */ DO $$ BEGIN
	IF current_setting('pgbus.tables') IS DISTINCT FROM ` + tablesSQL + ` THEN
		RAISE 'the tables of the bus were restored or created again';
	END IF;
	IF %d NOT IN (0, lockstep_server()) THEN
		RAISE 'the pool has moved to another server';
	END IF;
END $$`
)

var (
	errReconnected = errors.New("pgbus: the listener reconnected")
	errDiverted    = errors.New("the connection gives them to its OnNotification; Config.Dial must return one without")
)

// A Listener is a connection of the bus's own. A *pgx.Conn is one.
type Listener interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	WaitForNotification(ctx context.Context) (*pgconn.Notification, error)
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
	return dialLike(ctx, pool)
}

// dialLike connects as a pool does, through a copy of it, so that its hooks run.
// Only OnNotification is left out, which would take the bus's notifications.
func dialLike(ctx context.Context, pool *pgxpool.Pool) (Listener, error) {
	config := pool.Config()
	config.MinConns, config.MinIdleConns = 0, 0
	usersHook := config.BeforeConnect
	config.BeforeConnect = func(ctx context.Context, connection *pgx.ConnConfig) (err error) {
		if usersHook != nil {
			err = usersHook(ctx, connection)
		}
		connection.OnNotification = nil
		return err
	}
	own, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	defer own.Close()
	conn, err := own.Acquire(ctx)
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
	b.poolServer.Store(0) // the probe has just shown that both reach one server
	return listener, nil
}

func (b *Bus) startListening(ctx context.Context, listener Listener) error {
	patience := min(b.config.Timeout, 24*time.Hour) // the setting has 32 bits
	if _, err := listener.Exec(ctx, fmt.Sprintf(listenSQL, patience.Milliseconds())); err != nil {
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
			return fmt.Errorf("pgbus: wait for a test notification: %w", cmp.Or(err, errDiverted))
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
			err = b.listenForOneBeat(listener)
		}
		b.noteOutage(err)
		b.hangUp(listener)
		if b.life.Err() != nil || retry.Forever(b.life, redial, b.noteOutage) != nil {
			return
		}
		b.noteReconnection()
	}
}

// listenForOneBeat queues notifications until a heartbeat is due, and then checks
// the session, which can die and leave its socket open. A busy listener checks
// too: the server counts it as idle for as long as it sends nothing.
func (b *Bus) listenForOneBeat(listener Listener) error {
	beat, cancel := context.WithTimeout(b.life, b.config.Heartbeat)
	defer cancel()
	b.mu.Lock()
	b.beatDue, _ = beat.Deadline()
	b.mu.Unlock()
	for beat.Err() == nil {
		notification, err := listener.WaitForNotification(beat)
		if notification != nil { // pgx can return one together with an error
			b.enqueue(notification.Payload)
		} else if beat.Err() == nil {
			return fmt.Errorf("pgbus: wait for notifications: %w", cmp.Or(err, errDiverted))
		}
	}
	if b.life.Err() != nil {
		return ErrClosed
	}
	check, cancel := context.WithTimeout(b.life, b.config.Timeout)
	defer cancel()
	if _, err := listener.Exec(check, fmt.Sprintf(heartbeatSQL, b.poolServer.Load())); err != nil {
		return fmt.Errorf("pgbus: heartbeat: %w", err)
	}
	return nil
}

func (b *Bus) noteOutage(err error) {
	b.mu.Lock()
	b.outage = err
	b.beatDue = time.Time{}
	b.mu.Unlock()
	b.report("the listener is down", err)
}

// noteReconnection takes one step, so that no subject looks healthy in between.
func (b *Bus) noteReconnection() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.outage = nil
	b.stats.Reconnects++
	b.announceLoss(errReconnected, b.everyLane()...)
}
