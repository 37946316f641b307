package topology

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/impl/topology/wire"
)

// ErrInsecure is returned for an address beyond loopback when neither TLS nor Open is set.
var ErrInsecure = errors.New("beyond loopback, set TLS, or set Open to admit anyone")

// Config describes a node or a client. A client ignores ID, Meta, Listen, Advertise and DirectOnly.
type Config struct {
	// Cluster names the cluster. Peers with another name are turned away. Default "default".
	Cluster string
	// ID names the node, and must be unique in the cluster. Default: its advertised address.
	ID string
	// Meta is up to 512 bytes of any kind, which every member and client sees. See [Node.SetMeta].
	Meta string
	// Listen is the TCP address to listen on. Default "127.0.0.1:0", if all Seeds and
	// Discovery.Targets are on loopback.
	Listen string
	// Advertise is the address that others dial. Default: the address listened on.
	Advertise string
	// Seeds are addresses of other nodes. A node keeps dialling each; its own may be among them.
	// A name stands for all of its addresses, and is looked up again every FailAfter.
	Seeds []string
	// Discovery finds nodes by UDP beacons. It is off by default.
	Discovery Discovery
	// DirectOnly bridges only to seeds, discovered nodes and nodes that connect to this one, as in a
	// chain. By default a node bridges to every member. All nodes of a cluster must agree on it.
	DirectOnly bool

	// TLS turns on mutual TLS. It needs a certificate, and RootCAs, which also vouch for callers
	// unless ClientCAs is set. Certificates must name the host dialled, or ServerName if that is set.
	// [View.SetTLS] replaces it.
	TLS *tls.Config
	// Open allows addresses beyond loopback without TLS. Anyone who can connect can then join.
	Open bool

	// Heartbeat is how often a node pings the few members that it watches. Default 1s.
	Heartbeat time.Duration
	// FailAfter is how long a dial may last, and about how long a member may be silent before it is
	// down. It must exceed the Heartbeat of every peer. Default: five heartbeats.
	FailAfter time.Duration
	// Grace is how long a suspected member has to deny being down. It must exceed the time that news
	// takes to reach the member and come back. Default: half of FailAfter.
	Grace time.Duration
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
	// Interface names the network interface of a multicast group. Default: the zone in Listen, or
	// else the system's choice.
	Interface string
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
	c.Grace = cmp.Or(c.Grace, c.FailAfter/2)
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
	return c, c.check()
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
	if c.Grace < time.Millisecond/2 {
		return fmt.Errorf("topology: Grace (%v) must be at least 0.5ms", c.Grace)
	}
	if err := c.Discovery.checkInterface(); err != nil {
		return fieldError("Discovery.Interface", err)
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
		if err := c.checkExposure(c.Listen); err != nil {
			return "", fieldError("Listen", err)
		}
		return c.Listen, nil
	}
	for _, peer := range slices.Concat(c.Seeds, c.Discovery.Targets) {
		if !onLoopback(peer) {
			return "", needsListen(peer)
		}
	}
	return "127.0.0.1:0", nil
}

func needsListen(peer string) error {
	return fieldError("Listen", fmt.Errorf("must be set, since the default is on loopback and %q is not", peer))
}

func onLoopback(addr string) bool {
	host, _, _ := net.SplitHostPort(addr)
	return strings.EqualFold(host, "localhost") || hostIP(addr).IsLoopback()
}

// hostIP returns the zero address if the host is a name.
func hostIP(addr string) netip.Addr {
	host, _, _ := net.SplitHostPort(addr)
	ip, _ := netip.ParseAddr(host)
	return ip.Unmap()
}

func fieldError(field string, err error) error { return fmt.Errorf("topology: %s: %w", field, err) }
