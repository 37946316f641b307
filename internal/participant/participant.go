// Package participant lets the topology driver and tests treat a node and a client alike.
package participant

import "github.com/lockstep/lockstep/impl/topology"

// A Process is what runs on a host: a node or a client.
type Process struct {
	*topology.View
	// Node is nil for a client.
	Node *topology.Node
}

// Launch starts a node, or else a client.
func Launch(config topology.Config, client bool) (*Process, error) {
	if client {
		c, err := topology.Follow(config)
		if err != nil {
			return nil, err
		}
		return &Process{View: c.View}, nil
	}
	n, err := topology.Start(config)
	if err != nil {
		return nil, err
	}
	return &Process{n.View, n}, nil
}
