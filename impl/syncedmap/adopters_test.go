package syncedmap_test

import (
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/distributed"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

type services struct {
	*distributed.DistributedServices
	link *link
}

func (w *world) openServices(l *link, replicaID string) (*distributed.DistributedServices, error) {
	return distributed.Open(w.ctx, l, distributed.Config{ReplicaID: replicaID, Bus: pgbus.Config{Dial: l.Dial, Logger: w.log}})
}

func (w *world) services(replicaID string) services {
	l := newLink(w.db)
	s, err := w.openServices(l, replicaID)
	w.ok(err)
	w.cleanup(s.Close)
	return services{s, l}
}

func TestJobsAndTasksReachOtherReplicasEachInItsOwnFamily(t *testing.T) {
	onBoth(t, func(w *world) {
		a, b := w.services("a"), w.services("b")
		becomes(w, "the health", a.Err, nil)
		tuning, quantizing := distributed.Job{ID: "j", Model: "m", Status: "tuning"}, distributed.Job{ID: "j", Status: "quantizing"}
		w.ok(a.FineTuneJobs.Put(w.ctx, tuning))
		w.ok(a.QuantizationJobs.Put(w.ctx, quantizing))
		job, found, err := b.FineTuneJobs.Get(w.ctx, "j")
		w.equal("a fetched job", []any{job, found, err}, []any{tuning, true, nil})
		becomes(w, "the fine-tuning jobs", b.FineTuneJobs.List, []distributed.Job{tuning})
		w.ok(b.FineTuneJobs.Delete(w.ctx, "j"))
		becomes(w, "the fine-tuning jobs", a.FineTuneJobs.List, []distributed.Job{})
		becomes(w, "the quantization jobs", b.QuantizationJobs.List, []distributed.Job{quantizing})

		task := distributed.Task{ID: "k", Prompt: "p"}
		child, err := a.AgentTasks.ForTenant(w.ctx, "t")
		w.ok(err)
		w.cleanup(child.Close)
		w.ok(child.Set(w.ctx, "k", task))
		w.ok(b.AgentTasks.All().Set(w.ctx, "u/k", task))
		becomes(w, "the parent", b.AgentTasks.All().Snapshot, map[string]distributed.Task{"t/k": task, "u/k": task})
		becomes(w, "the child's revision", child.Revision, int64(2))
		w.equal("the child", child.Snapshot(), map[string]distributed.Task{"k": task})
		w.fails(second(a.AgentTasks.ForTenant(w.ctx, "")), syncstate.ErrInvalid, "tenant")
		w.fails(second(a.AgentTasks.ForTenant(w.ctx, "a/b")), syncstate.ErrInvalid, "tenant")
		w.equal("listener connections", a.link.Dials.Load(), int32(1))

		b.link.On(refuseBatch)
		w.fails(third(b.QuantizationJobs.Get(w.ctx, "j")), postgres.ErrInjected)
		w.fails(third(b.Responses.Get(w.ctx, "r")), postgres.ErrInjected)
		w.ok(b.link.Terminate(w.ctx))
		w.until("the health check fails", func() bool { return b.Err() != nil })
		b.link.Heal()
		for _, family := range []string{"finetune.jobs", "quantization.jobs", "agent.tasks", "responses.metadata"} {
			w.warns("family=" + family)
		}
	})
}

// A response is written once a state, and its stream stays with its owner.
func TestAResponseIsWrittenOnceAState(t *testing.T) {
	onBoth(t, func(w *world) {
		a, b := w.services("a"), w.services("b")
		owner, other := &a.Responses, &b.Responses
		var cancels list[bool]
		w.ok(owner.Begin(w.ctx, metadata{ID: "r", Owner: "user", TTL: time.Hour}, func() { cancels.add(true) }))
		w.ok(owner.Begin(w.ctx, metadata{ID: "s"}, nil))
		for _, token := range []string{"one ", "two ", "three"} {
			w.ok(owner.Append("r", token))
		}
		want := metadata{ID: "r", Owner: "user", OwnerReplica: "a", Status: "in_progress", TTL: time.Hour}
		got, found, err := other.Get(w.ctx, "r")
		w.equal("the response elsewhere", []any{got, found, err}, []any{want, true, nil})
		tokens, err := owner.Resume("r", 1)
		w.equal("the resumed tokens", []any{tokens, err}, []any{[]string{"two ", "three"}, nil})
		clear(tokens)
		tokens, err = owner.Resume("r", 9)
		w.equal("tokens beyond the end", []any{len(tokens), err}, []any{0, nil})
		for _, err := range []error{other.Append("r", "x"), other.Cancel("r"), second(other.Resume("r", 0)), other.Finish(w.ctx, "r", "stolen")} {
			w.fails(err, distributed.ErrNotOwner, `"r"`)
		}
		w.ok(owner.Cancel("r"))
		w.ok(owner.Cancel("s"))
		w.equal("cancellations", cancels.len(), 1)
		w.equal("writes for two responses", a.link.Count("write"), 2)

		a.link.On(refuseBatch, "write")
		w.fails(owner.Begin(w.ctx, metadata{ID: "failed"}, nil), postgres.ErrInjected)
		w.fails(owner.Append("failed", "x"), distributed.ErrNotOwner)
		w.fails(owner.Delete(w.ctx, "r"), postgres.ErrInjected)
		w.fails(owner.Finish(w.ctx, "r", "cancelled"), postgres.ErrInjected)
		a.link.Heal()
		w.ok(owner.Finish(w.ctx, "r", "cancelled"))
		w.ok(owner.Delete(w.ctx, "s"))
		w.fails(owner.Append("r", "x"), distributed.ErrNotOwner)
		w.fails(owner.Append("s", "x"), distributed.ErrNotOwner)
		want.Status, want.Output = "cancelled", "one two three"
		becomes(w, "the responses elsewhere", other.List, []metadata{want})
	})
}

func TestATokenThatFinishCouldNotWriteIsRefused(t *testing.T) {
	onBoth(t, func(w *world) {
		var responses distributed.ResponseStore
		w.cleanup(responses.Close)
		w.ok(responses.Begin(w.ctx, metadata{ID: "r"}, nil))
		w.ok(responses.Append("r", "caf"))
		w.fails(responses.Append("r", "\xc3"), syncstate.ErrInvalid, "UTF-8")
		w.ok(responses.Finish(w.ctx, "r", "cancelled"))
		w.equal("the responses", responses.List(), []metadata{{ID: "r", Status: "cancelled", Output: "caf"}})

		w.ok(responses.Begin(w.ctx, metadata{ID: "long"}, nil))
		w.ok(responses.Append("long", strings.Repeat("x", distributed.MaxOutputBytes-len(`""`))))
		w.fails(responses.Append("long", ""), syncstate.ErrInvalid, "limit")
	})
}

func TestAdoptersWorkAloneAndRefuseBadWiringByName(t *testing.T) {
	onBoth(t, func(w *world) {
		var none *distributed.DistributedServices
		var alone distributed.DistributedServices
		w.cleanup(alone.Close)
		w.equal("the bus of no services is nil", none.Broadcast() == nil, true)
		w.equal("the bus of standalone services is nil", alone.Broadcast() == nil, true)
		w.fails(alone.Err(), nil, "no bus")
		w.ok(alone.FineTuneJobs.Put(w.ctx, distributed.Job{ID: "j"}))
		w.fails(second(alone.AgentTasks.ForTenant(w.ctx, "t")), distributed.ErrNoStore)

		h := w.host(pgbus.Config{})
		store := w.responseStore(h.link)
		w.fails(alone.FineTuneJobs.SetJobSyncBus(w.ctx, h.bus, w.store(h.link, "f")), distributed.ErrAlreadyInUse)
		w.equal("the jobs", alone.FineTuneJobs.List(), []distributed.Job{{ID: "j"}})
		w.fails(alone.AgentTasks.SetTaskSyncBus(w.ctx, h.bus, nil), syncstate.ErrBusWithoutStore)
		w.fails(alone.Responses.EnableDistributed(w.ctx, h.bus, "a", nil), distributed.ErrNilStore, "store")
		w.fails(alone.Responses.EnableDistributed(w.ctx, h.bus, "", store), distributed.ErrNoReplicaID)
		w.ok(alone.Responses.EnableDistributed(w.ctx, alone.Broadcast(), "a", store))
		w.fails(alone.Responses.EnableDistributed(w.ctx, h.bus, "b", store), distributed.ErrAlreadyInUse)
	})
}

func TestInMemoryOnlyATTLEndsAResponse(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var responses distributed.ResponseStore
		w.cleanup(responses.Close)
		w.fails(responses.Begin(w.ctx, metadata{}, nil), syncstate.ErrInvalid)
		for _, id := range []string{"brief", "renewed", "kept"} {
			w.ok(responses.Begin(w.ctx, metadata{ID: id, TTL: time.Hour}, nil))
		}
		w.ok(responses.Begin(w.ctx, metadata{ID: "kept"}, nil))
		time.Sleep(time.Hour - time.Second)
		w.ok(responses.Finish(w.ctx, "renewed", "completed"))
		w.equal("responses before any TTL has passed", len(responses.List()), 3)
		time.Sleep(2 * time.Second)
		w.equal("responses after the first", len(responses.List()), 2)
		time.Sleep(100 * time.Hour)
		w.equal("responses after all", responses.List(), []metadata{{ID: "kept", Status: "in_progress"}})
	})
}

