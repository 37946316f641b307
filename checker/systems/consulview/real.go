package consulview

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/consul/agent"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/lists"
)

// serverTimeout bounds the checker's own calls to a real server.
const serverTimeout = 20 * time.Second

// realConsul is the real back end: servers of our own, or a key prefix on the user's.
type realConsul struct {
	own       []io.Closer     // what we started; nothing on the user's server
	cluster   *agent.Cluster  // nil unless faults are injected
	proxies   []*server.Proxy // one before each of the cluster's servers
	addresses []url.URL
	requests  atomic.Uint64
	transport *http.Transport
	prefix    string
	keys      atomic.Int64

	client *api.Client // which sends through RoundTrip
	jobs   chan func() // for goroutines outside every synctest bubble
}

func startReal(ctx context.Context, options checker.ServerOptions) (_ checker.Server, err error) {
	c := &realConsul{
		transport: &http.Transport{MaxIdleConnsPerHost: 32},
		prefix:    "lockstep/" + rand.Text() + "/",
		jobs:      make(chan func()),
	}
	c.client, err = api.NewClient(wire.Through(c))
	switch {
	case err != nil:
	case options.Address != "":
		err = c.useServer(ctx, options)
	case options.Stress:
		err = c.startCluster(ctx, options)
	default:
		err = c.startAgent(ctx, options)
	}
	if err != nil {
		return nil, errors.Join(err, c.stop())
	}
	go func() {
		for job := range c.jobs {
			go job()
		}
	}()
	return c, nil
}

func (c *realConsul) startAgent(ctx context.Context, options checker.ServerOptions) error {
	own, err := agent.Start(ctx, agent.Options{Dir: options.Dir, Log: options.Log})
	if err != nil {
		return err
	}
	c.own = append(c.own, own)
	c.addresses = []url.URL{{Scheme: "http", Host: own.Address}}
	return nil
}

func (c *realConsul) startCluster(ctx context.Context, options checker.ServerOptions) (err error) {
	if c.cluster, err = agent.StartCluster(ctx, agent.Options{Dir: options.Dir, Log: options.Log}); err != nil {
		return err
	}
	c.own = append(c.own, c.cluster)
	for _, member := range c.cluster.Servers {
		proxy, err := server.NewProxy(member.Address)
		if err != nil {
			return err
		}
		c.own = append(c.own, proxy)
		c.proxies = append(c.proxies, proxy)
		c.addresses = append(c.addresses, url.URL{Scheme: "http", Host: proxy.Addr()})
	}
	return nil
}

func (c *realConsul) useServer(ctx context.Context, options checker.ServerOptions) error {
	address, err := url.Parse(options.Address)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" || address.User != nil {
		// The address is not repeated, since it may hold a password.
		return verdict.InputErrorf("--consul takes a URL such as http://127.0.0.1:8500; put an ACL token in CONSUL_HTTP_TOKEN")
	}
	c.addresses = []url.URL{*address}
	if c.transport.TLSClientConfig, err = api.SetupTLSConfig(&api.DefaultConfig().TLSConfig); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	if _, _, err := c.client.KV().Get(c.prefix, new(api.QueryOptions).WithContext(ctx)); err != nil {
		return fmt.Errorf("cannot read from Consul at %s: %w", address.Host, err)
	}
	return nil
}

// RoundTrip sends any request to the servers in turn, so that clients need not know an address.
func (c *realConsul) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	address := c.addresses[c.requests.Add(1)%uint64(len(c.addresses))]
	request.Host = ""
	request.URL.Host, request.URL.Scheme = address.Host, address.Scheme
	request.URL.Path = strings.TrimSuffix(address.Path, "/") + request.URL.Path
	return c.transport.RoundTrip(request)
}

// newKey names an election that no other run uses.
func (c *realConsul) newKey() string { return fmt.Sprintf("%s%d/leader", c.prefix, c.keys.Add(1)) }

// sweep removes the keys and the sessions of every election whose key starts with prefix.
func (c *realConsul) sweep(prefix string) error {
	if c.cluster != nil {
		defer c.transport.CloseIdleConnections() // or a campaign would count their goroutines
	}
	if err := insist(context.Background(), func(ctx context.Context) error { return remove(ctx, c.client, prefix) }); err != nil {
		return fmt.Errorf("removing %s from Consul: %w", prefix, err)
	}
	return nil
}

// insist bears with a Raft election, which a busy machine can bring about at any time.
func insist(ctx context.Context, call func(context.Context) error) error {
	return checker.Incomplete(agent.Persist(ctx, serverTimeout, call))
}

func remove(ctx context.Context, client *api.Client, prefix string) error {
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
	return errors.Join(errs...)
}

func (c *realConsul) Close() error {
	var err error
	if len(c.own) == 0 {
		err = c.sweep(c.prefix)
	}
	return errors.Join(err, c.stop())
}

func (c *realConsul) stop() error {
	close(c.jobs)
	c.transport.CloseIdleConnections()
	return errors.Join(lists.Map(c.own, io.Closer.Close)...)
}

// outside does a synctest bubble's real waiting. The bubble waits for it on a mutex, since a
// channel made inside cannot be used outside, and fake time stands still meanwhile.
func (c *realConsul) outside(job func()) {
	var busy sync.Mutex
	busy.Lock()
	c.jobs <- func() {
		defer busy.Unlock()
		job()
	}
	busy.Lock()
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
