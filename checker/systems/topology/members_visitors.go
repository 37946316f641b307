package topology

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/participant"
	"github.com/lockstep/lockstep/internal/script"
)

// This file has the steps of the workload "members" that the cluster must refuse, and those about certificates.

// outside is beyond loopback. To the simulated network it is a name like any other.
const outside = "192.0.2.1:7000"

// newTLS returns a certificate for every host, which vouches only for itself. The edit may be nil.
func (g *group) newTLS(edit func(*x509.Certificate)) (*tls.Config, error) {
	return network.NewTLS(func(c *x509.Certificate) {
		c.DNSNames = append(c.DNSNames, serviceName)
		for host := range byte(visitorHost + 2) {
			c.IPAddresses = append(c.IPAddresses, net.IPv4(127, 0, 0, host+1))
		}
		if edit != nil {
			edit(c)
		}
	})
}

// trusting returns a copy of own whose authorities are the certificates of others.
func trusting(own *tls.Config, others ...*tls.Config) *tls.Config {
	config := own.Clone()
	config.RootCAs = x509.NewCertPool()
	for _, other := range others {
		config.RootCAs.AddCert(other.Certificates[0].Leaf)
	}
	return config
}

// badFrame sends a hello with one thing wrong, or half of one, or nothing at all.
func (g *group) badFrame(step script.Step) error {
	m := script.Pick(g.nodes, step.A)
	from := protocol.Peer{ID: "visitor", Addr: groupAddr(visitorHost), Incarnation: 1}
	hello := func() []byte {
		return wire.Codec{Cluster: cmp.Or(g.plan.Cluster, "default")}.Encode(protocol.Hello{From: from, Join: true})
	}
	frame, counted := hello(), m.Stats()
	patience, hangsUp := g.Heartbeat/10, false
	switch step.B % 8 {
	case 0:
		frame, hangsUp = frame[:1+int(step.C)%(len(frame)-1)], true
		counted.Truncated++
	case 1:
		binary.BigEndian.PutUint32(frame[4:], script.Pick([]uint32{wire.MaxBody + 1, 1 << 31}, step.C))
		counted.Oversized++
	case 2:
		frame = []byte("GET / HTTP/1.1\r\n\r\n")
		counted.Foreign++
	case 3:
		frame[2] += script.Pick([]byte{1, 255}, step.C)
		counted.UnknownVersion++
	case 4, 5:
		script.Pick([]func(){
			func() { from.ID = strings.Repeat("n", 129) },
			func() { from.Meta = strings.Repeat("m", 513) },
			func() { from.Addr = "127.0.0.1:0" },
			func() { from.ID = "n\n" },
		}, step.C)()
		frame = hello()
		counted.Invalid++
	case 6:
		frame = wire.Codec{Cluster: cmp.Or(g.plan.Cluster, "default")}.Encode(protocol.News{}) // before any hello
		counted.Invalid++
	default:
		frame, patience = frame[:step.C%2], g.FailAfter+g.Heartbeat
		counted.SilentPeers++
	}
	if err := g.send(m, frame, hangsUp, patience); err != nil {
		return fmt.Errorf("after the bytes %.20q: %w", frame, err)
	}
	script.Rest()
	got := m.Stats()
	got.SilentPeers = min(got.SilentPeers, counted.SilentPeers) // earlier steps leave connections that fall silent
	return script.Expect(refusals(got) == refusals(counted), "after the bytes %.20q, the counters are %+v, not %+v", frame, refusals(got), refusals(counted))
}

// refusals leaves out the counters of traffic.
func refusals(s topology.Stats) topology.Stats {
	s.Messages, s.MessageBytes, s.Heartbeats, s.FailedDials, s.TurnedAway = 0, 0, 0, 0, 0
	return s
}

// send writes to a node as a trusted peer. Unless it hangs up itself, the node must, without an answer.
func (g *group) send(m *member, frame []byte, hangUp bool, patience time.Duration) error {
	conn, err := g.net.Host(visitorHost).Dial(g.env.Context, m.config.Listen)
	if err != nil {
		return err
	}
	if g.tls != nil {
		config := g.tls.Clone()
		config.ServerName = serviceName
		conn = tls.Client(conn, config)
	}
	defer conn.Close()
	if _, err := conn.Write(frame); err != nil || hangUp {
		return err
	}
	if err := conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	answered, err := io.Copy(io.Discard, conn)
	return script.Expect(answered == 0 && !errors.Is(err, os.ErrDeadlineExceeded), "the node answered, or kept the connection for %v", patience)
}

