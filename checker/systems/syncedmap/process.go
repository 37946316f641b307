package syncedmap

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/model/tla"
)

// inspection marks the context of a call that the driver makes only to look.
// It passes the gates, and its transaction is rolled back.
type inspection struct{}

// A process is one life of a replica: the real bus, store and map, on a gated database.
type process struct {
	line   line
	driver *driver
	skew   time.Duration

	bus   *pgbus.Bus
	store *pgstore.ResponseMetadataStore
	cache *syncstate.Map[pgstore.ResponseMetadata]

	starting checker.Call[error]
	writing  checker.Call[error] // a Set or a Delete
	refuse   atomic.Bool         // fail the next write before it reaches the database
	down     bool

	mu     sync.Mutex
	mirror map[string]pgstore.ResponseMetadata // built from OnApply alone
}

// start runs a new process up to its first hydrate.
func (d *driver) start(name tla.Value) (err error) {
	if old := d.processes[name.Text()]; old != nil && !old.down {
		return checker.Decline("%v is running", name)
	}
	p := &process{line: line{name: name, db: d.db}, driver: d, mirror: map[string]pgstore.ResponseMetadata{}}
	if d.env.Constants["FastClocks"].Has(name) {
		p.skew = tick
	}
	db := postgres.Sender(p.send)
	p.bus, err = p.line.openBus(d.env, db)
	if err != nil {
		return err
	}
	p.store, err = pgstore.NewResponseMetadata(d.env.Context, db, pgstore.ResponseConfig{
		Config: pgstore.Config{Timeout: never}, Retention: d.retention, SweepPeriod: never, Logger: d.env.Log,
	})
	if err != nil {
		p.bus.Close()
		return err
	}
	p.cache = syncstate.New(syncstate.Config[pgstore.ResponseMetadata]{
		Store: p.store, Bus: p.bus, OnApply: p.onApply, Reconcile: -1, Timeout: never, Logger: d.env.Log,
	})
	d.processes[name.Text()] = p
	return p.starting.Start(func() error { return p.cache.Start(d.env.Context) })
}

// phase is as the spec names it.
func (p *process) phase() string {
	switch {
	case p.down:
		return "down"
	case p.starting.Running():
		return "starting"
	}
	return "up"
}

func (p *process) onApply(event syncstate.Event[pgstore.ResponseMetadata]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.mirror[event.Key] = event.Value
	if event.Deleted {
		delete(p.mirror, event.Key)
	}
}

func (p *process) mirrors(snapshot map[string]pgstore.ResponseMetadata) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Equal(p.mirror, snapshot)
}

// exit ends the process. Nothing that it had in flight reaches the database.
func (p *process) exit() {
	p.line.gate.Open(func(point) error { return postgres.ErrInjected })
	p.cache.Close()
	p.store.Close()
	p.bus.Close()
	_, _ = p.starting.Wait(), p.writing.Wait() // they fail, with nobody to tell
	p.down = true
}

// send is the process's database handle.
func (p *process) send(ctx context.Context, batch *pgx.Batch) error {
	p.translateTimes(batch)
	switch {
	case ctx.Value(inspection{}) != nil:
		rehearsePurge(batch)
		return p.line.run(ctx, batch)
	case postgres.Find(batch, "write") == nil:
		return p.line.send(ctx, batch)
	case p.refuse.Swap(false):
		return postgres.ErrInjected
	}
	return errors.Join(p.line.run(ctx, batch), p.line.wait(ctx, writeReply))
}

// rehearsePurge makes a batch that purges roll back. The procedure would commit,
// so the function inside it is called in its place.
func rehearsePurge(batch *pgx.Batch) {
	purge := postgres.Find(batch, "purge-responses")
	if purge == nil {
		return
	}
	purge.SQL = strings.Replace(purge.SQL, "CALL response_sweep", "SELECT response_purge", 1)
	batch.QueuedQueries = []*pgx.QueuedQuery{{SQL: postgres.BeginSQL}, purge, {SQL: postgres.RollbackSQL}}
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
