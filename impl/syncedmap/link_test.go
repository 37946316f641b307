package syncedmap_test

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/internal/postgres"
)

// A link counts what passes over it, and a test can change its interceptor at any time.
type link struct {
	postgres.Link
	Pooled atomic.Bool // new listeners hear nothing, as behind a transaction pooler
	Dials  atomic.Int32
	Heard  atomic.Int32

	mu        sync.Mutex
	intercept postgres.Interceptor
	sent      map[string]int // by statement name
}

func newLink(db postgres.Database) *link {
	l := &link{sent: map[string]int{}}
	l.DB = db
	l.Intercept = l.send
	l.Lag = func() { l.Heard.Add(1) }
	l.Heal()
	return l
}

func (l *link) send(ctx context.Context, batch *pgx.Batch, run func() error) error {
	l.mu.Lock()
	intercept := l.intercept
	for _, query := range batch.QueuedQueries {
		l.sent[postgres.Name(query.SQL)]++
	}
	l.mu.Unlock()
	return intercept(ctx, batch, run)
}

// Count returns how many statements of a name have been sent.
func (l *link) Count(name string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sent[name]
}

// On intercepts the batches that have one of the statements, or all if none is named.
func (l *link) On(intercept postgres.Interceptor, statements ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.intercept = func(ctx context.Context, batch *pgx.Batch, run func() error) error {
		if len(statements) > 0 && postgres.Find(batch, statements...) == nil {
			return run()
		}
		return intercept(ctx, batch, run)
	}
}

// Heal ends the interception.
func (l *link) Heal() {
	l.On(func(_ context.Context, _ *pgx.Batch, run func() error) error { return run() })
}

func (l *link) Dial(ctx context.Context) (pgbus.Listener, error) {
	l.Dials.Add(1)
	listener, err := l.Link.Dial(ctx)
	if err == nil && l.Pooled.Load() {
		return deafListener{listener}, nil
	}
	return listener, err
}

type deafListener struct{ pgbus.Listener }

func (deafListener) WaitForNotification(ctx context.Context) (*pgconn.Notification, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// refuseBatch is an interceptor that fails every batch.
func refuseBatch(context.Context, *pgx.Batch, func() error) error { return postgres.ErrInjected }

// refuseBatchAt refuses only the nth batch, counting from 1.
func refuseBatchAt(n int) postgres.Interceptor {
	var seen atomic.Int32
	return func(_ context.Context, _ *pgx.Batch, run func() error) error {
		if int(seen.Add(1)) == n {
			return postgres.ErrInjected
		}
		return run()
	}
}

// hangBatch is an interceptor that never answers.
func hangBatch(ctx context.Context, _ *pgx.Batch, _ func() error) error {
	<-ctx.Done()
	return ctx.Err()
}

// Statements that only these tests send. The stand-in knows them by name.
const (
	// countSpillSQL counts the spill rows.
	countSpillSQL = `/* lockstep:count-spill */ SELECT count(*) FROM pgbus_spill`
	// rewindSQL sets the counter of family $1 to $2, as restoring a backup would.
	rewindSQL = `/* lockstep:rewind */ UPDATE syncstate_revisions SET revision = $2 WHERE family = $1`
)
