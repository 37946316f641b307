package workload

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/checker/systems/syncedmap/backend"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/model/tla"
)

// spillPadding makes a value too large for a notification.
var spillPadding = strings.Repeat("x", 6000)

// Histories returns the synced map's workloads.
func Histories() []checker.History {
	return []checker.History{
		checker.Workload[Plan, Record]{
			Name: "kv", Draw: drawPlan, Runs: 100, RealRuns: 20,
			Run:   func(env *checker.Env, plan Plan) (Record, error) { return play(env, plan, false) },
			Judge: judge,
		},
		checker.Workload[Plan, Record]{
			Name: "cached-reads-as-linearizable", Control: true, Draw: drawPlan, Runs: 100, RealRuns: 40,
			Run:   func(env *checker.Env, plan Plan) (Record, error) { return play(env, plan, true) },
			Judge: judgeLinearizable,
		},
		checker.Workload[Inputs, Failures]{Name: "api", Draw: drawInputs, Run: runCases, Judge: judgeCases, Runs: 2, RealRuns: 1},
	}
}

func openDatabase(env *checker.Env) (backend.Database, error) {
	server, _ := env.Server.(*backend.Server)
	db, err := backend.Open(env.Context, server)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", checker.ErrIncomplete, err)
	}
	return db, nil
}

func (p Plan) check() error {
	inRange := func(replica int) bool { return 0 <= replica && replica < p.Replicas }
	if p.Replicas < 1 || p.Replicas > 16 ||
		slices.ContainsFunc(p.Clients, func(c Client) bool { return !inRange(c.Replica) }) ||
		slices.ContainsFunc(p.Faults, func(f Fault) bool { return !inRange(f.Replica) }) {
		return errors.New("the plan must have 1 to 16 replicas, and name only those")
	}
	return nil
}

func play(env *checker.Env, plan Plan, trustCache bool) (record Record, err error) {
	if err := plan.check(); err != nil {
		return record, err
	}
	c := &cluster{env: env, plan: plan, trustCache: trustCache, random: rand.New(rand.NewPCG(plan.Jitter, 0))}
	if c.db, err = openDatabase(env); err != nil {
		return record, err
	}
	err = c.run()
	for _, n := range c.nodes {
		n.current.Load().close()
		if open := n.link.open.Load(); open != 0 {
			err = errors.Join(err, fmt.Errorf("a closed bus left %d listener connections open", open))
		}
	}
	time.Sleep(100 * time.Millisecond) // for commits whose callers gave up
	c.mu.Lock()
	defer c.mu.Unlock()
	c.record.History = c.calls.History()
	return c.record, errors.Join(err, c.db.Close())
}

func (c *cluster) run() error {
	for range c.plan.Replicas {
		n := c.newNode()
		if err := c.boot(n); err != nil {
			return err
		}
		c.nodes = append(c.nodes, n)
	}
	var actors errgroup.Group
	for id, client := range c.plan.Clients {
		actors.Go(func() error { return c.runClient(id, client) })
	}
	actors.Go(func() error {
		for _, fault := range c.plan.Faults {
			time.Sleep(time.Duration(fault.After) * time.Millisecond)
			if err := c.injure(fault); err != nil {
				return err
			}
		}
		return nil
	})
	if err := actors.Wait(); err != nil {
		return err
	}
	if err := persist(c.converged); err != nil {
		return fmt.Errorf("no convergence %v after the last fault: %w", patience, err)
	}
	// These reads put any lost write into the history.
	for _, key := range keys {
		if err := persist(func() error { return c.fetch(-1, c.nodes[0].current.Load().parent, key) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) runClient(id int, client Client) error {
	for i, op := range client.Ops {
		time.Sleep(time.Duration(op.After) * time.Millisecond)
		current := c.nodes[client.Replica].current.Load()
		v := current.parent
		if client.Tenant && strings.HasPrefix(op.Key, current.child.prefix) {
			v = current.child
		}
		// A call with no known end stays open, so each gets a process of its own.
		process := id*1000 + i
		switch op.Kind {
		case "set", "set-large", "set-impatient", "delete":
			c.write(process, v, op)
		case "fetch":
			_ = c.fetch(process, v, op.Key) // recorded as failed
		case "get", "snapshot":
			c.readCache(process, v, op)
		case "refresh":
			v.Refresh()
		default:
			return fmt.Errorf("the plan has an unknown operation %q", op.Kind)
		}
	}
	return nil
}

func (c *cluster) write(process int, v *view, op Op) {
	var revision int64
	ctx := context.WithValue(c.env.Context, revisionKey{}, &revision)
	value, key := item{Name: fmt.Sprint("v", process)}, strings.TrimPrefix(op.Key, v.prefix)
	switch op.Kind {
	case "set-large":
		value.Padding = spillPadding
	case "set-impatient":
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*time.Millisecond)
		defer cancel()
	}
	var call history.Call
	var err error
	if op.Kind == "delete" {
		value, call = item{}, c.calls.Invoke(process, "delete", tla.String(op.Key), history.Null)
		err = v.Delete(ctx, key)
	} else {
		call = c.calls.Invoke(process, "put", tla.String(op.Key), tla.String(value.Name))
		err = v.Set(ctx, key, value)
	}
	switch {
	case errors.Is(err, syncstate.ErrNotRunning):
		call.Fail()
	case err != nil:
		call.Info()
	default:
		call.OK(history.Null)
		c.mu.Lock()
		c.sight(v, Sighting{Key: op.Key, Value: value.Name, AtLeast: revision, Wrote: true})
		c.mu.Unlock()
		c.readCache(-2-process, v, Op{Kind: "get", Key: op.Key})
	}
}

func (c *cluster) fetch(process int, v *view, key string) error {
	call := c.calls.Invoke(process, "get", tla.String(key), history.Null)
	value, found, err := v.Fetch(c.env.Context, strings.TrimPrefix(key, v.prefix))
	if err != nil {
		call.Fail()
		return err
	}
	call.OK(result(value, found))
	return nil
}

func result(value item, found bool) tla.Value {
	if !found {
		return history.Null
	}
	return tla.String(value.Name)
}

// readCache reads under the cluster's lock, so that sightings are in their true order.
func (c *cluster) readCache(process int, v *view, op Op) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var call history.Call
	if c.trustCache {
		call = c.calls.Invoke(process, "get", tla.String(op.Key), history.Null)
	}
	revision, key := v.Revision(), strings.TrimPrefix(op.Key, v.prefix)
	value, found := v.Get(key)
	if op.Kind == "snapshot" {
		value, found = v.Snapshot()[key]
	}
	if c.trustCache {
		call.OK(result(value, found))
	}
	c.sight(v, Sighting{Key: op.Key, Value: value.Name, AtLeast: revision})
}

// sight needs the cluster's lock. A closed map promises nothing.
func (c *cluster) sight(v *view, sighting Sighting) {
	if sighting.View = v.name; !v.retired {
		c.record.Sightings = append(c.record.Sightings, sighting)
	}
}
