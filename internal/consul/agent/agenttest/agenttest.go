// Package agenttest gives a test a real Consul server.
package agenttest

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"testing"

	"github.com/lockstep/lockstep/internal/consul/agent"
	"github.com/lockstep/lockstep/internal/need"
)

// Start runs a server until the test ends. Without the consul program it skips
// the test, except in CI, where it fails it.
func Start(t testing.TB, options agent.Options) *agent.Agent {
	t.Helper()
	return start(t, options, agent.Start)
}

// StartCluster is Start for three servers.
func StartCluster(t testing.TB, options agent.Options) *agent.Cluster {
	t.Helper()
	return start(t, options, agent.StartCluster)
}

func start[Consul io.Closer](t testing.TB, options agent.Options, run func(context.Context, agent.Options) (Consul, error)) Consul {
	t.Helper()
	options.Dir = t.TempDir()
	consul, err := run(t.Context(), options)
	if errors.Is(err, exec.ErrNotFound) {
		need.Missing(t, err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { consul.Close() })
	return consul
}