func TestServicesLeaveNothingRunning(t *testing.T) {
	onFakeTime(t, func(w *world) {
		l := newLink(w.db)
		for _, statement := range []string{"identify", "scan-entries", "scan-responses"} {
			l.On(refuseBatch, statement)
			w.fails(second(w.openServices(l, "a")), postgres.ErrInjected)
		}
		// Open prepares the database five times: for the bus, and for each store.
		for failing := 2; failing <= 5; failing++ {
			l.On(refuseBatchAt(failing), "identify")
			w.fails(second(w.openServices(l, "a")), postgres.ErrInjected)
		}
		w.equal("listener connections after failed starts", l.Listeners.Load(), int32(0))

		s := w.services("a")
		s.link.On(refuseBatch, "purge-responses")
		time.Sleep(5 * time.Minute)
		w.warns("a sweep failed")
		s.Close()
		for _, err := range []error{
			s.FineTuneJobs.Delete(w.ctx, "k"), s.QuantizationJobs.Delete(w.ctx, "k"), s.AgentTasks.All().Delete(w.ctx, "k"), s.Responses.Delete(w.ctx, "k"),
		} {
			w.fails(err, syncstate.ErrNotRunning)
		}
		time.Sleep(10 * time.Minute)
		w.equal("sweeps", s.link.Count("purge-responses"), 1)
		w.fails(s.Err(), pgbus.ErrClosed)
	})
}
