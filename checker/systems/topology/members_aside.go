package topology

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
	"github.com/lockstep/lockstep/internal/script"
)

// An aside is a few nodes with the group's timers, on a network of their own.
type aside struct {
	*group
	net      *network.Network
	started  []*topology.Node
	warnings atomic.Int32
}

// aside is the step of the workload "members" for what would disturb the group, or needs other settings.
func (g *group) aside(step script.Step) error {
	a := &aside{group: g, net: network.New(network.Options{})}
	defer func() {
		for _, node := range a.started {
			_ = node.Close() // its error is always nil
		}
	}()
	acts := []func(script.Step) error{
		a.lag, a.watchRacing, a.stuckPeer, a.rally, a.ledOutside, a.badBeacons,
		a.names, a.lookups, a.resolverDown, a.trust, a.trust, a.distrust,
	}
	return script.Pick(acts, step.A)(step)
}

// configureAside describes a host that knows nobody, unless the edit says so.
func (a *aside) configureAside(host int, edit func(*topology.Config)) topology.Config {
	config := a.configure(visitorHost+host, "")
	config.Seeds, config.TLS, config.Cluster = nil, nil, ""
	config.Network = a.net.Host(host)
	config.Logger = slog.New(warningCounter{a.env.Log.Handler(), &a.warnings})
	edit(&config)
	return config
}

// start runs a node. Its configuration is sound, so an error is the library's.
func (a *aside) start(host int, edit func(*topology.Config)) *topology.Node {
	node, err := topology.Start(a.configureAside(host, edit))
	if err != nil {
		panic(err)
	}
	a.started = append(a.started, node)
	return node
}

func asItIs(*topology.Config) {}

type warningCounter struct {
	slog.Handler
	count *atomic.Int32
}

func (warningCounter) Enabled(context.Context, slog.Level) bool { return true }

func (w warningCounter) Handle(ctx context.Context, record slog.Record) error {
	if record.Level == slog.LevelWarn {
		w.count.Add(1)
	}
	return w.Handler.Handle(ctx, record)
}

// call opens a connection to a node, and says hello.
func (a *aside) call(node *topology.Node, hello protocol.Hello) (net.Conn, error) {
	conn, err := a.net.Host(clientHost).Dial(a.env.Context, node.Addr())
	if err != nil {
		return nil, err
	}
	_, err = conn.Write(codec.Encode(hello))
	return conn, err
}

// meets asks that two nodes come to list each other in time.
func (a *aside) meets(one, other *topology.Node, limit time.Duration) error {
	return script.Within(a.env, limit, func() error {
		met := slices.Contains(ids(one.Members()), other.ID()) && slices.Contains(ids(other.Members()), one.ID())
		return script.Expect(met, "%s lists %v, and %s lists %v", one.ID(), ids(one.Members()), other.ID(), ids(other.Members()))
	})
}

// lag lets a watcher fall too far behind. It must have lost nothing until then.
func (a *aside) lag(script.Step) (err error) {
	const mostBehind = 16_384
	node := a.start(0, asItIs)
	watcher := node.WatchUpdates()
	for i := range uint(mostBehind + 1) {
		err = cmp.Or(err, node.SetMeta(script.Pick(metas[:2], i)))
	}
	events := -1
	for ; err == nil; events++ {
		_, err = watcher.Next(checker.NoWait())
	}
	return script.Expect(events == mostBehind && errors.Is(err, topology.ErrLagged), "a watcher that fell behind gave %d events, and then %s", events, err)
}

// watchRacing begins watchers at the instant of a change, which must be in their first events or follow them.
func (a *aside) watchRacing(script.Step) error {
	node := a.start(0, asItIs)
	for i := range uint(100) {
		var change errgroup.Group
		change.Go(func() error { return node.SetMeta(script.Pick(metas[:2], i)) })
		watch := watchSlowly(node.View)
		changeErr := change.Wait()
		_, err := watch.take()
		watch.close()
		if err := cmp.Or(changeErr, err); err != nil {
			return err
		}
	}
	return nil
}

