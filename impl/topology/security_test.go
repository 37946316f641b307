package topology_test

import (
	"crypto/tls"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
	"github.com/lockstep/lockstep/internal/participant"
)

// outside is an address beyond loopback. To a network.Network it is a name like any other.
const outside = "192.0.2.1:7000"

func TestSecurity(t *testing.T) {
	for name, try := range map[string]func(*bench){
		"only trusted peers join or listen":      onlyTrustedPeers,
		"a node trusts no unknown target":        onlyTrustedTargets,
		"beyond loopback takes TLS or Open":      exposure,
		"a loopback node is not led outside":     notLedOutside,
		"a node that is turned away says so":     turnedAway,
		"a bad configuration is refused":         badConfigurations,
		"a duplicate ID is reported":             duplicateID,
		"a duplicate ID is found by its beacons": duplicateBeacon,
	} {
		t.Run(name, func(t *testing.T) { onBothNetworks(t, try) })
	}
}

func (b *bench) newTLS() *tls.Config {
	config, err := network.NewTLS()
	b.must(err)
	return config
}

func withTLS(config topology.Config, security *tls.Config) topology.Config {
	config.TLS = security
	return config
}

func onlyTrustedPeers(b *bench) {
	ours, theirs := b.newTLS(), b.newTLS()
	p := b.start(withTLS(b.config(1), ours))
	theirs.RootCAs, theirs.ServerName = ours.RootCAs, "localhost"
	anonymous := theirs.Clone()
	anonymous.Certificates = nil
	for _, security := range []*tls.Config{theirs, anonymous, nil} {
		conn := b.call(1)
		if security != nil {
			conn = tls.Client(conn, security)
		}
		b.say(conn, protocol.Hello{From: peer(stranger), Join: true})
		m, err := codec.Read(conn, wire.MaxBody)
		b.expect(err != nil, "an untrusted peer was sent %v", m)
	}
	b.awaitRefusals(p, topology.Stats{Untrusted: 3})
	b.start(withTLS(b.config(2, 1), ours))
	b.awaitMembers(b.follow(withTLS(b.config(3, 1), ours)), name(1), name(2))
	b.expect(ours.ClientAuth == tls.NoClientCert && ours.ServerName == "", "the caller's tls.Config was changed")
}

func onlyTrustedTargets(b *bench) {
	ours, theirs := b.newTLS(), b.newTLS()
	theirs.ClientCAs = ours.RootCAs
	target := b.start(withTLS(b.config(1), theirs))
	misnamed := theirs.Clone()
	misnamed.Certificates, misnamed.ServerName = ours.Certificates, "elsewhere"
	for host, security := range []*tls.Config{ours, misnamed} {
		p := b.start(withTLS(b.config(2+host, 1), security))
		b.await("a failed handshake", func() bool { return p.Stats().Untrusted > 0 })
		b.expect(len(p.Members()) == 1 && len(target.Members()) == 1, "the nodes met")
	}
	// ClientCAs vouch for callers in place of RootCAs.
	misnamed.ServerName = "localhost"
	b.awaitMembers(b.follow(withTLS(b.config(4, 1), misnamed)), name(1))
}

func turnedAway(b *bench) {
	answer := b.impersonate()
	p := b.start(b.config(1, stranger))
	b.must(answer().Close())
	b.await("a count and a warning", func() bool { return p.Stats().TurnedAway == 1 && b.warnings.Load() == 1 })
}

func exposure(b *bench) {
	security := b.newTLS()
	for field, expose := range map[string]func(*topology.Config){
		"Listen":           func(c *topology.Config) { c.Listen, c.Advertise = ":7000", addr(1) },
		"Advertise":        func(c *topology.Config) { c.Advertise = outside },
		"Seeds":            func(c *topology.Config) { c.Seeds = []string{addr(2), "example.invalid:7000"} },
		"Discovery.Listen": func(c *topology.Config) { c.Discovery.Listen = "239.192.0.1:7000" },
		"Discovery.Targets": func(c *topology.Config) {
			c.Discovery = topology.Discovery{Listen: addr(1), Targets: []string{outside}}
		},
	} {
		config := b.config(1)
		expose(&config)
		err := b.refused(config, false, field)
		b.expect(errors.Is(err, topology.ErrInsecure), "%v is not ErrInsecure", err)
		b.must(b.start(withTLS(config, security)).Close())
		config.Open = true
		b.must(b.start(config).Close())
	}
}

func (b *bench) refused(config topology.Config, client bool, field string) error {
	p, err := participant.Launch(config, client)
	if err == nil {
		b.keep(p, nil)
	}
	b.expect(err != nil && strings.Contains(err.Error(), field), "a bad %s gave the error %v", field, err)
	return err
}

func notLedOutside(b *bench) {
	p := b.start(b.config(1))
	b.call(1, protocol.Hello{From: protocol.Peer{ID: "x", Addr: outside, Incarnation: 1}, Join: true})
	b.await("a refusal", func() bool { return p.Stats().Untrusted > 0 })
	b.awaitSurvivors(p, name(1))
	b.expect(p.Stats().FailedDials == 0, "it dialled %s", outside)
}

