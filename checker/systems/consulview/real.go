package consulview

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/checker/systems/consulview/agent"
	"github.com/lockstep/lockstep/checker/systems/consulview/wire"
)

// serverTimeout bounds the checker's own calls to a real server.
const serverTimeout = 20 * time.Second

// realConsul is the real back end: a server of our own, or a key prefix on the user's.
type realConsul struct {
	agent     *agent.Agent  // nil on the user's server
	proxy     *server.Proxy // nil unless faults are injected
	address   url.URL
	transport *http.Transport
	prefix    string
	keys      atomic.Int64

	outsiders chan *outsider
	closed    chan struct{}
}

func startReal(ctx context.Context, options checker.ServerOptions) (checker.Server, error) {
	c := &realConsul{
		transport: &http.Transport{MaxIdleConnsPerHost: 32},
		prefix:    "lockstep/" + rand.Text() + "/",
		outsiders: make(chan *outsider),
		closed:    make(chan struct{}),
	}
	connect := c.startAgent
	if options.Address != "" {
		connect = c.useServer
	}
	if err := connect(ctx, options); err != nil {
		return nil, errors.Join(err, c.stop())
	}
	go c.supplyOutsiders()
	return c, nil
}

func (c *realConsul) startAgent(ctx context.Context, options checker.ServerOptions) (err error) {
	if c.agent, err = agent.Start(ctx, agent.Options{Dir: options.Dir, Log: options.Log, Durable: options.Stress}); err != nil {
		return err
	}
	c.address = url.URL{Scheme: "http", Host: c.agent.Address}
	if options.Stress {
		if c.proxy, err = server.NewProxy(c.agent.Address); err != nil {
			return err
		}
		c.address.Host = c.proxy.Addr()
	}
	return nil
}

func (c *realConsul) useServer(ctx context.Context, options checker.ServerOptions) error {
	address, err := url.Parse(options.Address)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil {
		// The address is not repeated, since it may hold a password.
		return &checker.InputError{Err: errors.New("--consul takes a URL such as http://127.0.0.1:8500; put an ACL token in CONSUL_HTTP_TOKEN")}
	}
	c.address = *address
	if c.transport.TLSClientConfig, err = api.SetupTLSConfig(&api.DefaultConfig().TLSConfig); err != nil {
		return err
	}
	client, err := api.NewClient(wire.Through(c))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	if _, _, err := client.KV().Get(c.prefix, new(api.QueryOptions).WithContext(ctx)); err != nil {
		return fmt.Errorf("cannot read from Consul at %s: %w", address.Host, err)
	}
	return nil
}

// RoundTrip sends any request to the server, so that clients need not know its address.
func (c *realConsul) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Host, request.URL.Host, request.URL.Scheme = "", c.address.Host, c.address.Scheme
	request.URL.Path = strings.TrimSuffix(c.address.Path, "/") + request.URL.Path
	return c.transport.RoundTrip(request)
}

// newKey names an election that no other run uses.
func (c *realConsul) newKey() string { return fmt.Sprintf("%s%d/leader", c.prefix, c.keys.Add(1)) }

// sweep removes the keys and the sessions of every election whose key starts with prefix.
func (c *realConsul) sweep(prefix string) error {
	client, err := api.NewClient(wire.Through(c))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), serverTimeout)
	defer cancel()
	write := new(api.WriteOptions).WithContext(ctx)
	// With the keys gone first, no session leaves a lock-delay behind.
	_, deleteErr := client.KV().DeleteTree(prefix, write)
	sessions, _, listErr := client.Session().List(new(api.QueryOptions).WithContext(ctx))
	errs := []error{deleteErr, listErr}
	for _, session := range sessions {
		if strings.Contains(session.Name, prefix) {
			_, err := client.Session().Destroy(session.ID, write)
			errs = append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("%w: removing %s from Consul: %w", checker.ErrIncomplete, prefix, err)
	}
	return nil
}

// Faults implements checker.Faulty.
func (c *realConsul) Faults() map[string]checker.Fault {
	if c.proxy == nil {
		return nil
	}
	return map[string]checker.Fault{
		"kill":  c.agent.Crash,
		"pause": c.agent.Freeze,
		"drop":  c.proxy.Drop,
		"restart": func() (func() error, error) {
			return func() error { return nil }, c.agent.Restart(context.Background())
		},
	}
}

func (c *realConsul) Close() error {
	var err error
	if c.agent == nil {
		err = c.sweep(c.prefix)
	}
	return errors.Join(err, c.stop())
}

func (c *realConsul) stop() error {
	close(c.closed)
	c.transport.CloseIdleConnections()
	var errs []error
	if c.proxy != nil {
		errs = append(errs, c.proxy.Close())
	}
	if c.agent != nil {
		errs = append(errs, c.agent.Close())
	}
	return errors.Join(errs...)
}

// An outsider does a synctest bubble's real waiting. It and its channels must be made outside.
type outsider struct {
	jobs chan func()
	done chan struct{}
}

func (c *realConsul) supplyOutsiders() {
	for {
		o := &outsider{make(chan func()), make(chan struct{})}
		select {
		case c.outsiders <- o:
			go func() {
				for job := range o.jobs {
					job()
					o.done <- struct{}{}
				}
			}()
		case <-c.closed:
			return
		}
	}
}

func (o *outsider) do(job func()) {
	o.jobs <- job
	<-o.done
}

// fetch sends a request from outside the bubble, and returns the response in memory.
func (c *realConsul) fetch(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), serverTimeout)
	defer cancel()
	response, err := c.RoundTrip(request.WithContext(ctx))
	if err == nil {
		_, err = wire.Buffer(&response.Body)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: Consul did not answer: %w", checker.ErrIncomplete, err)
	}
	return response, nil
}
