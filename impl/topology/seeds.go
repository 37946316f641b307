package topology

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/lockstep/lockstep/impl/topology/protocol"
)

// seeds are the addresses that the user gave, in order, with what each stands for.
type seeds []*seed

type seed struct {
	given string
	// addrs are to be dialled. A name has none until its first lookup is over.
	addrs []string
}

func (all seeds) addrs() []string {
	var addrs []string
	for _, s := range all {
		addrs = append(addrs, s.addrs...)
	}
	return addrs
}

// serverName returns the host that a certificate at addr must name: the one that the user gave.
func (all seeds) serverName(addr string) string {
	if i := slices.IndexFunc(all, func(s *seed) bool { return slices.Contains(s.addrs, addr) }); i >= 0 {
		addr = all[i].given
	}
	host, _, _ := net.SplitHostPort(addr)
	return host
}

// Join adds seeds, as if they had been in Config.Seeds. They are dialled in the background, and
// need not be up yet. If one belongs to another group with the same Cluster name, the two merge.
func (v *View) Join(seeds ...string) error {
	if err := v.config.checkDialable("Join", seeds...); err != nil {
		return err
	}
	for _, seed := range seeds {
		if v.core != nil && v.config.Listen == "" && !onLoopback(seed) {
			return needsListen(seed)
		}
	}
	return v.tryStep(func() { v.addSeeds(seeds) })
}

func (v *View) addSeeds(given []string) {
	for _, addr := range given {
		if slices.ContainsFunc(v.seeds, func(s *seed) bool { return s.given == addr }) {
			continue
		}
		s := &seed{given: addr}
		v.seeds = append(v.seeds, s)
		if hostIP(addr).IsValid() || onLoopback(addr) {
			s.addrs = []string{addr}
		} else {
			v.tasks.Go(func() { v.follow(s) })
		}
	}
	v.machine.SetSeeds(v.seeds.addrs())
}

// retrySeeds gives a node that is alone the seeds back that led to itself. Beyond loopback, one
// may be a load balancer, and lead elsewhere next time.
func (v *View) retrySeeds() {
	remote := func(s *seed) bool { return !onLoopback(s.given) }
	if v.alone() && slices.ContainsFunc(v.seeds, remote) {
		v.machine.SetSeeds(v.seeds.addrs())
	}
}

func (v *View) alone() bool { return len(v.machine.Bridges()) == 0 }

// follow keeps a name's addresses up to date until the view is closed.
func (v *View) follow(s *seed) {
	for {
		addrs, err := v.lookUp(s.given)
		pause := v.config.FailAfter
		v.step(func() {
			if err != nil && len(s.addrs) == 0 {
				// The network may know the name all the same. If not, the failed dial says why.
				addrs = []string{s.given}
			} else if err != nil {
				addrs = s.addrs
			}
			// A name that is dialled as it is may have led to this node once, and lead elsewhere now.
			if !slices.Equal(addrs, s.addrs) || addrs[0] == s.given {
				s.addrs = addrs
				v.machine.SetSeeds(v.seeds.addrs())
			}
			if v.alone() {
				pause = min(pause, v.config.Retry)
			}
		})
		if !sleep(v.ctx, pause) {
			return
		}
	}
}

// lookUp returns at least one address, or an error.
func (v *View) lookUp(name string) ([]string, error) {
	resolver, can := v.config.Network.(Resolver)
	if !can {
		return nil, errors.ErrUnsupported
	}
	ctx, cancel := context.WithTimeout(v.ctx, v.config.FailAfter)
	defer cancel()
	host, port, _ := net.SplitHostPort(name)
	hosts, err := resolver.LookupHost(ctx, host)
	if err != nil {
		return nil, err
	}
	if len(hosts) == 0 {
		return nil, errors.New("the name has no address")
	}
	var addrs []string
	for _, host := range hosts[:min(len(hosts), protocol.MaxMembers)] {
		addrs = append(addrs, net.JoinHostPort(host, port))
	}
	slices.Sort(addrs)
	return addrs, nil
}
