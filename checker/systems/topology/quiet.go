package topology

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/impl/topology"
)

// A snapshot is what every running host sees while the cluster is quiet.
type snapshot struct {
	Steps   int  `json:"steps"`
	Direct  bool `json:"direct"`
	Beacons bool `json:"beacons"`
	// Tree says that there has never been more than one route between two nodes.
	Tree bool `json:"tree"`
	// Forgotten says that the quiet has lasted longer than a tombstone.
	Forgotten bool    `json:"forgotten"`
	Hosts     []sight `json:"hosts"`
}

type sight struct {
	ID, Addr                   string
	Client, Apart              bool
	Seeds                      []string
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

func (a sight) reaches(b sight) bool { return !b.Client && a.ID != b.ID && a.Apart == b.Apart }

func (a sight) bridged(b sight) bool { return slices.Contains(ids(a.Bridges), b.ID) }

// own is a node's entry for itself.
func (a sight) own() topology.Member {
	if i := slices.Index(ids(a.Members), a.ID); i >= 0 {
		return a.Members[i]
	}
	return topology.Member{}
}

func (s snapshot) neighbours(a, b sight) bool {
	return s.Beacons || slices.Contains(a.Seeds, b.Addr) || slices.Contains(b.Seeds, a.Addr)
}

// group returns the nodes that a is or ought to be joined to, in order of ID, with the hops to each.
func (s snapshot) group(a sight) (group []sight, hops map[string]int) {
	group, hops = []sight{a}, map[string]int{a.ID: 0}
	for i := 0; i < len(group); i++ {
		from := group[i]
		for _, b := range s.Hosts {
			if from.reaches(b) && (s.neighbours(from, b) || from.bridged(b) || b.bridged(from)) {
				if _, seen := hops[b.ID]; !seen {
					group, hops[b.ID] = append(group, b), hops[from.ID]+1
				}
			}
		}
	}
	slices.SortFunc(group, func(a, b sight) int { return cmp.Compare(a.ID, b.ID) })
	return group, hops
}

// searching reports whether a client has yet to get round to a node that it could follow.
func (s snapshot) searching() bool {
	for _, c := range s.Hosts {
		for _, n := range s.Hosts {
			known := s.Beacons || slices.Contains(c.Seeds, n.Addr) ||
				slices.ContainsFunc(c.Members, func(m topology.Member) bool { return m.Addr == n.Addr })
			if c.Client && len(c.Bridges) == 0 && c.reaches(n) && known {
				return true
			}
		}
	}
	return false
}

// check names the first of the spec's properties that does not hold.
func (s snapshot) check() error {
	for _, a := range s.Hosts {
		check := s.checkNode
		if a.Client {
			check = s.checkClient
		}
		if err := cmp.Or(check(a), s.checkBooks(a)); err != nil {
			return fmt.Errorf("%s: %w", a.ID, err)
		}
	}
	return nil
}

func (s snapshot) checkNode(a sight) error {
	group, hops := s.group(a)
	var members, bridges []string
	for _, b := range group {
		members = append(members, b.ID)
		if b.ID != a.ID && (!s.Direct || s.neighbours(a, b)) {
			bridges = append(bridges, b.ID)
		}
	}
	if listed := ids(a.Members); !slices.Equal(listed, members) {
		return fmt.Errorf("it lists %v and its group is %v, against Complete or Accurate", listed, members)
	}
	if open := ids(a.Bridges); !slices.Equal(open, bridges) {
		return fmt.Errorf("it has bridges to %v and should have them to %v, against Bridged", open, bridges)
	}
	for i, m := range a.Members {
		b := group[i]
		if m.Addr != b.Addr || m.Incarnation != b.own().Incarnation {
			return fmt.Errorf("it lists %+v, but that node is %+v at %s", m, b.own(), b.Addr)
		}
		least, most := hops[b.ID], len(s.Hosts)+s.Steps
		if s.Tree || least <= 1 {
			most = least
		}
		if m.Distance < least || m.Distance > most {
			return fmt.Errorf("it has %s at distance %d, which should be from %d to %d", m.ID, m.Distance, least, most)
		}
	}
	return nil
}

func (s snapshot) checkClient(c sight) error {
	if len(c.Bridges) == 0 {
		return nil
	}
	i := slices.IndexFunc(s.Hosts, func(n sight) bool { return c.reaches(n) && c.bridged(n) })
	if i < 0 || len(c.Bridges) > 1 {
		return fmt.Errorf("it follows %v, which is not one node within reach, against ClientsFollow", ids(c.Bridges))
	}
	same := func(a, b topology.Member) bool {
		return a.ID == b.ID && a.Addr == b.Addr && a.Incarnation == b.Incarnation
	}
	if contact := s.Hosts[i]; !slices.EqualFunc(c.Members, contact.Members, same) {
		return fmt.Errorf("it lists %v and its contact %v, against ClientsFollow", c.Members, contact.Members)
	}
	return nil
}

func (s snapshot) checkBooks(a sight) error {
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
