package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/script"
)

// An ExpiryPlan uses a map of responses that is swept only when a step says so.
// So every call meets rows that are dead but still in the table, and must take them for absent.
type ExpiryPlan struct {
	Retention time.Duration `json:"retention,omitempty"`
	Steps     []script.Step `json:"steps"`
}

var expiryActs = script.Acts[*expiryRun]{
	"set":      (*expiryRun).set,
	"create":   (*expiryRun).create,
	"update":   (*expiryRun).update,
	"delete":   (*expiryRun).remove,
	"age":      (*expiryRun).age,
	"age-too":  (*expiryRun).age,
	"catch-up": (*expiryRun).catchUp,
}

func drawExpiryPlan(t *rapid.T, _ checker.Scope) ExpiryPlan {
	return ExpiryPlan{
		Retention: script.Choose(t, "retention", 0, time.Hour),
		Steps:     slices.Concat(expiryActs.Draw(t), expiryActs.Draw(t)),
	}
}

type expiryRun struct {
	*site
	lifetimes
	store *pgstore.ResponseMetadataStore
	m     *syncstate.Map[pgstore.ResponseMetadata]
}

func playExpiry(env *checker.Env, plan ExpiryPlan) error {
	return onSite(env, func(s *site) error {
		r := &expiryRun{site: s, lifetimes: newLifetimes(plan.Retention, false)}
		l := s.newLine()
		bus, err := s.openBus(l, BusSettings{})
		if err != nil {
			return err
		}
		r.store, err = pgstore.NewResponseMetadata(env.Context, l, pgstore.ResponseConfig{Retention: plan.Retention, SweepPeriod: time.Hour, Logger: env.Log})
		if err != nil {
			return err
		}
		s.atEnd(r.store.Close)
		r.m = syncstate.New(syncstate.Config[pgstore.ResponseMetadata]{Bus: bus, Store: r.store, Logger: env.Log})
		s.atEnd(r.m.Close)
		if err := cmp.Or(s.setClock(r.now), r.m.Start(env.Context)); err != nil {
			return err
		}
		return expiryActs.Play(r, plan.Steps, r.check)
	})
}

func (r *expiryRun) check() error {
	live := r.liveResponses()
	rows, err := r.store.ListUnexpired(r.env.Context)
	listed := lists.Map(rows, func(row pgstore.ResponseRow) string { return row.ID })
	slices.Sort(listed)
	want := slices.Sorted(maps.Keys(live))
	return cmp.Or(
		err,
		script.Expect(slices.Equal(listed, want), "ListUnexpired has %q, not %q", listed, want),
		expectGets(r.env.Context, r.m.Fetch, live),
	)
}

// someResponse is often the same as the row that it replaces.
func (r *expiryRun) someResponse(step script.Step) pgstore.ResponseMetadata {
	return pgstore.ResponseMetadata{ID: script.Pick(serviceIDs, step.A), Status: fmt.Sprint(step.B % 2), TTL: r.someTTL(step.C)}
}

func (r *expiryRun) set(step script.Step) error {
	next := r.someResponse(step)
	r.wrote(next)
	return r.m.Set(r.env.Context, next.ID, next)
}

func (r *expiryRun) create(step script.Step) error {
	next := r.someResponse(step)
	err := r.m.Create(r.env.Context, next.ID, next)
	if _, lives := r.liveResponses()[next.ID]; lives {
		return expectError("Create over a live row", err, syncstate.ErrExists)
	}
	r.wrote(next)
	return expectError("Create without a live row", err, nil)
}

// update has no rival, so only a row that dies between its function and its commit can make it try again.
func (r *expiryRun) update(step script.Step) error {
	next := r.someResponse(step)
	tries, allowed := 0, 1
	_, err := r.m.Update(r.env.Context, next.ID, func(old pgstore.ResponseMetadata, found bool) (pgstore.ResponseMetadata, error) {
		tries++
		want, lived := r.liveResponses()[next.ID]
		err := cmp.Or(
			script.Expect(found == lived && old == want, "Update's function was given %+v, %t, not %+v", old, found, want),
			script.Expect(tries <= allowed, "Update conflicts, though the row has not changed"),
		)
		if tries == 1 && step.B/2%2 == 1 {
			err = cmp.Or(err, r.age(script.Step{A: step.B / 4}))
			if _, lives := r.liveResponses()[next.ID]; lived && !lives {
				allowed++
			}
		}
		return next, err
	})
	r.wrote(next)
	return cmp.Or(err, script.Expect(tries == allowed, "Update built on a row that was dead by its commit"))
}

func (r *expiryRun) remove(step script.Step) error {
	id := script.Pick(serviceIDs, step.A)
	delete(r.responses, id)
	return r.m.Delete(r.env.Context, id)
}

func (r *expiryRun) age(step script.Step) error {
	r.advance(step.A)
	return r.setClock(r.now)
}

// catchUp takes the dead rows out of the cache, by a hydrate or by a sweep.
func (r *expiryRun) catchUp(step script.Step) error {
	if step.A%2 == 0 {
		r.m.Refresh()
	} else {
		dead := r.sweep()
		purged, err := r.store.PurgeExpired(r.env.Context)
		if err := cmp.Or(err, script.Expect(purged == int64(dead), "a sweep purged %d of %d dead rows", purged, dead)); err != nil {
			return err
		}
	}
	return r.soon(func() error { return expectList("responses", r.m.List(), r.liveResponses()) })
}
