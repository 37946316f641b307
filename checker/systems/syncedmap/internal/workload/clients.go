package workload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/internal/script"
	"github.com/lockstep/lockstep/model/tla"
)

// spillPadding makes a value too large for a notification.
var spillPadding = strings.Repeat("x", 6000)

// Histories returns the synced map's workloads.
func Histories() []checker.History {
	return []checker.History{
		checker.Workload[Plan, Record]{
			Name: "kv", Draw: drawPlan, Runs: 300, RealRuns: 20,
			Run:   func(env *checker.Env, plan Plan) (Record, error) { return play(env, plan, false) },
			Judge: judge,
		},
		checker.Workload[Plan, Record]{
			Name: "hot-key", Draw: drawHotPlan, Runs: 150, RealRuns: 5,
			Run:   func(env *checker.Env, plan Plan) (Record, error) { return play(env, plan, false) },
			Judge: judge,
		},
		checker.Workload[Plan, Record]{
			Name: "cached-reads-as-linearizable", Control: true, Draw: drawPlan, Runs: 100, RealRuns: 40,
			Run:   func(env *checker.Env, plan Plan) (Record, error) { return play(env, plan, true) },
			Judge: judgeLinearizable,
		},
		checker.Workload[RecoveryPlan, []Recovery]{
			Name: "recovery", Draw: drawRecoveryPlan, Runs: 100, RealRuns: 5, Run: playRecovery, Judge: judgeRecovery,
		},
		script.Workload("map", 100, 10, drawMapPlan, playMap),
		script.Workload("bus", 40, 6, drawBusPlan, playBus),
		script.Workload("services", 60, 15, drawServicesPlan, playServices),
		script.Workload("expiry", 30, 15, drawExpiryPlan, playExpiry),
	}
}

func openDatabase(env *checker.Env, pooled bool) (postgres.Database, error) {
	server, isReal := env.Server.(*postgres.Server)
	if !isReal {
		return postgres.StandinFor(env), nil
	}
	open := server.Open
	if pooled {
		open = server.OpenPooled
	}
	schema, err := open(env.Context)
	if err != nil {
		return nil, checker.Incomplete(err)
	}
	return schema, nil
}

func (p Plan) check() error {
	used := lists.Map(p.Clients, func(client Client) int { return client.Replica })
	hurt := lists.Map(p.Faults, func(fault Fault) int { return fault.Replica })
	return checkReplicas(p.Replicas, slices.Concat(used, hurt))
}

func checkReplicas(count int, named []int) error {
	if count < 1 || count > 16 || slices.ContainsFunc(named, func(replica int) bool { return replica < 0 || replica >= count }) {
		return errors.New("the plan must have 1 to 16 replicas, and name only those")
	}
	return nil
}

func play(env *checker.Env, plan Plan, trustCache bool) (Record, error) {
	if err := plan.check(); err != nil {
		return Record{}, err
	}
	c := newCluster(env, plan)
	c.trustCache = trustCache
	c.pooled = slices.ContainsFunc(plan.Faults, func(f Fault) bool { return f.Kind == postgres.FaultPooler })
	err := c.during(c.run)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.record.History = c.calls.History()
	return c.record, err
}