func badConfigurations(b *bench) {
	security := b.newTLS()
	taken := b.start(b.discovering(2))
	for _, bad := range []struct {
		field string
		spoil func(*topology.Config)
	}{
		{"Cluster", func(c *topology.Config) { c.Cluster = "a\tb" }},
		{"ID", func(c *topology.Config) { c.ID = strings.Repeat("x", wire.MaxName+1) }},
		{"Listen", func(c *topology.Config) { c.Listen = "127.0.0.1" }},
		{"Listen", func(c *topology.Config) { c.Listen = taken.Node.Addr() }},
		{"Listen: must be set", func(c *topology.Config) { c.Listen, c.Seeds = "", []string{addr(2), outside} }},
		{"Listen: must be set", func(c *topology.Config) { c.Listen, c.Discovery.Listen = "", "239.192.0.1:7000" }},
		{"Advertise", func(c *topology.Config) { c.Listen, c.Open = "0.0.0.0:7000", true }},
		{"Seeds", func(c *topology.Config) { c.Seeds = []string{"localhost:70000"} }},
		{"Seeds", func(c *topology.Config) { c.Seeds, c.Open = []string{" localhost:7000"}, true }},
		{"Seeds", func(c *topology.Config) { c.Seeds = []string{strings.Repeat("x", wire.MaxAddr) + ":1"} }},
		{"Discovery.Listen", func(c *topology.Config) { c.Discovery.Listen = addr(2) }},
		{"Discovery.Listen", func(c *topology.Config) { c.Discovery.Targets = []string{addr(2)} }},
		{"Interval", func(c *topology.Config) { c.Discovery.Interval = -1 }},
		{"Heartbeat", func(c *topology.Config) { c.Heartbeat = 1 }},
		{"Grace", func(c *topology.Config) { c.Grace = -1 }},
		{"Meta", func(c *topology.Config) { c.Meta = strings.Repeat("x", protocol.MaxMeta+1) }},
		{"Discovery.Interface", func(c *topology.Config) { c.Discovery = topology.Discovery{Listen: addr(1), Interface: "eth0"} }},
		{"Discovery.Interface", func(c *topology.Config) {
			c.Discovery = topology.Discovery{Listen: "[ff02::1%eth1]:7000", Interface: "eth0"}
		}},
		{"Retry", func(c *topology.Config) { c.Retry = -1 }},
		{"Forget", func(c *topology.Config) { c.Forget = 1 }},
		{"FailAfter", func(c *topology.Config) { c.FailAfter = time.Second }},
		{"RootCAs", func(c *topology.Config) { c.TLS.RootCAs = nil }},
		{"InsecureSkipVerify", func(c *topology.Config) { c.TLS.InsecureSkipVerify = true }},
		{"certificate", func(c *topology.Config) { c.TLS.Certificates = nil }},
		{"GetConfigForClient", func(c *topology.Config) {
			c.TLS.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return nil, nil }
		}},
		{"GetCertificate", func(c *topology.Config) {
			c.TLS.Certificates = nil
			c.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return nil, nil }
		}},
	} {
		config := withTLS(b.config(1), security.Clone())
		bad.spoil(&config)
		_ = b.refused(config, false, bad.field)
	}
	_ = b.refused(b.config(1), true, "Seeds")
	_ = b.refused(b.discovering(2), true, "Discovery.Listen")
	_ = b.refused(topology.Config{Seeds: []string{"nowhere"}}, true, "Seeds")

	// A refusal leaves the address free, and the longest name is allowed.
	config := b.config(1, 2)
	config.ID = strings.Repeat("x", wire.MaxName)
	b.start(config)
	b.awaitMembers(taken, name(2), config.ID)
}

func duplicateID(b *bench) {
	hub, first := b.start(b.config(1)), b.start(b.config(2, 1))
	b.awaitMembers(hub, name(1), name(2))
	config := b.config(3, 1)
	config.ID = name(2)
	second := b.start(config)
	b.await("both to report it", func() bool {
		return first.Stats().DuplicateIDs > 0 && second.Stats().DuplicateIDs > 0 && b.warnings.Load() >= 2
	})
	want := topology.Member{ID: name(2), Addr: addr(2), Incarnation: 1, Distance: 1}
	b.expect(hub.Members()[1] == want, "the first holder of the ID became %v", hub.Members()[1])
	b.await("only bridges to the hub", func() bool { return slices.Equal(ids(second.Bridges()), []string{name(1)}) })

	b.must(first.Close())
	b.await("the second to take over", func() bool {
		members := hub.Members()
		return len(members) == 2 && members[1].Addr == addr(3)
	})
}

func duplicateBeacon(b *bench) {
	first := b.start(b.discovering(1))
	config := b.discovering(2, 1, 2)
	config.ID, config.Discovery.Interval = name(1), time.Hour
	second := b.start(config)
	b.awaitRefusals(first, topology.Stats{DuplicateIDs: 1})
	b.awaitRefusals(second, topology.Stats{DuplicateIDs: 1})
	b.await("the probe to end", func() bool { return len(b.net.Conns()) == 0 })
}
