package syncedmap

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/model/tla"
)

const recoveryFamily = "recovery"

// A replica is the real bus, store and map of Recovery.tla. Its deltas are held
// between the bus and the map, so that they wait in the bus's own queue.
type replica struct {
	line  line
	ctx   context.Context
	bus   *pgbus.Bus
	cache *syncstate.Map[int]
	call  checker.Call[error] // Start, or a write

	handingOver atomic.Bool // the map has not returned from taking a delta
	stalled     atomic.Bool
	cutNext     atomic.Bool // the next write's link dies

	mu   sync.Mutex
	told map[string]int // built from OnApply alone
	old  int            // what Update's function was last given
}

// startReplica runs a replica up to its first hydrate.
func startReplica(env *checker.Env, name tla.Value, db postgres.Database) (*replica, error) {
	r := &replica{line: line{name: name, db: db}, ctx: env.Context, told: map[string]int{}}
	handle := postgres.Sender(r.send)
	store, err := pgstore.New(r.ctx, handle, recoveryFamily, pgstore.Config{Timeout: never})
	if err != nil {
		return nil, err
	}
	r.bus, err = r.line.openBus(env, handle)
	if err != nil {
		return nil, err
	}
	r.cache = syncstate.New(syncstate.Config[int]{
		Store: store, Bus: gatedBus{r.bus, r}, OnApply: r.onApply, Reconcile: -1, Timeout: never, Logger: env.Log,
	})
	return r, r.call.Start(func() error { return r.cache.Start(r.ctx) })
}

func (r *replica) onApply(event syncstate.Event[int]) {
	if r.stalled.Load() {
		_ = r.line.wait(r.ctx, hookCall) // however it ends, the event is taken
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
		err := r.line.wait(r.ctx, updateFunction)
		return result(), err
	})
	return err
}

// send is the replica's database handle.
func (r *replica) send(ctx context.Context, batch *pgx.Batch) error {
	commit := postgres.WatchCommit(batch)
	if commit == nil {
		return r.line.send(ctx, batch)
	}
	if r.cutNext.Swap(false) {
		return cmp.Or(r.line.db.Abandon(batch), postgres.ErrInjected)
	}
	if err := r.line.run(ctx, batch); err != nil || commit.Revision == 0 {
		return err
	}
	return r.line.wait(ctx, writeReply)
}

func (r *replica) close() {
	r.line.gate.Open(func(point) error { return postgres.ErrInjected })
	r.cache.Close()
	r.bus.Close()
	_ = r.call.Wait() // it fails, with nobody to tell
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
		if r.line.wait(r.ctx, deltaHandover) == nil {
			r.handingOver.Store(true)
			receive(payload)
			r.handingOver.Store(false)
		}
	}, func(cause error) {
		if r.line.wait(r.ctx, lossHandover) == nil {
			missed(cause)
		}
	})
}
