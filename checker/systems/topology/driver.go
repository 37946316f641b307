package topology

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/participant"
	"github.com/lockstep/lockstep/model/tla"
)

// The driver's clock. Every step outlasts the pause before a dial or a batch, only Convict outlasts a
// grace period, only Expire a tombstone, and no run lasts until a heartbeat or a second beacon.
const (
	drivenRetry = time.Millisecond
	drivenGrace = 4 * time.Minute
	never       = 10_000 * time.Hour
)

// drivenForget lets node 1 keep its tombstones through several expiries of the others'.
func drivenForget(host int) time.Duration {
	if host == 1 {
		return 16 * time.Hour
	}
	return time.Hour
}

// A driver runs real nodes and clients on a manual network. Host n is the spec's node or client n.
//
// It is no [checker.Holder]. The models cut down the orders of steps with Turn, so a dial may rightly
// be held while no action would let it through. Observe shows each held dial in conn instead.
type driver struct {
	env     *checker.Env
	net     *network.Network
	nodes   int
	callers []tla.Value
	// running is indexed by host, and is nil for one that is down.
	running []*driven

	// The faults in force, as the spec has them.
	paused  map[int]bool
	apart   tla.Value
	blocked []tla.Value

	// These keep what earlier observations have built.
	seen   *grid
	queues map[string]tla.Value
}

type driven struct {
	*participant.Process
	watcher *topology.Watcher
	// announced is the membership that the events add up to.
	announced map[string]bool
	// writtenBefore is what earlier runs of this host wrote.
	writtenBefore int
	failedDials   uint64
	silences      uint64
}

