package topology_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/participant"
)

func TestCertificates(t *testing.T) {
	for name, try := range map[string]func(*bench){
		"a new authority needs no restart":     rotation,
		"one that expires is reported":         expiry,
		"one that could never join is refused": unusable,
		"it names a seed as that was given":    seedName,
	} {
		t.Run(name, func(t *testing.T) { onFakeTime(t, try) })
	}
}

// issue signs a certificate with the authority's key, or makes an authority if there is none.
func (b *bench) issue(authority *tls.Certificate, edit func(*x509.Certificate)) tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	b.must(err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "test"},
		NotBefore:   time.Now(),
		NotAfter:    time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA:        authority == nil, BasicConstraintsValid: true,
	}
	if edit != nil {
		edit(template)
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, public, authority.PrivateKey)
	b.must(err)
	leaf, err := x509.ParseCertificate(der)
	b.must(err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

func trusting(own tls.Certificate, authorities ...tls.Certificate) *tls.Config {
	roots := x509.NewCertPool()
	for _, authority := range authorities {
		roots.AddCert(authority.Leaf)
	}
	return &tls.Config{Certificates: []tls.Certificate{own}, RootCAs: roots}
}

func rotation(b *bench) {
	old, next := b.issue(nil, nil), b.issue(nil, nil)
	var nodes []*participant.Process
	for host := 1; host <= 3; host++ {
		nodes = append(nodes, b.start(withTLS(b.config(host, 1), trusting(b.issue(&old, nil), old))))
	}
	// Node 3 keeps its old certificate, and so must be turned out in the end.
	b.await("the bridges", func() bool { return len(nodes[0].Bridges()) == 2 })
	watcher := nodes[0].Watch()
	for _, config := range []*tls.Config{
		trusting(b.issue(&old, nil), old, next),
		trusting(b.issue(&next, nil), old, next),
		trusting(b.issue(&next, nil), next),
	} {
		b.awaitMembers(nodes[0], name(1), name(2), name(3))
		for _, p := range nodes[:2] {
			b.must(p.SetTLS(config))
			time.Sleep(2 * failAfter)
		}
	}
	b.start(withTLS(b.config(4, 1), trusting(b.issue(&next, nil), next)))
	b.awaitMembers(nodes[0], name(1), name(2), name(4))
	b.expectEvents(watcher, expired.Err(), "UP n1, UP n2, UP n3, DOWN n3, UP n4")

	b.expect(nodes[0].SetTLS(nil) != nil, "TLS was turned off")
	b.expect(nodes[0].SetTLS(&tls.Config{RootCAs: x509.NewCertPool()}) != nil, "a configuration without a certificate was taken")
	b.expect(b.start(b.config(5)).SetTLS(trusting(old, old)) != nil, "TLS was turned on")
	b.awaitMembers(b.follow(withTLS(b.config(6, 1), trusting(b.issue(&next, nil), next))), name(1), name(2), name(4))
}

func expiry(b *bench) {
	authority := b.issue(nil, nil)
	lasting := trusting(b.issue(&authority, nil), authority)
	brief := b.issue(&authority, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(100 * time.Second) })
	hub := b.start(withTLS(b.config(1), lasting))
	expiring := b.start(withTLS(b.config(2, 1), trusting(brief, authority)))
	restarted := b.start(withTLS(b.config(3, 1), lasting))
	time.Sleep(89 * time.Second)
	b.expect(b.warnings.Load() == 0, "there was an early warning")
	time.Sleep(10 * time.Second)
	b.expect(b.warnings.Load() == 1 && expiring.Stats().ExpiredCertificates == 0, "before its end there were %d warnings", b.warnings.Load())
	time.Sleep(10 * time.Second)
	b.expect(b.warnings.Load() == 2 && expiring.Stats().ExpiredCertificates == 1, "after its end there were %d warnings", b.warnings.Load())

	// The two cannot connect again, but the hub still reaches both.
	watcher := hub.Watch()
	b.must(restarted.Close())
	restarted = b.start(withTLS(b.config(3, 1), lasting))
	time.Sleep(time.Minute)
	b.expectEvents(watcher, expired.Err(), "UP n1, UP n2, UP n3")
	b.expect(len(restarted.Bridges()) == 1 && len(restarted.Members()) == 3, "it has the bridges %v", restarted.Bridges())

	b.must(expiring.SetTLS(lasting))
	time.Sleep(2 * time.Second)
	b.expect(len(restarted.Bridges()) == 2 && len(expiring.Bridges()) == 2, "a new certificate made no bridge")
}

func unusable(b *bench) {
	authority := b.issue(nil, nil)
	only := func(usages ...x509.ExtKeyUsage) *tls.Config {
		return trusting(b.issue(&authority, func(c *x509.Certificate) { c.ExtKeyUsage = usages }), authority)
	}
	server, client := only(x509.ExtKeyUsageServerAuth), only(x509.ExtKeyUsageClientAuth)
	_ = b.refused(withTLS(b.config(1), server), false, "usage clientAuth")
	_ = b.refused(withTLS(b.config(1, 2), server), true, "usage clientAuth")
	_ = b.refused(withTLS(b.config(1), client), false, "usage serverAuth")
	stale := b.issue(&authority, func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Second) })
	_ = b.refused(withTLS(b.config(1), trusting(stale, authority)), false, "expired at")

	p := b.start(withTLS(b.config(1), only(x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth)))
	err := p.SetTLS(server)
	b.expect(err != nil && strings.Contains(err.Error(), "usage clientAuth"), "SetTLS gave %v", err)

	// A certificate for each usage will do, if the client's comes from its callback.
	server.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &client.Certificates[0], nil }
	b.start(withTLS(b.config(2, 1), server))
	b.awaitMembers(b.follow(withTLS(b.config(3, 1), client)), name(1), name(2))
}

func seedName(b *bench) {
	authority := b.issue(nil, nil)
	named := trusting(b.issue(&authority, func(c *x509.Certificate) {
		c.IPAddresses = nil
		c.DNSNames = []string{service}
	}), authority)
	b.start(withTLS(b.config(1), named))
	b.net.SetName(service, "127.0.0.1")
	config := withTLS(b.config(2), named)
	config.Seeds = []string{service + ":7001"}
	b.awaitMembers(b.follow(config), name(1))
}
