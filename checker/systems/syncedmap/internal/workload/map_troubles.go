package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/internal/script"
)

// This file has the steps of a MapPlan in which OnApply or the database lets the map down.

const defaultTimeout = 30 * time.Second // of a map, and of a store

func (r *mapRun) timeout() time.Duration { return cmp.Or(r.plan.Timeout, defaultTimeout) }

// freshChange is sure to cause an event.
func (r *mapRun) freshChange() change { return change{key: "k", text: r.want["k"] + "~"} }

// stallHook writes while OnApply is stuck. Nothing but Flush may wait for it.
func (r *mapRun) stallHook(step script.Step) error {
	r.valve.close()
	defer r.valve.open()
	writer := r.writer(step)
	err := cmp.Or(r.write(writer, r.freshChange()), r.soon(r.valve.holds))
	for n := range script.Pick([]uint{0, 3, 8, 20}, step.A/8) {
		err = errors.Join(err, r.write(writer, r.someChange(step, n%10)))
	}
	if err := cmp.Or(err, r.soon(r.checkCache)); err != nil {
		return fmt.Errorf("while OnApply is stuck: %w", err)
	}
	hasty, cancel := context.WithTimeout(r.env.Context, time.Millisecond)
	defer cancel()
	if err := expectError("Flush while OnApply is stuck", r.m.Flush(hasty), context.DeadlineExceeded); err != nil || !r.fakeTime() {
		return err
	}
	stats := r.m.Stats()
	if waiting := len(r.due) - 1 - int(stats.MergedEvents-r.stats.MergedEvents); stats.Backlog != waiting || stats.BacklogBytes < 128*waiting {
		return fmt.Errorf("%d events wait, but the map's Stats are %+v", waiting, stats)
	}
	time.Sleep(r.timeout() - time.Second)
	err = cmp.Or(expectError("Health before the timeout", r.m.Health(), nil), r.write(writer, r.freshChange()))
	time.Sleep(2 * time.Second)
	return cmp.Or(err, expectError("Health after the timeout", r.m.Health(), syncstate.ErrHookStalled))
}

// panicInHook also has OnApply call the map, as it may.
func (r *mapRun) panicInHook(step script.Step) error {
	defer r.setHook(nil)
	r.setHook(func(c change) {
		r.m.Get(c.key)
		r.m.Stats()
		if c.key == "panic" {
			panic("a planned panic in OnApply")
		}
	})
	r.stats.HookPanics++
	writer := r.writer(step)
	err := errors.Join(r.write(writer, change{key: "panic", text: r.want["panic"] + "!"}), r.write(writer, r.freshChange()))
	return cmp.Or(err, r.settle())
}

// slowReply lets another write overtake the answer to a read, a write or a hydrate. That answer must then mislead nobody.
func (r *mapRun) slowReply(step script.Step) error {
	if r.plan.InMemory || !r.fakeTime() {
		return nil
	}
	ctx, key := r.env.Context, script.Pick(r.keys(), step.B)
	name := script.Pick([]string{"read-entry", "write", "scan-entries"}, step.A)
	r.line.late.Store(&name)
	r.line.lateReply.close()
	defer r.line.lateReply.open()
	first := change{key: key, text: r.want[key] + "1"}
	var calls errgroup.Group
	switch name {
	case "read-entry":
		calls.Go(func() error {
			_, _, err := r.m.Fetch(ctx, key)
			return err
		})
	case "write":
		r.expect(first)
		r.stats.Writes++
		calls.Go(func() error { return r.m.Set(ctx, key, noteOf(first.text)) })
	default:
		r.m.Refresh()
	}
	second := script.Pick([]change{{key: key, text: first.text + "2"}, {key: key, deleted: true}}, step.C)
	err := cmp.Or(r.soon(r.line.lateReply.holds), r.write(r.parent, second))
	calls.Go(func() error { return r.expectFetch(second) })
	script.Rest()
	r.line.lateReply.open()
	err = cmp.Or(err, calls.Wait())
	script.Rest()
	return err
}