func (c *cluster) run() error {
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
	if err := c.persist(c.converged); err != nil {
		return fmt.Errorf("no convergence %v after the last fault: %w", patience, err)
	}
	// These reads put any lost write into the history.
	for _, key := range c.plan.keys() {
		if err := c.persist(func() error { return c.fetch(-1, c.nodes[0].current.Load().parent, key) }); err != nil {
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
		case "flush":
			c.flush(v, op.Key)
		case "update-abort":
			if err := c.abortUpdate(process, v, op.Key); err != nil {
				return err
			}
		case "set", "set-large", "set-impatient", "delete", "update", "create":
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

// keepWriting is one more client, which sets a key on a replica until stop is called.
func (c *cluster) keepWriting(n *node) (stop func()) {
	const firstProcess = 1_000_000 // beyond those of the plan's clients
	var stopped atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for !stopped.Load() {
			c.extraWrites++
			c.write(firstProcess+c.extraWrites, n.current.Load().parent, Op{Kind: "set", Key: c.plan.tenant() + "/x"})
			time.Sleep(50 * time.Millisecond)
		}
	})
	return func() {
		stopped.Store(true)
		writer.Wait()
	}
}

func (c *cluster) write(process int, v *view, op Op) {
	var revision int64
	ctx := context.WithValue(c.env.Context, revisionKey{}, &revision)
	value, key := item{Name: fmt.Sprint("v", process)}, strings.TrimPrefix(op.Key, v.prefix)
	if op.Value != 0 {
		value = item{Lead: strings.Repeat("x", int(op.Lead)), Name: fmt.Sprint("r", op.Value)}
	}
	switch op.Kind {
	case "set-large":
		value.Name += "+"
		value.Padding = spillPadding
	case "set-impatient":
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, 2*time.Millisecond)
		defer cancel()
	}
	invoke := func(name string) history.Call {
		return c.calls.Invoke(process, name, tla.String(op.Key), tla.String(value.Name))
	}
	var call history.Call
	var err error
	answer := history.Null
	switch op.Kind {
	case "delete":
		value = item{}
		call = c.calls.Invoke(process, "delete", tla.String(op.Key), history.Null)
		err = v.Delete(ctx, key)
	case "update":
		call = invoke("swap")
		_, err = v.Update(ctx, key, func(old item, found bool) (item, error) {
			answer = result(old, found)
			c.jitter(10 * time.Millisecond) // so that other writes come between
			return value, nil
		})
	case "create":
		call = invoke("create")
		answer = tla.Bool(true)
		err = v.Create(ctx, key, value)
	default:
		call = invoke("put")
		err = v.Set(ctx, key, value)
	}
	switch {
	case errors.Is(err, syncstate.ErrExists):
		call.OK(tla.Bool(false))
	case errors.Is(err, syncstate.ErrNotRunning), c.plan.Settings.Unstamped && errors.Is(err, errors.ErrUnsupported):
		call.Fail()
	case err != nil:
		call.Info()
	default:
		call.OK(answer)
		c.mu.Lock()
		c.sight(v, Sighting{Key: op.Key, Value: value.Name, AtLeast: revision, Wrote: true})
		c.mu.Unlock()
		c.readCache(-2-process, v, Op{Kind: "get", Key: op.Key})
	}
}

// abortUpdate is a read, since its function fails.
func (c *cluster) abortUpdate(process int, v *view, key string) error {
	call := c.calls.Invoke(process, "get", tla.String(key), history.Null)
	var answer tla.Value
	// The library has the same error for its own conflicts, and must not take this for one.
	abort := fmt.Errorf("aborted: %w", syncstate.ErrConflict)
	_, err := v.Update(c.env.Context, strings.TrimPrefix(key, v.prefix), func(old item, found bool) (item, error) {
		answer = result(old, found)
		return item{Name: "aborted"}, abort
	})
	if errors.Is(err, abort) {
		call.OK(answer)
	} else {
		call.Fail()
	}
	return script.Expect(err != nil, "%s's Update succeeded, though its function failed", v.name)
}

// flush notes what OnApply has been told of a key, which by then must be as new as the cache was.
func (c *cluster) flush(v *view, key string) {
	revision := v.Revision()
	if v.Flush(c.env.Context) != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !v.retired && !c.plan.Settings.NoHook {
		told := v.mirror[strings.TrimPrefix(key, v.prefix)]
		c.record.Sightings = append(c.record.Sightings, Sighting{View: v.hookName(), Key: key, Value: told.Name, AtLeast: revision})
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
	sighting.View = v.name
	if !v.retired {
		c.record.Sightings = append(c.record.Sightings, sighting)
	}
}
