package topology

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"
)

// security is one TLS configuration, with what is known of its certificates' lives.
type security struct {
	config *tls.Config
	// expiring is the first of the Certificates to expire. It is nil if callbacks supply them all.
	expiring *x509.Certificate
	// warned and reported belong to the goroutine that keeps time.
	warned, reported bool
}

// SetTLS replaces Config.TLS, certificates and authorities alike, without a restart. New connections
// use it at once. Open ones stay, unless the new authorities do not vouch for the peer. After an
// error, the old configuration stays in use.
func (v *View) SetTLS(config *tls.Config) error {
	if config == nil || v.config.TLS == nil {
		return errors.New("topology: SetTLS cannot turn TLS on or off")
	}
	next, err := newSecurity(config, v.core != nil)
	if err != nil {
		return err
	}
	return v.tryStep(func() {
		v.security.Store(next)
		for c := range v.conns {
			if c.trust == nil {
				continue
			}
			if err := c.trust.check(next.config, c.dialled); err != nil {
				v.troubles = append(v.troubles, trouble{c.trust.chain[0].Subject.String(), fmt.Errorf("%w: %w", errUntrusted, err)})
				c.close()
			}
		}
	})
}

// newSecurity copies base so that it verifies both ends, whatever it says of clients. It refuses
// what could never make a connection. A node accepts connections, and a client does not.
func newSecurity(base *tls.Config, accepts bool) (*security, error) {
	switch {
	case base == nil:
		return nil, nil
	case base.RootCAs == nil:
		return nil, errors.New("topology: TLS needs RootCAs, or any public certificate could join")
	case base.InsecureSkipVerify || base.GetConfigForClient != nil:
		return nil, errors.New("topology: TLS must not set InsecureSkipVerify or GetConfigForClient, which can switch verification off")
	case len(base.Certificates) == 0 && base.GetClientCertificate == nil:
		return nil, errors.New("topology: TLS needs a certificate")
	case accepts && len(base.Certificates) == 0 && base.GetCertificate == nil:
		return nil, errors.New("topology: TLS needs Certificates or GetCertificate to accept connections")
	}
	s := &security{config: base.Clone()}
	s.config.ClientAuth = tls.RequireAndVerifyClientCert
	s.config.ClientCAs = cmp.Or(base.ClientCAs, base.RootCAs)

	leaves, err := leavesOf(base.Certificates)
	if err != nil {
		return nil, fieldError("TLS", err)
	}
	if base.GetClientCertificate == nil {
		if err := s.relyOn(leaves, x509.ExtKeyUsageClientAuth, "clientAuth"); err != nil {
			return nil, fieldError("TLS", err)
		}
	}
	if accepts && base.GetCertificate == nil {
		if err := s.relyOn(leaves, x509.ExtKeyUsageServerAuth, "serverAuth"); err != nil {
			return nil, fieldError("TLS", err)
		}
	}
	return s, nil
}

func leavesOf(certificates []tls.Certificate) ([]*x509.Certificate, error) {
	var leaves []*x509.Certificate
	for i, certificate := range certificates {
		if len(certificate.Certificate) == 0 {
			return nil, fmt.Errorf("certificate %d is empty", i)
		}
		leaf, err := x509.ParseCertificate(certificate.Certificate[0])
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", i, err)
		}
		leaves = append(leaves, leaf)
	}
	return leaves, nil
}

// relyOn makes sure that a certificate has the usage and has not expired, and notes when it will.
func (s *security) relyOn(leaves []*x509.Certificate, usage x509.ExtKeyUsage, name string) error {
	i := slices.IndexFunc(leaves, func(leaf *x509.Certificate) bool {
		unrestricted := len(leaf.ExtKeyUsage)+len(leaf.UnknownExtKeyUsage) == 0
		return unrestricted || slices.Contains(leaf.ExtKeyUsage, usage) || slices.Contains(leaf.ExtKeyUsage, x509.ExtKeyUsageAny)
	})
	if i < 0 {
		return fmt.Errorf("no certificate has the extended key usage %s: a node both calls and is called, so it needs clientAuth and serverAuth", name)
	}
	leaf := leaves[i]
	if s.now().After(leaf.NotAfter) {
		return fmt.Errorf("certificate %d expired at %s", i, leaf.NotAfter.Format(time.RFC3339))
	}
	if s.expiring == nil || leaf.NotAfter.Before(s.expiring.NotAfter) {
		s.expiring = leaf
	}
	return nil
}

func (s *security) now() time.Time {
	if s.config.Time != nil {
		return s.config.Time()
	}
	return time.Now()
}

// watchExpiry warns when a tenth of a certificate's life is left, and reports its end. Open
// connections outlive it, so nothing else would show it until one has to be made again.
func (v *View) watchExpiry() {
	s := v.security.Load()
	if s == nil || s.expiring == nil {
		return
	}
	left := s.expiring.NotAfter.Sub(s.now())
	if !s.warned && left < s.expiring.NotAfter.Sub(s.expiring.NotBefore)/10 {
		s.warned = true
		v.config.Logger.Warn("topology: this side's certificate expires soon", "at", s.expiring.NotAfter)
	}
	if !s.reported && left < 0 {
		s.reported = true
		v.refuse(v.addr, errExpired)
	}
}

func withServerName(config *tls.Config, name string) *tls.Config {
	if config.ServerName != "" {
		return config
	}
	named := config.Clone()
	named.ServerName = name
	return named
}

// trust is what a peer showed in its handshake.
type trust struct {
	chain []*x509.Certificate
	since time.Time
}

// check says why the authorities of config would not have vouched for the peer.
func (t *trust) check(config *tls.Config, dialled bool) error {
	options := x509.VerifyOptions{
		Roots:         config.ClientCAs,
		Intermediates: x509.NewCertPool(),
		CurrentTime:   t.since,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	if dialled {
		options.Roots = config.RootCAs
	}
	for _, certificate := range t.chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := t.chain[0].Verify(options)
	return err
}
