package topology

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/checker/network"
)

// patience bounds the wait for a quiet cluster.
const patience = 25 * time.Second

// stillFor outlasts every timer: a round of pings over all bridges, a silent dial, and a grace period.
func (c *cluster) stillFor() time.Duration {
	return max(time.Duration(len(c.plan.Seeds)+2)*heartbeat, 2*failAfter+3*retry)
}

// settle waits until nothing has happened for longer than any timer, and records what all then see.
func (c *cluster) settle(done int, forgotten bool) error {
	const ticks = 4
	tick := c.stillFor() / ticks
	need := ticks
	if forgotten {
		need += int((forget + forget/8) / tick)
	}
	last, still := c.activity(), 0
	for range patience / tick {
		time.Sleep(tick)
		s := c.snapshot(done, forgotten)
		if now := c.activity(); now != last {
			last, still = now, 0
		}
		still++
		if still <= need || s.searching(c.plan.Beacons) {
			continue
		}
		// On real time a busy machine can pass for a quiet cluster, so a bad state must last.
		if c.judge != nil && c.judge.checkQuiet(s) != nil {
			continue
		}
		c.keep(s)
		return nil
	}
	err := fmt.Errorf("the cluster is not quiet and right after %v, against Terminates", patience)
	if c.judge != nil {
		err = errors.Join(err, c.judge.checkQuiet(c.snapshot(done, forgotten)))
	}
	return err
}

// keep records a snapshot with all that has happened since the last.
func (c *cluster) keep(s snapshot) {
	s.Harm = c.harm
	c.harm = harm{Blocked: slices.Clone(s.Blocked)}
	for i, h := range c.hosts {
		for _, id := range h.log.takeDrops() {
			s.Drops = append(s.Drops, drop{Host: i + 1, Member: id})
		}
	}
	c.record.Quiet = append(c.record.Quiet, s)
}

// activity changes whenever a node says or learns something.
func (c *cluster) activity() (sum uint64) {
	for _, h := range c.hosts {
		if h.Process == nil {
			continue
		}
		sum += h.Stats().Messages + h.log.events.Load()
		// A node without listeners suspects in silence.
		for _, m := range h.Members() {
			if m.Suspect {
				sum++
			}
		}
	}
	return sum
}

func (c *cluster) snapshot(done int, forgotten bool) snapshot {
	s := snapshot{Steps: done, Forgotten: forgotten, Blocked: c.routesWhere(c.barred)}
	for i, h := range c.hosts {
		if h.Process == nil {
			continue
		}
		seen := sight{
			Host: i + 1, ID: h.config.ID, Addr: h.config.Listen, Meta: h.config.Meta, Client: h.Node == nil,
			Members: h.Members(), Departed: h.Departed(), Bridges: h.Bridges(), Stats: h.Stats(),
		}
		for _, seed := range h.config.Seeds {
			at := slices.IndexFunc(c.hosts, func(other *freeHost) bool { return other.config.Listen == network.Resolve(seed) })
			if at >= 0 {
				seen.Seeds = append(seen.Seeds, at+1)
			}
		}
		s.Hosts = append(s.Hosts, seen)
	}
	return s
}

func (c *cluster) barred(r route) bool { return !c.net.Reaches(r.From, r.To) }

func (c *cluster) routesWhere(holds func(route) bool) []route {
	var routes []route
	for from := 1; from <= len(c.hosts); from++ {
		for to := 1; to <= len(c.plan.Seeds); to++ {
			if r := (route{from, to}); from != to && holds(r) {
				routes = append(routes, r)
			}
		}
	}
	return routes
}

// noteHarm adds the routes that are hurt now to those that have been since the last snapshot.
func (c *cluster) noteHarm(hurt func(route) bool) {
	c.harm.Blocked = c.routesWhere(func(r route) bool { return hurt(r) || slices.Contains(c.harm.Blocked, r) })
}