func drive(env *checker.Env) (checker.Driver, error) {
	d := &driver{
		env:     env,
		net:     network.New(network.Options{Manual: true, Sockets: env.Server != nil}),
		nodes:   env.Constants["N"].Int(),
		callers: env.Init["conn"].Members(),
		paused:  map[int]bool{},
		apart:   tla.Set(),
		queues:  map[string]tla.Value{},
	}
	d.seen = newGrid(len(d.callers), d.nodes)
	d.running = make([]*driven, len(d.callers)+1)
	for _, host := range d.callers {
		if err := d.start(host.Int()); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	return d, nil
}

func (d *driver) start(host int) error {
	if d.running[host] != nil {
		return checker.Decline("%d is running", host)
	}
	shape := d.env.Init["shape"]
	config := topology.Config{
		ID: name(host), Listen: addr(host), DirectOnly: d.env.Constants["Direct"].Bool(),
		Heartbeat: never, Grace: drivenGrace, Retry: drivenRetry, Forget: drivenForget(host),
		Logger: d.env.Log, Network: d.net.Host(host),
		Discovery: topology.Discovery{Interval: never},
	}
	for _, seed := range shape.Field("seeds").At(tla.Int(host)).Members() {
		config.Seeds = append(config.Seeds, addr(seed.Int()))
	}
	for hearer, heard := range shape.Field("hears").Pairs() {
		if heard.Has(tla.Int(host)) {
			config.Discovery.Targets = append(config.Discovery.Targets, addr(hearer.Int()))
		}
	}
	if config.Discovery.Targets != nil || shape.Field("hears").At(tla.Int(host)).Len() > 0 {
		config.Discovery.Listen = addr(host)
	}
	p, err := participant.Launch(config, host > d.nodes)
	if err == nil {
		d.running[host] = &driven{Process: p, watcher: p.Watch(), announced: map[string]bool{}, writtenBefore: d.net.Written(host)}
	}
	return err
}

func (d *driver) Do(action tla.Action) error {
	a := action.Arg("a").Int()
	b := action.Arg("b").Int()
	n := action.Arg("n").Int()
	if d.paused[a] && action.Name != "Cut" {
		return checker.Decline("%d is paused", a)
	}
	defer time.Sleep(2 * drivenRetry)
	switch action.Name {
	case "Connect":
		return d.connect(a, b)
	case "DialFails":
		return d.answerDial(a, b, network.ErrRefused)
	case "Deliver", "DeliverAnnounce", "Notice", "Silence", "Cut":
		return d.onConn(action.Name, a, b)
	case "Discover":
		if d.conn(a, b) != nil || slices.Contains(d.net.Dials.Held(), dial(a, b)) || !d.net.Relay(addr(b), addr(a)) {
			return checker.Decline("no beacon can tell %d anything of %d", a, b)
		}
	case "Crash", "Leave":
		return d.stop(n, action.Name == "Leave")
	case "Restart":
		return d.start(n)
	case "Split":
		d.apart = action.Arg("side")
		d.net.Split(lists.Map(d.apart.Members(), tla.Value.Int)...)
		d.cutUnreachable()
	case "Block":
		d.block(a, b)
	case "Sever":
		d.block(a, b)
		d.block(b, a)
	case "Heal":
		d.net.Heal()
		d.apart, d.blocked = tla.Set(), nil
	case "Pause", "Resume":
		// A node stands still if it has no input, since it has no timer running that matters.
		d.paused[n] = action.Name == "Pause"
		d.net.Freeze(n, d.paused[n])
		d.cutUnreachable()
	case "Convict":
		return d.convict()
	case "Expire":
		time.Sleep(drivenForget(action.Arg("who").Members()[0].Int()) * 11 / 10)
	default:
		return checker.ErrUnknownAction
	}
	return nil
}

func dial(a, b int) network.Dial { return network.Dial{From: a, Addr: addr(b)} }

// answerDial lets a dial succeed, or fail with the verdict, if that is what would happen to it.
func (d *driver) answerDial(a, b int, verdict error) error {
	reachable := d.running[b] != nil && d.net.Reaches(a, b)
	if reachable != (verdict == nil) {
		return checker.Decline("that is not how a dial from %d to %d would end", a, b)
	}
	if d.net.Dials.Release(checker.Is(dial(a, b)), verdict) != nil {
		return checker.Decline("%d is not dialling %d", a, b)
	}
	if verdict != nil {
		d.running[a].failedDials++
	}
	return nil
}

func (d *driver) connect(a, b int) error {
	if err := d.answerDial(a, b, nil); err != nil {
		return err
	}
	d.env.Wait()
	if err := d.onConn("DeliverAnnounce", a, b); err != nil {
		return fmt.Errorf("%d connected to %d and sent no hello", a, b)
	}
	return nil
}

func (d *driver) conn(a, b int) *network.Conn {
	conn, _ := lists.Find(d.net.Conns(), func(c *network.Conn) bool { return c.From == a && c.To == b })
	return conn
}

func (d *driver) onConn(action string, a, b int) error {
	c := d.conn(a, b)
	if c == nil {
		return checker.Decline("%d has no connection to %d", a, b)
	}
	toCaller, toTarget, broken := c.InFlight()
	inbox, inErr := frames(toCaller)
	outbox, outErr := frames(toTarget)
	switch {
	case inErr != nil || outErr != nil:
		return cmp.Or(inErr, outErr)
	case action == "Deliver" && len(inbox) > 0:
		c.Release(inbox[0].size, 0)
	case action == "DeliverAnnounce" && len(outbox) > 0:
		c.Release(0, outbox[0].size)
	case action == "Notice" && broken && len(inbox) == 0:
		c.ReleaseEnd()
	case action == "Silence" && broken && len(inbox) == 0:
		c.TimeOut()
		d.running[a].silences++
	case action == "Cut" && !broken:
		c.Cut()
	default:
		return checker.Decline("the connection from %d to %d (broken: %t) carries %d messages to the caller and %d to the target",
			a, b, broken, len(inbox), len(outbox))
	}
	return nil
}

func (d *driver) block(a, b int) {
	d.blocked = append(d.blocked, tla.Seq(tla.Int(a), tla.Int(b)))
	d.net.Block(a, b, network.Drop)
	d.cutUnreachable()
}

// convict lets a grace period pass.
func (d *driver) convict() error {
	before := d.listed()
	time.Sleep(drivenGrace)
	d.env.Wait()
	if d.listed() == before {
		return checker.Decline("a grace period passed, and nobody dropped a member")
	}
	return nil
}

// listed counts the members of all hosts.
func (d *driver) listed() (count int) {
	for _, p := range d.running {
		if p != nil {
			count += len(p.Members())
		}
	}
	return count
}

func (d *driver) cutUnreachable() {
	for _, c := range d.net.Conns() {
		if !d.net.Reaches(c.From, c.To) {
			c.Cut()
		}
	}
}

func (d *driver) stop(n int, graceful bool) error {
	p := d.running[n]
	if p == nil {
		return checker.Decline("%d is not running", n)
	}
	d.running[n] = nil
	for _, c := range d.net.Conns() {
		if c.From == n || c.To == n && !graceful {
			c.Cut()
		}
	}
	if graceful {
		return p.Node.Leave(d.env.Context)
	}
	return p.Close()
}

func (d *driver) Close() error {
	var err error
	for _, p := range d.running {
		if p != nil {
			err = errors.Join(err, p.Close())
		}
	}
	return err
}
