package topology

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/participant"
	"github.com/lockstep/lockstep/internal/script"
)

// membersWorkload takes a symmetric cluster and a client through one trouble at a time, so that it
// can ask for exactly the events and the times that the manual gives. Those need fake time.
var membersWorkload = script.Workload("members", 50, script.SimOnly, drawMembersPlan, playMembers)

// In a membersPlan, a zero setting is left unset.
type membersPlan struct {
	IDs     []string `json:"ids"` // of the nodes
	Cluster string   `json:"cluster,omitempty"`
	TLS     bool     `json:"tls,omitempty"`
	// Meeting is how the nodes find each other.
	Meeting string        `json:"meeting"`
	Timers  timers        `json:"timers"`
	Steps   []script.Step `json:"steps"`
}

const (
	bySeeds   = "seeds"
	byJoin    = "join"
	byName    = "name" // which stands for them all
	byBeacons = "beacons"

	serviceName = "cluster.invalid"
	servicePort = ":7000"
)

type timers struct{ Heartbeat, FailAfter, Grace, Retry, Forget, Beacon time.Duration }

// withDefaults fills in what is unset, as the manual's table of settings has it.
func (t timers) withDefaults() timers {
	t.Heartbeat = cmp.Or(t.Heartbeat, time.Second)
	t.FailAfter = cmp.Or(t.FailAfter, 5*t.Heartbeat)
	t.Grace = cmp.Or(t.Grace, t.FailAfter/2)
	t.Retry = cmp.Or(t.Retry, time.Second)
	t.Forget = cmp.Or(t.Forget, 10*time.Minute)
	t.Beacon = cmp.Or(t.Beacon, time.Second)
	return t
}

var membersActs = script.Acts[*group]{
	"leave":        (*group).leave,
	"crash":        (*group).crash,
	"cut-off":      (*group).cutOff,
	"brief-pause":  (*group).pauseBriefly,
	"sever":        (*group).sever,
	"restart":      (*group).restart,
	"set-meta":     (*group).setMeta,
	"idle":         (*group).idle,
	"watchers":     (*group).watchers,
	"bad-frame":    (*group).badFrame,
	"stranger":     (*group).stranger,
	"duplicate":    (*group).duplicate,
	"bad-config":   (*group).badConfig,
	"certificates": (*group).certificates,
	"aside":        (*group).aside,
	"aside-too":    (*group).aside,
	"aside-again":  (*group).aside,
}

func drawMembersPlan(t *rapid.T, _ checker.Scope) membersPlan {
	long := strings.Repeat("n", 127)
	ids := script.Choose(t, "IDs",
		[]string{"n1", "n10", "n", "N1", "n 1"}, []string{"", "", "", "", ""}, []string{long + "c", long + "b", long, long + "a", "é"})
	p := membersPlan{
		IDs:     ids[:script.Choose(t, "nodes", 3, 3, 4, 5)],
		Cluster: script.Choose(t, "cluster", "", "default2"),
		Meeting: script.Choose(t, "meeting", bySeeds, byJoin, byName, byBeacons),
		Steps:   membersActs.Draw(t),
	}
	p.TLS = len(p.IDs) == 3 && rapid.Bool().Draw(t, "tls")
	either := func(label string, set time.Duration) time.Duration { return script.Choose(t, label, 0, set) }
	p.Timers.Heartbeat = either("heartbeat", 3*time.Second)
	p.Timers.FailAfter = either("fail after", 9*p.Timers.withDefaults().Heartbeat)
	p.Timers.Grace = either("grace", p.Timers.withDefaults().FailAfter)
	p.Timers.Retry = either("retry", 300*time.Millisecond)
	p.Timers.Forget = either("forget", 8*p.Timers.withDefaults().FailAfter)
	p.Timers.Beacon = either("beacon", 400*time.Millisecond)
	if script.Even(t, "lopsided")%8 == 7 {
		return lopsided(p)
	}
	return p
}

// lopsided makes Retry far longer than a heartbeat, and Grace shorter. Neither Retry nor Heartbeat may
// delay a denial. Only failed links are tried, and few, since waiting for a dial takes many heartbeats.
func lopsided(p membersPlan) membersPlan {
	p.Timers = timers{Grace: 250 * time.Millisecond, Retry: 30 * time.Second}
	p.Steps = p.Steps[:min(len(p.Steps), 2)]
	for i := range p.Steps {
		p.Steps[i].Do = "sever"
	}
	return p
}

// A group is the run of a membersPlan. Between steps, all of its hosts run and are bridged.
type group struct {
	timers
	env    *checker.Env
	plan   membersPlan
	net    *network.Network
	tls    *tls.Config
	nodes  []*member
	client *member
	// due is what each host must have heard since the last check, as wordsByID has it.
	due map[string]string
}

type member struct {
	*participant.Process
	host   int
	config topology.Config
	watch  *slowWatch
	// excused says that it was the one in trouble, so that it may have heard anything.
	excused bool
}

func (m *member) id() string { return cmp.Or(m.config.ID, m.config.Listen) }

// groupAddr gives each host an IP address of its own, so that one name can stand for several.
func groupAddr(host int) string { return fmt.Sprint("127.0.0.", host, servicePort) }

// The hosts after the nodes'.
const (
	clientHost  = 20
	visitorHost = 21
)

