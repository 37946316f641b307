package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

const (
	heartbeat = 300 * time.Millisecond
	timeout   = time.Second
	// patience is how long replicas get to recover once the faults have ended.
	patience = time.Minute
)

// An item is a map's value. Its name tells it from the plan's other values.
type item struct {
	Lead    string `json:"lead,omitempty"`
	Name    string `json:"name"`
	Padding string `json:"padding,omitempty"`
}

// A cluster is one run of a Plan.
type cluster struct {
	env   *checker.Env
	plan  Plan
	db    postgres.Database
	nodes []*node
	calls history.Recorder
	// trustCache records cached reads as if they were linearizable.
	trustCache bool
	// pooled sends everything but the listeners through pgbouncer.
	pooled bool

	mu     sync.Mutex
	random *rand.Rand
	record Record
	lives  int

	extraWrites int // made by keepWriting
}

// A node is a replica, through all its lives.
type node struct {
	link    *postgres.Link
	fault   atomic.Value // the kind of the link's fault
	current atomic.Pointer[life]
}

type life struct {
	parent, child *view
	store         syncstate.StampedStore
	close         func()
}

// A view is one map, whose cached reads are judged together.
type view struct {
	*syncstate.Map[item]
	name, prefix string
	// These two are guarded by the cluster's lock.
	retired bool
	mirror  map[string]item
}

func (v *view) hookName() string { return v.name + "'s OnApply" }

func newCluster(env *checker.Env, plan Plan) *cluster {
	return &cluster{env: env, plan: plan, random: rand.New(rand.NewPCG(plan.Jitter, 0))}
}

// during starts the replicas on an empty database, and ends them after the work.
func (c *cluster) during(work func() error) (err error) {
	c.db, err = openDatabase(c.env, c.pooled)
	if err != nil {
		return err
	}
	err = c.bootAll()
	if err == nil {
		err = work()
	}
	for _, n := range c.nodes {
		n.current.Load().close()
		if open := n.link.Listeners.Load(); open != 0 {
			err = errors.Join(err, fmt.Errorf("a closed bus left %d listener connections open", open))
		}
	}
	// Commits go on after their callers have given up.
	if c.env.Server == nil {
		time.Sleep(patience)
	} else {
		time.Sleep(100 * time.Millisecond)
	}
	return errors.Join(err, c.db.Close())
}

func (c *cluster) bootAll() error {
	for range c.plan.Replicas {
		n := c.newNode()
		if err := c.boot(n); err != nil {
			return err
		}
		c.nodes = append(c.nodes, n)
	}
	return nil
}

func (c *cluster) coarse() bool { return c.plan.Delays == coarseDelays || c.plan.Delays == noDelays }

func (c *cluster) jitter(limit time.Duration) {
	c.mu.Lock()
	delay := time.Duration(c.random.Int64N(int64(limit)))
	straggles := c.plan.Delays == longTails && c.random.IntN(6) == 0
	c.mu.Unlock()
	switch {
	case c.plan.Delays == noDelays:
		delay = 0
	case c.plan.Delays == coarseDelays:
		delay = (delay / 2).Truncate(time.Millisecond)
	case straggles:
		delay *= 10
	case c.plan.Delays == longTails:
		delay /= 4
	}
	time.Sleep(delay)
}

func (c *cluster) newNode() *node {
	n := &node{link: &postgres.Link{DB: c.db}}
	n.fault.Store("")
	n.link.Lag = func() { c.jitter(4 * time.Millisecond) }
	n.link.Intercept = func(_ context.Context, batch *pgx.Batch, run func() error) error {
		delay := 3 * time.Millisecond
		if n.fault.Load() == "slow-calls" {
			delay *= 10
		}
		c.jitter(delay)
		if n.fault.Load() == "refuse-calls" {
			return postgres.ErrInjected
		}
		err := c.runAndLog(batch, run)
		c.jitter(delay)
		if n.fault.Load() == "lose-replies" {
			return postgres.ErrInjected
		}
		return err
	}
	return n
}

