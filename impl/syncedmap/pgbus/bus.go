// Package pgbus broadcasts messages between replicas over PostgreSQL's LISTEN
// and NOTIFY.
//
// All subjects share one channel. Each subject's messages arrive in commit
// order, and no subject waits for another. A message too large for a
// notification travels through a spill row. Messages sent while the listener is
// down are lost, and subscribers are told so.
package pgbus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/names"
	"github.com/lockstep/lockstep/impl/syncedmap/internal/retry"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
)

// Size limits, in bytes.
const (
	MaxSubjectBytes = 255
	MaxPayloadBytes = 64 << 20
)

// Errors of a bus.
var (
	ErrClosed     = errors.New("pgbus: the bus is closed")
	ErrNoDelivery = errors.New("pgbus: LISTEN succeeded but notifications do not arrive, as happens behind a transaction pooler; give Config.Dial a direct connection")
)

const (
	publishSQL = `/* lockstep:publish */ SELECT pgbus_publish($1, coalesce($2::bytea, ''))`
	// A replica that dies while it purges keeps its rows locked, so the others skip them.
	purgeSpillSQL = `/* lockstep:purge-spill */
DELETE FROM pgbus_spill WHERE id IN (SELECT id FROM pgbus_spill WHERE created_at <= now() - $1::interval FOR UPDATE SKIP LOCKED)`

	spillLifetime    = 10 * time.Minute
	spillPurgePeriod = time.Minute
)

// Config tunes a bus. Every field is optional.
type Config struct {
	// Dial opens the listener's connection, with the same search path as the
	// pool. The default connects as the pool does, hooks included.
	Dial func(context.Context) (Listener, error)
	// Heartbeat is how often the listener checks that its session lives, that
	// the bus's tables were not replaced, and that the pool still reaches the same
	// server. The default is one second.
	Heartbeat time.Duration
	// Timeout bounds that check, a connection attempt and each query, and how
	// long the server waits for a listener that does not read. The default is 10 seconds.
	Timeout time.Duration
	// QueueSize is how many notifications of one subject may wait for slow
	// subscribers before some are dropped. The default is 4096.
	QueueSize int
	// Logger hears of background failures. The default is [slog.Default].
	Logger *slog.Logger
}

type subscriber struct {
	receive func([]byte)
	missed  func(error)
}

// A Bus pins one listener connection. It is safe for concurrent use.
type Bus struct {
	db     pgdb.DB
	config Config

	life    context.Context // ends at Close
	end     context.CancelFunc
	workers sync.WaitGroup

	poolServer atomic.Int64 // see notePoolServer; zero if unknown

	mu      sync.Mutex
	lanes   map[string]*lane // by subject
	outage  error
	beatDue time.Time // of the next heartbeat; zero between connections
	stats   Stats
}

// Open prepares the tables and starts listening. It fails with [ErrNoDelivery]
// if a test notification does not arrive. The context bounds only the call.
func Open(ctx context.Context, db pgdb.DB, config Config) (*Bus, error) {
	if config.Heartbeat < 0 || config.Timeout < 0 || config.QueueSize < 0 {
		return nil, errors.New("pgbus: Config.Heartbeat, Timeout and QueueSize must not be negative")
	}
	if err := pgdb.Prepare(ctx, db); err != nil {
		return nil, err
	}
	config.Heartbeat = cmp.Or(config.Heartbeat, time.Second)
	config.Timeout = cmp.Or(config.Timeout, 10*time.Second)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.QueueSize = cmp.Or(config.QueueSize, 4096)
	b := &Bus{db: db, config: config, lanes: map[string]*lane{}}
	listener, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	b.life, b.end = context.WithCancel(context.Background())
	b.workers.Go(func() { b.listen(listener) })
	b.workers.Go(func() { retry.Every(b.life, config.Heartbeat, b.notePoolServer) })
	b.workers.Go(func() { retry.Every(b.life, spillPurgePeriod, b.purgeSpill) })
	return b, nil
}

// Close stops the bus and waits for its work, so a subscriber must not call it.
// The database handle stays open.
func (b *Bus) Close() {
	b.end()
	b.workers.Wait()
}

// Publish sends payload to the subscribers of subject on every replica, this
// one included. They receive exactly these bytes.
func (b *Bus) Publish(ctx context.Context, subject string, payload []byte) error {
	if err := b.admit(subject); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, b.config.Timeout)
	defer cancel()
	return Publish(ctx, b.db, subject, payload)
}

// Publish is [Bus.Publish] for a sender that does not listen.
func Publish(ctx context.Context, db pgdb.DB, subject string, payload []byte) error {
	if err := checkSubject(subject); err != nil {
		return err
	}
	if len(payload) > MaxPayloadBytes {
		return fmt.Errorf("pgbus: %w: a message on %q has %d bytes, over the limit of %d", names.ErrInvalid, subject, len(payload), MaxPayloadBytes)
	}
	if err := pgdb.Exec(ctx, db, publishSQL, subject, payload); err != nil {
		return fmt.Errorf("pgbus: publish on %q: %w", subject, err)
	}
	return nil
}

// Subscribe calls receive for each message on subject, and missed when messages
// may have been lost. A subject's subscribers take turns on one goroutine, and
// share each payload, which they must not change.
func (b *Bus) Subscribe(subject string, receive func(payload []byte), missed func(cause error)) (unsubscribe func(), err error) {
	if err := b.admit(subject); err != nil {
		return nil, err
	}
	if receive == nil || missed == nil {
		return nil, fmt.Errorf("pgbus: %w: a subscriber to %q needs both receive and missed", names.ErrInvalid, subject)
	}
	added := &subscriber{receive, missed}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lanes[subject] == nil {
		b.lanes[subject] = &lane{subject: subject}
	}
	l := b.lanes[subject]
	l.subscribers = append(slices.Clip(l.subscribers), added)
	return func() { b.unsubscribe(subject, added) }, nil
}

func (b *Bus) unsubscribe(subject string, gone *subscriber) {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.lanes[subject]
	if l == nil {
		return
	}
	l.subscribers = slices.DeleteFunc(slices.Clone(l.subscribers), func(s *subscriber) bool { return s == gone })
	if len(l.subscribers) == 0 {
		delete(b.lanes, subject)
	}
}

func (b *Bus) admit(subject string) error {
	if b.life.Err() != nil {
		return ErrClosed
	}
	return checkSubject(subject)
}

func checkSubject(subject string) error {
	if err := names.Check("subject", subject, MaxSubjectBytes); err != nil {
		return fmt.Errorf("pgbus: %w", err)
	}
	return nil
}

func (b *Bus) purgeSpill() {
	ctx, cancel := context.WithTimeout(b.life, b.config.Timeout)
	defer cancel()
	if err := pgdb.Exec(ctx, b.db, purgeSpillSQL, spillLifetime); err != nil {
		b.report("spill rows were not purged", err)
	}
}

func (b *Bus) report(message string, err error) {
	if b.life.Err() == nil {
		b.config.Logger.Warn("pgbus: "+message, "error", err)
	}
}