func playMembers(env *checker.Env, plan membersPlan) (err error) {
	if len(plan.IDs) < 3 || len(plan.IDs) >= clientHost {
		return verdict.InputErrorf("the plan must have 3 to %d nodes", clientHost-1)
	}
	g := &group{timers: plan.Timers.withDefaults(), env: env, plan: plan, net: network.New(network.Options{})}
	if plan.TLS {
		if g.tls, err = g.newTLS(nil); err != nil {
			return err
		}
	}
	var ips []string
	for i, id := range plan.IDs {
		g.nodes = append(g.nodes, &member{host: i + 1, config: g.configure(i+1, id)})
		ips = append(ips, strings.TrimSuffix(groupAddr(i+1), servicePort))
	}
	g.net.SetName(serviceName, ips...)
	g.client = &member{host: clientHost, config: g.configure(clientHost, "")}
	for _, m := range g.hosts() {
		if err := g.start(m); err != nil {
			return err
		}
		defer func() { _ = m.Close() }() // whichever process it has by then
	}
	if err := g.settle(); err != nil {
		return fmt.Errorf("as the cluster forms: %w", err)
	}
	leaks := script.WatchGoroutines(env, "topology")
	if err := membersActs.Play(g, plan.Steps, g.settle); err != nil {
		return err
	}
	// A node keeps a connection whose caller has gone until it has been silent for long enough.
	return script.Within(env, time.Duration(len(g.nodes)+2)*g.FailAfter, leaks)
}

func (g *group) hosts() []*member { return append(slices.Clone(g.nodes), g.client) }

func (g *group) others(m *member) []*member { return lists.Without(g.nodes, []*member{m}) }

func (g *group) seeds() []string { return lists.Map(upTo(len(g.plan.IDs)), groupAddr) }

func (g *group) configure(host int, id string) topology.Config {
	t := g.plan.Timers
	config := topology.Config{
		Cluster: g.plan.Cluster, ID: id, Listen: groupAddr(host), TLS: g.tls,
		Heartbeat: t.Heartbeat, FailAfter: t.FailAfter, Grace: t.Grace, Retry: t.Retry, Forget: t.Forget,
		Logger: g.env.Log.With("host", host), Network: g.net.Host(host),
	}
	switch {
	case g.plan.Meeting == bySeeds || host >= clientHost:
		config.Seeds = g.seeds()
	case g.plan.Meeting == byName:
		config.Seeds = []string{serviceName + servicePort}
		config.Open = true
	case g.plan.Meeting == byBeacons:
		config.Discovery = topology.Discovery{Listen: groupAddr(host), Targets: g.seeds(), Interval: t.Beacon}
	}
	return config
}

func (g *group) start(m *member) error {
	config := m.config
	config.Seeds = slices.Clone(config.Seeds)
	process, err := participant.Launch(config, m.host == clientHost)
	if err != nil {
		return err
	}
	clear(config.Seeds) // they are the caller's
	m.Process, m.watch, m.excused = process, watchSlowly(process.View), true
	g.client.excused = true // it may turn to a node that has yet to hear the news
	if g.plan.Meeting == byJoin {
		return m.Join(g.seeds()...)
	}
	return nil
}

// expect notes an event that every host must hear of, unless it is excused.
func (g *group) expect(m *member, word string) {
	if g.due == nil {
		g.due = map[string]string{}
	}
	g.due[m.id()] += word + " "
}

// settle waits until all is as it was at first, and then asks what each host has heard on the way.
func (g *group) settle() error {
	if err := script.Within(g.env, 2*g.FailAfter+2*g.Retry, g.checkWhole); err != nil {
		return err
	}
	for _, m := range g.hosts() {
		events, err := m.watch.take()
		if err != nil {
			return fmt.Errorf("at host %d, %w", m.host, err)
		}
		if heard := wordsByID(events); !m.excused && !maps.Equal(heard, g.due) {
			return fmt.Errorf("host %d heard %q, not %q", m.host, heard, g.due)
		}
		m.excused = false
	}
	g.due = nil
	return nil
}

func (g *group) checkWhole() error {
	sorted := slices.SortedFunc(slices.Values(g.nodes), func(a, b *member) int { return cmp.Compare(a.id(), b.id()) })
	for _, m := range g.hosts() {
		describes := func(listed topology.Member, node *member) bool {
			near := m == g.client || (listed.Distance == 0) == (node == m) && listed.Distance <= 1
			return near && listed.ID == node.id() && listed.Addr == node.config.Listen && listed.Meta == node.config.Meta && !listed.Suspect && !listed.Left
		}
		members := m.Members()
		if !slices.EqualFunc(members, sorted, describes) {
			return fmt.Errorf("host %d lists %+.20v", m.host, members)
		}
		clear(members) // they are the caller's
		bridged := lists.Map(lists.Without(sorted, []*member{m}), (*member).id)
		if bridges := ids(m.Bridges()); m == g.client && len(bridges) != 1 || m != g.client && !slices.Equal(bridges, bridged) {
			return fmt.Errorf("host %d has bridges to %.20q", m.host, bridges)
		}
	}
	nodes := len(g.nodes)
	return script.Expect(len(g.net.Conns()) <= nodes*(nodes-1)+1, "%d nodes and a client have %d connections", nodes, len(g.net.Conns()))
}

// listedBy counts the hosts that have a node among their members.
func listedBy(hosts []*member, node *member) int {
	return len(lists.Where(hosts, func(m *member) bool { return slices.Contains(ids(m.Members()), node.id()) }))
}

// awaitDown asks that the other nodes drop one within a span of time, and the client in the end.
func (g *group) awaitDown(m *member, least, most time.Duration) error {
	others := g.others(m)
	if least > 0 {
		time.Sleep(least)
		if listedBy(others, m) < len(others) {
			return fmt.Errorf("host %d was dropped within %v", m.host, least)
		}
	}
	gone := func(hosts ...*member) func() error {
		return func() error { return script.Expect(listedBy(hosts, m) == 0, "host %d is still listed", m.host) }
	}
	return cmp.Or(script.Within(g.env, most-least, gone(others...)), script.Within(g.env, 3*g.FailAfter, gone(g.client)))
}
