package syncedmap_test

import (
	"context"
	"encoding/json"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

type textEvent = syncstate.Event[string]

func fetched(w *world, m *syncstate.Map[string], key string) []any {
	value, found, err := m.Fetch(w.ctx, key)
	w.ok(err)
	return []any{value, found}
}

func TestAMapWithNoStoreLivesInMemory(t *testing.T) {
	onBoth(t, func(w *world) {
		var events list[textEvent]
		m := startMap(w, textConfig{OnApply: events.add})
		for _, key := range []string{"b", "c", "a", "a"} {
			w.ok(m.Set(w.ctx, key, "value of "+key))
		}
		w.ok(m.Delete(w.ctx, "c"))
		w.ok(m.Delete(w.ctx, "never set"))
		m.Refresh()
		clear(m.Snapshot())
		w.equal("the list", m.List(), []string{"value of a", "value of b"})
		w.equal("a fetched value", fetched(w, m, "a"), []any{"value of a", true})
		w.equal("a deleted value", fetched(w, m, "c"), []any{"", false})
		w.ok(m.Flush(w.ctx))
		w.equal("the events", events.all(), []textEvent{
			{Key: "b", Value: "value of b"}, {Key: "c", Value: "value of c"}, {Key: "a", Value: "value of a"}, {Key: "c", Deleted: true},
		})
	})
}

// countingBus counts the subscriptions that are open.
type countingBus struct {
	syncstate.Broadcaster
	opened, closed list[string]
	refuseAfter    int
}

func (b *countingBus) Subscribe(subject string, receive func([]byte), missed func(error)) (func(), error) {
	if b.opened.len() >= b.refuseAfter {
		return nil, postgres.ErrInjected
	}
	b.opened.add(subject)
	unsubscribe, err := b.Broadcaster.Subscribe(subject, receive, missed)
	return func() { b.closed.add(subject); unsubscribe() }, err
}

func TestAMapRunsFromStartToClose(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		bus := &countingBus{Broadcaster: h.bus}
		store := w.store(h.link, "f")
		var events list[textEvent]
		m := newMap(w, textConfig{Store: store, Bus: bus, OnApply: events.add})
		refusesCalls := func() {
			w.fails(m.Set(w.ctx, "k", "refused"), syncstate.ErrNotRunning)
			w.fails(m.Delete(w.ctx, "k"), syncstate.ErrNotRunning)
			w.fails(third(m.Fetch(w.ctx, "k")), syncstate.ErrNotRunning)
			w.equal("subscriptions closed", bus.closed.len(), bus.opened.len())
		}
		for _, bus.refuseAfter = range []int{0, 1} {
			w.fails(m.Start(w.ctx), postgres.ErrInjected, "subscribe")
		}
		bus.refuseAfter = 100
		for _, statement := range []string{"publish", "scan-entries"} {
			h.On(refuseBatch, statement)
			w.fails(m.Start(w.ctx), postgres.ErrInjected)
			refusesCalls()
		}
		h.Heal()
		starting, started := context.WithCancel(w.ctx)
		w.ok(m.Start(starting))
		started()
		w.fails(m.Start(w.ctx), syncstate.ErrStarted)
		w.ok(second(store.Write(w.ctx, syncstate.Change{Key: "k", Value: json.RawMessage(`"v"`)})))
		becomes(w, "the events", events.len, 1)

		release := w.holdBatches(h.link, "write")
		late := async(func() error { return m.Set(w.ctx, "k", "late") })
		becomes(w, "writes sent", func() int { return h.Count("write") }, 2)
		m.Close()
		release()
		w.ok(late())
		refusesCalls()
		w.fails(m.Start(w.ctx), syncstate.ErrNotRunning)
		w.equal("the cache after Close", m.Snapshot(), texts{"k": "v"})
		w.equal("the events after Close", events.len(), 1)

		// Close ends a Start that is waiting, and one that has all but finished.
		finishAnyway := func(ctx context.Context, _ *pgx.Batch, _ func() error) error { <-ctx.Done(); return nil }
		for _, stall := range []postgres.Interceptor{hangBatch, finishAnyway} {
			h.On(stall, "scan-entries")
			m = newMap(w, textConfig{Store: store, Bus: bus, Timeout: time.Hour})
			scans := h.Count("scan-entries")
			start := async(func() error { return m.Start(w.ctx) })
			becomes(w, "hydrates", func() int { return h.Count("scan-entries") }, scans+1)
			w.fails(m.Start(w.ctx), syncstate.ErrStarted)
			closing := time.Now()
			m.Close()
			refusesCalls()
			w.fails(start(), nil)
			w.equal("Close is prompt", time.Since(closing) < time.Minute, true)
			w.fails(m.Start(w.ctx), syncstate.ErrNotRunning)
		}
	})
}

