package topology

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/impl/topology"
)

// checkBooks checks what the spec leaves out: addresses, metadata, the age of tombstones, and counters.
// Sources are the IDs of the nodes whose news gets to the host.
func (s snapshot) checkBooks(a sight, sources []string) error {
	for _, m := range a.Members {
		i := slices.IndexFunc(s.Hosts, func(b sight) bool { return b.ID == m.ID })
		if i < 0 || !slices.Contains(sources, m.ID) {
			continue
		}
		if b := s.Hosts[i]; m.Addr != b.Addr || m.Meta != b.Meta {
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
