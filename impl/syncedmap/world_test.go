// These tests use the map, the bus and the stores together, through their public API.
package syncedmap_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/need"
	"github.com/lockstep/lockstep/internal/postgres"
)

// shared is the server of all tests that do no harm to it. The first one starts it.
var shared struct {
	once   sync.Once
	server *postgres.Server
	err    error
}

func TestMain(m *testing.M) {
	status := m.Run()
	if shared.server != nil {
		if err := shared.server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			status = 1
		}
	}
	os.Exit(status)
}

func sharedServer(t *testing.T) *postgres.Server {
	shared.once.Do(func() { shared.server, shared.err = postgres.Start(context.Background(), checker.ServerOptions{}) })
	if errors.Is(shared.err, postgres.ErrNotInstalled) {
		need.Missing(t, shared.err)
	}
	if shared.err != nil {
		t.Fatal(shared.err)
	}
	return shared.server
}

// A world is an empty database, and the checks of a test on it.
type world struct {
	t        *testing.T
	ctx      context.Context
	db       postgres.Database
	log      *slog.Logger
	warnings lockedBuffer
}

func newWorld(t *testing.T, db postgres.Database) *world {
	w := &world{t: t, ctx: t.Context(), db: db}
	w.log = slog.New(slog.NewTextHandler(&w.warnings, nil))
	return w
}

// onFakeTime runs a test on the stand-in.
func onFakeTime(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) { test(newWorld(t, postgres.NewStandin())) })
}

// onBoth runs a test on the stand-in and on PostgreSQL.
func onBoth(t *testing.T, test func(*world)) {
	t.Parallel()
	t.Run("stand-in", func(t *testing.T) { onFakeTime(t, test) })
	t.Run("PostgreSQL", func(t *testing.T) { test(newWorld(t, sharedServer(t).OpenFor(t))) })
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%.500s", fmt.Sprintf(format, args...))
}

func (w *world) ok(err error) {
	w.t.Helper()
	if err != nil {
		w.fail("unexpected error: %v", err)
	}
}

// fails checks that err is target, if that is not nil, and has all the words.
func (w *world) fails(err, target error, words ...string) {
	w.t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) ||
		slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		w.fail("got the error %v, want %v with the words %q", err, target, words)
	}
}