// stuckPeer pings, but does not read. It must delay nobody else, and not Leave beyond its context.
func (a *aside) stuckPeer(step script.Step) error {
	node := a.start(0, asItIs)
	other := a.start(1, func(c *topology.Config) { c.Seeds = []string{node.Addr()} })
	conn, err := a.call(node, protocol.Hello{})
	if err := cmp.Or(err, a.meets(node, other, a.Retry)); err != nil {
		return err
	}
	defer conn.Close()
	for i := range uint(80) { // more than the connection holds
		err = cmp.Or(err, node.SetMeta(script.Pick(metas[3:5], i)))
		script.Rest()
	}
	err = cmp.Or(err, node.SetMeta("last"), script.Within(a.env, a.Heartbeat/10, func() error {
		return script.Expect(other.Members()[0].Meta == "last", "a peer that does not read keeps news from another")
	}))
	if step.B%2 == 0 {
		ctx, cancel := context.WithTimeout(a.env.Context, a.Heartbeat/2)
		defer cancel()
		began := time.Now()
		leaveErr := node.Leave(ctx)
		prompt := errors.Is(leaveErr, context.DeadlineExceeded) && time.Since(began) == a.Heartbeat/2 && len(other.Members()) == 1
		return cmp.Or(err, script.Expect(prompt, "with one peer stuck, Leave returned %s after %v, and the other lists %v", fmt.Sprint(leaveErr), time.Since(began), other.Members()))
	}
	for range a.FailAfter/a.Heartbeat + 1 {
		_, _ = conn.Write(codec.Encode(protocol.Ping{Again: true})) // in the end the node has hung up
		time.Sleep(a.Heartbeat)
	}
	return cmp.Or(err, script.Expect(node.Stats().SlowPeers == 1, "after FailAfter without reading, a peer is counted as %+v", node.Stats()))
}

// rally gives a node more to write at the instant of each write: many pings, and then its farewell.
// No time passes, so no later frame can help out one that was left waiting.
func (a *aside) rally(script.Step) error {
	const pings = 200
	node := a.start(0, asItIs)
	conn, err := a.call(node, protocol.Hello{})
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetReadDeadline(time.Now().Add(a.Heartbeat / 10)); err != nil {
		return err
	}
	frames := bufio.NewReader(conn)
	if _, err := codec.Read(frames, wire.MaxBody); err != nil {
		return fmt.Errorf("a hello has no reply: %w", err)
	}
	for range pings {
		_, writeErr := conn.Write(codec.Encode(protocol.Ping{}))
		_, readErr := codec.Read(frames, wire.MaxBody)
		if err := cmp.Or(writeErr, readErr); err != nil {
			return fmt.Errorf("a ping just after an answer has none: %w", err)
		}
	}
	ctx, cancel := context.WithTimeout(a.env.Context, a.Heartbeat/10)
	defer cancel()
	if err := node.Leave(ctx); err != nil {
		return fmt.Errorf("as a node leaves just after an answer: %w", err)
	}
	last, err := codec.Read(frames, wire.MaxBody)
	news, _ := last.(protocol.News)
	farewell := len(news.Entries) == 1 && news.Entries[0].Left
	return cmp.Or(err, script.Expect(farewell, "the listener of a node that left heard %+v", last))
}

// ledOutside has a caller give an address beyond loopback. Only a node that is open may dial it.
func (a *aside) ledOutside(step script.Step) error {
	open := step.B%3 == 0
	node := a.start(0, func(c *topology.Config) { c.Open = open })
	conn, err := a.call(node, protocol.Hello{From: protocol.Peer{ID: "far", Addr: outside, Incarnation: 1}, Join: true})
	if err != nil {
		return err
	}
	defer conn.Close()
	time.Sleep(a.Heartbeat)
	stats := node.Stats()
	return script.Expect((stats.FailedDials > 0) == open && (stats.Untrusted > 0) != open, "a node that is open: %t was told of %s, and counts %+v", open, outside, stats)
}

// badBeacons are dropped and counted, and the 1st, 2nd, 4th and 8th are logged. A good one is only a hint.
func (a *aside) badBeacons(step script.Step) error {
	node := a.start(0, func(c *topology.Config) { c.Discovery.Listen = c.Listen })
	socket, err := a.net.Host(clientHost).ListenPacket(groupAddr(clientHost))
	if err != nil {
		return err
	}
	defer socket.Close()
	send := func(datagram []byte) {
		_, sendErr := socket.WriteTo(datagram, &net.UDPAddr{IP: net.IPv4(127, 0, 0, visitorHost), Port: 7000})
		err = cmp.Or(err, sendErr)
		script.Rest()
	}
	beacon := protocol.Beacon{From: protocol.Peer{ID: "far", Addr: groupAddr(clientHost), Incarnation: 1}}
	good := codec.Encode(beacon)
	bad, counted := wire.Codec{Cluster: "default2"}.Encode(beacon), topology.Stats{Foreign: 9}
	switch step.B % 3 {
	case 1:
		bad, counted = good[:len(good)-1], topology.Stats{Truncated: 9}
	case 2:
		bad, counted = append(slices.Clone(good), 0), topology.Stats{Oversized: 9}
	}
	for range 9 {
		send(bad)
	}
	time.Sleep(a.Heartbeat)
	if node.Stats() != counted || a.warnings.Load() != 4 {
		return fmt.Errorf("nine bad beacons caused %d warnings and the counts %+v", a.warnings.Load(), node.Stats())
	}
	send(good)
	time.Sleep(a.Heartbeat)
	hint := node.Stats().FailedDials > 0 && len(node.Members()) == 1
	return cmp.Or(err, script.Expect(hint, "after the beacon of an absent node, the members are %v and the counts %+v", node.Members(), node.Stats()))
}

