package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/script"
)

// This file has the steps of the workload "members" that the cluster's own nodes take or suffer.

// closeRacing ends a node while it is being called. A watcher from that instant must end too.
func (g *group) closeRacing(m *member, end func() error) error {
	var watcher *topology.Watcher
	var calls errgroup.Group
	calls.Go(func() error {
		watcher = m.Watch()
		return nil
	})
	calls.Go(func() error {
		if err := m.Join(g.seeds()...); !errors.Is(err, topology.ErrClosed) {
			return err
		}
		return nil
	})
	if err := errors.Join(end(), calls.Wait()); err != nil {
		return err
	}
	var err error
	for err == nil {
		_, err = watcher.Next(checker.NoWait())
	}
	for _, err := range []error{err, m.Node.SetMeta("late"), m.Join(g.seeds()...), m.Node.Leave(g.env.Context)} {
		if !errors.Is(err, topology.ErrClosed) {
			return fmt.Errorf("a call of a closed node returned %s", fmt.Sprint(err))
		}
	}
	return script.Expect(len(m.Bridges()) == 0, "a closed node has bridges")
}

func (g *group) leave(step script.Step) error {
	m := script.Pick(g.nodes, step.A)
	g.expect(m, "LEFT")
	err := g.closeRacing(m, func() error { return m.Node.Leave(g.env.Context) })
	return cmp.Or(err, g.awaitDown(m, 0, g.Heartbeat/10), g.checkDeparted(m, true), g.bringBack(m, step))
}

func (g *group) crash(step script.Step) error {
	m := script.Pick(g.nodes, step.A)
	g.expect(m, "DOWN")
	time.Sleep(3 * g.Retry) // or an earlier step's dials would put off the one that finds it gone
	err := g.closeRacing(m, m.Close)
	return cmp.Or(err, g.awaitDown(m, g.Grace-g.Heartbeat/4, g.Grace+g.Heartbeat/2), g.checkDeparted(m, false), g.bringBack(m, step))
}

func (g *group) checkDeparted(m *member, left bool) error {
	for _, other := range g.others(m) {
		departed := other.Departed()
		if !slices.ContainsFunc(departed, func(d topology.Member) bool { return d.ID == m.id() && d.Left == left }) {
			return fmt.Errorf("host %d left: %t, but the departed of host %d are %+.20v", m.host, left, other.host, departed)
		}
	}
	return nil
}

// bringBack starts a node that is down, perhaps once it has been forgotten, and with other metadata.
func (g *group) bringBack(m *member, step script.Step) (err error) {
	// The default is dear to wait for.
	if step.B%2 == 0 && (g.plan.Timers.Forget != 0 || step.B%16 == 0) {
		remembers := func(other *member) bool { return slices.Contains(ids(other.Departed()), m.id()) }
		time.Sleep(g.Forget / 2)
		early := len(lists.Where(g.others(m), remembers))
		time.Sleep(g.Forget * 3 / 4)
		late := len(lists.Where(g.others(m), remembers))
		err = script.Expect(early == len(g.nodes)-1 && late == 0, "%d nodes remember a departed one after half of Forget, and %d beyond it", early, late)
	}
	m.config.Meta = script.Pick(metas, step.C)
	g.expect(m, "UP")
	return cmp.Or(err, g.start(m))
}

// cutOff holds all of a node's traffic until both sides have given up.
func (g *group) cutOff(step script.Step) error {
	m := script.Pick(g.nodes, step.A)
	time.Sleep(g.Heartbeat * time.Duration(step.B%8) / 8)
	g.net.Freeze(m.host, true)
	defer g.net.Freeze(m.host, false)
	m.excused = true
	g.expect(m, "DOWN")
	g.expect(m, "UP")
	// A heartbeat, the wait for its answer, the grace, and some ticks: 5 s with the defaults.
	most := g.Heartbeat + (g.FailAfter-g.Heartbeat)/4 + g.Grace + g.Heartbeat/2
	alone := func() error {
		return script.Expect(len(m.Members()) == 1, "a node that is cut off lists %.20q", ids(m.Members()))
	}
	return cmp.Or(g.awaitDown(m, g.Grace, most), script.Within(g.env, g.FailAfter, alone))
}

