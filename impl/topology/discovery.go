package topology

import (
	"net"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

// hearBeacons opens the discovery socket, if one is configured, and reads it until Close.
func (v *View) hearBeacons() (net.PacketConn, error) {
	if v.config.Discovery.Listen == "" {
		return nil, nil
	}
	socket, err := v.config.Network.ListenPacket(v.config.Discovery.Listen)
	if err != nil {
		return nil, fieldError("Discovery.Listen", err)
	}
	v.closeWith(v.ctx, socket)
	v.tasks.Go(func() {
		// One byte to spare, so that a longer datagram is not cut down to a valid one.
		datagram := make([]byte, wire.HeaderSize+wire.MaxSmallBody+1)
		for {
			size, from, err := socket.ReadFrom(datagram)
			if err != nil {
				if !v.survives(err) {
					return
				}
			} else if beacon, err := v.codec.DecodeBeacon(datagram[:size]); err != nil {
				v.refuse(from.String(), err)
			} else {
				v.step(func() { v.machine.Discovered(beacon.From) })
			}
		}
	})
	return socket, nil
}

// sendBeacons sends one beacon to each target, now and after every interval.
func (n *Node) sendBeacons(socket net.PacketConn) {
	beacon := n.codec.Encode(protocol.Beacon{From: protocol.Peer{ID: n.id, Addr: n.addr, Incarnation: 1}})
	for _, target := range n.config.Discovery.Targets {
		n.tasks.Go(func() {
			failing := false
			for awake := true; awake; awake = sleep(n.ctx, n.config.Discovery.Interval) {
				to, err := net.ResolveUDPAddr("udp", target)
				if err == nil {
					_, err = socket.WriteTo(beacon, to)
				}
				if err != nil && !failing && n.ctx.Err() == nil {
					n.config.Logger.Warn("topology: beacons cannot be sent", "target", target, "error", err)
				}
				failing = err != nil
			}
		})
	}
}
