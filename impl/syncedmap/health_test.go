package syncedmap_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

func TestASpillRowThatDoesNotComeDelaysOnlyItsFamily(t *testing.T) {
	onFakeTime(t, func(w *world) {
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{})
		largeWriter, smallWriter := w.join(a, "large"), w.join(a, "small")
		large, small := w.join(b, "large"), w.join(b, "small")
		release := w.holdBatches(b.link)
		for _, key := range []string{"one", "two"} {
			w.ok(largeWriter.Set(w.ctx, key, strings.Repeat("x", 8000)))
		}
		synctest.Wait()
		w.equal("spill rows asked for", b.Count("read-spill"), 1)
		w.ok(smallWriter.Set(w.ctx, "k", "v"))
		time.Sleep(time.Millisecond)
		w.equal("the other family", small.Snapshot(), texts{"k": "v"})
		time.Sleep(3 * time.Second)
		w.ok(small.Health())
		w.fails(large.Health(), syncstate.ErrStale, "waited for 3s")
		w.equal("queued messages", b.bus.Stats().Queued, 2)
		release()
		w.converge("large", large)
	})
}

func TestASilentListenerFailsTheHealthCheckBeforeItIsReplaced(t *testing.T) {
	onFakeTime(t, func(w *world) {
		h := w.host(pgbus.Config{})
		m := w.join(h, "f")
		h.Silence()
		time.Sleep(3*time.Second + time.Millisecond)
		w.ok(h.bus.Err())
		w.fails(m.Health(), syncstate.ErrStale, "heartbeat")
		becomes(w, "the health", m.Health, nil)
	})
}

func TestHealthAndStatsFollowAMapsLife(t *testing.T) {
	onFakeTime(t, func(w *world) {
		h := w.host(pgbus.Config{})
		m := newMap(w, textConfig{Store: w.store(h.link, "f"), Bus: h.bus})
		w.fails(m.Health(), syncstate.ErrNotRunning)
		w.ok(m.Start(w.ctx))
		w.fill(m, "k", 2)
		w.converge("f", m)
		time.Sleep(time.Second)

		// A precautionary hydrate is no fault, until it fails.
		h.On(hangBatch, "scan-entries")
		m.Refresh()
		time.Sleep(29 * time.Second)
		w.ok(m.Health())
		h.Heal()
		time.Sleep(time.Second + time.Millisecond)
		w.fails(m.Health(), syncstate.ErrStale, "no progress")
		w.converge("f", m)

		reconnect := w.cutOff(h)
		w.fails(m.Health(), syncstate.ErrStale)
		reconnect()
		w.converge("f", m)
		stats := m.Stats()
		w.equal("the last hydrate is recent", time.Since(stats.LastHydrate) < time.Second, true)
		w.equal("the map's figures", stats, syncstate.Stats{
			Keys: 2, Revision: 2, Writes: 2, Deltas: 2, Hydrates: 3, HydrateErrors: 1, LastHydrate: stats.LastHydrate,
		})
		w.equal("the bus's figures", h.bus.Stats(), pgbus.Stats{Messages: 3, Reconnects: 1})
		m.Close()
		w.fails(m.Health(), syncstate.ErrNotRunning)
	})
}
