package syncedmap

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres/backend"
)

// inspection marks the context of a call that the driver makes only to look.
// It passes the gates, and its transaction is rolled back.
type inspection struct{}

// A process is one life of a replica: the real bus, store and map, on a gated database.
type process struct {
	*line
	driver *driver
	skew   time.Duration
	calls  sync.WaitGroup

	bus   *pgbus.Bus
	store *pgstore.ResponseMetadataStore
	cache *syncstate.Map[pgstore.ResponseMetadata]

	mu        sync.Mutex
	phase     string
	refuse    bool                                // fail the next write before it reaches the database
	writing   bool                                // a Set or Delete has not returned
	lastError error                               // of the last Set, Delete or Start
	mirror    map[string]pgstore.ResponseMetadata // built from OnApply alone
}

// start runs a new process up to its first hydrate.
func (d *driver) start(skew time.Duration) (p *process, err error) {
	p = &process{line: &line{db: d.db}, driver: d, skew: skew, phase: "starting", mirror: map[string]pgstore.ResponseMetadata{}}
	ctx, db, log := d.env.Context, backend.Sender(p.send), d.env.Log
	if p.bus, err = pgbus.Open(ctx, db, pgbus.Config{Dial: p.dial, Heartbeat: never, Timeout: never, Logger: log}); err != nil {
		return nil, err
	}
	p.store, err = pgstore.NewResponseMetadata(ctx, db, pgstore.ResponseConfig{
		Config: pgstore.Config{Timeout: never}, Retention: d.retention, SweepPeriod: never, Logger: log,
	})
	if err != nil {
		p.bus.Close()
		return nil, err
	}
	p.cache = syncstate.New(syncstate.Config[pgstore.ResponseMetadata]{
		Store: p.store, Bus: p.bus, OnApply: p.onApply, Reconcile: -1, Timeout: never, Logger: log,
	})
	p.calls.Go(func() {
		err := p.cache.Start(ctx)
		p.locked(func() { p.phase, p.lastError = "up", err })
	})
	return p, nil
}

func (p *process) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *process) onApply(event syncstate.Event[pgstore.ResponseMetadata]) {
	p.locked(func() {
		if p.mirror[event.Key] = event.Value; event.Deleted {
			delete(p.mirror, event.Key)
		}
	})
}

func (p *process) mirrors(snapshot map[string]pgstore.ResponseMetadata) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Equal(p.mirror, snapshot)
}

// exit ends the process. Nothing that it had in flight reaches the database.
func (p *process) exit() {
	p.gate.Open(func(point) error { return backend.ErrInjected })
	p.cache.Close()
	p.store.Close()
	p.bus.Close()
	p.calls.Wait()
	p.locked(func() { p.phase = "down" })
}

// send is the process's database handle.
func (p *process) send(ctx context.Context, batch *pgx.Batch) error {
	p.translateTimes(batch)
	run := func() error { return p.driver.db.SendBatch(ctx, batch).Close() }
	switch {
	case ctx.Value(inspection{}) != nil:
		rehearsePurge(batch)
		return run()
	case backend.Find(batch, "scan-responses") != nil:
		return p.holdScan(ctx, run)
	case backend.Find(batch, "write") != nil:
		var refuse bool
		if p.locked(func() { refuse, p.refuse = p.refuse, false }); refuse {
			return backend.ErrInjected
		}
		return errors.Join(run(), p.wait(ctx, writeReply))
	case backend.Find(batch, "publish") != nil:
		// A probe must arrive within the step that sends it.
		return errors.Join(run(), p.collect())
	}
	return run()
}

// rehearsePurge makes a batch that purges roll back. The procedure would commit,
// so the function inside it is called in its place.
func rehearsePurge(batch *pgx.Batch) {
	purge := backend.Find(batch, "purge-responses")
	if purge == nil {
		return
	}
	purge.SQL = strings.Replace(purge.SQL, "CALL response_sweep", "SELECT response_purge", 1)
	batch.QueuedQueries = []*pgx.QueuedQuery{{SQL: backend.BeginSQL}, purge, {SQL: backend.RollbackSQL}}
}

// translateTimes gives the process a clock of its own: any time that it sends
// is moved from the bubble's clock to the database's, plus the skew.
func (p *process) translateTimes(batch *pgx.Batch) {
	translate := func(t time.Time) time.Time { return p.driver.clock().Add(time.Until(t) + p.skew) }
	for _, query := range batch.QueuedQueries {
		for i, argument := range query.Arguments {
			switch times := argument.(type) {
			case time.Time:
				query.Arguments[i] = translate(times)
			case []time.Time:
				for j := range times {
					times[j] = translate(times[j])
				}
			}
		}
	}
}
