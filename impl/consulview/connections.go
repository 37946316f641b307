package consulview

import (
	"bytes"
	"context"
	"crypto/tls"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/hashicorp/consul/api"
	"golang.org/x/sync/semaphore"
)

// Consul takes 200 connections from one client address, and each call in flight needs one.
// These bounds leave room for other processes on the same host.
const (
	maxWatches = 48 // blocking queries at once; further views poll
	maxCalls   = 16 // other calls at once
	// maxKeepers is how many views may keep idle connections in a transport of the caller's.
	maxKeepers = 32
)

// A route is where calls go. Each datacenter has its own, so that calls which hang for one
// that is out of reach do not hold up the renewals of another.
type route struct{ address, datacenter string }

// An agent is one route, as all the views of this process share it.
type agent struct {
	watches, calls *semaphore.Weighted

	mu         sync.Mutex
	transports []*http.Transport // one for each set of certificates
	started    int               // views
}

// agents keeps each agent for as long as some view has it.
var agents = struct {
	sync.Mutex
	byRoute map[route]weak.Pointer[agent]
}{byRoute: map[route]weak.Pointer[agent]{}}

func agentAt(to route) *agent {
	agents.Lock()
	defer agents.Unlock()
	if shared := agents.byRoute[to].Value(); shared != nil {
		return shared
	}
	a := &agent{watches: semaphore.NewWeighted(maxWatches), calls: semaphore.NewWeighted(maxCalls)}
	agents.byRoute[to] = weak.Make(a)
	runtime.AddCleanup(a, forgetAgent, to)
	return a
}

func forgetAgent(to route) {
	agents.Lock()
	defer agents.Unlock()
	if agents.byRoute[to].Value() == nil { // another may have taken its place
		delete(agents.byRoute, to)
	}
}

// pool returns a transport that does what this one would, and that other views may share.
func (a *agent) pool(transport *http.Transport) *http.Transport {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, pooled := range a.transports {
		if sameTrust(pooled.TLSClientConfig, transport.TLSClientConfig) {
			return pooled
		}
	}
	transport.MaxConnsPerHost = maxWatches + maxCalls
	transport.MaxIdleConnsPerHost = maxWatches + maxCalls
	a.transports = append(a.transports, transport)
	return transport
}

// sameTrust compares all that api.SetupTLSConfig sets. It goes by content, as files can be replaced.
func sameTrust(a, b *tls.Config) bool {
	sameChain := func(a, b tls.Certificate) bool { return slices.EqualFunc(a.Certificate, b.Certificate, bytes.Equal) }
	return a.ServerName == b.ServerName && a.InsecureSkipVerify == b.InsecureSkipVerify &&
		a.RootCAs.Equal(b.RootCAs) && slices.EqualFunc(a.Certificates, b.Certificates, sameChain)
}

// connections is one view's share of an agent.
type connections struct {
	client *api.Client
	agent  *agent // nil if the caller supplied the HTTP client, and so decides for itself
	pooled bool   // false if the caller supplied the transport
}

func connect(settings api.Config) (*connections, error) {
	ownClient, ownTransport := settings.HttpClient == nil, settings.Transport == nil
	client, err := api.NewClient(&settings) // which fills in the settings
	if err != nil {
		return nil, err
	}
	c := &connections{client: client}
	if !ownClient {
		return c, nil
	}
	c.agent = agentAt(route{settings.Address, settings.Datacenter})
	if transport, plain := settings.HttpClient.Transport.(*http.Transport); plain && ownTransport {
		settings.HttpClient.Transport = c.agent.pool(transport)
		c.pooled = true
	}
	return c, nil
}

// open counts a view that starts.
func (c *connections) open() {
	if c.agent == nil {
		return
	}
	c.agent.mu.Lock()
	defer c.agent.mu.Unlock()
	c.agent.started++
	headers := http.Header{}
	if !c.pooled && c.agent.started > maxKeepers {
		headers.Set("Connection", "close") // as api.DefaultConfig makes a new transport each time
	}
	c.client.SetHeaders(headers)
}

// close undoes open. The last view to stop closes the idle connections.
func (c *connections) close() {
	if c.agent == nil {
		return
	}
	c.agent.mu.Lock()
	defer c.agent.mu.Unlock()
	c.agent.started--
	if c.agent.started == 0 {
		for _, transport := range c.agent.transports {
			transport.CloseIdleConnections()
		}
	}
}

// reserveCall waits for its turn. If ctx ends first it just returns, and the call will fail.
func (c *connections) reserveCall(ctx context.Context) (free func()) {
	if c.agent == nil {
		return func() {}
	}
	free, _ = reserve(ctx, c.agent.calls)
	return free
}

// reserveWatch reports false if no blocking query could be made within patience.
func (c *connections) reserveWatch(ctx context.Context, patience time.Duration) (free func(), reserved bool) {
	if c.agent == nil {
		return func() {}, true
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return reserve(ctx, c.agent.watches)
}

func reserve(ctx context.Context, inFlight *semaphore.Weighted) (free func(), reserved bool) {
	if err := inFlight.Acquire(ctx, 1); err != nil {
		return func() {}, false
	}
	return func() { inFlight.Release(1) }, true
}
