package syncedmap_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

// fill sets the keys prefix0, prefix1 and so on.
func (w *world) fill(m *syncstate.Map[string], prefix string, count int) {
	w.t.Helper()
	for i := range count {
		w.setAndSee(m, prefix+strconv.Itoa(i), prefix)
	}
}

func (w *world) setAndSee(m *syncstate.Map[string], key, value string) {
	w.t.Helper()
	w.ok(m.Set(w.ctx, key, value))
	got, _ := m.Get(key)
	w.equal("the map's own write of "+key, got, value)
}

func (w *world) table(family string) texts {
	rows := texts{}
	w.ok(second(w.store(newLink(w.db), family).Scan(w.ctx, "", func(key string, data json.RawMessage) {
		var value string
		w.ok(json.Unmarshal(data, &value))
		rows[key] = value
	})))
	return rows
}

// converge waits until the maps are healthy and equal the table. On fake time that must take under 2 s.
func (w *world) converge(family string, maps ...*syncstate.Map[string]) {
	w.t.Helper()
	start, want := time.Now(), w.table(family)
	for _, m := range maps {
		becomes(w, "a map", m.Snapshot, want)
		becomes(w, "its health", m.Health, nil)
	}
	took := time.Since(start)
	if _, fake := w.db.(*postgres.Standin); fake && took > 2*time.Second {
		w.fail("the maps took %v to equal the table", took)
	}
	w.t.Logf("the maps equal the table after %v", took)
}

// The rewind loses five writes. Those that follow stay below the maps' revision, reach it, or pass it.
func TestMapsFollowARewindAtTheNextWrite(t *testing.T) {
	for _, writes := range []int{1, 4, 5, 6, 12} {
		t.Run(fmt.Sprint(writes, " writes"), func(t *testing.T) {
			onBoth(t, func(w *world) {
				a, b, c := w.host(pgbus.Config{}), w.host(pgbus.Config{}), w.host(pgbus.Config{})
				writer, reader, cutOff := w.join(a, "f"), w.join(b, "f"), w.join(c, "f")
				w.fill(writer, "kept", 3)
				w.exec(postgres.BackupSQL)
				w.fill(writer, "lost", 5)
				w.converge("f", writer, reader, cutOff)

				reconnect := w.cutOff(c)
				w.exec(postgres.RestoreSQL)
				w.fill(writer, "new", writes)
				w.converge("f", writer, reader)
				w.fails(cutOff.Health(), syncstate.ErrStale)
				reconnect()
				w.converge("f", cutOff)
				w.equal("keys", len(cutOff.Snapshot()), 3+writes)
			})
		})
	}
}

// The reader hears nothing, and is not told so, until a delta with just the next revision.
func TestADeltaFromAnotherHistoryIsNotApplied(t *testing.T) {
	onBoth(t, func(w *world) {
		a := w.host(pgbus.Config{})
		writer := startMap(w, textConfig{Store: w.store(a.link, "f")})
		reader := w.join(w.host(pgbus.Config{}), "f")
		w.exec(postgres.BackupSQL)
		w.fill(writer, "lost", 2)
		w.converge("f", reader)
		w.exec(postgres.RestoreSQL)
		a.On(misdirect, "write")
		w.fill(writer, "unheard", 2)
		a.Heal()
		w.setAndSee(writer, "heard", "v")
		w.converge("f", reader)
	})
}

func TestOwnWritesShowAfterARewindWhileNoHydrateSucceeds(t *testing.T) {
	for name, clock := range map[string]time.Duration{"a right clock": time.Hour, "a clock that is behind": -time.Hour} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(w *world) {
				h := w.host(pgbus.Config{})
				m := w.join(h, "f")
				w.setClock(0)
				w.exec(postgres.BackupSQL)
				w.fill(m, "k", 3)
				becomes(w, "the revision", m.Revision, 3)
				h.On(refuseBatch, "scan-entries")
				w.exec(postgres.RestoreSQL)
				w.setClock(clock)
				w.setAndSee(m, "k0", "again")
				w.fails(m.Health(), syncstate.ErrStale)
				h.Heal()
				w.converge("f", m)
				w.equal("rewinds", m.Stats().Rewinds, uint64(1))
			})
		})
	}
}

