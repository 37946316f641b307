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
type driver struct {
	env     *checker.Env
	net     *network.Network
	nodes   int
	callers int
	// running is indexed by host, and is nil for one that is down.
	running []*driven
	paused  map[int]bool
	blocked map[route]bool
}

type driven struct {
	*network.Process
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
		paused:  map[int]bool{},
		blocked: map[route]bool{},
	}
	d.callers = d.nodes + env.Constants["C"].Int()
	d.running = make([]*driven, d.callers+1)
	for host := 1; host <= d.callers; host++ {
		if err := d.start(host); err != nil {
			return nil, errors.Join(err, d.Close())
		}
	}
	return d, nil
}

func (d *driver) start(host int) error {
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
	p, err := network.Launch(config, host > d.nodes)
	if err == nil {
		d.running[host] = &driven{Process: p, watcher: p.Watch(), announced: map[string]bool{}, writtenBefore: d.net.Written(host)}
	}
	return err
}

func (d *driver) Do(action tla.Action) error {
	a, b, n := action.Arg("a").Int(), action.Arg("b").Int(), action.Arg("n").Int()
	if d.paused[a] && action.Name != "Cut" {
		return declineUnless(false, "%d is paused", a)
	}
	var err error
	switch action.Name {
	case "Connect":
		err = d.connect(a, b)
	case "DialFails":
		if err = d.answerDial(a, b, network.ErrRefused); err == nil {
			d.running[a].failedDials++
		}
	case "Deliver", "DeliverAnnounce", "Notice", "Silence", "Cut":
		err = d.onConn(action.Name, a, b)
	case "Discover":
		err = declineUnless(d.conn(a, b) == nil && !slices.Contains(d.net.Dials.Held(), dial(a, b)) && d.net.Relay(addr(b), addr(a)),
			"no beacon can tell %d anything of %d", a, b)
	case "Crash", "Leave":
		err = d.stop(n, action.Name == "Leave")
	case "Restart":
		if err = declineUnless(d.running[n] == nil, "%d is running", n); err == nil {
			err = d.start(n)
		}
	case "Split":
		d.split(action.Arg("side"))
	case "Block":
		d.block(a, b)
	case "Sever":
		d.block(a, b)
		d.block(b, a)
	case "Heal":
		d.net.Heal()
		clear(d.blocked)
	case "Pause", "Resume":
		d.pause(n, action.Name == "Pause")
	case "Convict":
		err = d.convict()
	case "Expire":
		time.Sleep(drivenForget(action.Arg("who").Members()[0].Int()) * 11 / 10)
	default:
		return checker.ErrUnknownAction
	}
	time.Sleep(2 * drivenRetry)
	return err
}

func declineUnless(possible bool, format string, args ...any) error {
	if possible {
		return nil
	}
	return fmt.Errorf("%w: %s", checker.ErrDeclined, fmt.Sprintf(format, args...))
}

func dial(a, b int) network.Dial { return network.Dial{From: a, Addr: addr(b)} }

// answerDial lets a dial succeed, or fail with the verdict, if that is what would happen to it.
func (d *driver) answerDial(a, b int, verdict error) error {
	reachable := d.running[b] != nil && d.net.Reaches(a, b)
	if err := declineUnless(reachable == (verdict == nil), "that is not how a dial from %d to %d would end", a, b); err != nil {
		return err
	}
	return declineUnless(d.net.Dials.Release(checker.Is(dial(a, b)), verdict) == nil, "%d is not dialling %d", a, b)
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
	for _, c := range d.net.Conns() {
		if c.From == a && c.To == b {
			return c
		}
	}
	return nil
}

func (d *driver) onConn(action string, a, b int) error {
	c := d.conn(a, b)
	if c == nil {
		return declineUnless(false, "%d has no connection to %d", a, b)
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
		return declineUnless(false, "the connection from %d to %d (broken: %t) carries %d messages to the caller and %d to the target",
			a, b, broken, len(inbox), len(outbox))
	}
	return nil
}

func (d *driver) split(side tla.Value) {
	var hosts []int
	for _, n := range side.Members() {
		hosts = append(hosts, n.Int())
	}
	d.net.Split(hosts...)
	d.cutUnreachable()
}

func (d *driver) block(a, b int) {
	d.blocked[route{a, b}] = true
	d.net.Block(a, b, network.Drop)
	d.cutUnreachable()
}

// pause stands a node still by giving it no input. It has no timer running that matters.
func (d *driver) pause(n int, paused bool) {
	d.paused[n] = paused
	d.net.Freeze(n, paused)
	d.cutUnreachable()
}

// convict lets a grace period pass.
func (d *driver) convict() error {
	before := d.listed()
	time.Sleep(drivenGrace)
	d.env.Wait()
	return declineUnless(d.listed() != before, "a grace period passed, and nobody dropped a member")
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
		return declineUnless(false, "%d is not running", n)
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
