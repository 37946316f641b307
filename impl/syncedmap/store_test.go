package syncedmap_test

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

type metadata = pgstore.ResponseMetadata

func (w *world) responseStore(l *link) *pgstore.ResponseMetadataStore {
	store, err := pgstore.NewResponseMetadata(w.ctx, l, pgstore.ResponseConfig{Logger: w.log})
	w.ok(err)
	w.cleanup(store.Close)
	return store
}

func (w *world) storedResponses() map[string]postgres.Response {
	rows, err := postgres.Responses(w.ctx, w.db)
	w.ok(err)
	return rows
}

func TestRowsExpireByTheirOwnTTLOrElseAfterHours(t *testing.T) {
	onBoth(t, func(w *world) {
		w.setClock(0)
		l := newLink(w.db)
		store := w.responseStore(l)
		m := startMap(w, syncstate.Config[metadata]{Store: store})
		for id, ttl := range map[string]time.Duration{"brief": time.Microsecond, "retained": 0, "long": 48 * time.Hour} {
			w.ok(m.Set(w.ctx, id, metadata{ID: id, TTL: ttl}))
		}
		for _, step := range []struct {
			at     time.Duration
			live   []string
			purged int64
		}{
			{0, []string{"brief", "long", "retained"}, 0},
			{24*time.Hour - time.Microsecond, []string{"long", "retained"}, 1},
			{24 * time.Hour, []string{"long"}, 1},
			{48 * time.Hour, nil, 1},
		} {
			w.setClock(step.at)
			rows, err := store.ListUnexpired(w.ctx)
			w.ok(err)
			var live []string
			for _, row := range rows {
				w.equal("a listed payload", []byte(row.PayloadJSON), w.storedResponses()[row.ID].Payload)
				live = append(live, row.ID)
			}
			slices.Sort(live)
			w.equal("the live rows at "+step.at.String(), live, step.live)
			purged, err := store.PurgeExpired(w.ctx)
			w.ok(err)
			w.equal("the rows purged", purged, step.purged)
			w.equal("the rows left", slices.Sorted(maps.Keys(w.storedResponses())), step.live)
		}
		l.On(refuseBatch)
		w.fails(second(store.ListUnexpired(w.ctx)), postgres.ErrInjected)
		w.fails(second(store.PurgeExpired(w.ctx)), postgres.ErrInjected)
	})
}

