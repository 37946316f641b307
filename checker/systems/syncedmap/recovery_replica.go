package syncedmap

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres/backend"
)

const recoveryFamily = "recovery"

// A replica is the real bus, store and map of Recovery.tla. Its deltas are held
// between the bus and the map, so that they wait in the bus's own queue.
type replica struct {
	*line
	ctx   context.Context
	bus   *pgbus.Bus
	cache *syncstate.Map[int]
	calls sync.WaitGroup

	calling     atomic.Bool // a write has not returned
	handingOver atomic.Bool // the map has not returned from taking a delta
	stalled     atomic.Bool
	cutNext     atomic.Bool // the next write's link dies

	mu        sync.Mutex
	told      map[string]int // built from OnApply alone
	old       int            // what Update's function was last given
	lastError error          // of the last write or Start
}

// startReplica runs a replica up to its first hydrate.
func startReplica(env *checker.Env, db backend.Database) (*replica, error) {
	r := &replica{line: &line{db: db}, ctx: env.Context, told: map[string]int{}}
	handle := backend.Sender(r.send)
	store, err := pgstore.New(r.ctx, handle, recoveryFamily, pgstore.Config{Timeout: never})
	if err != nil {
		return nil, err
	}
	r.bus, err = pgbus.Open(r.ctx, handle, pgbus.Config{Dial: r.dial, Heartbeat: never, Timeout: never, Logger: env.Log})
	if err != nil {
		return nil, err
	}
	r.cache = syncstate.New(syncstate.Config[int]{
		Store: store, Bus: gatedBus{r.bus, r}, OnApply: r.onApply, Reconcile: -1, Timeout: never, Logger: env.Log,
	})
	r.call(func() error { return r.cache.Start(r.ctx) })
	return r, nil
}

func (r *replica) call(do func() error) {
	r.calling.Store(true)
	r.calls.Go(func() {
		defer r.calling.Store(false)
		err := do()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lastError = err
	})
}

// takeError returns the error of a call that has returned since it was last asked.
func (r *replica) takeError() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.lastError
	r.lastError = nil
	return err
}

func (r *replica) onApply(event syncstate.Event[int]) {
	if r.stalled.Load() {
		_ = r.wait(r.ctx, hookCall) // however it ends, the event is taken
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.told[event.Key] = event.Value
}

// update calls Update with a function that waits at the gate before it asks for its result.
func (r *replica) update(key string, result func() int) error {
	_, err := r.cache.Update(r.ctx, key, func(old int, _ bool) (int, error) {
		r.mu.Lock()
		r.old = old
		r.mu.Unlock()
		err := r.wait(r.ctx, updateFunction)
		return result(), err
	})
	return err
}

// send is the replica's database handle.
func (r *replica) send(ctx context.Context, batch *pgx.Batch) error {
	run := func() error { return r.db.SendBatch(ctx, batch).Close() }
	commit := backend.WatchCommit(batch)
	switch {
	case commit != nil && r.cutNext.Swap(false):
		if err := r.db.Abandon(batch); err != nil {
			return err
		}
		return backend.ErrInjected
	case commit != nil:
		if err := run(); err != nil || commit.Revision == 0 {
			return err
		}
		return r.wait(ctx, writeReply)
	case backend.Find(batch, "scan-entries") != nil:
		return r.holdScan(ctx, run)
	case backend.Find(batch, "publish") != nil:
		// A probe must arrive within the step that sends it.
		return errors.Join(run(), r.collect())
	}
	return run()
}

func (r *replica) close() {
	r.gate.Open(func(point) error { return backend.ErrInjected })
	r.cache.Close()
	r.bus.Close()
	r.calls.Wait()
}

// A gatedBus holds each delta, and each news of a loss, on its way to the map.
type gatedBus struct {
	*pgbus.Bus
	replica *replica
}

func (b gatedBus) Subscribe(subject string, receive func([]byte), missed func(error)) (func(), error) {
	if subject != syncstate.Subject(recoveryFamily) {
		return b.Bus.Subscribe(subject, receive, missed)
	}
	r := b.replica
	return b.Bus.Subscribe(subject, func(payload []byte) {
		if r.wait(r.ctx, deltaHandover) == nil {
			r.handingOver.Store(true)
			receive(payload)
			r.handingOver.Store(false)
		}
	}, func(cause error) {
		if r.wait(r.ctx, lossHandover) == nil {
			missed(cause)
		}
	})
}