// runAndLog notes what a batch committed, as the database saw it.
func (c *cluster) runAndLog(batch *pgx.Batch, run func() error) error {
	commit := postgres.WatchCommit(batch)
	if commit == nil {
		return run()
	}
	var changes []struct {
		Key   string
		Value item
	}
	if err := json.Unmarshal(fmt.Appendf(nil, "[%s]", commit.Changes), &changes); err != nil {
		return err
	}
	err := run()
	if err == nil && commit.Revision == 0 {
		return nil // a conflict, so nothing was written
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, change := range changes {
		version := Version{Key: change.Key, Value: change.Value.Name, Uncertain: err != nil}
		if err == nil {
			version.Revision = commit.Revision - int64(len(changes)-1-i)
		}
		c.record.Versions = append(c.record.Versions, version)
	}
	return err
}

// boot starts a new life, and tries again for as long as faults prevent that.
func (c *cluster) boot(n *node) error {
	return c.persist(func() error {
		l := &life{close: func() {}}
		if err := c.wire(n, l); err != nil {
			l.close()
			return err
		}
		n.current.Store(l)
		return nil
	})
}

func (l *life) closeFirst(closeNewest func()) {
	rest := l.close
	l.close = sync.OnceFunc(func() {
		closeNewest()
		rest()
	})
}

func (c *cluster) wire(n *node, l *life) error {
	ctx, cancel := context.WithTimeout(c.env.Context, 10*timeout)
	defer cancel()
	bus, err := pgbus.Open(ctx, n.link, pgbus.Config{
		Dial: n.link.Dial, Heartbeat: c.setting(heartbeat), Timeout: c.setting(timeout), QueueSize: c.plan.QueueSize, Logger: c.env.Log,
	})
	if err != nil {
		return err
	}
	l.closeFirst(bus.Close)
	config := pgstore.Config{Timeout: c.setting(timeout)}
	if c.plan.Responses {
		store, err := pgstore.NewResponseMetadata(ctx, n.link, pgstore.ResponseConfig{Config: config, Logger: c.env.Log})
		if err != nil {
			return err
		}
		l.store = store
		l.closeFirst(store.Close)
	} else if l.store, err = pgstore.New(ctx, n.link, "items", config); err != nil {
		return err
	}
	if l.parent, err = c.startView(ctx, n, l, bus, ""); err != nil {
		return err
	}
	l.child, err = c.startView(ctx, n, l, bus, c.plan.tenant())
	return err
}

// setting returns a duration for a Config, unless the plan leaves those unset.
func (c *cluster) setting(d time.Duration) time.Duration {
	if c.plan.Settings.Defaults {
		return 0
	}
	return d
}

func (c *cluster) startView(ctx context.Context, n *node, l *life, bus *pgbus.Bus, tenant string) (*view, error) {
	c.mu.Lock()
	c.lives++
	v := &view{name: fmt.Sprintf("map %d", c.lives), mirror: map[string]item{}}
	c.mu.Unlock()
	if tenant != "" {
		v.prefix = syncstate.TenantKey(tenant, "")
	}
	settings := c.plan.Settings
	config := syncstate.Config[item]{
		Store: revealingStore{l.store}, Bus: bus, Tenant: tenant, Logger: c.env.Log,
		Reconcile: cmp.Or(time.Duration(settings.Reconcile)*time.Millisecond, c.setting(-1)),
		Timeout:   c.setting(timeout), BacklogBytes: settings.BacklogBytes,
		OnApply: func(event syncstate.Event[item]) {
			if n.fault.Load() == "slow-subscriber" {
				c.jitter(50 * time.Millisecond)
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			v.mirror[event.Key] = event.Value
			if event.Deleted {
				delete(v.mirror, event.Key)
			}
			c.record.Sightings = append(c.record.Sightings, Sighting{View: v.hookName(), Key: v.prefix + event.Key, Value: event.Value.Name})
		},
	}
	if settings.Unstamped {
		config.Store = struct{ syncstate.Store }{config.Store}
	}
	if settings.NoBus {
		config.Bus = nil
	}
	if settings.NoHook {
		config.OnApply = nil
	}
	v.Map = syncstate.New(config)
	l.closeFirst(func() {
		c.mu.Lock()
		v.retired = true
		c.mu.Unlock()
		v.Close()
	})
	return v, v.Start(ctx)
}

// revealingStore tells the client the revision that its write was given.
type revealingStore struct{ syncstate.StampedStore }

type revisionKey struct{}

func (s revealingStore) Commit(ctx context.Context, change syncstate.Change, expected *syncstate.Expectation) (syncstate.Position, error) {
	at, err := s.StampedStore.Commit(ctx, change, expected)
	reveal(ctx, at.Revision)
	return at, err
}

func (s revealingStore) Write(ctx context.Context, change syncstate.Change) (int64, error) {
	revision, err := s.StampedStore.Write(ctx, change)
	reveal(ctx, revision)
	return revision, err
}

func reveal(ctx context.Context, revision int64) {
	if place, asked := ctx.Value(revisionKey{}).(*int64); asked {
		*place = revision
	}
}

func (c *cluster) injure(fault Fault) error {
	n := c.nodes[fault.Replica]
	ctx, cancel := context.WithTimeout(c.env.Context, 10*timeout)
	defer cancel()
	lasting := time.Duration(fault.For) * time.Millisecond
	// A call of the nemesis's own may fail after a restart, which only spares the replica.
	switch fault.Kind {
	case "lose-replies", "refuse-calls", "slow-calls", "slow-subscriber":
		n.fault.Store(fault.Kind)
		defer n.fault.Store("")
	case "isolate":
		n.link.RefuseDials.Store(true)
		defer n.link.RefuseDials.Store(false)
		_ = n.link.Terminate(ctx)
	case "terminate-listener":
		_ = n.link.Terminate(ctx)
	case "silence-listener":
		n.link.Silence()
	case "garble":
		_ = pgdb.Exec(ctx, c.db, postgres.NotifySQL, "not a message")
	case "restart-replica":
		n.current.Load().close()
		time.Sleep(lasting)
		return c.boot(n)
	default:
		if fault.Kind == postgres.FaultCutWrite {
			defer c.keepWriting(n)() // the clients may have finished
		}
		// Many of the server's faults end before any timeout unless they are drawn out.
		return c.env.Hurt(fault.Kind, 6*lasting)
	}
	time.Sleep(lasting)
	return nil
}

// converged returns an error unless every map is healthy, and it and its events equal the table.
func (c *cluster) converged() error {
	ctx, cancel := context.WithTimeout(c.env.Context, timeout)
	defer cancel()
	table, revision, err := postgres.Table[item](ctx, c.nodes[0].current.Load().store)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.nodes {
		for _, v := range []*view{n.current.Load().parent, n.current.Load().child} {
			want := map[string]item{}
			for key, value := range table {
				if own, visible := strings.CutPrefix(key, v.prefix); visible {
					want[own] = value
				}
			}
			told := c.plan.Settings.NoHook || maps.Equal(v.mirror, want)
			if got := v.Snapshot(); !maps.Equal(got, want) || !told || v.Revision() != revision {
				return fmt.Errorf("%s has %.20v at revision %d, and OnApply has seen %.20v, but the table has %.20v at revision %d",
					v.name, got, v.Revision(), v.mirror, want, revision)
			}
			if err := v.Health(); err != nil {
				return fmt.Errorf("%s equals the table, but: %w", v.name, err)
			}
		}
	}
	return nil
}

// persist repeats a check until it passes, and otherwise returns its last error.
func (c *cluster) persist(check func() error) error {
	return checker.Persist(c.env.Context, patience, check)
}
