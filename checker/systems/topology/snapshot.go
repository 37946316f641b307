package topology

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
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
	return lists.Map(members, func(m topology.Member) string { return m.ID })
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

// idsOf returns the IDs of a set of running nodes.
func (s snapshot) idsOf(nodes tla.Value) []string {
	var found []string
	for _, a := range s.Hosts {
		if !a.Client && nodes.Has(tla.Int(a.Host)) {
			found = append(found, a.ID)
		}
	}
	return found
}

func (s snapshot) describe() string {
	var text strings.Builder
	for _, a := range s.Hosts {
		fmt.Fprintf(&text, "\n%s has bridges to %v, and lists", a.ID, ids(a.Bridges))
		for _, m := range a.Members {
			fmt.Fprintf(&text, " %s#%d@%d", m.ID, m.Incarnation, m.Distance)
			if m.Suspect {
				text.WriteString("?")
			}
		}
	}
	fmt.Fprintf(&text, "\n(ID#incarnation@distance, with ? for a suspect.) These routes are blocked: %v", s.Blocked)
	return text.String()
}

// checkBooks checks what the spec leaves out: addresses, metadata, the age of tombstones, and counters.
// Sources are the IDs of the nodes whose news gets to the host.
func (s snapshot) checkBooks(a sight, sources []string) error {
	for _, m := range a.Members {
		b, runs := lists.Find(s.Hosts, func(b sight) bool { return b.ID == m.ID })
		if runs && slices.Contains(sources, m.ID) && (m.Addr != b.Addr || m.Meta != b.Meta) {
			return fmt.Errorf("it lists %+v, but that node is at %s with the metadata %q", m, b.Addr, b.Meta)
		}
	}
	if len(a.Departed) > 0 && (s.Forgotten || a.Client) {
		return fmt.Errorf("it should have forgotten %v", ids(a.Departed))
	}
	if slices.ContainsFunc(a.Bridges, func(m topology.Member) bool { return m.Distance != 1 }) {
		return fmt.Errorf("its bridges %v are not all at distance 1", a.Bridges)
	}
	if c := a.Stats; c.Oversized+c.Foreign+c.UnknownVersion+c.Invalid+c.OverLimit+c.DuplicateIDs > 0 {
		return fmt.Errorf("it was sent nothing wrong, but its counters are %+v", c)
	}
	return nil
}
