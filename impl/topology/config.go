package topology

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/impl/topology/wire"
)

// ErrInsecure is returned for an address beyond loopback when neither TLS nor Open is set.
var ErrInsecure = errors.New("beyond loopback, set TLS, or set Open to admit anyone")

// Config describes a node or a client. A client ignores ID, Listen, Advertise and DirectOnly.
type Config struct {
	// Cluster names the cluster. Peers with another name are turned away. Default "default".
	Cluster string
	// ID names the node, and must be unique in the cluster. Default: its advertised address.
	ID string
	// Listen is the TCP address to listen on. Default "127.0.0.1:0", if all Seeds and
	// Discovery.Targets are on loopback.
	Listen string
	// Advertise is the address that others dial. Default: the address listened on.
	Advertise string
	// Seeds are addresses of other nodes. A node keeps dialling each; its own may be among them.
	Seeds []string
	// Discovery finds nodes by UDP beacons. It is off by default.
	Discovery Discovery
	// DirectOnly bridges only to seeds, discovered nodes and nodes that connect to this one, as in a
	// chain. By default a node bridges to every member. All nodes of a cluster must agree on it.
	DirectOnly bool

	// TLS turns on mutual TLS. It needs a certificate, and RootCAs, which also vouch for callers
	// unless ClientCAs is set. Certificates must name the host dialled, or ServerName if that is set.
	TLS *tls.Config
	// Open allows addresses beyond loopback without TLS. Anyone who can connect can then join.
	Open bool

	// Heartbeat is how often an idle connection is written to. Default 1s.
	Heartbeat time.Duration
	// FailAfter is how long a dial, or a silence, may last. It must exceed the Heartbeat of every
	// peer. Default: five heartbeats.
	FailAfter time.Duration
	// Retry is about the longest pause between dials of one address. Default 1s.
	Retry time.Duration
	// Forget is how long a departed member is remembered. It must exceed the time that news can
	// take to cross the cluster. Default 10m.
	Forget time.Duration

	// Logger hears of failed dials, refused input and duplicate IDs. Default slog.Default().
	Logger *slog.Logger
	// Network replaces the operating system's.
	Network Network
}

// Discovery configures beacons. A beacon is only a hint of where to dial, never membership.
type Discovery struct {
	// Listen is the UDP address, or the multicast group, on which beacons are heard.
	Listen string
	// Targets are where a node sends its beacons. Default: the group, if Listen is one.
	Targets []string
	// Interval is the time between beacons. Default 1s.
	Interval time.Duration
}

// complete fills in the defaults, and checks what nodes and clients have in common.
func (c Config) complete() (Config, error) {
	c.Cluster = cmp.Or(c.Cluster, "default")
	c.Heartbeat = cmp.Or(c.Heartbeat, time.Second)
	c.FailAfter = cmp.Or(c.FailAfter, 5*c.Heartbeat)
	c.Retry = cmp.Or(c.Retry, time.Second)
	c.Forget = cmp.Or(c.Forget, 10*time.Minute)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	c.Discovery.Interval = cmp.Or(c.Discovery.Interval, time.Second)
	c.Discovery.Targets = slices.Clone(c.Discovery.Targets)
	if len(c.Discovery.Targets) == 0 && hostIP(c.Discovery.Listen).IsMulticast() {
		c.Discovery.Targets = []string{c.Discovery.Listen}
	}
	if c.Network == nil {
		c.Network = SystemNetwork{}
	}
	if err := c.check(); err != nil {
		return c, err
	}
	var err error
	c.TLS, err = mutualTLS(c.TLS)
	return c, err
}

func (c Config) check() error {
	if err := wire.CheckName(c.Cluster); err != nil {
		return fieldError("Cluster", err)
	}
	if min(c.Heartbeat, c.Retry, c.Forget, c.Discovery.Interval) < time.Millisecond {
		return errors.New("topology: Heartbeat, Retry, Forget and Discovery.Interval must be at least 1ms")
	}
	if c.FailAfter <= c.Heartbeat {
		return fmt.Errorf("topology: FailAfter (%v) must exceed Heartbeat (%v)", c.FailAfter, c.Heartbeat)
	}
	if err := c.checkDialable("Seeds", c.Seeds...); err != nil {
		return err
	}
	if c.Discovery.Listen != "" {
		if err := c.checkExposure(c.Discovery.Listen); err != nil {
			return fieldError("Discovery.Listen", err)
		}
	} else if len(c.Discovery.Targets) > 0 {
		return errors.New("topology: Discovery.Targets needs Discovery.Listen")
	}
	return c.checkDialable("Discovery.Targets", c.Discovery.Targets...)
}

func (c Config) checkDialable(field string, addrs ...string) error {
	for _, addr := range addrs {
		if err := cmp.Or(wire.CheckAddr(addr), c.checkExposure(addr)); err != nil {
			return fieldError(field, err)
		}
	}
	return nil
}

// checkExposure refuses an address that would take unprotected traffic off this machine.
func (c Config) checkExposure(addr string) error {
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return err
	}
	if c.TLS != nil || c.Open || onLoopback(addr) {
		return nil
	}
	return fmt.Errorf("%q: %w", addr, ErrInsecure)
}

// listenAddr refuses the default to a node with peers beyond loopback. They would dial their own
// machines to find it, and so report it down for ever.
func (c Config) listenAddr() (string, error) {
	if c.Listen != "" {
		return c.Listen, c.checkExposure(c.Listen)
	}
	for _, peer := range slices.Concat(c.Seeds, c.Discovery.Targets) {
		if !onLoopback(peer) {
			return "", fmt.Errorf("must be set, since the default is on loopback and %q is not", peer)
		}
	}
	return "127.0.0.1:0", nil
}

func onLoopback(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// mutualTLS returns a copy of base that verifies both ends, whatever base says of clients.
func mutualTLS(base *tls.Config) (*tls.Config, error) {
	switch {
	case base == nil:
		return nil, nil
	case base.RootCAs == nil:
		return nil, errors.New("topology: TLS needs RootCAs, or any public certificate could join")
	case base.InsecureSkipVerify || base.GetConfigForClient != nil:
		return nil, errors.New("topology: TLS must not set InsecureSkipVerify or GetConfigForClient, which can switch verification off")
	case len(base.Certificates) == 0 && base.GetClientCertificate == nil:
		return nil, errors.New("topology: TLS needs a certificate")
	}
	config := base.Clone()
	config.ClientAuth = tls.RequireAndVerifyClientCert
	config.ClientCAs = cmp.Or(config.ClientCAs, config.RootCAs)
	return config, nil
}

func hostIP(addr string) net.IP {
	host, _, _ := net.SplitHostPort(addr)
	return net.ParseIP(host)
}

func fieldError(field string, err error) error { return fmt.Errorf("topology: %s: %w", field, err) }
