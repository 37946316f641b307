// Package workload runs the synced map's public API under faults: random
// concurrent clients, whose histories are judged, and scripted cases.
package workload

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/checker/systems/syncedmap/backend"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
)

var errInjected = errors.New("injected failure")

// An interceptor stands between a replica and the database; run sends the batch on.
type interceptor func(ctx context.Context, batch *pgx.Batch, run func() error) error

// A link is one replica's way to the database. It is a pgdb.DB that can be hurt.
type link struct {
	db backend.Database
	// lag, if set before use, is called for each notification that arrives.
	lag func()

	refuseDials atomic.Bool
	pooled      atomic.Bool // new listeners hear nothing, as behind a transaction pooler
	open        atomic.Int32
	dials       atomic.Int32
	heard       atomic.Int32

	mu        sync.Mutex
	intercept interceptor
	listener  *listener
	sent      map[string]int // by statement name
}

func newLink(db backend.Database) *link { return &link{db: db, sent: map[string]int{}} }

func (l *link) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	return backend.Sender(l.send).SendBatch(ctx, batch)
}

func (l *link) send(ctx context.Context, batch *pgx.Batch) error {
	l.mu.Lock()
	intercept := l.intercept
	for _, query := range batch.QueuedQueries {
		l.sent[backend.Name(query.SQL)]++
	}
	l.mu.Unlock()
	run := func() error { return l.db.SendBatch(ctx, batch).Close() }
	if intercept == nil {
		return run()
	}
	return intercept(ctx, batch, run)
}

// count returns how many statements of a name have been sent.
func (l *link) count(name string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sent[name]
}

// on intercepts the batches that have one of the statements, or all if none is named.
func (l *link) on(intercept interceptor, statements ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.intercept = func(ctx context.Context, batch *pgx.Batch, run func() error) error {
		if len(statements) > 0 && backend.Find(batch, statements...) == nil {
			return run()
		}
		return intercept(ctx, batch, run)
	}
}

func (l *link) heal() { l.on(pass) }

func pass(_ context.Context, _ *pgx.Batch, run func() error) error { return run() }
func refuse(context.Context, *pgx.Batch, func() error) error       { return errInjected }

// refuseAt refuses only the nth batch, counting from 1.
func refuseAt(n int) interceptor {
	var seen atomic.Int32
	return func(_ context.Context, _ *pgx.Batch, run func() error) error {
		if int(seen.Add(1)) == n {
			return errInjected
		}
		return run()
	}
}

func hang(ctx context.Context, _ *pgx.Batch, _ func() error) error {
	<-ctx.Done()
	return ctx.Err()
}

func (l *link) dial(ctx context.Context) (pgbus.Listener, error) {
	l.dials.Add(1)
	if l.refuseDials.Load() {
		return nil, errInjected
	}
	conn, err := l.db.Dial(ctx)
	if err != nil {
		return nil, err
	}
	l.open.Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listener = &listener{Listener: conn, link: l}
	l.listener.deaf.Store(l.pooled.Load())
	return l.listener, nil
}

func (l *link) current() *listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.listener
}

// terminate has the server end the listener's session.
func (l *link) terminate(ctx context.Context) error { return l.db.Terminate(ctx, l.current().Listener) }

// silence kills the listener's session, and leaves its socket open.
func (l *link) silence() {
	current := l.current()
	current.deaf.Store(true)
	current.mute.Store(true)
}

type listener struct {
	pgbus.Listener
	link       *link
	deaf, mute atomic.Bool
}

func (l *listener) WaitForNotification(ctx context.Context) (*pgconn.Notification, error) {
	for {
		notification, err := l.Listener.WaitForNotification(ctx)
		if notification == nil {
			return nil, err
		}
		if l.deaf.Load() {
			continue
		}
		l.link.heard.Add(1)
		if l.link.lag != nil {
			l.link.lag()
		}
		return notification, ctx.Err() // as pgx may, when both come at once
	}
}

func (l *listener) Ping(ctx context.Context) error {
	if l.mute.Load() {
		return hang(ctx, nil, nil)
	}
	return l.Listener.Ping(ctx)
}

func (l *listener) Close(ctx context.Context) error {
	l.link.open.Add(-1)
	return l.Listener.Close(ctx)
}