func TestAnOutageIsAnErrorAndTheCacheKeepsWhatItHad(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		m := w.join(h, "f")
		w.ok(m.Set(w.ctx, "k", "v"))
		h.On(refuseBatch)
		w.fails(m.Set(w.ctx, "k", "lost"), postgres.ErrInjected, `"k"`)
		w.fails(m.Delete(w.ctx, "k"), postgres.ErrInjected)
		w.fails(third(m.Fetch(w.ctx, "k")), postgres.ErrInjected)
		w.fails(third(m.Fetch(w.ctx, "missing")), postgres.ErrInjected)
		w.exec(postgres.PlantSQL, "f", "planted", []byte(`"p"`))
		m.Refresh()
		w.until("several attempts to hydrate", func() bool { return h.Count("scan-entries") > 3 })
		w.warns("may be stale")
		w.equal("the cache in an outage", m.Snapshot(), texts{"k": "v"})
		h.Heal()
		becomes(w, "the cache after it", m.Snapshot, texts{"k": "v", "planted": "p"})
		w.equal("a missing key", fetched(w, m, "missing"), []any{"", false})

		h.On(refuseBatch)
		m.Refresh()
		m.Close() // must not wait for the outage to end
	})
}

func TestATenantsMapSeesOnlyThatTenant(t *testing.T) {
	onBoth(t, func(w *world) {
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{})
		parent := w.join(a, "f")
		w.ok(parent.Set(w.ctx, syncstate.TenantKey("t", "early"), "1"))
		w.ok(parent.Set(w.ctx, syncstate.TenantKey("tt", "early"), "2"))
		child := startMap(w, textConfig{Store: w.store(b.link, "f"), Bus: b.bus, Tenant: "t"})
		w.equal("the child at its start", child.Snapshot(), texts{"early": "1"})
		w.ok(parent.Set(w.ctx, "u/k", "3"))
		w.ok(child.Set(w.ctx, "u/k", "4"))
		w.ok(child.Delete(w.ctx, "tt/early"))
		w.ok(parent.Set(w.ctx, "t", "5"))
		becomes(w, "the child's revision", child.Revision, int64(6))
		w.equal("the child", child.Snapshot(), texts{"early": "1", "u/k": "4"})
		w.equal("a key fetched by the child", fetched(w, child, "u/k"), []any{"4", true})
		becomes(w, "the parent", parent.Snapshot, texts{"t/early": "1", "tt/early": "2", "u/k": "3", "t/u/k": "4", "t": "5"})
		w.equal("the child's hydrates", b.Count("scan-entries"), 1)
	})
}

