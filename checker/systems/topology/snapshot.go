package topology

import (
	"slices"

	"github.com/lockstep/lockstep/impl/topology"
)

// A snapshot is what every running host sees while the cluster is quiet, and what led to that.
type snapshot struct {
	Steps int `json:"steps"`
	// Forgotten says that the quiet has lasted longer than a tombstone.
	Forgotten bool    `json:"forgotten"`
	Hosts     []sight `json:"hosts"`
	// Blocked lists the routes that are barred now, by whatever fault.
	Blocked []route `json:"blocked,omitempty"`
	// Harm and Drops are what has happened since the snapshot before.
	Harm  harm   `json:"harm"`
	Drops []drop `json:"drops,omitempty"`
}

// A route is the connections that one host dials to another.
type route struct{ From, To int }

// harm is everything that was wrong at some moment.
type harm struct {
	Stopped []int   `json:"stopped,omitempty"`
	Blocked []route `json:"blocked,omitempty"`
}

// A drop is a DOWN event.
type drop struct {
	Host   int
	Member string
}

type sight struct {
	Host           int
	ID, Addr, Meta string
	Client         bool
	// Seeds lists the hosts that are at the addresses of its seeds.
	Seeds                      []int
	Members, Departed, Bridges []topology.Member
	Stats                      topology.Stats
}

func ids(members []topology.Member) []string {
	all := make([]string, len(members))
	for i, m := range members {
		all[i] = m.ID
	}
	return all
}

// searching reports whether a client has yet to get round to a node that it could follow.
func (s snapshot) searching(beacons bool) bool {
	for _, c := range s.Hosts {
		if !c.Client || len(c.Bridges) > 0 {
			continue
		}
		for _, n := range s.Hosts {
			known := beacons || slices.Contains(c.Seeds, n.Host) ||
				slices.ContainsFunc(c.Members, func(m topology.Member) bool { return m.Addr == n.Addr })
			if known && !n.Client && !slices.Contains(s.Blocked, route{c.Host, n.Host}) {
				return true
			}
		}
	}
	return false
}
