package consulview

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul/api"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// An election plays one plan.
type election struct {
	env        *checker.Env
	record     *record
	key        string
	consul     http.RoundTripper
	operator   *api.Client
	looker     *consulview.View // in a sound link's reach, and never started
	candidates []*candidate
	fence      resource

	operations errgroup.Group
	hurting    sync.Mutex                        // one fault of the real server at a time
	troubled   bool                              // by a fault, since the last rest
	meddled    atomic.Bool                       // the operator has touched the key or a session
	announced  atomic.Pointer[consulview.Member] // by the looker's Leaders; nil during an outage
}

func runPlan(env *checker.Env, p plan) (_ *record, err error) {
	e := &election{env: env, key: simulatedKey, record: &record{Timing: p.Timing, FakeTime: env.Server == nil}}
	if server, isReal := env.Server.(*realConsul); isReal {
		e.consul, e.key = server, server.newKey()
		defer func() { err = errors.Join(err, server.sweep(e.key)) }()
	} else {
		e.consul = newConsul()
	}
	// Nobody may count a member of an election whose key only begins alike.
	neighbour, err := consulview.New(consulview.Config{
		Key: e.key + " 2", ID: "neighbour", Consul: wire.Through(e.consul), Logger: slog.New(slog.DiscardHandler),
		SessionTTL: time.Hour, Lease: 50 * time.Second, RenewInterval: 25 * time.Second, WaitTime: time.Minute, CallTimeout: serverTimeout,
	})
	if err = errors.Join(err, e.connect(p)); err != nil {
		return nil, err
	}
	if env.Server == nil {
		err = neighbour.Start(env.Context)
	} else {
		err = insist(env.Context, neighbour.Start)
	}
	if err != nil {
		return nil, err
	}
	defer neighbour.Stop()
	e.play(p.Operations)
	if err := e.operations.Wait(); err != nil {
		return nil, err
	}
	return e.record, env.Context.Err()
}

func (e *election) connect(p plan) (err error) {
	if p.Nodes < 1 || slices.ContainsFunc(p.Operations, func(op operation) bool {
		return op.Node < atLeader || op.Node >= p.Nodes || op.Do == doBreak && op.Fault == nil
	}) {
		return verdict.InputErrorf("the plan names a node that it does not have, or breaks a link without a fault")
	}
	config := p.Timing.config()
	if p.Given != nil {
		config = p.Given.config()
	} else if p.Timing == defaultTiming {
		config = consulview.Config{}
	}
	config.Key = e.key
	config.ID, config.Consul = "looker", wire.Through(e.consul)
	if e.looker, err = consulview.New(config); err != nil {
		return err
	}
	if e.operator, err = api.NewClient(wire.Through(e.consul)); err != nil {
		return err
	}
	for i := range p.Nodes {
		c := &candidate{record: e.record, nodeRecord: &nodeRecord{ID: fmt.Sprintf("n%d", i)}}
		c.link = &wire.Link{Next: e.consul, Watch: c.replies.watch(e.record.watchCalls(c.nodeRecord))}
		config.ID, config.Consul = c.ID, wire.Through(c.link)
		config.Logger = slog.New(logCounter{e.env.Log.Handler(), e.record, c.nodeRecord})
		if c.view, err = consulview.New(config); err != nil {
			return err
		}
		c.lazy = c.view.Listen()
		e.candidates = append(e.candidates, c)
		e.record.Nodes = append(e.record.Nodes, c.nodeRecord)
	}
	return nil
}

func (e *election) play(operations []operation) {
	listening, stopListening := context.WithCancel(context.Background())
	var listeners sync.WaitGroup
	for _, c := range e.candidates {
		listeners.Go(func() { c.listen(listening, e.probe) })
		e.operations.Go(func() error { return e.perform(operation{Do: doStart}, c) })
	}
	listeners.Go(func() { e.followLeaders(listening) })
	if !e.record.FakeTime { // where a term's recorded end may be late
		listeners.Go(func() { e.keepProbing(listening) })
	}
	e.rest()
	for _, op := range operations {
		time.Sleep(op.After)
		if e.env.Context.Err() != nil {
			break
		}
		if op.Do == doRest {
			e.rest()
			continue
		}
		c := e.target(op)
		e.troubled = e.troubled || !slices.Contains([]verb{doStart, doStop, doRestart, doResign, doWrite, doLookUp}, op.Do)
		e.operations.Go(func() error { return e.perform(op, c) })
	}
	e.rest()
	for _, c := range e.candidates {
		c.stop()
	}
	if e.record.FakeTime {
		time.Sleep(e.record.Timing.CallTimeout + 2*e.record.Timing.Lease) // for late replies, and for calls that should never come
	}
	stopListening()
	listeners.Wait()
}

func (e *election) target(op operation) *candidate {
	if op.Node == atLeader {
		op.Node = slices.IndexFunc(e.candidates, func(c *candidate) bool { return c.view.IsLeader() })
	}
	return e.candidates[max(op.Node, 0)]
}

// probe runs at every gain, which is when two claims would first overlap.
func (e *election) probe() {
	for _, c := range e.candidates {
		c.probe()
	}
}

func (e *election) followLeaders(ctx context.Context) {
	for leader, err := range e.looker.Leaders(ctx) {
		if err != nil {
			e.announced.Store(nil)
			continue
		}
		last := e.announced.Swap(&leader)
		e.record.Expect(last == nil || *last != leader, "Leaders yielded %v twice in a row", leader)
	}
}

func (e *election) keepProbing(ctx context.Context) {
	for ctx.Err() == nil {
		e.probe()
		time.Sleep(e.record.Timing.Lease / 10)
	}
}

func (e *election) perform(op operation, c *candidate) error {
	ctx := e.env.Context
	if op.At != "" {
		c.replies.expect(op.At).await(e.record.Timing.Lease)
	}
	switch op.Do {
	case doStart:
		c.start(ctx)
	case doHastyStart:
		ctx, cancel := context.WithCancel(ctx)
		defer time.AfterFunc(op.For, cancel).Stop()
		c.start(ctx)
	case doStop:
		c.stop()
	case doRestart:
		c.stop()
		c.start(ctx)
	case doResign:
		c.resigning.Store(true)
	case doWrite:
		c.write(&e.fence, op.For)
	case doLookUp:
		e.lookUp(c)
	case doBreak:
		defer c.link.Break(*op.Fault)()
		time.Sleep(op.For)
	case doHurt:
		return checker.Incomplete(e.hurt(op))
	default:
		return e.meddle(op, c)
	}
	return nil
}

// lookUp checks that Leader and Members name a view whose term outlasts the question.
func (e *election) lookUp(c *candidate) {
	leader := e.target(operation{Node: atLeader})
	term, leads := leader.view.Term()
	want := consulview.Member{ID: leader.ID, Session: leader.view.Session()}
	ctx := context.WithValue(e.env.Context, runKey{}, lookUpRun)
	holder, held, holderErr := c.view.Leader(ctx)
	members, membersErr := c.view.Members(ctx)
	c.pollLazily()
	if still, _ := leader.view.Term(); !leads || still != term || e.meddled.Load() {
		return
	}
	if holderErr == nil && (!held || holder != want) || membersErr == nil && !slices.Contains(members, want) {
		e.record.Breach("while %v led, %s found the leader %v and the members %v", want, c.ID, holder, members)
	}
}
