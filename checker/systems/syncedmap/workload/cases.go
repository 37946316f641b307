package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/systems/syncedmap/backend"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// A scripted case checks promises that the spec leaves out.
type scripted struct {
	name string
	run  func(*world)
	// simulated cases need fake time, or a database that is not PostgreSQL.
	simulated bool
}

// Inputs are the random parts of the scripted cases.
type Inputs struct {
	Texts    []string `json:"texts"`
	Payloads [][]byte `json:"payloads"`
	Only     string   `json:"only,omitempty"` // the one case to run, if not all
}

// Failures has a line for each case that failed.
type Failures []string

func drawInputs(t *rapid.T, scope checker.Scope) Inputs {
	inputs := Inputs{
		Texts:    rapid.SliceOfN(rapid.StringN(1, 20, -1), 3, 3).Draw(t, "texts"),
		Payloads: rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 3, 3).Draw(t, "payloads"),
	}
	// A stress campaign's time belongs to the workload that injects its faults.
	if len(scope.Faults) > 0 {
		inputs.Only = rapid.SampledFrom(casesFor(true)).Draw(t, "case").name
	}
	return inputs
}

func casesFor(realServer bool) []scripted {
	return slices.DeleteFunc(slices.Concat(busCases, mapCases, inputCases, storeCases, adopterCases),
		func(c scripted) bool { return c.simulated && realServer })
}

func runCases(env *checker.Env, inputs Inputs) (failures Failures, err error) {
	cases := slices.DeleteFunc(casesFor(env.Server != nil), func(c scripted) bool { return inputs.Only != "" && c.name != inputs.Only })
	if len(cases) == 0 {
		return nil, fmt.Errorf("%w: this back end has no case %q", checker.ErrIncomplete, inputs.Only)
	}
	for _, c := range cases {
		if err := c.play(env, inputs); errors.Is(err, checker.ErrIncomplete) {
			return failures, err
		} else if err != nil {
			failures = append(failures, c.name+": "+err.Error())
		}
	}
	return failures, nil
}

func judgeCases(_ *checker.Env, failures Failures) error {
	if len(failures) > 0 {
		return errors.New(strings.Join(failures, "\n"))
	}
	return nil
}

// A world is what one case runs in. Its checks end the case by panicking with a
// failure, so only the case's own goroutine may call them.
type world struct {
	ctx      context.Context
	db       backend.Database
	inputs   Inputs
	log      *slog.Logger
	warnings lockedBuffer
	cleanups []func()
}

type failure struct{ error }

func (c scripted) play(env *checker.Env, inputs Inputs) (err error) {
	w := &world{ctx: env.Context, inputs: inputs}
	if w.db, err = openDatabase(env); err != nil {
		return err
	}
	w.log = slog.New(slog.NewMultiHandler(env.Log.Handler(), slog.NewTextHandler(&w.warnings, nil)))
	defer func() {
		if recovered := recover(); recovered != nil {
			failed, ours := recovered.(failure)
			if !ours {
				panic(recovered)
			}
			err = failed.error
		}
		for _, cleanup := range slices.Backward(w.cleanups) {
			cleanup()
		}
		err = errors.Join(err, w.db.Close())
	}()
	c.run(w)
	return nil
}

// fail ends the case, and names the line of it that was running.
func (w *world) fail(format string, args ...any) {
	var file string
	var line int
	for depth, ok := 1, true; ok && !strings.HasPrefix(filepath.Base(file), "cases_"); depth++ {
		_, file, line, ok = runtime.Caller(depth)
	}
	panic(failure{fmt.Errorf("%s:%d: %.500s", filepath.Base(file), line, fmt.Sprintf(format, args...))})
}

func (w *world) ok(err error) {
	if err != nil {
		w.fail("unexpected error: %v", err)
	}
}

// fails checks that err is target, if that is not nil, and has all the words.
func (w *world) fails(err, target error, words ...string) {
	if err == nil || target != nil && !errors.Is(err, target) ||
		slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		w.fail("got the error %v, want %v with the words %q", err, target, words)
	}
}

func (w *world) equal(what string, got, want any) {
	if !reflect.DeepEqual(got, want) {
		w.fail("%s: got %.100v, want %.100v", what, got, want)
	}
}

// becomes waits until got returns want.
func becomes[T any](w *world, what string, got func() T, want T) {
	var last T
	_ = persist(func() error {
		if last = got(); !reflect.DeepEqual(last, want) {
			return errInjected
		}
		return nil
	})
	w.equal(what+", in the end", last, want)
}

func (w *world) until(what string, holds func() bool) { becomes(w, what, holds, true) }

func (w *world) warns(words string) {
	w.until("a warning with "+words, func() bool { return strings.Contains(w.warnings.String(), words) })
}

// takes checks how long a call lasts on fake time.
func (w *world) takes(want time.Duration, call func()) {
	start := time.Now()
	call()
	w.equal("the time taken", time.Since(start), want)
}

func (w *world) cleanup(undo func()) { w.cleanups = append(w.cleanups, undo) }

func (w *world) exec(sql string, args ...any) { w.ok(pgdb.Exec(w.ctx, w.db, sql, args...)) }

func (w *world) setClock(after time.Duration) { w.exec(backend.SetClockSQL, backend.Epoch.Add(after)) }

// A host is a replica's link and bus.
type host struct {
	*link
	bus *pgbus.Bus
}

func (w *world) host(config pgbus.Config) host {
	l := newLink(w.db)
	config.Dial, config.Logger = l.dial, w.log
	bus, err := pgbus.Open(w.ctx, l, config)
	w.ok(err)
	w.cleanup(bus.Close)
	return host{l, bus}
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
	h.refuseDials.Store(true)
	w.ok(h.terminate(w.ctx))
	w.until("the bus reports its outage", func() bool { return h.bus.Err() != nil })
	return func() { h.refuseDials.Store(false) }
}

// latch returns a channel, and a function that closes it, at the latest when the case ends.
func (w *world) latch() (<-chan struct{}, func()) {
	c := make(chan struct{})
	open := sync.OnceFunc(func() { close(c) })
	w.cleanup(open)
	return c, open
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
