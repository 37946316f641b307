package consulview

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/script"
)

// crowdWorkload runs many elections in one process through Lead, and counts their connections.
var crowdWorkload = checker.Workload[crowdPlan, *crowdRecord]{
	Name: "crowd", Draw: drawCrowd, Run: runCrowd, Judge: judgeCrowd,
	Runs: 12, RealRuns: -1, // its deadlines need fake time
}

// What the library documents for one process.
const (
	mostWatches = 48
	mostCalls   = 16
	mostKeepers = 32
)

// A crowdPlan has two views join each election, and then some leaders leave in turn, perhaps after an outage.
type crowdPlan struct {
	Elections int
	Latency   time.Duration // of each call
	WindDown  time.Duration // how long work goes on after its context has ended
	Outage    wire.Mode     `json:",omitempty"` // how reads of the keys fail for a while; empty if they do not
	Leavers   []int         // elections
}

type crowdRecord struct {
	checker.Journal
	Views          int
	Watches, Calls int // the most in flight at once
	Keepers        int // views that left their connections open
	Polling        int // views that polled at rest
}

func drawCrowd(t *rapid.T, _ checker.Scope) crowdPlan {
	p := crowdPlan{
		Elections: rapid.SampledFrom([]int{30, 1, 17, 40}).Draw(t, "elections"),
		Latency:   rapid.SampledFrom([]time.Duration{5 * ms, 1 * ms, 20 * ms}).Draw(t, "latency"),
		WindDown:  rapid.SampledFrom([]time.Duration{time.Second, 0, 6 * time.Second}).Draw(t, "wind down"),
		Outage:    script.Choose(t, "outage", "", wire.Refuse, wire.NoLeader, wire.LoseReply, wire.Drop),
	}
	p.Leavers = rapid.SliceOfNDistinct(rapid.IntRange(0, p.Elections-1), 1, 2, rapid.ID).Draw(t, "leavers")
	return p
}

// crowds makes each run's address its own, since the library shares connections by address.
var crowds atomic.Uint64

type crowd struct {
	*crowdRecord
	plan    crowdPlan
	consul  *memconsul.Server
	reads   *wire.Link // to consul, for the calls that an outage hits
	address string

	workers []atomic.Pointer[worker] // by election; nil while nobody works
	tokens  []atomic.Uint64          // by election, the latest

	// Under the journal's lock.
	watches, calls int
	keepers        map[string]bool
}

// A worker is one view in Lead.
type worker struct {
	id       string
	election int
	view     *consulview.View
	leave    func() // returns when Lead has
}

func runCrowd(env *checker.Env, p crowdPlan) (*crowdRecord, error) {
	if p.Elections < 1 || slices.ContainsFunc(p.Leavers, func(election int) bool { return election < 0 || election >= p.Elections }) {
		return nil, verdict.InputErrorf("the plan names an election that it does not have")
	}
	c := &crowd{
		crowdRecord: &crowdRecord{Views: 2 * p.Elections},
		plan:        p,
		consul:      memconsul.New(),
		address:     fmt.Sprintf("crowd-%d.invalid", crowds.Add(1)),
		workers:     make([]atomic.Pointer[worker], p.Elections),
		tokens:      make([]atomic.Uint64, p.Elections),
		keepers:     map[string]bool{},
	}
	c.reads = &wire.Link{Next: c.consul}
	ctx, end := context.WithCancel(env.Context)
	var all []*worker
	defer func() {
		end()
		for _, w := range all {
			w.leave()
		}
	}()
	for i := range c.Views {
		w, err := c.join(ctx, env, i)
		if err != nil {
			return nil, err
		}
		all = append(all, w)
	}
	time.Sleep(3 * defaultTiming.RenewInterval)
	for _, w := range all {
		if w.view.Stats().Polling {
			c.Polling++
		}
	}
	if p.Outage != "" {
		c.outage()
	}
	for _, election := range p.Leavers {
		c.expectWorker(election).leave()
		time.Sleep(defaultTiming.RenewInterval + defaultTiming.MaxBackoff) // for a successor that polls
		c.expectWorker(election)
	}
	for election := range p.Elections {
		c.expectWorker(election)
	}
	return c.crowdRecord, nil
}