// The snapshot from before the rewind has the later stamp, and arrives after the map has written again.
func TestALateAnswerDoesNotHideAWriteUnderASlowClock(t *testing.T) {
	for name, change := range map[string]string{"a failover": postgres.ChangeServerSQL, "a restore": postgres.NewTablesSQL} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(w *world) {
				l := newLink(w.db)
				m := startMap(w, textConfig{Store: w.store(l, "f")})
				w.setClock(0)
				w.exec(postgres.BackupSQL)
				w.fill(startMap(w, textConfig{Store: w.store(newLink(w.db), "f")}), "lost", 2)
				answered, answer := w.latch()
				var snapshots list[error]
				l.On(func(_ context.Context, _ *pgx.Batch, run func() error) error {
					if snapshots.len() > 0 {
						return postgres.ErrInjected
					}
					snapshots.add(run())
					<-answered
					return nil
				}, "scan-entries")
				m.Refresh()
				becomes(w, "snapshots taken", snapshots.all, []error{nil})

				w.exec(change)
				w.exec(postgres.RestoreSQL)
				w.setClock(-time.Hour)
				w.setAndSee(m, "lost0", "new")
				answer()
				w.until("the old snapshot is in", func() bool { return m.Stats().Hydrates == 2 })
				w.equal("the map's own write", m.Snapshot()["lost0"], "new")
				w.fails(m.Health(), syncstate.ErrStale)
				l.Heal()
				w.converge("f", m)
			})
		})
	}
}

// The new delta has a lower revision and a lower stamp than the reader's, as a stale one would.
func TestAReaderFollowsARestoreUnderASlowClock(t *testing.T) {
	onBoth(t, func(w *world) {
		writer, reader := w.join(w.host(pgbus.Config{}), "f"), w.join(w.host(pgbus.Config{}), "f")
		w.setClock(0)
		w.fill(writer, "lost", 3)
		w.converge("f", reader)
		w.exec(postgres.NewTablesSQL)
		w.setClock(-time.Hour)
		w.setAndSee(writer, "new", "v")
		w.converge("f", writer, reader)
	})
}

// The snapshot has a write that the store then takes back, and the cache goes on without it.
func TestARefreshIsRepeatedIfItsSnapshotIsFromALeftHistory(t *testing.T) {
	onBoth(t, func(w *world) {
		a, b := w.host(pgbus.Config{}), w.host(pgbus.Config{})
		writer, m := startMap(w, textConfig{Store: w.store(a.link, "f")}), w.join(b, "f")
		w.exec(postgres.PlantSQL, "f", "edited", []byte(`"by hand"`))
		w.exec(postgres.BackupSQL)
		a.On(misdirect, "write")
		w.fill(writer, "lost", 1)
		a.Heal()
		snapshots, answer := w.holdSnapshots(b.link)
		m.Refresh()
		becomes(w, "snapshots taken", snapshots.all, []error{nil})
		w.exec(postgres.RestoreSQL)
		w.fill(writer, "new", 1)
		becomes(w, "the revision", m.Revision, 1)
		answer()
		becomes(w, "the cache", m.Snapshot, texts{"edited": "by hand", "new0": "new"})
	})
}

func TestRefreshFindsAnEditThoughDeltasOvertakeItsSnapshot(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		m := w.join(h, "f")
		w.exec(postgres.PlantSQL, "f", "edited", []byte(`"by hand"`))
		snapshots, answer := w.holdSnapshots(h.link)
		m.Refresh()
		becomes(w, "snapshots taken", snapshots.all, []error{nil})
		w.fill(m, "busy", 1)
		becomes(w, "the revision", m.Revision, 1)
		answer()
		becomes(w, "the cache", m.Snapshot, texts{"edited": "by hand", "busy0": "busy"})
	})
}

// A store of the user's own, such as a wrapper, need have only the methods of Store.
func TestAStoreWithoutStampsCarriesAMap(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		plain := startMap(w, textConfig{Store: struct{ syncstate.Store }{w.store(h.link, "f")}, Bus: h.bus})
		other := w.join(h, "f")
		w.fill(plain, "own", 3)
		w.fill(other, "other", 3)
		w.converge("f", plain, other)
		w.equal("hydrates", plain.Stats().Hydrates, uint64(1))
		w.fails(plain.Create(w.ctx, "k", "v"), nil, "StampedStore")
	})
}