// flushAtReply calls Flush while the map acts on the answer to a hydrate or a write, which may or may not
// bring an event. OnApply is quick, so Flush must return without another event or another caller to wake it.
func (r *mapRun) flushAtReply(step script.Step) error {
	if r.plan.InMemory || !r.fakeTime() {
		return nil
	}
	defer r.line.lateReply.open()
	for round := range uint(4) {
		name := script.Pick([]string{"scan-entries", "scan-entries", "scan-entries", "write"}, step.A+round)
		r.line.late.Store(&name)
		r.line.lateReply.close()
		var writing errgroup.Group
		if name == "write" {
			writing.Go(func() error { return r.write(r.m, r.someChange(step, round)) })
		} else {
			r.m.Refresh()
		}
		err := r.soon(r.line.lateReply.holds)
		ctx, cancel := context.WithTimeout(r.env.Context, time.Second)
		r.line.lateReply.open()
		for range 16 {
			err = cmp.Or(err, r.m.Flush(ctx))
		}
		cancel()
		if err := cmp.Or(err, writing.Wait(), r.settle()); err != nil {
			return fmt.Errorf("with Flush at a reply to %s: %w", name, err)
		}
	}
	return nil
}

// refusedRow has writes share a transaction with one that a constraint refuses, and with one whose caller gives up.
func (r *mapRun) refusedRow(step script.Step) error {
	if r.plan.InMemory || !r.fakeTime() {
		return nil
	}
	r.line.late.Store(new("write"))
	r.line.lateReply.close()
	defer r.line.lateReply.open()
	hasty, giveUp := context.WithCancel(r.env.Context)
	defer giveUp()
	var calls errgroup.Group
	// The first is in flight while the others queue.
	keys := slices.Insert([]string{"g", "g1", "g2", "g3"}, 1+int(step.A%4), refusedKey)
	for _, key := range slices.Insert(keys, 1+int(step.B%5), "given up") {
		c := change{key: key, text: r.want[key] + "g"}
		ctx, fails := r.env.Context, key == refusedKey || key == "given up"
		if key == "given up" {
			ctx = hasty
		}
		if fails {
			r.stats.WriteErrors++
		} else {
			r.expect(c)
			r.stats.Writes++
		}
		calls.Go(func() error {
			err := r.m.Set(ctx, key, noteOf(c.text))
			return script.Expect((err != nil) == fails, "of writes that share a transaction, that of %q returned %s", key, fmt.Sprint(err))
		})
		script.Rest()
	}
	giveUp()
	script.Rest()
	r.line.lateReply.open()
	r.exact = false // own writes may show before those that they followed
	err := calls.Wait()
	// The write that was given up may have happened, as the manual has it.
	return cmp.Or(err, r.write(r.m, change{key: "given up", deleted: true}))
}

// badDelta sends one that cannot be read. It could have told of any change, so the map must hydrate.
func (r *mapRun) badDelta(step script.Step) error {
	if r.plan.InMemory {
		return nil
	}
	hydrates := r.m.Stats().Hydrates
	delta := script.Pick([]string{`{"version":2,"revision":1}`, `{"version":1,"changes":`}, step.A)
	err := r.config.Bus.Publish(r.env.Context, syncstate.Subject(family), []byte(delta))
	return cmp.Or(err, r.soon(func() error {
		return script.Expect(r.m.Stats().Hydrates > hydrates, "the delta %s caused no hydrate", delta)
	}))
}

// outage makes the map's calls fail or hang.
func (r *mapRun) outage(step script.Step) error {
	if r.plan.InMemory {
		return nil
	}
	fault, limit, recovery := &r.line.refusing, time.Duration(0), redialTime
	hangs := step.A%2 == 1 && r.fakeTime()
	if hangs {
		fault, limit, recovery = &r.line.hanging, cmp.Or(r.plan.StoreTimeout, defaultTimeout), r.timeout()+redialTime
	}
	fault.Store(true)
	defer fault.Store(false)
	before, began := r.m.Stats(), time.Now()
	_, _, fetchErr := r.m.Fetch(r.env.Context, "early")
	setErr := r.m.Set(r.env.Context, "k", noteOf("never committed"))
	r.stats.WriteErrors++
	if took := time.Since(began); fetchErr == nil || setErr == nil || r.fakeTime() && took != 2*limit {
		return fmt.Errorf("in an outage, Fetch and Set returned %v after %v, and each may take %v", []error{fetchErr, setErr}, took, limit)
	}
	r.m.Refresh()
	err := script.Within(r.env, recovery, func() error {
		return cmp.Or(
			expectError("Health after a failed hydrate", r.m.Health(), syncstate.ErrStale),
			script.Expect(r.m.Stats().HydrateErrors > before.HydrateErrors, "a failed hydrate was not counted"),
		)
	})
	if r.fakeTime() {
		time.Sleep(script.Pick([]time.Duration{0, 10 * time.Second, 0, 16 * time.Minute}, step.B))
	}
	got := textsOf(r.m.Snapshot())
	err = cmp.Or(err, script.Expect(maps.Equal(got, r.want), "in an outage the map holds %.20q, not %.20q", got, r.want))
	fault.Store(false)
	return cmp.Or(err, script.Within(r.env, recovery, r.checkCache))
}