// outage fails each watch. Afterwards the views must have all their connections again.
func (c *crowd) outage() {
	longestWatch := defaultTiming.WaitTime + defaultTiming.WaitTime/16
	heal := c.reads.Break(wire.Fault{Mode: c.plan.Outage})
	time.Sleep(longestWatch + c.plan.Latency)
	heal()
	if c.plan.Outage == wire.Drop {
		time.Sleep(longestWatch + defaultTiming.CallTimeout)
	}
	// A view may have to back off, wait for a connection in vain, and poll, before it watches again.
	time.Sleep(defaultTiming.MaxBackoff + defaultTiming.RenewInterval)
	script.Rest()
	var watches int
	c.Note(func(checker.Moment) { watches = c.watches })
	c.Expect(watches == min(c.Views, mostWatches), "after an outage, %d of %d views watch", watches, c.Views)
}

func (c *crowd) join(ctx context.Context, env *checker.Env, number int) (*worker, error) {
	w := &worker{id: fmt.Sprint("n", number), election: number / 2}
	transport := &http.Transport{} // one for each view, as api.DefaultConfig gives
	transport.RegisterProtocol("http", wire.Transport(func(request *http.Request) (*http.Response, error) { return c.serve(w, request) }))
	var err error
	w.view, err = consulview.New(consulview.Config{
		Key: fmt.Sprint("shard/", w.election), ID: w.id, Logger: env.Log,
		Consul: &api.Config{Address: c.address, Scheme: "http", Transport: transport},
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var leading sync.WaitGroup
	leading.Go(func() {
		err := w.view.Lead(ctx, func(ctx context.Context, token uint64) error { return c.work(ctx, w, token) })
		c.Expect(err == nil && ctx.Err() != nil, "%s's Lead returned %v, with its context's error %v", w.id, err, ctx.Err())
		c.Expect(c.workers[w.election].Load() != w && w.view.Session() == "", "%s's Lead returned while it worked, or kept its session", w.id)
		c.Expect(w.view.Stats().Failures == 0 || c.plan.Outage != "", "a call of %s failed: %v", w.id, w.view.Stats().LastError)
	})
	w.leave = func() {
		cancel()
		leading.Wait()
	}
	return w, nil
}

func (c *crowd) work(ctx context.Context, w *worker, token uint64) error {
	predecessor := c.workers[w.election].Swap(w)
	c.Expect(predecessor == nil, "%s began to work before its predecessor had finished", w.id)
	lastToken := c.tokens[w.election].Swap(token)
	c.Expect(token > lastToken, "%s works with the token %d after %d", w.id, token, lastToken)
	<-ctx.Done()
	time.Sleep(c.plan.WindDown)
	c.Expect(w.view.IsLeader(), "%s lost its term as it wound down", w.id)
	c.workers[w.election].Store(nil)
	return ctx.Err()
}

func (c *crowd) serve(w *worker, request *http.Request) (*http.Response, error) {
	call, err := wire.ParseCall(request)
	if err := cmp.Or(err, request.Context().Err()); err != nil {
		return nil, err
	}
	inFlight, most := &c.calls, &c.Calls
	if call.Index > 0 {
		inFlight, most = &c.watches, &c.Watches
	}
	c.Note(func(checker.Moment) {
		*inFlight++
		*most = max(*most, *inFlight)
		if request.Header.Get("Connection") != "close" {
			c.keepers[w.id] = true
			c.Keepers = len(c.keepers)
		}
	})
	defer c.Note(func(checker.Moment) { *inFlight-- })
	time.Sleep(c.plan.Latency)
	// Other reads that hung would keep the renewals from their connections, and so end terms.
	if call.Index > 0 || call.Kind == wire.Read && c.plan.Outage != wire.Drop {
		return c.reads.RoundTrip(request)
	}
	return c.consul.RoundTrip(request)
}

// expectWorker returns who works in an election.
func (c *crowd) expectWorker(election int) *worker {
	w := c.workers[election].Load()
	c.Expect(w != nil, "nobody works in election %d", election)
	return cmp.Or(w, &worker{leave: func() {}})
}

func judgeCrowd(_ *checker.Env, r *crowdRecord) error {
	watches := min(r.Views, mostWatches)
	switch {
	case r.Err() != nil:
		return r.Err()
	case r.Calls > mostCalls:
		return fmt.Errorf("%d calls were in flight at once", r.Calls)
	case r.Watches != watches || r.Polling != r.Views-watches:
		return fmt.Errorf("of %d views, %d watched at once and %d polled", r.Views, r.Watches, r.Polling)
	case r.Keepers != min(r.Views, mostKeepers):
		return fmt.Errorf("of %d views, %d kept their connections open", r.Views, r.Keepers)
	}
	return nil
}