// stranger runs a node or a client of another cluster, or one whose certificate only it trusts.
func (g *group) stranger(step script.Step) error {
	config := g.configure(visitorHost, "stranger")
	counter := func(s topology.Stats) uint64 { return s.Foreign }
	config.Cluster = script.Pick([]string{"defaul", "Default", "default22"}, step.A)
	if g.tls != nil && step.B%3 > 0 {
		own, err := g.newTLS(nil)
		if err != nil {
			return err
		}
		config.Cluster, config.TLS = g.plan.Cluster, script.Pick([]*tls.Config{nil, trusting(own, g.tls), trusting(own, g.tls)}, step.C/2)
		counter = func(s topology.Stats) uint64 { return s.Untrusted }
	}
	config.Seeds = config.Seeds[:1]
	before := counter(g.nodes[0].Stats())
	visitor, err := participant.Launch(config, step.C%2 == 0)
	if err != nil {
		return err
	}
	defer visitor.Close()
	time.Sleep(g.Retry)
	heardOf := slices.Contains(ids(visitor.Members()), g.nodes[0].id())
	counted := counter(g.nodes[0].Stats()) > before
	return script.Expect(counted && !heardOf, "a stranger was counted: %t, and it lists %.20q", counted, ids(visitor.Members()))
}

// duplicate runs a second node under a member's ID. The others keep the first, however the second ends.
func (g *group) duplicate(step script.Step) error {
	m := script.Pick(g.nodes, step.A)
	config := g.configure(visitorHost, m.id())
	before := m.Stats().DuplicateIDs
	twin, err := topology.Start(config)
	if err != nil {
		return err
	}
	time.Sleep(g.Heartbeat)
	err = twin.SetMeta("the second's")
	time.Sleep(g.Heartbeat)
	for _, other := range g.others(m) {
		listed, _ := lists.Find(other.Members(), func(listed topology.Member) bool { return listed.ID == m.id() })
		err = cmp.Or(err, script.Expect(listed.Addr == m.config.Listen && listed.Meta == m.config.Meta, "of two nodes with one ID, host %d lists %+.20v", other.host, listed))
	}
	reported := m.Stats().DuplicateIDs > before && twin.Stats().DuplicateIDs > 0
	end := script.Pick([]func() error{twin.Close, func() error { return twin.Leave(g.env.Context) }}, step.B)
	err = cmp.Or(err, end(), script.Expect(reported, "of two nodes with one ID, not both report it"))
	time.Sleep(g.FailAfter + g.Grace)
	return err
}

func (g *group) badConfig(script.Step) error {
	for name, spoil := range map[string]func(*topology.Config){
		"a long ID":     func(c *topology.Config) { c.ID = strings.Repeat("é", 64) + "n" },
		"long metadata": func(c *topology.Config) { c.Meta = strings.Repeat("m", 513) },
		"a seed outside, and no Listen": func(c *topology.Config) {
			c.Seeds, c.Listen, c.Open = []string{outside}, "", true
		},
		"FailAfter within a heartbeat": func(c *topology.Config) { c.FailAfter = g.Heartbeat },
	} {
		if g.tryStart(spoil, false) == nil {
			return fmt.Errorf("a node with %s started", name)
		}
	}
	for name, expose := range map[string]func(*topology.Config){
		"Listen":            func(c *topology.Config) { c.Listen = outside },
		"Listen, on all":    func(c *topology.Config) { c.Listen, c.Advertise = ":7000", c.Listen },
		"Advertise":         func(c *topology.Config) { c.Advertise = outside },
		"Seeds":             func(c *topology.Config) { c.Seeds = []string{c.Listen, outside} },
		"Seeds, by a name":  func(c *topology.Config) { c.Seeds = []string{"localhost.invalid:7000"} },
		"Seeds, like an IP": func(c *topology.Config) { c.Seeds = []string{"127.0.0.1.invalid:7000"} },
		"Discovery.Listen":  func(c *topology.Config) { c.Discovery.Listen = outside },
		"Discovery.Targets": func(c *topology.Config) {
			c.Discovery = topology.Discovery{Listen: c.Listen, Targets: []string{outside}}
		},
	} {
		unprotected := func(c *topology.Config) {
			c.TLS = nil
			expose(c)
		}
		err := g.tryStart(unprotected, false)
		if errors.Is(err, topology.ErrInsecure) && strings.HasPrefix(name, "Seeds") {
			err = g.tryStart(unprotected, true)
		}
		if !errors.Is(err, topology.ErrInsecure) {
			return fmt.Errorf("with %s beyond loopback and no TLS, a start returned %s", name, fmt.Sprint(err))
		}
	}
	if g.tls == nil && !errors.Is(g.client.Join(outside), topology.ErrInsecure) {
		return errors.New("without TLS, Join took a seed beyond loopback")
	}
	// A start that failed must have let go of its address.
	return g.tryStart(func(*topology.Config) {}, false)
}

