package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/freeport"
	"github.com/lockstep/lockstep/internal/lists"
)

const (
	clusterSize = 3
	// patience bounds the wait for an election, on a busy machine.
	patience    = 90 * time.Second
	callTimeout = 10 * time.Second
)

// Cluster is three durable servers, which outlast the loss of one.
type Cluster struct {
	Servers []*Agent
}

// StartCluster runs three servers, and waits until each can make a session.
func StartCluster(ctx context.Context, options Options) (*Cluster, error) {
	var c *Cluster
	err := freeport.Retry(func() error {
		c = &Cluster{}
		if err := c.start(ctx, options); err != nil {
			return errors.Join(err, c.Close())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, options Options) error {
	all, err := freePorts(clusterSize)
	if err != nil {
		return err
	}
	dir := options.Dir
	for i, ports := range all {
		name := fmt.Sprint("lockstep-", i)
		options.Dir = filepath.Join(dir, name)
		if err := os.RemoveAll(options.Dir); err != nil { // an earlier try's data has other ports
			return err
		}
		if err := os.Mkdir(options.Dir, 0o700); err != nil {
			return err
		}
		mode := []string{
			"-server", fmt.Sprint("-bootstrap-expect=", clusterSize), "-data-dir=" + filepath.Join(options.Dir, dataDir),
			"-node=" + name, "-retry-interval=100ms",
			// A rebuilt server must be the node that the snapshot knows, or its sessions would end.
			fmt.Sprintf("-node-id=00000000-0000-4000-8000-%012d", i+1),
		}
		for _, peer := range all {
			if peer != ports {
				mode = append(mode, "-retry-join="+loopback(peer.Gossip))
			}
		}
		a, err := launch(ctx, options, ports, mode, (*Agent).answers)
		if err != nil {
			return err
		}
		c.Servers = append(c.Servers, a)
	}
	return c.Await(ctx)
}

// answers fails until the server listens, which it does before there is a quorum.
func (a *Agent) answers(ctx context.Context) error {
	_, err := a.knownLeader(ctx)
	return err
}

func (a *Agent) knownLeader(ctx context.Context) (address string, err error) {
	return a.client.Status().LeaderWithQueryOptions((&api.QueryOptions{AllowStale: true}).WithContext(ctx))
}

// Await waits until every server can make a session.
func (c *Cluster) Await(ctx context.Context) error {
	for _, a := range c.Servers {
		if err := a.Await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Await waits until the server can make a session.
func (a *Agent) Await(ctx context.Context) error { return Persist(ctx, patience, a.makeSession) }

// Persist tries a call to Consul, each time with a deadline, until it succeeds or patience runs out.
func Persist(ctx context.Context, patience time.Duration, call func(context.Context) error) error {
	return checker.Persist(ctx, patience, func() error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return call(ctx)
	})
}

// Leader returns the Raft leader. All three servers must be running.
func (c *Cluster) Leader(ctx context.Context) (*Agent, error) { return c.leaderOtherThan(ctx, nil) }

// AwaitSuccessor waits until the others have elected a leader in place of one that was killed or paused.
func (c *Cluster) AwaitSuccessor(ctx context.Context, old *Agent) error {
	_, err := c.leaderOtherThan(ctx, old)
	return err
}

func (c *Cluster) leaderOtherThan(ctx context.Context, old *Agent) (leader *Agent, err error) {
	others := lists.Without(c.Servers, []*Agent{old})
	err = Persist(ctx, patience, func(ctx context.Context) error {
		address, err := others[0].knownLeader(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(others, func(a *Agent) bool { return loopback(a.ports.Raft) == address })
		if i < 0 {
			return errors.New("the servers have elected no leader")
		}
		leader = others[i]
		return nil
	})
	return leader, err
}

// Kill ends every server at once, as a power cut would.
func (c *Cluster) Kill() {
	for _, a := range c.Servers {
		a.Kill()
	}
}

// Restart starts every server again, and waits until they serve.
func (c *Cluster) Restart(ctx context.Context) error {
	for _, a := range c.Servers {
		if err := a.Restart(ctx); err != nil {
			return err
		}
	}
	return c.Await(ctx)
}

// Rebuild replaces the servers with empty ones at the same addresses. Their indexes start again.
func (c *Cluster) Rebuild(ctx context.Context) error {
	c.Kill()
	for _, a := range c.Servers {
		if err := os.RemoveAll(filepath.Join(a.dir, dataDir)); err != nil {
			return err
		}
	}
	return c.Restart(ctx)
}

// Save takes a snapshot.
func (a *Agent) Save(ctx context.Context) (snapshot []byte, err error) {
	err = Persist(ctx, patience, func(ctx context.Context) error {
		stream, _, err := a.client.Snapshot().Save(new(api.QueryOptions).WithContext(ctx))
		if err != nil {
			return err
		}
		defer stream.Close()
		snapshot, err = io.ReadAll(stream)
		return err
	})
	return snapshot, err
}

// Restore puts a snapshot in place of all that the server's cluster holds.
func (a *Agent) Restore(ctx context.Context, snapshot []byte) error {
	return Persist(ctx, patience, func(ctx context.Context) error {
		return a.client.Snapshot().Restore(new(api.WriteOptions).WithContext(ctx), bytes.NewReader(snapshot))
	})
}

// Close stops the servers for good.
func (c *Cluster) Close() error { return errors.Join(lists.Map(c.Servers, (*Agent).Close)...) }