// trust lets one node call another under some TLS settings, which do or do not admit it.
func (a *aside) trust(step script.Step) error {
	ours, oursErr := a.newTLS(nil)
	theirs, theirsErr := a.newTLS(nil)
	misnamed, misnamedErr := a.newTLS(func(c *x509.Certificate) { c.IPAddresses = nil })
	if err := errors.Join(oursErr, theirsErr, misnamedErr); err != nil {
		return err
	}
	target, caller := ours.Clone(), ours.Clone()
	var admitted bool
	var settings string
	switch step.B % 6 {
	case 0:
		settings = "the caller has no certificate"
		target.ClientAuth = script.Pick([]tls.ClientAuthType{tls.NoClientCert, tls.VerifyClientCertIfGiven}, step.C)
		caller.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &tls.Certificate{}, nil }
	case 1:
		settings = "nobody vouches for the caller, and ClientAuth does not ask for that"
		target.ClientAuth, caller = tls.RequireAnyClientCert, trusting(theirs, ours)
	case 2:
		settings = "RootCAs vouch for the caller, but ClientCAs do not"
		target.ClientCAs = theirs.RootCAs
	case 3:
		settings, admitted = "only ClientCAs vouch for the caller", true
		target.ClientCAs, caller = theirs.RootCAs, trusting(theirs, ours)
	case 4:
		settings = "the target's certificate does not name its host"
		target, caller = misnamed, misnamed
	default:
		settings, admitted = "the target's certificate names ServerName", true
		target, caller = misnamed, misnamed.Clone()
		caller.ServerName = serviceName
	}
	node := a.start(0, func(c *topology.Config) { c.TLS = target })
	calling := a.start(1, func(c *topology.Config) { c.TLS, c.Seeds = caller, []string{node.Addr()} })
	time.Sleep(a.Retry / 8)
	// Setting the same again must keep what it admits, and leave the caller's configuration alone.
	before := target.Clone()
	err := node.SetTLS(target)
	script.Rest()
	heard := len(calling.Bridges()) == 1 && slices.Contains(ids(node.Members()), calling.ID())
	return cmp.Or(
		err,
		script.Expect(heard == admitted, "%s, and it is admitted: %t", settings, heard),
		script.Expect(target.ClientAuth == before.ClientAuth && target.ClientCAs == before.ClientCAs, "SetTLS changed its argument"),
	)
}

// distrust takes a peer's authority out of one pool and then the other, on either side of a
// connection. SetTLS must close it just when that is the pool which vouches for the peer.
func (a *aside) distrust(step script.Step) error {
	ours, oursErr := a.newTLS(nil)
	theirs, theirsErr := a.newTLS(nil)
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return err
	}
	config, peerConfig := trusting(ours, ours, theirs), trusting(theirs, ours)
	config.ClientCAs = config.RootCAs
	nodeConfig, clientConfig := config, peerConfig
	pools := []**x509.CertPool{&config.RootCAs, &config.ClientCAs}
	calls := step.B%2 == 0
	if calls {
		nodeConfig, clientConfig = peerConfig, config
		slices.Reverse(pools)
	}
	node := a.start(0, func(c *topology.Config) { c.TLS = nodeConfig })
	client, err := topology.Follow(a.configureAside(1, func(c *topology.Config) { c.TLS, c.Seeds = clientConfig, []string{node.Addr()} }))
	if err != nil {
		return err
	}
	defer client.Close()
	view := node.View
	if calls {
		view = client.View
	}
	time.Sleep(a.Retry / 8)
	conns := a.net.Conns()
	for i, pool := range pools {
		*pool = ours.RootCAs
		if err := view.SetTLS(config); err != nil {
			return err
		}
		script.Rest()
		vouched := i == 0
		kept := slices.Equal(a.net.Conns(), conns) && len(client.Bridges()) == 1
		if kept != vouched {
			return fmt.Errorf("after SetTLS on the side that calls: %t, the peer is vouched for: %t, but its connection is kept: %t", calls, vouched, kept)
		}
	}
	return nil
}
