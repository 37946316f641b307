package backend

import (
	"context"
	"errors"
	"sync"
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
	db Database
	// Lag, if set before use, is called for each notification that arrives.
	Lag func()

	RefuseDials atomic.Bool
	Pooled      atomic.Bool  // new listeners hear nothing, as behind a transaction pooler
	Listeners   atomic.Int32 // open now
	Dials       atomic.Int32
	Heard       atomic.Int32

	mu        sync.Mutex
	intercept Interceptor
	listener  *listener
	sent      map[string]int // by statement name
}

// NewLink returns a link that passes everything on.
func NewLink(db Database) *Link { return &Link{db: db, sent: map[string]int{}} }

// SendBatch runs a batch, through the interceptor if there is one.
func (l *Link) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	return Sender(l.send).SendBatch(ctx, batch)
}

func (l *Link) send(ctx context.Context, batch *pgx.Batch) error {
	l.mu.Lock()
	intercept := l.intercept
	for _, query := range batch.QueuedQueries {
		l.sent[Name(query.SQL)]++
	}
	l.mu.Unlock()
	run := func() error { return l.db.SendBatch(ctx, batch).Close() }
	if intercept == nil {
		return run()
	}
	return intercept(ctx, batch, run)
}

// Count returns how many statements of a name have been sent.
func (l *Link) Count(name string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sent[name]
}

// On intercepts the batches that have one of the statements, or all if none is named.
func (l *Link) On(intercept Interceptor, statements ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.intercept = func(ctx context.Context, batch *pgx.Batch, run func() error) error {
		if len(statements) > 0 && Find(batch, statements...) == nil {
			return run()
		}
		return intercept(ctx, batch, run)
	}
}

// Heal ends the interception.
func (l *Link) Heal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.intercept = nil
}

// Refuse is an [Interceptor] that fails every batch.
func Refuse(context.Context, *pgx.Batch, func() error) error { return ErrInjected }

// RefuseAt refuses only the nth batch, counting from 1.
func RefuseAt(n int) Interceptor {
	var seen atomic.Int32
	return func(_ context.Context, _ *pgx.Batch, run func() error) error {
		if int(seen.Add(1)) == n {
			return ErrInjected
		}
		return run()
	}
}

// Hang is an [Interceptor] that never answers.
func Hang(ctx context.Context, _ *pgx.Batch, _ func() error) error {
	<-ctx.Done()
	return ctx.Err()
}

// Dial opens a listener's connection.
func (l *Link) Dial(ctx context.Context) (pgbus.Listener, error) {
	l.Dials.Add(1)
	if l.RefuseDials.Load() {
		return nil, ErrInjected
	}
	conn, err := l.db.Dial(ctx)
	if err != nil {
		return nil, err
	}
	l.Listeners.Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listener = &listener{Listener: conn, link: l}
	l.listener.deaf.Store(l.Pooled.Load())
	return l.listener, nil
}

func (l *Link) current() *listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.listener
}

// Terminate has the server end the listener's session.
func (l *Link) Terminate(ctx context.Context) error { return l.db.Terminate(ctx, l.current().Listener) }

// Silence kills the listener's session, and leaves its socket open.
func (l *Link) Silence() {
	current := l.current()
	current.deaf.Store(true)
	current.mute.Store(true)
}

type listener struct {
	pgbus.Listener
	link       *Link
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
		l.link.Heard.Add(1)
		if l.link.Lag != nil {
			l.link.Lag()
		}
		return notification, ctx.Err() // as pgx may, when both come at once
	}
}

func (l *listener) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if l.mute.Load() {
		return pgconn.CommandTag{}, Hang(ctx, nil, nil)
	}
	return l.Listener.Exec(ctx, sql, args...)
}

func (l *listener) Close(ctx context.Context) error {
	l.link.Listeners.Add(-1)
	return l.Listener.Close(ctx)
}
