package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/distributed"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/script"
)

// A ServicesPlan uses the four adopters, on two replicas or in one's memory. A zero setting is left unset.
type ServicesPlan struct {
	InMemory    bool          `json:"in_memory,omitempty"`
	Retention   time.Duration `json:"retention,omitempty"`
	SweepPeriod time.Duration `json:"sweep_period,omitempty"`
	Steps       []script.Step `json:"steps"`
}

var (
	serviceIDs = []string{"i", "i1", "I"}

	serviceActs = script.Acts[*servicesRun]{
		"job":       (*servicesRun).job,
		"task":      (*servicesRun).task,
		"outage":    (*servicesRun).outage,
		"begin":     (*servicesRun).begin,
		"begin-too": (*servicesRun).begin,
		"stream":    (*servicesRun).stream,
		"finish":    (*servicesRun).finish,
		"delete":    (*servicesRun).deleteResponse,
		"wire":      (*servicesRun).wire,
		"age":       (*servicesRun).age,
		"age-too":   (*servicesRun).age,
	}
)

func drawServicesPlan(t *rapid.T, scope checker.Scope) ServicesPlan {
	plan := ServicesPlan{
		Retention:   script.Choose(t, "retention", 0, time.Hour, 100*time.Hour),
		SweepPeriod: 50 * time.Millisecond,
		Steps:       slices.Concat(serviceActs.Draw(t), serviceActs.Draw(t)),
	}
	if !scope.Real {
		plan.InMemory = script.Choose(t, "in memory", false, false, false, true)
		plan.SweepPeriod = script.Choose(t, "sweep period", 0, 10*time.Second)
	}
	return plan
}

type servicesRun struct {
	*site
	lifetimes
	plan     ServicesPlan
	replicas []*serviceReplica
	jobs     [2]map[string]distributed.Job // fine-tuning and quantization
	tasks    map[string]distributed.Task
}

type serviceReplica struct {
	*distributed.DistributedServices
	id      string
	line    *line
	streams map[string]*stream
}

func (s *serviceReplica) jobs(kind int) *distributed.Jobs {
	return []*distributed.Jobs{&s.FineTuneJobs, &s.QuantizationJobs}[kind]
}

func playServices(env *checker.Env, plan ServicesPlan) error {
	return onSite(env, func(s *site) error {
		r := &servicesRun{
			site: s, plan: plan, lifetimes: newLifetimes(plan.Retention, plan.InMemory),
			jobs: [2]map[string]distributed.Job{{}, {}}, tasks: map[string]distributed.Task{},
		}
		if err := r.open(); err != nil {
			return err
		}
		leaks := script.WatchGoroutines(env, "syncedmap")
		if err := serviceActs.Play(r, plan.Steps, func() error { return r.soon(r.check) }); err != nil {
			return err
		}
		return leaks()
	})
}

func (r *servicesRun) open() (err error) {
	if r.plan.InMemory {
		alone := &serviceReplica{DistributedServices: &distributed.DistributedServices{}, streams: map[string]*stream{}}
		log := r.env.Log
		alone.FineTuneJobs.Logger, alone.QuantizationJobs.Logger, alone.AgentTasks.Logger, alone.Responses.Logger = log, log, log, log
		r.replicas = append(r.replicas, alone)
		r.atEnd(alone.Close)
		return script.Expect(alone.Broadcast() == nil, "services without a bus give one that is not nil")
	}
	for _, id := range []string{"r", "r1"} {
		s := &serviceReplica{id: id, line: r.newLine(), streams: map[string]*stream{}}
		s.DistributedServices, err = distributed.Open(r.env.Context, s.line, distributed.Config{
			ReplicaID: id,
			Bus:       r.busConfig(s.line, BusSettings{Heartbeat: time.Minute}),
			Responses: pgstore.ResponseConfig{Retention: r.plan.Retention, SweepPeriod: r.plan.SweepPeriod},
		})
		if err != nil {
			return err
		}
		r.atEnd(s.Close)
		r.replicas = append(r.replicas, s)
	}
	return r.setClock(r.now)
}

func inKeyOrder[V any](values map[string]V) []V {
	return lists.Map(slices.Sorted(maps.Keys(values)), func(key string) V { return values[key] })
}

func expectList[V comparable](what string, got []V, want map[string]V) error {
	return script.Expect(slices.Equal(got, inKeyOrder(want)), "the %s are listed as %v, not %v", what, got, inKeyOrder(want))
}

// expectGets asks for each ID in turn.
func expectGets[V comparable](ctx context.Context, get func(context.Context, string) (V, bool, error), want map[string]V) error {
	for _, id := range serviceIDs {
		got, found, err := get(ctx, id)
		if _, wanted := want[id]; err != nil || found != wanted || got != want[id] {
			return fmt.Errorf("the answer for %q is %+v, %t, %s, and not %+v", id, got, found, fmt.Sprint(err), want[id])
		}
	}
	return nil
}

