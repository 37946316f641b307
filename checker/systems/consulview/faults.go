package consulview

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/internal/lists"
)

// The faults that take Consul back in time. Each saves a snapshot, and restores it as it heals.
const (
	faultRestore = "restore" // onto the same servers
	faultRebuild = "rebuild" // onto new ones
)

// Faults implements checker.Faulty.
func (c *realConsul) Faults() map[string]checker.Fault {
	if c.cluster == nil {
		return nil
	}
	return map[string]checker.Fault{
		"kill":       c.killAll,
		"restart":    c.restartOne,
		"failover":   c.killLeader,
		"pause":      c.pauseLeader,
		"drop":       checker.Together(lists.Map(c.proxies, func(proxy *server.Proxy) checker.Fault { return proxy.Drop })...),
		faultRestore: func() (func() error, error) { return c.snapshot(c.cluster.Await) },
		faultRebuild: func() (func() error, error) { return c.snapshot(c.cluster.Rebuild) },
	}
}

// thenAwait returns a heal that ends only when every server serves again.
func (c *realConsul) thenAwait(heal func() error) func() error {
	return func() error {
		if err := heal(); err != nil {
			return err
		}
		return c.cluster.Await(context.Background())
	}
}

func (c *realConsul) killAll() (heal func() error, err error) {
	c.cluster.Kill()
	return func() error { return c.cluster.Restart(context.Background()) }, nil
}

func (c *realConsul) restartOne() (heal func() error, err error) {
	heal, err = c.cluster.Servers[rand.N(len(c.cluster.Servers))].Crash()
	return c.thenAwait(heal), err
}

// killLeader returns once the other two servers have a leader.
func (c *realConsul) killLeader() (heal func() error, err error) {
	leader, err := c.cluster.Leader(context.Background())
	if err != nil {
		return nil, err
	}
	if heal, err = leader.Crash(); err != nil {
		return nil, err
	}
	return c.thenAwait(heal), c.cluster.AwaitSuccessor(context.Background(), leader)
}

// pauseLeader leaves the Raft leader to wake up deposed, with requests waiting for it.
func (c *realConsul) pauseLeader() (heal func() error, err error) {
	leader, err := c.cluster.Leader(context.Background())
	if err != nil {
		return nil, err
	}
	if err := leader.Pause(); err != nil {
		return nil, err
	}
	return c.thenAwait(func() error {
		err := c.cluster.AwaitSuccessor(context.Background(), leader)
		return errors.Join(err, leader.Resume())
	}), nil
}

// snapshot saves one now. Healing prepares the cluster, and then restores it.
func (c *realConsul) snapshot(prepare func(context.Context) error) (heal func() error, err error) {
	ctx, first := context.Background(), c.cluster.Servers[0]
	saved, err := first.Save(ctx)
	if err != nil {
		return nil, err
	}
	if err := insist(ctx, func(ctx context.Context) error { return advanceIndex(ctx, c.client, c.prefix+"other") }); err != nil {
		return nil, err
	}
	return c.thenAwait(func() error {
		if err := prepare(ctx); err != nil {
			return err
		}
		return first.Restore(ctx, saved)
	}), nil
}
