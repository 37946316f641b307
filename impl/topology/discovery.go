package topology

import (
	"errors"
	"fmt"
	"net"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

func (d Discovery) checkInterface() error {
	group := hostIP(d.Listen)
	switch {
	case d.Interface == "":
		return nil
	case !group.IsMulticast():
		return errors.New("it needs a multicast group in Discovery.Listen")
	case group.Zone() != "" && group.Zone() != d.Interface:
		return fmt.Errorf("%q is not the zone of %q", d.Interface, d.Listen)
	}
	return nil
}

// listenAddr is Listen, with Interface as its zone.
func (d Discovery) listenAddr() string {
	if d.Interface == "" || hostIP(d.Listen).Zone() != "" {
		return d.Listen
	}
	host, port, _ := net.SplitHostPort(d.Listen)
	return net.JoinHostPort(host+"%"+d.Interface, port)
}

// hearBeacons opens the discovery socket, if one is configured, and reads it until Close.
func (v *View) hearBeacons() (net.PacketConn, error) {
	if v.config.Discovery.Listen == "" {
		return nil, nil
	}
	socket, err := v.config.Network.ListenPacket(v.config.Discovery.listenAddr())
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
				v.step(func() {
					v.machine.Discovered(beacon.From)
					v.applyEffects(hearsay)
				})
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