// gapIsFilled loses a delta without a word, so that only the next one shows it.
func TestAGapIsFilledByOneHydrate(t *testing.T) {
	onBoth(t, func(w *world) {
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{})
		writer, reader := w.join(a, "f"), w.join(b, "f")
		a.On(misdirect, "write")
		w.ok(writer.Set(w.ctx, "unheard", "1"))
		a.Heal()
		snapshots, answer := w.holdSnapshots(b.link)
		w.ok(writer.Set(w.ctx, "heard", "2"))
		becomes(w, "snapshots taken", snapshots.all, []error{nil})
		w.ok(writer.Set(w.ctx, "held", "3"))
		w.ok(writer.Set(w.ctx, "held too", "4"))
		becomes(w, "deltas heard", func() uint64 { return reader.Stats().Deltas }, 3)
		w.fails(reader.Health(), syncstate.ErrStale)
		w.equal("the cache beyond a gap", reader.Snapshot(), texts{})
		answer()
		becomes(w, "the cache", reader.Snapshot, texts{"unheard": "1", "heard": "2", "held": "3", "held too": "4"})
		w.equal("snapshots taken", snapshots.len(), 1)
	})
}

func TestCachesFollowATableThatIsRestoredFromABackup(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		writer := startMap(w, textConfig{Store: w.store(h.link, "f")})
		var events list[textEvent]
		reader := startMap(w, textConfig{Store: w.store(h.link, "f"), Bus: h.bus, OnApply: events.add})
		for i := range 3 {
			w.ok(writer.Set(w.ctx, "k", strconv.Itoa(i)))
		}
		becomes(w, "the revision", reader.Revision, int64(3))
		latecomer := w.join(h, "f")
		w.exec(rewindSQL, "f", int64(1))
		w.exec(postgres.PlantSQL, "f", "k", []byte(`"restored"`))
		for _, m := range []*syncstate.Map[string]{writer, reader, latecomer} {
			scans := h.Count("scan-entries")
			m.Refresh()
			becomes(w, "the cache after a restore", m.Snapshot, texts{"k": "restored"})
			becomes(w, "the health", m.Health, nil)
			hydrates := 2 // the second is for deltas that looked stale during the first
			if m == writer {
				hydrates = 1 // it has no bus, and its own writes had not moved its revision
			}
			w.equal("hydrates", h.Count("scan-entries"), scans+hydrates)
		}
		w.warns("went back from revision 3 to 1")
		w.ok(writer.Set(w.ctx, "k", "after"))
		w.equal("the writer", writer.Snapshot(), texts{"k": "after"})
		becomes(w, "the reader's events", events.len, 5)
		w.equal("the reader", reader.Snapshot(), texts{"k": "after"})
	})
}

func TestOnApplyMayCallTheMap(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		var order list[string]
		var m *syncstate.Map[string]
		m = newMap(w, textConfig{Store: w.store(h.link, "f"), Bus: h.bus, OnApply: func(event textEvent) {
			order.add("begin " + event.Key)
			if value, _ := m.Get("k"); event.Key == "k" && m.Set(w.ctx, "copy", value) != nil {
				order.add("failed")
			}
			order.add("end " + event.Key)
		}})
		w.ok(m.Start(w.ctx))
		w.ok(m.Set(w.ctx, "k", "v"))
		becomes(w, "the calls of OnApply", order.all, []string{"begin k", "end k", "begin copy", "end copy"})
		w.equal("the cache", m.Snapshot(), texts{"k": "v", "copy": "v"})

		var fetches list[error]
		var late *syncstate.Map[string]
		late = newMap(w, textConfig{Store: w.store(h.link, "f"), OnApply: func(event textEvent) {
			fetches.add(third(late.Fetch(w.ctx, event.Key)))
		}})
		w.ok(late.Start(w.ctx))
		w.ok(late.Flush(w.ctx))
		w.equal("fetches from the events of the first hydrate", fetches.all(), []error{nil, nil})
	})
}

