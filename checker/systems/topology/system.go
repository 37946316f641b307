// Package topology binds impl/topology to its spec: a driver that steps real nodes over a network
// that it controls, and workloads that let them run free.
package topology

import (
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/checker"
)

// System describes the topology library to the checker. Its real back end is loopback sockets.
func System() checker.System {
	return checker.System{
		Name:      "topology",
		Manifest:  "spec/tla/topology/manifest.json",
		Drive:     drive,
		Histories: []checker.History{churn, membersWorkload},
		Explore:   true,
		Real:      &checker.Backend{Start: startSockets, Parallel: 4},
	}
}

const (
	loopback = "127.0.0.1:"
	// firstPort keeps all ports to four digits, so that addresses sort as hosts do.
	firstPort = 7000
)

func name(host int) string { return "n" + strconv.Itoa(host) }

// addr is a host's address within a network.Network, for streams and datagrams alike.
func addr(host int) string { return loopback + strconv.Itoa(firstPort+host) }

func hostAt(address string) int {
	port, _ := strconv.Atoi(strings.TrimPrefix(address, loopback))
	return port - firstPort
}