func (r *servicesRun) check() error {
	for _, s := range r.replicas {
		err := cmp.Or(
			expectList("fine-tuning jobs", s.FineTuneJobs.List(), r.jobs[0]),
			expectList("quantization jobs", s.QuantizationJobs.List(), r.jobs[1]),
			expectList("tasks", s.AgentTasks.All().List(), r.tasks),
			expectList("responses", s.Responses.List(), r.liveResponses()),
			expectGets(r.env.Context, s.Responses.Get, r.liveResponses()),
			script.Expect(s.FineTuneJobs.Stats().Keys == len(r.jobs[0]), "the Stats of the fine-tuning jobs are %+v", s.FineTuneJobs.Stats()),
		)
		if err == nil && !r.plan.InMemory {
			err = s.Err()
		}
		if err != nil {
			return fmt.Errorf("on the replica %q, %w", s.id, err)
		}
	}
	return nil
}

func (r *servicesRun) job(step script.Step) (err error) {
	kind, id := int(step.C%2), script.Pick(serviceIDs, step.B)
	jobs := script.Pick(r.replicas, step.A).jobs(kind)
	if step.C%8 < 2 {
		delete(r.jobs[kind], id)
		err = jobs.Delete(r.env.Context, id)
	} else {
		r.jobs[kind][id] = distributed.Job{ID: id, Model: "m", Status: fmt.Sprint(step.C / 8 % 2)}
		err = jobs.Put(r.env.Context, r.jobs[kind][id])
	}
	return cmp.Or(err, expectGets(r.env.Context, script.Pick(r.replicas, step.A+1).jobs(kind).Get, r.jobs[kind]))
}

// task writes through a tenant's map, which it then closes.
func (r *servicesRun) task(step script.Step) error {
	tasks := &script.Pick(r.replicas, step.A).AgentTasks
	_, err := tasks.ForTenant(r.env.Context, "")
	if err := expectError("ForTenant without a tenant", err, syncstate.ErrInvalid); err != nil {
		return err
	}
	tenant := script.Pick([]string{"t", "t_", "tx"}, step.B)
	child, err := tasks.ForTenant(r.env.Context, tenant)
	if r.plan.InMemory {
		return expectError("ForTenant in memory", err, distributed.ErrNoStore)
	}
	if err != nil {
		return err
	}
	defer child.Close()
	task := distributed.Task{ID: script.Pick(serviceIDs, step.C), Prompt: tenant}
	r.tasks[syncstate.TenantKey(tenant, task.ID)] = task
	own := maps.Clone(r.tasks)
	maps.DeleteFunc(own, func(_ string, other distributed.Task) bool { return other.Prompt != tenant })
	return cmp.Or(child.Set(r.env.Context, task.ID, task), expectList("tasks of "+tenant, child.List(), own))
}

// wire tries the ways in which wiring must be refused, and the first uses of a new service at one instant.
func (r *servicesRun) wire(step script.Step) error {
	if r.plan.InMemory {
		return nil
	}
	ctx, s := r.env.Context, script.Pick(r.replicas, step.A)
	store, err := pgstore.New(ctx, s.line, "late", pgstore.Config{})
	if err != nil {
		return err
	}
	unnamed := r.newLine()
	_, openErr := distributed.Open(ctx, unnamed, distributed.Config{Bus: r.busConfig(unnamed, BusSettings{})})
	err = cmp.Or(
		expectError("wiring twice", s.FineTuneJobs.SetJobSyncBus(ctx, s.Broadcast(), store), distributed.ErrAlreadyInUse),
		expectError("Open without a replica ID", openErr, distributed.ErrNoReplicaID),
		script.Expect(unnamed.Listeners.Load() == 0, "an Open that failed left its listener open"),
	)
	// Those that come first make the map in memory, and they must all get the same one.
	var jobs distributed.Jobs
	jobs.Logger = r.env.Log
	defer jobs.Close()
	var users errgroup.Group
	for _, id := range serviceIDs {
		users.Go(func() error { return jobs.Put(ctx, distributed.Job{ID: id}) })
	}
	return cmp.Or(
		err, users.Wait(),
		expectError("wiring after the first use", jobs.SetJobSyncBus(ctx, s.Broadcast(), store), distributed.ErrAlreadyInUse),
		script.Expect(len(jobs.List()) == len(serviceIDs), "of %d jobs put at once, a new service has %v", len(serviceIDs), jobs.List()),
	)
}

// outage asks that nothing is served from memory instead, and that a Finish which failed can be repeated.
func (r *servicesRun) outage(step script.Step) error {
	if r.plan.InMemory {
		return nil
	}
	s, id := script.Pick(r.replicas, step.A), script.Pick(serviceIDs, step.B)
	s.line.refusing.Store(true)
	defer s.line.refusing.Store(false)
	_, _, jobErr := s.QuantizationJobs.Get(r.env.Context, id)
	_, _, responseErr := s.Responses.Get(r.env.Context, id)
	errs := []error{
		jobErr, responseErr,
		s.Responses.Finish(r.env.Context, id, "lost"),
		s.Responses.Delete(r.env.Context, id),
		s.Responses.Begin(r.env.Context, pgstore.ResponseMetadata{ID: id}, nil),
	}
	if slices.Contains(errs, nil) {
		return fmt.Errorf("in an outage, two calls of Get and then Finish, Delete and Begin returned %v", errs)
	}
	s.AgentTasks.All().Refresh()
	err := r.soon(func() error { return expectError("Err while one map is stale", s.Err(), syncstate.ErrStale) })
	s.line.refusing.Store(false)
	return errors.Join(err, script.Within(r.env, redialTime, s.Err), r.stream(step))
}