func TestCloseWaitsForOnApplyAndEndsItsCalls(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var events list[textEvent]
		m := startMap(w, textConfig{OnApply: func(event textEvent) {
			time.Sleep(3 * time.Second)
			events.add(event)
		}})
		slow := async(func() error { return m.Set(w.ctx, "first", "v") })
		time.Sleep(time.Second)
		w.ok(m.Set(w.ctx, "second", "v"))
		w.takes(5*time.Second, m.Close)
		w.ok(slow())
		w.equal("the events", events.all(), []textEvent{{Key: "first", Value: "v"}, {Key: "second", Value: "v"}})
	})
}

func TestStartRefusesABusThatCannotWork(t *testing.T) {
	onFakeTime(t, func(w *world) {
		h := w.host(pgbus.Config{})
		w.fails(newMap(w, textConfig{Bus: h.bus}).Start(w.ctx), syncstate.ErrBusWithoutStore, "Config.Store")
		w.fails(newMap(w, textConfig{Bus: (*pgbus.Bus)(nil), Store: w.store(h.link, "f")}).Start(w.ctx), nil, "nil pointer")
		w.fails(newMap(w, textConfig{Store: (*pgstore.Store)(nil)}).Start(w.ctx), nil, "nil pointer")
		w.fails(newMap(w, textConfig{Timeout: -1}).Start(w.ctx), nil, "negative")
		elsewhere := newMap(w, textConfig{Bus: h.bus, Store: w.store(newLink(postgres.NewStandin()), "f")})
		w.takes(30*time.Second, func() { w.fails(elsewhere.Start(w.ctx), syncstate.ErrDeafBus, "same database") })
		soon, cancel := context.WithTimeout(w.ctx, time.Second)
		defer cancel()
		w.takes(time.Second, func() { w.fails(elsewhere.Start(soon), syncstate.ErrDeafBus, "deadline") })

		// A bus that is only between two connections is no reason to fail.
		time.AfterFunc(5*time.Second, w.cutOff(h))
		w.join(h, "f")
	})
}

func TestAMapWithoutABusReconcilesEveryTenMinutes(t *testing.T) {
	onFakeTime(t, func(w *world) {
		l := newLink(w.db)
		store := w.store(l, "f")
		byDefault, never := startMap(w, textConfig{Store: store}), startMap(w, textConfig{Store: store, Reconcile: -1})
		w.ok(never.Set(w.ctx, "k", "v"))
		time.Sleep(10*time.Minute - time.Second)
		w.equal("the cache before a reconcile", byDefault.Snapshot(), texts{})
		w.equal("a fetched value", fetched(w, byDefault, "k"), []any{"v", true})
		time.Sleep(2 * time.Second)
		w.equal("the cache after it", byDefault.Snapshot(), texts{"k": "v"})
		w.exec(postgres.PlantSQL, "f", "k", []byte(`"edited"`))
		time.Sleep(10 * time.Minute)
		w.equal("the cache after the next", byDefault.Snapshot(), texts{"k": "edited"})
		w.equal("hydrates", l.Count("scan-entries"), 4)
	})
}

// slowStore takes 20 seconds for each row.
type slowStore struct{ syncstate.Store }

func (s slowStore) Scan(ctx context.Context, prefix string, visit func(string, json.RawMessage)) (int64, error) {
	revision, _ := s.Store.Scan(ctx, prefix, func(key string, value json.RawMessage) {
		time.Sleep(20 * time.Second)
		visit(key, value)
	})
	return revision, ctx.Err()
}

func TestAHydrateMayBeSlowButNotStalled(t *testing.T) {
	onFakeTime(t, func(w *world) {
		l := newLink(w.db)
		store := w.store(l, "f")
		for _, key := range []string{"a", "b", "c"} {
			w.exec(postgres.PlantSQL, "f", key, []byte(`"v"`))
		}
		w.equal("a slow hydrate", startMap(w, textConfig{Store: slowStore{store}}).List(), []string{"v", "v", "v"})
		l.On(hangBatch)
		w.takes(30*time.Second, func() { w.fails(newMap(w, textConfig{Store: store}).Start(w.ctx), nil, "no progress") })
	})
}