func (g *group) pauseBriefly(step script.Step) error {
	m := script.Pick(g.nodes, step.A)
	time.Sleep(g.Heartbeat * time.Duration(step.B%8) / 8)
	g.net.Freeze(m.host, true)
	time.Sleep((g.FailAfter-g.Heartbeat)/4 + g.Grace/3) // long enough to be suspected
	g.net.Freeze(m.host, false)
	time.Sleep(g.FailAfter)
	return nil
}

// sever breaks a link while other routes remain. No event may come of that.
func (g *group) sever(step script.Step) error {
	a := script.Pick(g.nodes, step.A)
	b := script.Pick(g.others(a), step.B)
	barrier := script.Pick([]network.Barrier{network.Drop, network.Refuse}, step.C)
	g.net.Block(a.host, b.host, barrier)
	if step.C%4 < 2 {
		g.net.Block(b.host, a.host, barrier)
	}
	time.Sleep(2*g.FailAfter + g.Grace)
	bridged := slices.Contains(ids(a.Bridges()), b.id())
	g.net.Heal()
	return script.Expect(!bridged, "host %d keeps a bridge over a failed link", a.host)
}

// restart is quicker than the grace, so it shows only in the metadata.
func (g *group) restart(step script.Step) error {
	m := script.Pick(g.nodes, step.A)
	err := m.Close()
	time.Sleep(script.Pick([]time.Duration{0, time.Millisecond, g.Grace / 4}, step.B))
	g.changeMeta(m, script.Pick([]string{m.config.Meta, script.Pick(metas, step.C/2)}, step.C))
	err = cmp.Or(err, g.start(m))
	time.Sleep(g.Grace + g.Heartbeat)
	return err
}

func (g *group) changeMeta(m *member, meta string) {
	if meta != m.config.Meta {
		g.expect(m, "UPDATE")
	}
	m.config.Meta = meta
}

// setMeta changes the metadata of two nodes at one instant, at which watchers begin too.
func (g *group) setMeta(step script.Step) error {
	first := script.Pick(g.nodes, step.A)
	if first.Node.SetMeta(strings.Repeat("é", 256)+"m") == nil {
		return errors.New("metadata over the limit was taken")
	}
	for round := range uint(3) {
		var calls errgroup.Group
		for i, m := range []*member{first, script.Pick(g.others(first), step.B)} {
			g.changeMeta(m, script.Pick(metas, step.C+(round+uint(i))%2))
			calls.Go(func() error { return m.Node.SetMeta(m.config.Meta) })
		}
		watches := lists.Map(g.hosts(), func(m *member) *slowWatch { return watchSlowly(m.View) })
		err := cmp.Or(calls.Wait(), script.Within(g.env, g.Heartbeat/10, g.checkWhole))
		for _, w := range watches {
			_, takeErr := w.take()
			err = cmp.Or(err, takeErr)
			w.close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// idle asks that a quiet cluster says nothing but its few pings.
func (g *group) idle(script.Step) error {
	const beats = 10
	sum := func() (total topology.Stats) {
		for _, m := range g.nodes {
			stats := m.Stats()
			total.Messages += stats.Messages + stats.FailedDials
			total.Heartbeats += stats.Heartbeats
		}
		return total
	}
	time.Sleep(g.FailAfter)
	before := sum()
	time.Sleep(beats * g.Heartbeat)
	after := sum()
	// Each node pings two or three, and answers as many. One also answers the client.
	nodes, each := uint64(len(g.nodes)), (after.Heartbeats-before.Heartbeats)/beats
	return script.Expect(after.Messages == before.Messages && each >= 3*nodes && each <= 6*nodes+2,
		"%d idle nodes sent %d pings and answers in each heartbeat, and had %d messages or failures", nodes, each, after.Messages-before.Messages)
}

// watchers closes one while Next waits.
func (g *group) watchers(step script.Step) error {
	watcher := script.Pick(g.hosts(), step.A).Watch()
	var waiting errgroup.Group
	waiting.Go(func() (err error) {
		ctx, cancel := context.WithTimeout(g.env.Context, time.Second)
		defer cancel()
		events := -1
		for ; err == nil; events++ {
			_, err = watcher.Next(ctx)
		}
		return script.Expect(events == len(g.nodes) && errors.Is(err, topology.ErrClosed), "a closed watcher gave %d events, and then %s", events, err)
	})
	if step.B%2 == 0 {
		script.Rest()
	}
	watcher.Close()
	return waiting.Wait()
}
