package postgres

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
)

// ErrInjected is the failure of a call that a [Link] refused.
var ErrInjected = errors.New("injected failure")

// An Interceptor stands between a replica and the database; run sends the batch on.
type Interceptor func(ctx context.Context, batch *pgx.Batch, run func() error) error

// A Link is one replica's way to the database. It is a pgdb.DB that can be hurt.
type Link struct {
	DB Database
	// Intercept, if set before use, is given every batch.
	Intercept Interceptor
	// Lag, if set before use, is called for each notification that arrives.
	Lag func()

	RefuseDials atomic.Bool
	Listeners   atomic.Int32 // open now

	latest atomic.Pointer[listener]
}

// SendBatch runs a batch, through the interceptor if there is one.
func (l *Link) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	run := func() error { return l.DB.SendBatch(ctx, batch).Close() }
	if l.Intercept == nil {
		return &results{err: run()}
	}
	return &results{err: l.Intercept(ctx, batch, run)}
}

// Dial opens a listener's connection.
func (l *Link) Dial(ctx context.Context) (pgbus.Listener, error) {
	if l.RefuseDials.Load() {
		return nil, ErrInjected
	}
	conn, err := l.DB.Dial(ctx)
	if err != nil {
		return nil, err
	}
	l.Listeners.Add(1)
	opened := &listener{Listener: conn, link: l}
	l.latest.Store(opened)
	return opened, nil
}

// Terminate has the server end the listener's session.
func (l *Link) Terminate(ctx context.Context) error {
	return l.DB.Terminate(ctx, l.latest.Load().Listener)
}

// Silence kills the listener's session, and leaves its socket open.
func (l *Link) Silence() { l.latest.Load().silent.Store(true) }

type listener struct {
	pgbus.Listener
	link   *Link
	silent atomic.Bool
}

func (l *listener) WaitForNotification(ctx context.Context) (*pgconn.Notification, error) {
	for {
		notification, err := l.Listener.WaitForNotification(ctx)
		if notification == nil {
			return nil, err
		}
		if l.silent.Load() {
			continue
		}
		if l.link.Lag != nil {
			l.link.Lag()
		}
		return notification, ctx.Err() // as pgx may, when both come at once
	}
}

func (l *listener) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if l.silent.Load() {
		<-ctx.Done()
		return pgconn.CommandTag{}, ctx.Err()
	}
	return l.Listener.Exec(ctx, sql, args...)
}

func (l *listener) Close(ctx context.Context) error {
	l.link.Listeners.Add(-1)
	return l.Listener.Close(ctx)
}
