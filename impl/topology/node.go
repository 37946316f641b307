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
	"fmt"

	"github.com/lockstep/lockstep/impl/topology/protocol"
	"github.com/lockstep/lockstep/impl/topology/wire"
)

// A Node is a member of a cluster.
type Node struct{ *View }

// Start listens, and joins the cluster in the background. Seeds need not be up yet.
func Start(config Config) (*Node, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	listen, err := config.listenAddr()
	if err != nil {
		return nil, err
	}
	if err := checkMeta(config.Meta); err != nil {
		return nil, err
	}
	secured, err := newSecurity(config.TLS, true)
	if err != nil {
		return nil, err
	}
	listener, err := config.Network.Listen(listen)
	if err != nil {
		return nil, fieldError("Listen", err)
	}
	addr := cmp.Or(config.Advertise, listener.Addr().String())
	id := cmp.Or(config.ID, addr)
	if err := config.checkDialable("Advertise", addr); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	if err := wire.CheckName(id); err != nil {
		return nil, errors.Join(fieldError("ID", err), listener.Close())
	}

	core := protocol.NewCore(id, addr, nil, config.DirectOnly)
	core.SetMeta(config.Meta)
	n := &Node{newView(config, core, secured)}
	n.id = id
	n.addr = addr
	n.core = core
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

// SetMeta replaces the node's metadata, which spreads like any news. It may have up to
// [protocol.MaxMeta] bytes. While the cluster lists another node under this one's ID, it waits.
func (n *Node) SetMeta(meta string) error {
	if err := checkMeta(meta); err != nil {
		return err
	}
	return n.tryStep(func() { n.core.SetMeta(meta) })
}

func checkMeta(meta string) error {
	if len(meta) > protocol.MaxMeta {
		return fieldError("Meta", fmt.Errorf("it has %d bytes, and the limit is %d", len(meta), protocol.MaxMeta))
	}
	return nil
}

// Leave tells the cluster that the node has left, and closes it. If ctx ends before all peers
// have been written to, Leave closes the node at once and returns ctx's error.
func (n *Node) Leave(ctx context.Context) error {
	var leaving []*conn
	err := n.tryStep(func() {
		n.core.Leave()
		n.applyEffects(firstHand)
		n.stop()
		for c := range n.conns {
			if !c.answering() && !c.calling.Load() {
				continue
			}
			c.finish = true
			c.flush()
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
	secured, err := newSecurity(config.TLS, false)
	if err != nil {
		return nil, err
	}
	c := &Client{newView(config, protocol.NewFollower(nil), secured)}
	if _, err := c.hearBeacons(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.run()
	return c, nil
}
