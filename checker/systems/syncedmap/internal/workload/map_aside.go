package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/script"
)

// aside is the step of a MapPlan that tries another map, with the same settings, beside the run's.
func (r *mapRun) aside(step script.Step) error {
	config := r.config
	config.OnApply = nil
	return script.Pick([]func(syncstate.Config[note], script.Step) error{
		r.raceLifecycle, r.raceLifecycle, r.failFirstHydrate, r.hydrateSlowly, r.updateForever, r.oddValues,
	}, step.A)(config, step)
}

// raceLifecycle calls Start twice and Close, all at one instant.
func (r *mapRun) raceLifecycle(config syncstate.Config[note], step script.Step) error {
	var closed, late atomic.Bool
	config.OnApply = func(syncstate.Event[note]) { late.CompareAndSwap(false, closed.Load()) }
	m := syncstate.New(config)
	var started atomic.Int32
	var calls errgroup.Group
	for range 2 {
		calls.Go(func() error {
			if m.Start(r.env.Context) == nil {
				started.Add(1)
			}
			return nil
		})
	}
	if step.B%2 == 0 {
		_ = calls.Wait() // they return no errors
	}
	calls.Go(func() error { return r.write(r.m, r.freshChange()) })
	m.Close()
	closed.Store(true)
	err := calls.Wait()
	script.Rest()
	return cmp.Or(
		err,
		script.Expect(started.Load() == 1 || started.Load() == 0 && step.B%2 == 1, "%d of two calls of Start succeeded", started.Load()),
		script.Expect(!late.Load(), "OnApply was called after Close had returned"),
		r.checkNotRunning(m),
	)
}

// A loader is a store whose hydrates go another way.
type loader struct {
	syncstate.StampedStore
	load func(ctx context.Context, visit func(string, json.RawMessage)) error
}

func (l loader) Load(ctx context.Context, prefix string, visit func(string, json.RawMessage)) (syncstate.Position, error) {
	if err := l.load(ctx, visit); err != nil {
		return syncstate.Position{}, err
	}
	return l.StampedStore.Load(ctx, prefix, func(string, json.RawMessage) {})
}

// A countingBus knows how many subscriptions are open.
type countingBus struct {
	syncstate.Broadcaster
	open atomic.Int32
}

func (b *countingBus) Subscribe(subject string, receive func([]byte), missed func(error)) (func(), error) {
	unsubscribe, err := b.Broadcaster.Subscribe(subject, receive, missed)
	b.open.Add(1)
	return func() {
		b.open.Add(-1)
		unsubscribe()
	}, err
}

// failFirstHydrate asks that a Start which fails halfway leaves nothing behind, and can be repeated.
func (r *mapRun) failFirstHydrate(config syncstate.Config[note], _ script.Step) error {
	if r.plan.InMemory {
		return nil
	}
	failure := errors.New("the scan broke off")
	var failed atomic.Bool
	bus := &countingBus{Broadcaster: config.Bus}
	config.Bus = bus
	config.Store = loader{config.Store.(syncstate.StampedStore), func(_ context.Context, visit func(string, json.RawMessage)) error {
		if failed.Swap(true) {
			return nil
		}
		visit(r.prefix+"half", []byte(`{}`))
		return failure
	}}
	m, err := r.startMap(config)
	err = cmp.Or(
		expectError("Start", err, failure),
		script.Expect(bus.open.Load() == 0 && len(m.List()) == 0, "a Start that failed left %d subscriptions and %d keys", bus.open.Load(), len(m.List())),
		m.Start(r.env.Context),
	)
	m.Close()
	return cmp.Or(err, script.Expect(bus.open.Load() == 0, "a closed map has %d subscriptions", bus.open.Load()))
}

// hydrateSlowly loads many rows. That takes longer than the timeout, but makes progress.
func (r *mapRun) hydrateSlowly(config syncstate.Config[note], step script.Step) error {
	if r.plan.InMemory || !r.fakeTime() {
		return nil
	}
	rows := script.Pick([]int{256, 257, 513}, step.B)
	config.Store = loader{config.Store.(syncstate.StampedStore), func(ctx context.Context, visit func(string, json.RawMessage)) error {
		for i := range rows {
			visit(fmt.Sprint(r.prefix, i), []byte(`{}`))
			if i%100 == 0 {
				time.Sleep(r.timeout() / 2)
			}
		}
		return ctx.Err()
	}}
	m, err := r.startMap(config)
	m.Close()
	return cmp.Or(err, script.Expect(len(m.List()) == rows, "of %d rows, the map has %d", rows, len(m.List())))
}

// updateForever has every try of an Update conflict, until its context ends.
func (r *mapRun) updateForever(_ syncstate.Config[note], step script.Step) error {
	m, err := r.startMap(syncstate.Config[note]{Logger: r.env.Log})
	if err != nil {
		return err
	}
	defer m.Close()
	ctx, cancel := context.WithCancel(r.env.Context)
	defer cancel()
	tries, wanted := 0, script.Pick([]int{1, 40}, step.B)
	_, err = m.Update(ctx, "k", func(note, bool) (note, error) {
		tries++
		if tries == wanted {
			cancel()
		}
		if tries > wanted+100 { // a pause may end at once, and then either it or the context is heeded
			return note{}, errors.New("it goes on")
		}
		return noteOf("lost"), m.Set(r.env.Context, "k", noteOf(fmt.Sprint(tries)))
	})
	return expectError(fmt.Sprintf("Update, after %d conflicts,", tries), err, context.Canceled)
}

// oddValues are those that JSON would change or refuse, and sometimes one over the limit.
func (r *mapRun) oddValues(_ syncstate.Config[note], step script.Step) error {
	m := syncstate.New(syncstate.Config[map[string]any]{Logger: r.env.Log})
	defer m.Close()
	err := m.Start(r.env.Context)
	values := []map[string]any{{"\xff": 1}, {"k": []any{[1]string{"\xff"}}}, {"k": new("\xff")}, {"k": make(chan int)}}
	if step.B%4 == 0 {
		values = append(values, map[string]any{"": strings.Repeat("x", syncstate.MaxValueBytes-len(`{"":""}`)+1)})
	}
	for i, value := range values {
		err = cmp.Or(err, expectError(fmt.Sprint("Set of odd value ", i+1), m.Set(r.env.Context, "k", value), syncstate.ErrInvalid))
	}
	return cmp.Or(err, m.Set(r.env.Context, "k", map[string]any{"\ufffd": []byte("\xff")}))
}
