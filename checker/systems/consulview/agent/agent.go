// Package agent runs a throwaway Consul server on loopback.
package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker/server"
)

// Options says how to run the server.
type Options struct {
	Dir string // an empty folder for its files
	Log io.Writer
	// Durable keeps the data over a restart, which development mode does not.
	Durable bool
	// Settings are added to its configuration, as JSON values.
	Settings map[string]json.RawMessage
	// Token is needed if Settings turn ACLs on.
	Token string
}

// Agent is a running server.
type Agent struct {
	*server.Process
	// Address is the host and port of its HTTP API.
	Address string
}

// Start runs the consul program from PATH, and waits until it can make a session.
func Start(ctx context.Context, options Options) (*Agent, error) {
	program, err := exec.LookPath("consul")
	if err != nil {
		return nil, fmt.Errorf("the real back end needs the consul program: %w", err)
	}
	ports, err := server.FreePorts(3)
	if err != nil {
		return nil, err
	}
	settings := map[string]json.RawMessage{
		"ports":                fmt.Appendf(nil, `{"http":%d,"server":%d,"serf_lan":%d,"serf_wan":-1,"dns":-1,"grpc":-1}`, ports[0], ports[1], ports[2]),
		"disable_update_check": []byte("true"),
		"connect":              []byte(`{"enabled":false}`),
		"performance":          []byte(`{"raft_multiplier":1}`),
		"limits":               []byte(`{"http_max_conns_per_client":2000}`),
	}
	maps.Copy(settings, options.Settings)
	file, err := writeSettings(options.Dir, settings)
	if err != nil {
		return nil, err
	}
	args := []string{"agent", "-bind=127.0.0.1", "-client=127.0.0.1", "-node=lockstep", "-log-level=warn", "-config-file=" + file}
	if options.Durable {
		args = append(args, "-server", "-bootstrap-expect=1", "-data-dir="+filepath.Join(options.Dir, "data"))
	} else {
		args = append(args, "-dev")
	}
	a := &Agent{Address: fmt.Sprintf("127.0.0.1:%d", ports[0])}
	client, err := api.NewClient(&api.Config{
		Address: a.Address, Scheme: "http", Token: options.Token,
		HttpClient: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
	})
	if err != nil {
		return nil, err
	}
	a.Process, err = server.Start(ctx, server.Command{
		Path: program, Args: args, Dir: options.Dir, Log: options.Log,
		Ready: func(ctx context.Context) error { return makeSession(ctx, client) },
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

func writeSettings(dir string, settings map[string]json.RawMessage) (string, error) {
	encoded, err := json.Marshal(settings)
	if err != nil {
		return "", err
	}
	file := filepath.Join(dir, "consul.json")
	return file, os.WriteFile(file, encoded, 0o600)
}

// makeSession fails until the server has both elected itself and registered its node.
func makeSession(ctx context.Context, client *api.Client) error {
	options := new(api.WriteOptions).WithContext(ctx)
	session, _, err := client.Session().Create(nil, options)
	if err != nil {
		return err
	}
	_, err = client.Session().Destroy(session, options)
	return err
}
