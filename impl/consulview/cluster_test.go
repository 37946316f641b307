package consulview_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

const (
	key = "service/leader"

	// The documented defaults.
	lease       = 5 * time.Second
	callTimeout = 2 * time.Second
	// recovery outlasts a session's expiry and its lock-delay.
	recovery = 30 * time.Second
)

var quiet = slog.New(slog.DiscardHandler)

// A cluster is an in-memory Consul and its views, on fake time.
type cluster struct {
	*testing.T
	consul   *memconsul.Server
	operator *api.Client
}

func simulate(t *testing.T, test func(cluster)) {
	synctest.Test(t, func(t *testing.T) {
		consul := memconsul.New()
		test(cluster{t, consul, must(api.NewClient(wire.Through(consul)))})
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A member is a view with default settings, behind a link that can fail.
type member struct {
	*consulview.View
	*wire.Link
	t  *testing.T
	id string

	mu    sync.Mutex
	calls []wire.Call
}

func (c cluster) view(id string) *member {
	m := &member{t: c.T, id: id}
	m.Link = &wire.Link{Next: c.consul, Watch: func(_ context.Context, call wire.Call) func(wire.Reply) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.calls = append(m.calls, call)
		return func(wire.Reply) {}
	}}
	m.View = must(consulview.New(consulview.Config{Key: key, ID: id, Consul: wire.Through(m.Link), Logger: quiet}))
	c.Cleanup(m.Stop)
	return m
}

func (c cluster) started(id string) *member {
	m := c.view(id)
	m.start()
	return m
}

func (c cluster) expectMembers(want ...string) {
	c.Helper()
	var got []string
	for _, member := range must(c.view("looker").Members(c.Context())) {
		got = append(got, member.ID)
	}
	if !slices.Equal(got, want) {
		c.Fatalf("the members are %q, want %q", got, want)
	}
}

func (c cluster) invalidate(m *member) { must(c.operator.Session().Destroy(m.Session(), nil)) }

// watchOverlap fails the test if two views lead at once in the time given.
func (c cluster) watchOverlap(length time.Duration, a, b *member) {
	c.Helper()
	for end := time.Now().Add(length); time.Now().Before(end); pass(10 * time.Millisecond) {
		if a.IsLeader() && b.IsLeader() {
			c.Fatalf("%s and %s both lead", a.id, b.id)
		}
	}
}

func pass(length time.Duration) {
	time.Sleep(length)
	synctest.Wait()
}

func (m *member) start() {
	m.t.Helper()
	if err := m.Start(m.t.Context()); err != nil {
		m.t.Fatal(err)
	}
	synctest.Wait()
}

func (m *member) fail(mode wire.Mode, kinds ...wire.Kind) (heal func()) {
	return m.Break(wire.Fault{Mode: mode, Kinds: kinds, Delay: time.Second})
}

// made returns the calls of a kind since it was last asked about any.
func (m *member) made(kind wire.Kind) []wire.Call {
	m.mu.Lock()
	defer m.mu.Unlock()
	calls := m.calls
	m.calls = nil
	return slices.DeleteFunc(calls, func(call wire.Call) bool { return call.Kind != kind })
}

func (m *member) expectLeads() *consulview.Term {
	m.t.Helper()
	term, leads := m.Term()
	if !leads || !m.IsLeader() || term.Context().Err() != nil {
		m.t.Fatalf("%s does not lead", m.id)
	}
	return term
}

func (m *member) expectFollows() {
	if m.t.Helper(); m.IsLeader() {
		m.t.Fatalf("%s leads", m.id)
	}
}

// expectEnded takes nil for a term that must go on.
func (c cluster) expectEnded(term *consulview.Term, cause error) {
	if c.Helper(); !errors.Is(context.Cause(term.Context()), cause) {
		c.Fatalf("the cause of the term's end is %v, want %v", context.Cause(term.Context()), cause)
	}
}

func (c cluster) expectNewer(term, old *consulview.Term) {
	if c.Helper(); term.Token() <= old.Token() {
		c.Fatalf("token %d came after token %d", term.Token(), old.Token())
	}
}

// due returns the events that a listener has waiting: true for a gain.
func due(listener *consulview.Listener) (events []bool) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	for {
		event, err := listener.Next(ctx)
		if err != nil {
			return events
		}
		events = append(events, event.Leading)
	}
}
