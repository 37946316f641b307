package topology

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/participant"
	"github.com/lockstep/lockstep/internal/script"
)

// The clock of free-running nodes.
const (
	heartbeat = 150 * time.Millisecond
	failAfter = 3 * heartbeat
	// grace is long for these timers, as on real time the news may be waiting for a busy machine.
	grace  = 2 * failAfter
	retry  = 40 * time.Millisecond
	forget = 3 * time.Second
	// movedBy is the distance from a host's usual address to its other one.
	movedBy = 100
)

// churn runs random joins, leaves, cuts, pauses and restarts. Membership is not linearizable across
// nodes, so it claims that of each node's own reads and events. The spec judges the rest: its
// invariants whenever all is quiet, and NoFalseDown from one such moment to the next.
var churn = checker.Workload[plan, *record]{
	Name: "churn", Draw: drawPlan, Run: runChurn, Judge: judgeChurn, Runs: 120, RealRuns: 12,
}

type record struct {
	Plan  plan       `json:"-"`
	Quiet []snapshot `json:"quiet"`
	Views []*viewLog `json:"views"`
}

func judgeChurn(env *checker.Env, r *record) error {
	j, err := newJudge(env, r.Plan)
	if err != nil {
		return err
	}
	for i, s := range r.Quiet {
		err := j.checkQuiet(s)
		if err == nil && i > 0 {
			err = j.checkDrops(r.Quiet[i-1], s)
		}
		if err != nil {
			return fmt.Errorf("after %d steps: %w", s.Steps, err)
		}
	}
	return checkViews(env, r.Views)
}

type cluster struct {
	env  *checker.Env
	plan plan
	net  *network.Network
	tls  *tls.Config
	// judge is nil on fake time, where a cluster that looks quiet is quiet.
	judge *judge
	// hosts is indexed by host less 1.
	hosts  []*freeHost
	record record
	// harm is what has been wrong since the last snapshot.
	harm harm
}

type freeHost struct {
	*participant.Process // nil while the host is down
	config               topology.Config
	log                  *viewLog
}

func runChurn(env *checker.Env, p plan) (_ *record, err error) {
	c := &cluster{env: env, plan: p, net: network.New(network.Options{Sockets: env.Server != nil, Latency: p.latency})}
	c.record.Plan = p
	if s, isReal := env.Server.(*sockets); isReal {
		s.current.Store(c.net)
		if c.judge, err = newJudge(env, p); err != nil {
			return nil, err
		}
	}
	if p.TLS {
		if c.tls, err = network.NewTLS(); err != nil {
			return nil, err
		}
	}
	defer func() {
		for _, h := range c.hosts {
			err = errors.Join(err, h.stop())
		}
	}()
	for host := 1; host <= len(p.Seeds)+p.Clients; host++ {
		c.hosts = append(c.hosts, &freeHost{config: c.configure(host)})
		if err := c.start(host); err != nil {
			return nil, err
		}
	}
	if p.Formed {
		if err := c.settle(0, false); err != nil {
			return &c.record, err
		}
	}
	for i, s := range p.Steps {
		time.Sleep(s.After)
		if err := c.do(s, i); err != nil {
			return &c.record, fmt.Errorf("step %d, %+v: %w", i+1, s, err)
		}
		c.noteHarm(c.barred)
	}
	return &c.record, c.settle(len(p.Steps), false)
}

func (c *cluster) configure(host int) topology.Config {
	config := topology.Config{
		ID: c.plan.Prefix + name(host), Listen: addr(host), DirectOnly: c.plan.Direct, TLS: c.tls,
		Heartbeat: heartbeat, FailAfter: failAfter, Grace: grace, Retry: retry, Forget: forget,
		Logger: c.env.Log.With("host", host), Network: c.net.Host(host),
	}
	seeds := []int{1}
	if host <= len(c.plan.Seeds) {
		seeds = c.plan.Seeds[host-1]
	}
	config.Seeds = lists.Map(seeds, addr)
	if c.plan.Alias {
		config.Seeds = lists.Map(config.Seeds, strings.NewReplacer(loopback, "localhost:").Replace)
	}
	if c.plan.Beacons {
		everyone := lists.Map(upTo(len(c.plan.Seeds)+c.plan.Clients), addr)
		config.Discovery = topology.Discovery{Listen: addr(host), Targets: everyone, Interval: failAfter}
	}
	return config
}

