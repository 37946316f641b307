package syncedmap_test

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

func increment(old int, _ bool) (int, error) { return old + 1, nil }

// counters returns two replicas of a family, and twice one map in memory.
func (w *world) counters() map[string][2]*syncstate.Map[int] {
	replica := func() *syncstate.Map[int] {
		h := w.host(pgbus.Config{})
		return startMap(w, syncstate.Config[int]{Store: w.store(h.link, "f"), Bus: h.bus, Tenant: "t"})
	}
	alone := startMap(w, syncstate.Config[int]{})
	return map[string][2]*syncstate.Map[int]{"on two replicas": {replica(), replica()}, "in memory": {alone, alone}}
}

func TestUpdateLosesNoIncrement(t *testing.T) {
	onBoth(t, func(w *world) {
		for name, maps := range w.counters() {
			var clients errgroup.Group
			for client := range 4 {
				clients.Go(func() (err error) {
					for i := 0; i < 250 && err == nil; i++ {
						_, err = maps[client%2].Update(w.ctx, "n", increment)
					}
					return err
				})
			}
			w.ok(clients.Wait())
			for _, m := range maps {
				becomes(w, "the count "+name, m.Snapshot, map[string]int{"n": 1000})
			}
		}
	})
}

func TestOneCreateWins(t *testing.T) {
	onBoth(t, func(w *world) {
		for name, maps := range w.counters() {
			for round := range 20 {
				key := strconv.Itoa(round)
				var winners list[int]
				var clients errgroup.Group
				for client := range 6 {
					clients.Go(func() error {
						err := maps[client%2].Create(w.ctx, key, client)
						if err == nil {
							winners.add(client)
						} else if !errors.Is(err, syncstate.ErrExists) {
							return err
						}
						return nil
					})
				}
				w.ok(clients.Wait())
				stored, _, err := maps[0].Fetch(w.ctx, key)
				w.ok(err)
				w.equal("the winners "+name, winners.all(), []int{stored})
			}
		}
	})
}

func TestUpdateHoldsNoLockAndRunsItsFunctionAgain(t *testing.T) {
	onBoth(t, func(w *world) {
		for name, maps := range w.counters() {
			var given []any
			result, err := maps[0].Update(w.ctx, "k", func(old int, found bool) (int, error) {
				given = append(given, old, found)
				switch len(given) {
				case 2:
					return 1, maps[1].Set(w.ctx, "k", 10)
				case 4:
					return 2, maps[0].Delete(w.ctx, "k")
				}
				return 3, nil
			})
			w.ok(err)
			w.equal("what the function was given "+name, given, []any{0, false, 10, true, 0, false})
			w.equal("the result and the cache", []any{result, maps[0].Snapshot()}, []any{3, map[string]int{"k": 3}})
			w.equal("conflicts and errors", []uint64{maps[0].Stats().Conflicts, maps[0].Stats().WriteErrors}, []uint64{2, 0})
		}
	})
}

func TestAFailedUpdateChangesNothing(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		for _, store := range []syncstate.Store{nil, w.store(h.link, "f")} {
			m := startMap(w, syncstate.Config[[]string]{Store: store})
			w.ok(m.Set(w.ctx, "k", []string{"kept"}))
			spoil := func(text string, err error) error {
				return second(m.Update(w.ctx, "k", func(old []string, _ bool) ([]string, error) {
					old[0] = text
					return old, err
				}))
			}
			w.fails(spoil("changed", syncstate.ErrConflict), syncstate.ErrConflict)
			w.fails(spoil("\xff", nil), syncstate.ErrInvalid)

			soon, cancel := context.WithCancel(w.ctx)
			w.fails(second(m.Update(soon, "other", func([]string, bool) ([]string, error) {
				cancel()
				return nil, m.Set(w.ctx, "other", []string{time.Now().String(), strconv.Itoa(int(m.Stats().Writes))})
			})), context.Canceled)
			w.equal("the value", m.Snapshot()["k"], []string{"kept"})
		}
	})
}

// Update must not try again, since its write may have happened.
func TestAnUpdateWhoseReplyIsLostIsAppliedOnce(t *testing.T) {
	onBoth(t, func(w *world) {
		h := w.host(pgbus.Config{})
		m := startMap(w, syncstate.Config[int]{Store: w.store(h.link, "f"), Bus: h.bus})
		h.On(func(_ context.Context, _ *pgx.Batch, run func() error) error {
			return errors.Join(run(), postgres.ErrInjected)
		}, "write")
		w.fails(second(m.Update(w.ctx, "n", increment)), postgres.ErrInjected)
		becomes(w, "the count", m.Snapshot, map[string]int{"n": 1})
		w.equal("writes sent, and failed", []int{h.Count("write"), int(m.Stats().WriteErrors)}, []int{1, 1})
	})
}

func TestADeadRowCountsAsMissing(t *testing.T) {
	onBoth(t, func(w *world) {
		w.setClock(0)
		m := startMap(w, syncstate.Config[metadata]{Store: w.responseStore(newLink(w.db))})
		w.ok(m.Create(w.ctx, "r", metadata{TTL: time.Hour}))
		w.fails(m.Create(w.ctx, "r", metadata{}), syncstate.ErrExists, `"r"`)
		w.setClock(time.Hour)
		w.ok(m.Create(w.ctx, "r", metadata{Status: "again"}))
	})
}

func TestAConflictDoesNotFailItsGroup(t *testing.T) {
	onFakeTime(t, func(w *world) {
		l := newLink(w.db)
		m := startMap(w, textConfig{Store: w.store(l, "f")})
		w.exec(postgres.PlantSQL, "f", "taken", []byte(json.RawMessage(`"old"`)))
		release := w.holdBatches(l)
		var calls []func() error
		for _, call := range []func() error{
			func() error { return m.Set(w.ctx, "first", "1") },
			func() error { return m.Create(w.ctx, "taken", "2") },
			func() error { return m.Set(w.ctx, "twice", "3") },
			func() error { return m.Create(w.ctx, "free", "4") },
			func() error { return m.Create(w.ctx, "twice", "5") },
		} {
			calls = append(calls, async(call))
			time.Sleep(time.Millisecond)
		}
		release()
		var refused []bool
		for _, wait := range calls {
			refused = append(refused, errors.Is(wait(), syncstate.ErrExists))
		}
		w.equal("which were refused", refused, []bool{false, true, false, false, true})
		w.equal("the table", w.table("f"), texts{"first": "1", "taken": "old", "twice": "3", "free": "4"})
	})
}