// tryStart starts a visitor that knows nobody, and closes it.
func (g *group) tryStart(edit func(*topology.Config), client bool) error {
	config := g.configure(visitorHost, "visitor")
	config.Seeds = nil
	edit(&config)
	visitor, err := participant.Launch(config, client)
	if err != nil {
		return err
	}
	return visitor.Close()
}

// certificates moves the cluster to a new authority, by the manual's steps. It may leave one node behind for a while.
func (g *group) certificates(step script.Step) error {
	next, err := g.newTLS(nil)
	if err != nil {
		return err
	}
	if g.tls == nil {
		return cmp.Or(script.Expect(g.nodes[0].SetTLS(next) != nil, "SetTLS turned TLS on"), g.badCertificates(next))
	}
	hosts, laggard := g.hosts(), script.Pick(g.nodes, step.A)
	if step.B%2 == 0 {
		// The client stays in step, but its contact may be the laggard.
		hosts, g.client.excused = append(g.others(laggard), g.client), true
	}
	for _, config := range []*tls.Config{trusting(g.tls, g.tls, next), trusting(next, g.tls, next), next} {
		for _, m := range hosts {
			err = cmp.Or(err, m.SetTLS(config))
		}
		script.Rest()
	}
	if step.B%2 == 0 {
		laggard.excused = true
		g.expect(laggard, "DOWN")
		g.expect(laggard, "UP")
		err = cmp.Or(err, g.awaitDown(laggard, 0, g.FailAfter+g.Grace), laggard.SetTLS(next))
	}
	g.tls = next
	for _, m := range g.hosts() {
		m.config.TLS = next
	}
	return cmp.Or(err, script.Expect(laggard.SetTLS(&tls.Config{}) != nil, "SetTLS took an empty configuration"))
}

// badCertificates asks that Start refuses what could never connect, and that an expiry is counted.
func (g *group) badCertificates(good *tls.Config) error {
	for name, spoil := range map[string]func(*x509.Certificate){
		"only for servers": func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth} },
		"only for clients": func(c *x509.Certificate) { c.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth} },
		"expired":          func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Minute) },
	} {
		bad, err := g.newTLS(spoil)
		if err != nil {
			return err
		}
		if g.tryStart(func(c *topology.Config) { c.TLS = bad }, false) == nil {
			return fmt.Errorf("a node started with a certificate that is %s", name)
		}
	}
	for name, spoil := range map[string]func(*tls.Config){
		"no RootCAs":         func(c *tls.Config) { c.RootCAs = nil },
		"no certificate":     func(c *tls.Config) { c.Certificates = nil },
		"InsecureSkipVerify": func(c *tls.Config) { c.InsecureSkipVerify = true },
	} {
		bad := good.Clone()
		spoil(bad)
		if g.tryStart(func(c *topology.Config) { c.TLS = bad }, false) == nil {
			return fmt.Errorf("a node started with TLS and %s", name)
		}
	}
	brief, err := g.newTLS(func(c *x509.Certificate) { c.NotAfter = time.Now().Add(2 * time.Second) })
	if err != nil {
		return err
	}
	config := g.configure(visitorHost, "visitor")
	config.Seeds, config.TLS = nil, brief
	node, err := topology.Start(config)
	if err != nil {
		return err
	}
	defer node.Close()
	time.Sleep(2*time.Second + 2*g.Heartbeat)
	expired := node.Stats().ExpiredCertificates
	return script.Expect(expired == 1, "a certificate's end was counted %d times", expired)
}
