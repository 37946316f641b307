package workload

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/internal/script"
)

// This file has the steps of a MapPlan in which nothing goes wrong but the input.

// someChange is the nth of a series. Neighbours share their key, and often their value.
func (r *mapRun) someChange(step script.Step, n uint) change {
	c := change{key: script.Pick(r.keys(), step.A+n/3)}
	if (step.C+n)%4 == 3 {
		c.deleted = true
	} else {
		c.text = script.Pick(noteTexts, step.B+(step.C/4+n)/2)
	}
	return c
}

func (r *mapRun) writer(step script.Step) *syncstate.Map[note] {
	return script.Pick([]*syncstate.Map[note]{r.m, r.parent}, step.C/8)
}

func (r *mapRun) writeSome(step script.Step) error {
	writer := r.writer(step)
	for n := range uint(4) {
		c := r.someChange(step, n)
		if err := cmp.Or(r.write(writer, c), r.expectFetch(c)); err != nil {
			return err
		}
	}
	return nil
}

// expectFetch asks that Fetch shows a change that has been committed.
func (r *mapRun) expectFetch(c change) error {
	fetched, found, err := r.m.Fetch(r.env.Context, c.key)
	if err != nil || found == c.deleted || fetched.text() != c.text {
		return fmt.Errorf("after %v, Fetch returned %.20q, %t, %s", c, fetched.text(), found, fmt.Sprint(err))
	}
	if found {
		fetched.Words[0] = "(changed by the caller of Fetch)"
	}
	return nil
}

func (r *mapRun) create(step script.Step) error {
	c := change{key: script.Pick(r.keys(), step.A), text: script.Pick(noteTexts, step.B)}
	err := r.m.Create(r.env.Context, c.key, noteOf(c.text))
	if _, exists := r.want[c.key]; exists {
		return expectError("Create of a key with a value", err, syncstate.ErrExists)
	}
	r.expect(c)
	r.stats.Writes++
	return err
}

// update may fail in its function, or have another write come between the function and the commit.
func (r *mapRun) update(step script.Step) error {
	key := script.Pick(r.keys(), step.A)
	abort := script.Pick([]error{nil, nil, errors.New("aborted"), syncstate.ErrConflict}, step.B)
	overtaken := abort == nil && step.C%2 == 1
	conflicts := r.m.Stats().Conflicts
	var wrong error
	var next change
	got, err := r.m.Update(r.env.Context, key, func(old note, found bool) (note, error) {
		want, wanted := r.want[key]
		wrong = cmp.Or(wrong, script.Expect(found == wanted && old.text() == want, "Update's function was given %.20q, %t, not %.20q", old.text(), found, want))
		if found {
			old.Words[0] = "(changed by Update's function)"
		}
		if overtaken {
			overtaken = false
			conflicts++
			between := change{key: key, text: want + "!", deleted: found && step.C%4 == 3}
			if between.deleted {
				between.text = ""
			}
			wrong = cmp.Or(wrong, r.write(r.writer(step), between), r.soon(r.checkCache))
		}
		next = change{key: key, text: want + "+"}
		return noteOf(next.text), abort
	})
	if err := cmp.Or(wrong, expectError("Update", err, abort)); err != nil || abort != nil {
		return err
	}
	r.expect(next)
	r.stats.Writes++
	return cmp.Or(
		script.Expect(got.text() == next.text, "Update returned %.20q, not %.20q", got.text(), next.text),
		script.Expect(r.m.Stats().Conflicts == conflicts, "the map counts %d conflicts, not %d", r.m.Stats().Conflicts, conflicts),
	)
}

// race has several callers create one key at the same instant, and then add to it.
func (r *mapRun) race(step script.Step) error {
	const key = "counter"
	if err := cmp.Or(r.write(r.m, change{key: key, deleted: true}), r.settle()); err != nil {
		return err
	}
	callers := 2 + step.A%3
	var created, own atomic.Uint64
	var racing errgroup.Group
	for i := range callers {
		racing.Go(func() error {
			m, key := r.m, key
			if i%2 == step.B%3 {
				m, key = r.parent, r.prefix+key
			}
			writes := uint64(1)
			if err := m.Create(r.env.Context, key, noteOf("0")); err == nil {
				created.Add(1)
				writes++
			} else if !errors.Is(err, syncstate.ErrExists) {
				return err
			}
			if m == r.m {
				own.Add(writes)
			}
			_, err := m.Update(r.env.Context, key, func(old note, _ bool) (note, error) {
				count, err := strconv.Atoi(old.text())
				return noteOf(strconv.Itoa(count + 1)), err
			})
			return err
		})
	}
	err := racing.Wait()
	r.stats.Writes += own.Load()
	r.want[key] = fmt.Sprint(callers)
	r.exact = false // an own write may show before those that it followed
	return cmp.Or(err, script.Expect(created.Load() == 1, "%d of %d racing calls of Create succeeded", created.Load(), callers))
}

