package topology

import (
	"context"
	"errors"
	"net"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"
)

// A Network makes a node's connections. Its streams must honour deadlines, and deliver in order.
type Network interface {
	Listen(addr string) (net.Listener, error)
	Dial(ctx context.Context, addr string) (net.Conn, error)
	// ListenPacket opens the socket on which beacons are both heard and sent.
	ListenPacket(addr string) (net.PacketConn, error)
}

// SystemNetwork is the default [Network]: TCP and UDP. Keep-alives are off, as heartbeats do their job.
type SystemNetwork struct{}

// Listen listens on TCP.
func (SystemNetwork) Listen(addr string) (net.Listener, error) {
	return (&net.ListenConfig{KeepAlive: -1}).Listen(context.Background(), "tcp", addr)
}

// Dial connects over TCP.
func (SystemNetwork) Dial(ctx context.Context, addr string) (net.Conn, error) {
	return (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", addr)
}

// ListenPacket listens on UDP, and joins the group if addr is one.
func (SystemNetwork) ListenPacket(addr string) (net.PacketConn, error) {
	local, err := net.ResolveUDPAddr("udp", addr)
	if err != nil {
		return nil, err
	}
	if !local.IP.IsMulticast() {
		return net.ListenUDP("udp", local)
	}
	conn, err := net.ListenMulticastUDP("udp", nil, local)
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
