package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"

	"github.com/lockstep/lockstep/checker/server"
)

// A program is the installed consul.
type program struct {
	path         string
	major, minor int
}

func findProgram(ctx context.Context) (program, error) {
	path, err := exec.LookPath("consul")
	if err != nil {
		return program{}, fmt.Errorf("the real back end needs the consul program: %w", err)
	}
	output, err := exec.CommandContext(ctx, path, "version").Output()
	if err != nil {
		return program{}, fmt.Errorf("%s version: %w", path, err)
	}
	return parseVersion(path, string(output))
}

func parseVersion(path, output string) (program, error) {
	p := program{path: path}
	if _, err := fmt.Sscanf(output, "Consul v%d.%d", &p.major, &p.minor); err != nil {
		return program{}, fmt.Errorf("%s version printed %q, not a version of Consul", path, output)
	}
	return p, nil
}

// ports are those that a server listens on.
type ports struct{ HTTP, Raft, Gossip int }

func freePorts(servers int) ([]ports, error) {
	free, err := server.FreePorts(3 * servers)
	if err != nil {
		return nil, err
	}
	all := make([]ports, servers)
	for i := range all {
		all[i] = ports{HTTP: free[3*i], Raft: free[3*i+1], Gossip: free[3*i+2]}
	}
	return all, nil
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// portSettings closes every port that would otherwise have a fixed number.
func (p program) portSettings(open ports) json.RawMessage {
	closed := `"serf_wan":-1,"dns":-1,"grpc":-1`
	// From 1.14 a server also listens on 8503. An older one refuses a setting that it does not know.
	if p.major > 1 || p.minor >= 14 {
		closed += `,"grpc_tls":-1`
	}
	return fmt.Appendf(nil, `{"http":%d,"server":%d,"serf_lan":%d,%s}`, open.HTTP, open.Raft, open.Gossip, closed)
}