// cutOff changes the family while the map has no listener.
func (r *mapRun) cutOff(step script.Step) error {
	if r.plan.InMemory {
		return nil
	}
	mend, err := r.line.cutOff(r.env.Context)
	defer mend()
	err = cmp.Or(err, r.soon(func() error { return expectError("Health without a listener", r.m.Health(), syncstate.ErrStale) }))
	for n := range uint(5) {
		err = cmp.Or(err, r.write(script.Pick([]*syncstate.Map[note]{r.parent, r.parent, r.m}, step.C+n), r.someChange(step, n)))
	}
	r.exact = false // a hydrate skips values
	if step.A%2 == 0 || !r.fakeTime() {
		mend()
		return cmp.Or(err, script.Within(r.env, redialTime, r.checkCache))
	}
	// The listener comes back, but the hydrate takes long. Until it ends, the map must not call itself current.
	r.line.scans.close()
	defer r.line.scans.open()
	mend()
	time.Sleep(redialTime)
	return cmp.Or(err, expectError("Health before the hydrate has ended", r.m.Health(), syncstate.ErrStale))
}

// editByHand changes a row, perhaps to one that cannot be decoded, and waits for a hydrate.
func (r *mapRun) editByHand(step script.Step) error {
	if r.plan.InMemory {
		return nil
	}
	c := change{key: script.Pick(r.keys(), step.A), text: script.Pick(noteTexts, step.B) + "e"}
	payload, _ := json.Marshal(noteOf(c.text)) // strings always encode
	if step.C%3 == 0 {
		c, payload = change{key: c.key, deleted: true}, []byte(`{"words":1}`)
	}
	if err := pgdb.Exec(r.env.Context, r.db, postgres.PlantSQL, family, r.prefix+c.key, payload); err != nil {
		return err
	}
	r.expect(c)
	var limit time.Duration
	if r.fakeTime() && r.plan.Reconcile >= 0 && step.C%2 == 0 {
		limit = cmp.Or(r.plan.Reconcile, 10*time.Minute)
	} else {
		r.m.Refresh()
	}
	if err := script.Within(r.env, limit, r.checkCache); err != nil || !c.deleted {
		return err
	}
	if _, _, err := r.m.Fetch(r.env.Context, c.key); err == nil {
		return errors.New("a row cannot be decoded, but Fetch returned no error")
	}
	return r.write(r.m, c)
}

// close ends the map while OnApply has events to come.
func (r *mapRun) close() error {
	const events = 3
	r.valve.close()
	r.setHook(func(change) { time.Sleep(r.plan.Closing) })
	var err error
	for i := range events {
		err = errors.Join(err, r.write(r.m, change{key: fmt.Sprint("last", i), text: "a"}))
	}
	began := time.Now()
	r.valve.open()
	r.m.Close()
	took := time.Since(began)

	calls := events
	if r.plan.Closing > 0 {
		calls = min(events, int(r.timeout()/r.plan.Closing)+1)
	}
	r.mu.Lock()
	told := len(r.told)
	r.mu.Unlock()
	got := textsOf(r.m.Snapshot())
	r.m.Close()
	return cmp.Or(
		err,
		script.Expect(told == calls && (!r.fakeTime() || took == time.Duration(calls)*r.plan.Closing),
			"Close took %v and told %d events of %v each, not %d", took, told, r.plan.Closing, calls),
		script.Expect(maps.Equal(got, r.want), "after Close the map holds %.20q, not %.20q", got, r.want),
		r.checkNotRunning(r.m),
		expectError("Start after Close", r.m.Start(r.env.Context), syncstate.ErrNotRunning),
	)
}