func (c *cluster) start(host int) (err error) {
	h := c.hosts[host-1]
	h.Process, err = participant.Launch(h.config, host > len(c.plan.Seeds))
	if err == nil {
		h.log = logView(fmt.Sprintf("%s, run %d", h.config.ID, len(c.record.Views)+1), h.View)
		c.record.Views = append(c.record.Views, h.log)
	}
	return err
}

// stop crashes the host, unless it has left.
func (h *freeHost) stop() error {
	p := h.Process
	if p == nil {
		return nil
	}
	h.Process = nil
	return errors.Join(p.Close(), h.log.wait())
}

func (c *cluster) restart(host int, downFor time.Duration) error {
	err := c.hosts[host-1].stop()
	time.Sleep(downFor)
	return errors.Join(err, c.start(host))
}

func (c *cluster) do(s step, done int) error {
	if min(s.A, s.B) < 1 || max(s.A, s.B) > len(c.plan.Seeds) {
		return verdict.InputErrorf("there is no such node")
	}
	h := c.hosts[s.A-1]
	if slices.Contains(stopping, s.Do) {
		c.harm.Stopped = append(c.harm.Stopped, s.A)
	}
	switch s.Do {
	case doSettle, doForget:
		return c.settle(done, s.Do == doForget)
	case doCut:
		c.onConn(s, (*network.Conn).Cut)
	case doStall:
		c.onConn(s, c.stall)
	case doBlock:
		c.block(s.A, s.B, network.Drop)
	case doSever:
		c.sever(s.A, s.B, network.Drop)
	case doRefuse:
		c.sever(s.A, s.B, network.Refuse)
	case doStrand:
		for _, other := range lists.Without(upTo(len(c.plan.Seeds)), []int{s.B}) {
			c.sever(s.A, other, network.Drop)
		}
	case doPause:
		c.net.Freeze(s.A, true)
		c.noteHarm(c.barred)
		time.Sleep(time.Duration(s.B) * failAfter / 2)
		c.net.Freeze(s.A, false)
	case doUpdate:
		h.config.Meta = fmt.Sprint("after step ", done)
		if s.Meta != nil {
			h.config.Meta = script.Pick(metas, *s.Meta)
		}
		if h.Process != nil {
			return h.Node.SetMeta(h.config.Meta)
		}
	case doCrash:
		return h.stop()
	case doLeave:
		if h.Process != nil {
			return errors.Join(h.Node.Leave(c.env.Context), h.stop())
		}
	case doRestart:
		return c.restart(s.A, 0)
	case doReplace:
		h.config.ID += "'"
		return c.restart(s.A, 0)
	case doMove:
		h.config.Listen = addr(2*s.A + movedBy - hostAt(h.config.Listen))
		return c.restart(s.A, 0)
	case doReturn:
		return c.restart(s.A, forget+time.Duration(s.B-3)*forget/100)
	case doSplit:
		c.net.Split(upTo(max(s.A, s.B))[min(s.A, s.B)-1:]...)
	case doHeal:
		c.net.Heal()
	default:
		// A reset is mended at once, but the other faults keep every connection from working for a while.
		c.noteHarm(func(route) bool { return s.Do != "reset" })
		return c.env.Hurt(s.Do, time.Duration(s.B)*heartbeat/2)
	}
	return nil
}

func (c *cluster) sever(a, b int, barrier network.Barrier) {
	c.block(a, b, barrier)
	c.block(b, a, barrier)
}

func (c *cluster) block(from, to int, barrier network.Barrier) {
	if from != to {
		c.net.Block(from, to, barrier)
	}
}

func (c *cluster) stall(conn *network.Conn) {
	conn.Stall()
	c.noteHarm(func(r route) bool { return r == route{conn.From, conn.To} || r == route{conn.To, conn.From} })
}

// onConn hurts the connection from A to B or, if there is none, some other one to B.
func (c *cluster) onConn(s step, hurt func(*network.Conn)) {
	conns := lists.Where(c.net.Conns(), func(conn *network.Conn) bool { return conn.To == s.B })
	slices.SortStableFunc(conns, func(a, b *network.Conn) int { return a.From - b.From })
	if len(conns) > 0 {
		i := slices.IndexFunc(conns, func(conn *network.Conn) bool { return conn.From >= s.A })
		hurt(conns[max(i, 0)])
	}
}
