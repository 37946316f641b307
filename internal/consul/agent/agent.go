// Package agent runs throwaway Consul servers on loopback, with Consul's default limits.
package agent

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/internal/freeport"
)

// Options says how to run a server.
type Options struct {
	Dir string // an empty folder for its files
	Log io.Writer
	// Durable keeps the data over a restart, which development mode does not. A cluster always does.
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

	ports  ports
	dir    string
	client *api.Client
}

// Start runs the consul program from PATH, and waits until it can make a session.
func Start(ctx context.Context, options Options) (a *Agent, err error) {
	err = freeport.Retry(func() (err error) {
		a, err = startOnFreePorts(ctx, options)
		return err
	})
	return a, err
}

func startOnFreePorts(ctx context.Context, options Options) (*Agent, error) {
	all, err := freePorts(1)
	if err != nil {
		return nil, err
	}
	mode := []string{"-node=lockstep", "-dev"}
	if options.Durable {
		mode = []string{"-node=lockstep", "-server", "-bootstrap-expect=1", "-data-dir=" + filepath.Join(options.Dir, dataDir)}
	}
	return launch(ctx, options, all[0], mode, (*Agent).makeSession)
}

// dataDir is where a durable server keeps its data, within its folder.
const dataDir = "data"

func launch(ctx context.Context, options Options, ports ports, mode []string, ready func(*Agent, context.Context) error) (*Agent, error) {
	program, err := findProgram(ctx)
	if err != nil {
		return nil, err
	}
	a := &Agent{Address: loopback(ports.HTTP), ports: ports, dir: options.Dir}
	a.client, err = api.NewClient(&api.Config{
		Address: a.Address, Scheme: "http", Token: options.Token,
		HttpClient: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}},
	})
	if err != nil {
		return nil, err
	}
	settings := map[string]json.RawMessage{
		"ports":                program.portSettings(ports),
		"disable_update_check": []byte("true"),
		"connect":              []byte(`{"enabled":false}`),
		"performance":          []byte(`{"raft_multiplier":1}`), // as Consul advises for production
	}
	maps.Copy(settings, options.Settings)
	encoded, err := json.Marshal(settings)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(a.dir, "consul.json")
	if err := os.WriteFile(file, encoded, 0o600); err != nil {
		return nil, err
	}
	args := []string{"agent", "-bind=127.0.0.1", "-client=127.0.0.1", "-log-level=warn", "-config-file=" + file}
	a.Process, err = server.Start(ctx, server.Command{
		Path: program.path, Args: append(args, mode...), Dir: a.dir, Log: options.Log,
		Ready: func(ctx context.Context) error { return ready(a, ctx) },
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

// makeSession fails until there is a Raft leader, and it has registered this server's node.
func (a *Agent) makeSession(ctx context.Context) error {
	options := new(api.WriteOptions).WithContext(ctx)
	session, _, err := a.client.Session().Create(&api.SessionEntry{TTL: "10s"}, options)
	if err != nil {
		return err
	}
	_, err = a.client.Session().Destroy(session, options)
	return err
}