// A sweep purges any number of rows, and every cache hears of it.
func TestASweepPurgesAnyNumberOfRows(t *testing.T) {
	onBoth(t, func(w *world) {
		const rows = 1001
		w.setClock(0)
		h := w.host(pgbus.Config{})
		store := w.responseStore(h.link)
		var writers errgroup.Group
		for i := range rows {
			writers.Go(func() error {
				return second(store.Write(w.ctx, syncstate.Change{Key: `"é\` + strconv.Itoa(i), Value: json.RawMessage(`{}`)}))
			})
		}
		w.ok(writers.Wait())
		m := startMap(w, syncstate.Config[struct{}]{Store: store, Bus: h.bus})
		w.equal("cached rows", len(m.Snapshot()), rows)
		w.setClock(pgstore.DefaultRetention)
		purged, err := store.PurgeExpired(w.ctx)
		w.ok(err)
		w.equal("the rows purged", purged, int64(rows))
		w.equal("purge transactions", h.Count("purge-responses"), 2)
		becomes(w, "the revision", m.Revision, int64(2*rows))
		w.equal("cached rows", len(m.Snapshot()), 0)
		w.equal("hydrates", h.Count("scan-responses"), 1)
	})
}

func TestABadResponseIsRefusedByName(t *testing.T) {
	onBoth(t, func(w *world) {
		store := w.responseStore(newLink(w.db))
		m := startMap(w, syncstate.Config[metadata]{Store: store})
		longest := strings.Repeat("o", 1024)
		w.ok(m.Set(w.ctx, "r", metadata{Owner: longest, OwnerReplica: "it's"}))
		for word, value := range map[string]metadata{
			"TTL -1s": {TTL: -time.Second}, "TTL 999ns": {TTL: 999}, "1024": {Owner: longest + "o"},
			"owner \"": {Owner: "\x00"}, "owner replica": {OwnerReplica: "\x00"},
		} {
			w.fails(m.Set(w.ctx, "r", value), syncstate.ErrInvalid, word, `"r"`)
		}
		w.fails(second(store.Write(w.ctx, syncstate.Change{Key: "r", Value: json.RawMessage(`[]`)})), syncstate.ErrInvalid, "not response metadata")
		row := w.storedResponses()["r"]
		w.equal("the owner columns", []string{row.Owner, row.OwnerReplica}, []string{longest, "it's"})
	})
}

// queueBehindCommit holds one commit, queues the changes in order, and then lets all go on.
func (w *world) queueBehindCommit(l *link, store syncstate.Store, changes []syncstate.Change, meanwhile func()) (revisions []int64, errs []error) {
	release := w.holdBatches(l)
	changes = append([]syncstate.Change{{Key: "first"}}, changes...)
	revisions, errs = make([]int64, len(changes)), make([]error, len(changes))
	var writers errgroup.Group
	for i, change := range changes {
		writers.Go(func() error {
			revisions[i], errs[i] = store.Write(w.ctx, change)
			return nil
		})
		time.Sleep(time.Millisecond)
	}
	meanwhile()
	release()
	w.ok(writers.Wait())
	w.ok(errs[0])
	return revisions[1:], errs[1:]
}

func TestConcurrentWritersShareOneNotifyingCommit(t *testing.T) {
	onFakeTime(t, func(w *world) {
		w.setClock(0)
		h := w.host(pgbus.Config{})
		store := w.responseStore(h.link)
		var events list[string]
		m := startMap(w, syncstate.Config[metadata]{Store: store, Bus: h.bus, OnApply: func(event syncstate.Event[metadata]) {
			events.add(event.Key + "=" + event.Value.Status)
		}})
		w.ok(m.Set(w.ctx, "reborn", metadata{Status: "old"}))
		w.setClock(time.Hour)
		set := func(key, status string) syncstate.Change {
			return syncstate.Change{Key: key, Value: json.RawMessage(`{"status":"` + status + `"}`)}
		}
		changes := []syncstate.Change{set("twice", "1"), set("gone", "2"), {Key: "reborn"}, set("twice", "3"), {Key: "gone"}, set("reborn", "4")}
		revisions, errs := w.queueBehindCommit(h.link, store, changes, func() {
			soon, cancel := context.WithTimeout(w.ctx, time.Millisecond)
			defer cancel()
			w.fails(second(store.Write(soon, set("withdrawn", "5"))), context.DeadlineExceeded)
			clear(changes[3].Value)
		})
		w.equal("the errors", errs, make([]error, 6))
		w.equal("the revisions", revisions, []int64{3, 4, 5, 6, 7, 8})
		w.equal("notifying commits", h.Count("write"), 3)
		becomes(w, "the events", events.all, []string{"reborn=old", "twice=1", "gone=2", "reborn=", "twice=3", "gone=", "reborn=4"})
		created := postgres.Epoch.Add(time.Hour)
		w.equal("the table", w.storedResponses(), map[string]postgres.Response{
			"twice": {Payload: set("", "3").Value, Created: created}, "reborn": {Payload: set("", "4").Value, Created: created},
		})

		cancelled, cancel := context.WithCancel(w.ctx)
		cancel()
		for range 20 {
			w.fails(second(store.Write(cancelled, set("never", "6"))), context.Canceled)
			time.Sleep(time.Millisecond)
		}
		w.equal("commits after cancelled writes", h.Count("write"), 3)
	})
}

func TestAGroupHasASizeLimitAndFailsAsOne(t *testing.T) {
	onFakeTime(t, func(w *world) {
		l := newLink(w.db)
		store := w.store(l, "f")
		half := syncstate.Change{Key: "k", Value: json.RawMessage(strings.Repeat("1", 1<<19))}
		revisions, _ := w.queueBehindCommit(l, store, []syncstate.Change{half, half, half}, func() {})
		w.equal("the revisions", revisions, []int64{2, 3, 4})
		w.equal("commits", l.Count("write"), 3)

		_, errs := w.queueBehindCommit(l, store, []syncstate.Change{{Key: "a"}, {Key: "b"}}, func() { l.On(refuseBatch) })
		for _, err := range errs {
			w.fails(err, postgres.ErrInjected)
		}
	})
}

// Every replica sweeps each five minutes, and Close waits for it.
func TestEveryReplicaSweepsEachFiveMinutes(t *testing.T) {
	onFakeTime(t, func(w *world) {
		l := newLink(w.db)
		store := w.responseStore(l)
		w.ok(second(store.Write(w.ctx, syncstate.Change{Key: "r", Value: json.RawMessage(`{"ttl":1000}`)})))
		time.Sleep(5*time.Minute - time.Second)
		w.equal("rows before the first sweep", len(w.storedResponses()), 1)
		time.Sleep(2 * time.Second)
		w.equal("rows after it", len(w.storedResponses()), 0)
		w.equal("warnings", w.warnings.String(), "")

		l.On(func(ctx context.Context, _ *pgx.Batch, _ func() error) error {
			<-ctx.Done()
			time.Sleep(time.Second)
			return postgres.ErrInjected
		})
		time.Sleep(5 * time.Minute)
		w.warns("a sweep failed")
		time.Sleep(4*time.Minute + 40*time.Second)
		w.takes(time.Second, store.Close)
		time.Sleep(10 * time.Minute)
		w.equal("sweeps", l.Count("purge-responses"), 3)
		w.equal("warnings", w.warnings.len(), 1)
	})
}

func TestTheStoresDefaultDeadlinesHold(t *testing.T) {
	onFakeTime(t, func(w *world) {
		l := newLink(w.db)
		store := w.responseStore(l)
		l.On(hangBatch)
		for _, call := range []func() error{
			func() error { return second(store.Write(w.ctx, syncstate.Change{Key: "k"})) },
			func() error { return second(store.Read(w.ctx, "k")) },
			func() error { return second(store.PurgeExpired(w.ctx)) },
			func() error { return store.Probe(w.ctx, "s") },
		} {
			w.takes(30*time.Second, func() { w.fails(call(), context.DeadlineExceeded) })
		}
	})
}

// probeSpy collects the context of each probe, which the store would derive its own from.
type probeSpy struct {
	syncstate.Store
	contexts *list[context.Context]
}

func (s probeSpy) Probe(ctx context.Context, subject string) error {
	s.contexts.add(ctx)
	return s.Store.Probe(ctx, subject)
}

// A context that is never cancelled stays attached to its parent, which may live for ever.
func TestEveryCallReleasesTheContextsThatItDerives(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var contexts list[context.Context]
		l := newLink(w.db)
		l.On(func(ctx context.Context, _ *pgx.Batch, run func() error) error {
			contexts.add(ctx)
			return run()
		})
		released := func() {
			time.Sleep(time.Millisecond)
			live := slices.DeleteFunc(contexts.all(), func(ctx context.Context) bool { return ctx == w.ctx || ctx.Err() != nil })
			w.equal("contexts still live", len(live), 0)
		}
		bus, err := pgbus.Open(w.ctx, l, pgbus.Config{Dial: l.Dial})
		w.ok(err)
		w.cleanup(bus.Close)
		store := w.responseStore(l)
		m := startMap(w, syncstate.Config[metadata]{Store: probeSpy{store, &contexts}, Bus: bus})
		w.ok(m.Set(w.ctx, "spilled", metadata{Output: strings.Repeat("x", 6000)}))
		w.ok(third(m.Fetch(w.ctx, "spilled")))
		w.ok(second(store.PurgeExpired(w.ctx)))
		w.ok(bus.Publish(w.ctx, "s", nil))
		m.Refresh()
		released()
		time.Sleep(time.Minute) // until spill rows are purged
		released()
	})
}