func (w *world) equal(what string, got, want any) {
	w.t.Helper()
	if !reflect.DeepEqual(got, want) {
		w.fail("%s: got %.200s, want %.200s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// becomes waits until got returns want.
func becomes[T any](w *world, what string, got func() T, want T) {
	w.t.Helper()
	deadline := time.Now().Add(time.Minute)
	last := got()
	for pause := time.Millisecond; !reflect.DeepEqual(last, want) && time.Now().Before(deadline); pause = min(2*pause, 50*time.Millisecond) {
		time.Sleep(pause)
		last = got()
	}
	w.equal(what+", in the end", last, want)
}

func (w *world) until(what string, holds func() bool) {
	w.t.Helper()
	becomes(w, what, holds, true)
}

func (w *world) warns(words string) {
	w.t.Helper()
	w.until("a warning with "+words, func() bool { return strings.Contains(w.warnings.String(), words) })
}

// takes checks how long a call lasts on fake time.
func (w *world) takes(want time.Duration, call func()) {
	w.t.Helper()
	start := time.Now()
	call()
	w.equal("the time taken", time.Since(start), want)
}

func (w *world) cleanup(undo func()) { w.t.Cleanup(undo) }

func (w *world) exec(sql string, args ...any) { w.ok(pgdb.Exec(w.ctx, w.db, sql, args...)) }

func (w *world) setClock(after time.Duration) {
	w.exec(postgres.SetClockSQL, postgres.Epoch.Add(after))
}

// A host is a replica's link and bus.
type host struct {
	*link
	bus *pgbus.Bus
}

func (w *world) host(config pgbus.Config) host {
	l := newLink(w.db)
	config.Dial = l.Dial
	return host{l, w.bus(l, config)}
}

// bus opens one. It tries again after a timeout, since a test's may be too short for a busy machine.
func (w *world) bus(db pgdb.DB, config pgbus.Config) (bus *pgbus.Bus) {
	config.Logger = w.log
	var err error
	w.until("the bus opens in time", func() bool {
		bus, err = pgbus.Open(w.ctx, db, config)
		return !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, pgbus.ErrNoDelivery)
	})
	w.ok(err)
	w.cleanup(bus.Close)
	return bus
}

// hearsNothing checks that a bus does not open, as its probe never arrives. On a
// busy machine the time can run out before the probe is sent, and then it tries again.
func (w *world) hearsNothing(db pgdb.DB, config pgbus.Config) {
	w.t.Helper()
	config.Timeout = time.Second
	var err error
	w.until("the probe is sent in time", func() bool {
		_, err = pgbus.Open(w.ctx, db, config)
		return !errors.Is(err, context.DeadlineExceeded)
	})
	w.fails(err, pgbus.ErrNoDelivery, "transaction pooler")
}

func (w *world) store(l *link, family string) *pgstore.Store {
	store, err := pgstore.New(w.ctx, l, family, pgstore.Config{})
	w.ok(err)
	return store
}

func newMap[V any](w *world, config syncstate.Config[V]) *syncstate.Map[V] {
	config.Logger = w.log
	m := syncstate.New(config)
	w.cleanup(m.Close)
	return m
}

func startMap[V any](w *world, config syncstate.Config[V]) *syncstate.Map[V] {
	m := newMap(w, config)
	w.ok(m.Start(w.ctx))
	return m
}

type (
	textConfig = syncstate.Config[string]
	texts      = map[string]string
)

// join starts a map of strings on a host.
func (w *world) join(h host, family string) *syncstate.Map[string] {
	return startMap(w, textConfig{Store: w.store(h.link, family), Bus: h.bus})
}

// cutOff keeps a host's listener down until the returned function is called.
func (w *world) cutOff(h host) (restore func()) {
	h.RefuseDials.Store(true)
	w.ok(h.Terminate(w.ctx))
	w.until("the bus reports its outage", func() bool { return h.bus.Err() != nil })
	return func() { h.RefuseDials.Store(false) }
}

// latch returns a channel, and a function that closes it, at the latest when the test ends.
func (w *world) latch() (<-chan struct{}, func()) {
	c := make(chan struct{})
	open := sync.OnceFunc(func() { close(c) })
	w.cleanup(open)
	return c, open
}

// holdBatches keeps the statements, or all if none is named, from the database until release.
func (w *world) holdBatches(l *link, statements ...string) (release func()) {
	held, release := w.latch()
	l.On(func(_ context.Context, _ *pgx.Batch, run func() error) error {
		<-held
		return run()
	}, statements...)
	return release
}

// holdSnapshots lets hydrates read, and keeps what they read from them until answer.
func (w *world) holdSnapshots(l *link) (snapshots *list[error], answer func()) {
	answered, answer := w.latch()
	snapshots = &list[error]{}
	l.On(func(_ context.Context, _ *pgx.Batch, run func() error) error {
		snapshots.add(run())
		<-answered
		return nil
	}, "scan-entries")
	return snapshots, answer
}

// misdirect sends a write's delta to a subject that nobody hears.
func misdirect(_ context.Context, batch *pgx.Batch, run func() error) error {
	postgres.Find(batch, "write").Arguments[1] = "elsewhere"
	return run()
}

// async starts a call, and returns a function that waits for its error.
func async(call func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return func() error { return <-done }
}

// A list collects values from any goroutine.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

func (l *list[T]) len() int { return len(l.all()) }

type lockedBuffer struct{ list[[]byte] }

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.add(bytes.Clone(data))
	return len(data), nil
}

func (b *lockedBuffer) String() string { return string(bytes.Join(b.all(), nil)) }

func second[A, B any](_ A, b B) B        { return b }
func third[A, B, C any](_ A, _ B, c C) C { return c }

// examples returns a few arbitrary values, the same on every run.
func examples[T any](generator *rapid.Generator[T]) []T {
	return rapid.SliceOfN(generator, 6, 6).Example(1)
}
