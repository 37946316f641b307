package topology

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/internal/script"
)

// This file has the asides of the workload "members" about seeds that are names.

func seekByName(c *topology.Config) {
	c.Seeds = []string{serviceName + servicePort}
	c.Open = true
}

func ipOf(node *topology.Node) string { return strings.TrimSuffix(node.Addr(), servicePort) }

// names gives a seed's name its addresses late, and then others. One node is known by another address than it listens on.
func (a *aside) names(script.Step) error {
	seeker := a.start(0, seekByName)
	first, second := a.start(1, asItIs), a.start(2, asItIs)
	time.Sleep(a.FailAfter + a.Retry/2)
	a.net.SetName(serviceName, ipOf(first))
	if err := a.meets(seeker, first, 2*a.Retry); err != nil {
		return fmt.Errorf("once a seed's name is known: %w", err)
	}
	a.net.SetName(serviceName, ipOf(first), ipOf(second))
	if err := a.meets(seeker, second, a.FailAfter+a.Retry); err != nil {
		return fmt.Errorf("once a seed's name has another address: %w", err)
	}
	const alias = "localhost:7001"
	advertised := a.start(3, func(c *topology.Config) { c.Listen, c.Advertise = network.Resolve(alias), alias })
	named := advertised.ID() == alias && advertised.Addr() == alias
	return cmp.Or(
		script.Expect(named, "a node that advertises %s is called %s, at %s", alias, advertised.ID(), advertised.Addr()),
		advertised.Join(second.Addr()),
		a.meets(advertised, seeker, a.Retry),
	)
}

type lookupCounter struct {
	network.Host
	count atomic.Int32
}

func (c *lookupCounter) LookupHost(ctx context.Context, name string) ([]string, error) {
	c.count.Add(1)
	return c.Host.LookupHost(ctx, name)
}

// lookups asks that a name is looked up once in each FailAfter, however often it is given.
func (a *aside) lookups(script.Step) error {
	const periods = 3
	target := a.start(1, asItIs)
	a.net.SetName(serviceName, ipOf(target))
	resolver := &lookupCounter{Host: a.net.Host(0)}
	seeker := a.start(0, func(c *topology.Config) {
		seekByName(c)
		c.Network = resolver
	})
	err := a.meets(seeker, target, a.Retry)
	for range 3 {
		err = cmp.Or(err, seeker.Join(serviceName+servicePort, target.Addr(), serviceName+servicePort))
		script.Rest()
	}
	time.Sleep(a.Retry) // the pause after a lookup that found it alone
	before := resolver.count.Load()
	time.Sleep(periods * a.FailAfter)
	made := resolver.count.Load() - before
	return cmp.Or(err, script.Expect(made == periods, "a name that was given again was looked up %d times in %d times FailAfter", made, periods))
}

// resolverDown splits two nodes while lookups fail. The addresses that the name last had must rejoin them.
func (a *aside) resolverDown(script.Step) error {
	target := a.start(1, asItIs)
	a.net.SetName(serviceName, ipOf(target))
	seeker := a.start(0, seekByName)
	if err := a.meets(seeker, target, a.Retry); err != nil {
		return err
	}
	a.net.SetName(serviceName)
	a.net.Block(0, 1, network.Refuse)
	a.net.Block(1, 0, network.Refuse)
	time.Sleep(2*a.FailAfter + a.Grace)
	apart := len(seeker.Members()) == 1 && len(target.Members()) == 1
	a.net.Heal()
	if err := a.meets(seeker, target, 2*a.Retry); err != nil {
		return fmt.Errorf("once a split has healed while lookups fail: %w", err)
	}
	return script.Expect(apart, "two nodes list each other through a long split")
}