func (r *mapRun) badInput(step script.Step) error {
	ctx := r.env.Context
	room := syncstate.MaxKeyBytes - len(r.prefix)
	key := script.Pick([]string{"", "k\x00", "k\xff", strings.Repeat("k", room+1), strings.Repeat("é", room/2+1)}, step.A)
	keep := func(old note, _ bool) (note, error) { return old, nil }
	_, _, fetchErr := r.m.Fetch(ctx, key)
	_, updateErr := r.m.Update(ctx, key, keep)
	for _, err := range []error{fetchErr, updateErr, r.m.Set(ctx, key, noteOf("a")), r.m.Create(ctx, key, noteOf("a")), r.m.Delete(ctx, key)} {
		if err := expectError(fmt.Sprintf("a call with the key %.20q", key), err, syncstate.ErrInvalid); err != nil {
			return err
		}
	}
	garbled := noteOf(script.Pick(noteTexts, step.B) + "\xff")
	_, updateErr = r.m.Update(ctx, "k", func(note, bool) (note, error) { return garbled, nil })
	return cmp.Or(
		expectError("Set of invalid UTF-8", r.m.Set(ctx, "k", garbled), syncstate.ErrInvalid),
		expectError("Update to invalid UTF-8", updateErr, syncstate.ErrInvalid),
	)
}

// badStart tries the ways in which Start and its kin must refuse.
func (r *mapRun) badStart(step script.Step) error {
	ctx := r.env.Context
	if err := expectError("a second Start", r.m.Start(ctx), syncstate.ErrStarted); err != nil || r.plan.InMemory {
		return err
	}
	name := script.Pick([]string{"", "f\x00", strings.Repeat("f", syncstate.MaxFamilyBytes+1), pgstore.ResponseFamily}, step.A)
	if _, err := pgstore.New(ctx, r.line, name, pgstore.Config{}); !errors.Is(err, syncstate.ErrInvalid) {
		return expectError(fmt.Sprintf("New for the family %.20q", name), err, syncstate.ErrInvalid)
	}
	config := r.config
	config.OnApply = nil
	want := syncstate.ErrInvalid
	switch step.B % 3 {
	case 0:
		config.Tenant = script.Pick([]string{"a/b", "\xff", strings.Repeat("t", syncstate.MaxTenantBytes+1)}, step.C)
	case 1:
		config.Store, want = nil, syncstate.ErrBusWithoutStore
	default:
		if !r.fakeTime() {
			return nil // it waits for a timeout
		}
		config.Bus, want = deafBus{config.Bus}, syncstate.ErrDeafBus
	}
	m, err := r.startMap(config)
	return cmp.Or(expectError("Start", err, want), r.checkNotRunning(m))
}

// A deafBus hears nothing, like one on another database.
type deafBus struct{ syncstate.Broadcaster }

func (deafBus) Subscribe(string, func([]byte), func(error)) (func(), error) { return func() {}, nil }

func (r *mapRun) checkNotRunning(m *syncstate.Map[note]) error {
	ctx := r.env.Context
	_, _, fetchErr := m.Fetch(ctx, "k")
	for _, err := range []error{m.Health(), fetchErr, m.Set(ctx, "k", noteOf("late")), m.Delete(ctx, "k"), m.Create(ctx, "late", note{})} {
		if err := expectError("a call of a map that is not running", err, syncstate.ErrNotRunning); err != nil {
			return err
		}
	}
	return nil
}

// lateJoiner starts another map on the same bus and store while the family changes. Its first Start may fail.
func (r *mapRun) lateJoiner(step script.Step) error {
	if r.plan.InMemory {
		return nil
	}
	config := r.config
	config.OnApply = nil
	late := syncstate.New(config)
	defer late.Close()
	if step.A%2 == 1 && r.fakeTime() {
		r.line.refusing.Store(true)
		err := late.Start(r.env.Context)
		r.line.refusing.Store(false)
		if err := cmp.Or(expectError("Start in an outage", err, postgres.ErrInjected), r.checkNotRunning(late)); err != nil {
			return err
		}
	}
	var writing errgroup.Group
	writing.Go(func() error { return r.writeSome(step) })
	if err := errors.Join(late.Start(r.env.Context), writing.Wait()); err != nil {
		return err
	}
	return r.soon(func() error {
		got := textsOf(late.Snapshot())
		return cmp.Or(late.Health(), script.Expect(maps.Equal(got, r.want), "a map that started late holds %.20q, not %.20q", got, r.want))
	})
}
