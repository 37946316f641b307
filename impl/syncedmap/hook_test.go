package syncedmap_test

import (
	"context"
	"maps"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

// sum returns the map that events add up to.
func sum(events []textEvent) texts {
	values := texts{}
	for _, event := range events {
		values[event.Key] = event.Value
		if event.Deleted {
			delete(values, event.Key)
		}
	}
	return values
}

func TestNothingWaitsForABlockedHookAndItsBacklogIsBounded(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const limit, keys = 10_000, 10
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{})
		var events list[textEvent]
		var blocked <-chan struct{}
		m := startMap(w, textConfig{Store: w.store(a.link, "f"), Bus: a.bus, BacklogBytes: limit, OnApply: func(event textEvent) {
			<-blocked
			events.add(event)
		}})
		blocked, unblock := w.latch()
		remote, neighbour := w.join(b, "f"), w.join(a, "g")

		w.takes(0, func() {
			for i := range 500 {
				w.setAndSee(m, strconv.Itoa(i%keys), strconv.Itoa(i)+strings.Repeat("x", 100))
			}
			w.ok(m.Delete(w.ctx, "0"))
		})
		w.setAndSee(remote, "remote", "v")
		w.setAndSee(w.join(b, "g"), "k", "v")
		w.converge("f", m)
		w.converge("g", neighbour)
		stats := m.Stats()
		if stats.BacklogBytes > limit+keys*300 || stats.Backlog+int(stats.MergedEvents) != 501 {
			w.fail("the backlog of 502 events, one of them in hand: %+v", stats)
		}
		time.Sleep(31 * time.Second)
		w.fails(m.Health(), syncstate.ErrHookStalled)
		soon, cancel := context.WithTimeout(w.ctx, time.Second)
		defer cancel()
		w.fails(m.Flush(soon), context.DeadlineExceeded)

		unblock()
		w.ok(m.Flush(w.ctx))
		w.equal("the sum of the events", sum(events.all()), m.Snapshot())
		w.equal("the health and the backlog", []any{m.Health(), m.Stats().BacklogBytes}, []any{nil, 0})
	})
}

func TestAPanicInTheHookLosesOnlyItsEvent(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		writer := w.join(h, "f")
		w.ok(writer.Set(w.ctx, "at the start", "panic"))
		var events list[textEvent]
		m := startMap(w, textConfig{Store: w.store(h.link, "f"), Bus: h.bus, OnApply: func(event textEvent) {
			switch event.Value {
			case "panic":
				panic("poison")
			case "exit":
				runtime.Goexit()
			}
			events.add(event)
		}})
		w.ok(m.Set(w.ctx, "own", "panic"))
		w.ok(writer.Set(w.ctx, "delta", "exit"))
		w.ok(writer.Set(w.ctx, "last", "v"))
		becomes(w, "the events", events.all, []textEvent{{Key: "last", Value: "v"}})
		w.equal("panics", m.Stats().HookPanics, uint64(3))
		w.warns("poison")
		w.converge("f", m)
	})
}

func TestCloseGivesASlowHookOnlyItsTimeout(t *testing.T) {
	onFakeTime(t, func(w *world) {
		m := startMap(w, textConfig{OnApply: func(textEvent) { time.Sleep(7 * time.Second) }})
		w.fill(m, "k", 100)
		w.takes(35*time.Second, m.Close)
		w.warns("95 events are dropped")
	})
}

// The differences of a hydrate are worked out beside the cache, which goes on changing.
func TestEventsOfAHydrateAndOfWritesStayInOrder(t *testing.T) {
	onFakeTime(t, func(w *world) {
		const keys = 3000
		h := w.host(pgbus.Config{})
		var events list[textEvent]
		m := startMap(w, textConfig{Store: w.store(h.link, "f"), Bus: h.bus, OnApply: events.add})
		for round := range 5 {
			for i := range keys {
				w.exec(postgres.PlantSQL, "f", strconv.Itoa(i), []byte(`"planted `+strconv.Itoa(round)+`"`))
			}
			m.Refresh()
			for i := 0; m.Stats().Hydrates < uint64(round+2) || i%50 != 0; i++ {
				w.ok(m.Set(w.ctx, strconv.Itoa(i*61%keys), "set"))
			}
			w.converge("f", m)
			w.ok(m.Flush(w.ctx))
			w.equal("the events add up to the cache", maps.Equal(sum(events.all()), m.Snapshot()), true)
		}
	})
}
