// Package topology tells each node of a cluster who the other members are, and keeps connections,
// called bridges, to them: to all in a symmetric cluster, or only to neighbours in a chain.
//
// [Start] runs a node, which needs to know one other node, or to hear its beacon. [Follow] runs a
// client, which sees the members without being one. Changes are pushed along the bridges, so they
// take a few network round trips to spread.
//
// Views agree once the cluster is quiet, not at every moment. Do not use them for mutual exclusion.
package topology

import (
	"cmp"
	"context"
	"errors"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

// A Node is a member of a cluster.
type Node struct {
	*View
	id, addr string
	core     *protocol.Core
}

// Start listens, and joins the cluster in the background. Seeds need not be up yet.
func Start(config Config) (*Node, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	listen, err := config.listenAddr()
	if err != nil {
		return nil, fieldError("Listen", err)
	}
	if config.TLS != nil && len(config.TLS.Certificates) == 0 && config.TLS.GetCertificate == nil {
		return nil, errors.New("topology: TLS needs Certificates or GetCertificate to accept connections")
	}
	listener, err := config.Network.Listen(listen)
	if err != nil {
		return nil, fieldError("Listen", err)
	}
	n := &Node{addr: cmp.Or(config.Advertise, listener.Addr().String())}
	n.id = cmp.Or(config.ID, n.addr)
	if err := config.checkDialable("Advertise", n.addr); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if err := wire.CheckName(n.id); err != nil {
		return nil, errors.Join(fieldError("ID", err), listener.Close())
	}

	n.core = protocol.NewCore(n.id, n.addr, config.Seeds, config.DirectOnly)
	n.View = newView(config, n.core)
	n.closeWith(n.ctx, listener)
	beacons, err := n.hearBeacons()
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	n.run()
	n.tasks.Go(func() { n.accept(listener) })
	n.sendBeacons(beacons)
	return n, nil
}

// ID returns the node's name in the cluster.
func (n *Node) ID() string { return n.id }

// Addr returns the address at which others dial the node.
func (n *Node) Addr() string { return n.addr }

// Leave tells the cluster that the node is down, and closes it. If ctx ends before all listeners
// have been written to, Leave closes the node at once and returns ctx's error.
func (n *Node) Leave(ctx context.Context) error {
	var leaving []*conn
	err := ErrClosed
	n.step(n.core.Leave, func() {
		err = nil
		n.stop()
		for c := range n.listeners {
			c.finish = true
			signal(c.wake)
			leaving = append(leaving, c)
		}
	})
	for _, c := range leaving {
		select {
		case <-c.ctx.Done():
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return cmp.Or(err, n.Close())
}

// A Client follows a cluster's members without joining it. It mirrors one node at a time, and turns
// to another member or seed when that one fails. Meanwhile it keeps the last members that it saw.
type Client struct{ *View }

// Follow starts a client, which connects in the background.
func Follow(config Config) (*Client, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	if len(config.Seeds) == 0 && config.Discovery.Listen == "" {
		return nil, errors.New("topology: a client needs Seeds or Discovery.Listen")
	}
	c := &Client{newView(config, protocol.NewFollower(config.Seeds))}
	if _, err := c.hearBeacons(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.run()
	return c, nil
}
