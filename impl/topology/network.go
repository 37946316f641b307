package topology

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// A Network makes a node's connections. Its streams must honour deadlines, and deliver in order.
type Network interface {
	Listen(addr string) (net.Listener, error)
	Dial(ctx context.Context, addr string) (net.Conn, error)
	// ListenPacket opens the socket on which beacons are both heard and sent. A multicast group, of
	// either IP version, may have a zone, which names its interface.
	ListenPacket(addr string) (net.PacketConn, error)
}

// A Resolver is a [Network] that can list the addresses of a name, so that all of a seed's are
// dialled. Any other Network is given the name to dial.
type Resolver interface {
	LookupHost(ctx context.Context, host string) ([]string, error)
}

// SystemNetwork is the default [Network]: TCP and UDP. Keep-alives are off, as heartbeats do their job.
type SystemNetwork struct{}

// Listen listens on TCP.
func (SystemNetwork) Listen(addr string) (net.Listener, error) {
	config := net.ListenConfig{KeepAlive: -1}
	// No node dials with Multipath TCP, and listening for it makes each connection dearer.
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", addr)
}

// Dial connects over TCP.
func (SystemNetwork) Dial(ctx context.Context, addr string) (net.Conn, error) {
	return (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", addr)
}

// LookupHost asks the system's resolver.
func (SystemNetwork) LookupHost(ctx context.Context, host string) ([]string, error) {
	return net.DefaultResolver.LookupHost(ctx, host)
}

// ListenPacket listens on UDP, and joins the group if addr is one.
func (SystemNetwork) ListenPacket(addr string) (net.PacketConn, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, err
	}
	// Package net knows no zones in IPv4.
	host, zone, _ := strings.Cut(host, "%")
	local, err := net.ResolveUDPAddr("udp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, err
	}
	local.Zone = zone
	if !local.IP.IsMulticast() {
		return net.ListenUDP("udp", local)
	}
	chosen, err := interfaceOf(zone)
	if err != nil {
		return nil, err
	}
	conn, err := net.ListenMulticastUDP("udp", chosen, local)
	if err != nil {
		return nil, err
	}
	// Package net turns this off, which would keep nodes on one host from hearing each other.
	if local.IP.To4() != nil {
		err = ipv4.NewPacketConn(conn).SetMulticastLoopback(true)
	} else {
		err = ipv6.NewPacketConn(conn).SetMulticastLoopback(true)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// interfaceOf returns nil, which leaves the choice to the system, if there is no zone.
func interfaceOf(zone string) (*net.Interface, error) {
	if zone == "" {
		return nil, nil
	}
	if index, err := strconv.Atoi(zone); err == nil {
		return net.InterfaceByIndex(index)
	}
	chosen, err := net.InterfaceByName(zone)
	if err != nil {
		return nil, fmt.Errorf("interface %q: %w", zone, err)
	}
	return chosen, nil
}
