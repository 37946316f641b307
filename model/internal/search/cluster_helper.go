package search

import (
	"context"
	"slices"
	"time"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/eval"
)

// Helper does the orders of a search on a cluster, one at a time. It keeps its runner between them.
type Helper struct {
	job     job
	store   swappedStore
	pool    *pool
	printed printed

	// A runner outlives an order, so it watches this context, which ends if an order's does while that is in hand.
	ctx  context.Context
	stop context.CancelFunc
}

// swappedStore lets a runner, which keeps its store, use another for each order.
type swappedStore struct{ *disk.Remote }

// NewHelper returns one that stays within options.MaxMemory.
func NewHelper(analysis *eval.Analysis, options Options) *Helper {
	h := &Helper{}
	h.job = job{analysis: analysis, options: forCluster(options, &h.printed), store: &h.store}
	h.pool = newPool(&h.job)
	// A filter costs a read of a whole run, and the next order for that run most likely goes to another helper.
	h.pool.filters = nil
	h.ctx, h.stop = context.WithCancel(context.Background())
	return h
}

// Do carries out an order, and returns the ticket of its reply. After an error the helper is of no more use.
func (h *Helper) Do(ctx context.Context, bucket disk.Bucket, text string) (string, error) {
	at, err := parseTicket(text)
	if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, h.stop)()
	h.store.Remote = disk.NewRemote(bucket, int(min(h.job.options.MaxMemory/16, 16<<20)))
	defer func() { h.store.Remote = nil }()
	h.job.id = newID()
	h.printed = printed{}
	started := time.Now()
	var r reply
	if err := h.carryOut(at, &r); err != nil {
		r.halt(err)
	}
	r.Printed = h.printed
	r.Seconds = time.Since(started).Seconds()
	if err := h.ctx.Err(); err != nil {
		return "", err
	}
	if err := h.store.Outage(); err != nil {
		return "", err
	}
	parts, err := disk.Write(h.store, disk.Name(h.job.id, at.Round, 0, disk.Replies), disk.JSONWords(&r))
	if err != nil {
		return "", err
	}
	return ticket{parts[0], at.Round}.String(), h.store.Flush()
}

func (h *Helper) carryOut(at ticket, r *reply) error {
	var o order
	if err := disk.ReadJSON(h.store, at.Part, &o); err != nil {
		return err
	}
	if len(o.Sift) > 0 {
		return h.sift(at.Round, o.Sift, r)
	}
	shared := new(stage)
	if err := disk.ReadJSON(h.store, o.Stage, shared); err != nil {
		return err
	}
	var all []span
	shared.allStates = func() []span {
		if all == nil {
			orHalt(disk.ReadJSON(h.store, o.AllStates, &all))
		}
		return all
	}
	h.job.partitions, h.job.started = o.Partitions, o.Started
	if h.job.plan == nil {
		plain, err := h.job.newRunner(h.ctx, h.pool.bytes, false)
		if err != nil {
			return err
		}
		h.job.plan = plain.plan
		plain.release()
	}
	tasks, needs := o.tasks(shared)
	return h.withParts(needs, func(i int) (stop bool, err error) {
		result, err := h.pool.do(h.ctx, &h.pool.desks[0], tasks[i])
		r.Reports = append(r.Reports, result)
		return result.stops(), err
	})
}

// tasks returns those that need a runner, with the parts that each is sure to read.
func (o *order) tasks(shared *stage) (tasks []task, needs [][]disk.Part) {
	for _, t := range o.Expand {
		t.stage = shared
		spans := shared.States
		if shared.Depth == 0 {
			spans = t.Initial
		}
		var parts []disk.Part
		for _, s := range spansBetween(spans, t.From, t.To) {
			parts = append(parts, s.Part)
		}
		tasks = append(tasks, &t)
		needs = append(needs, parts)
	}
	for _, t := range o.Keep {
		t.stage = shared
		tasks = append(tasks, &t)
		needs = append(needs, t.parts())
	}
	for _, t := range o.Link {
		t.stage = shared
		tasks = append(tasks, &t)
		needs = append(needs, t.parts())
	}
	return tasks, needs
}

func (b *sifted) parts() []disk.Part { return slices.Concat(b.Fates, []disk.Part{b.Sheet}) }

func (h *Helper) sift(round int, tasks []disk.Sift, r *reply) error {
	needs := make([][]disk.Part, len(tasks))
	for i := range tasks {
		t := &tasks[i]
		t.RunFile = disk.Name(h.job.id, round, i, disk.Seen)
		t.FatesFile = disk.Name(h.job.id, round, i, disk.Fates)
		needs[i] = t.Needs()
	}
	return h.withParts(needs, func(i int) (stop bool, err error) {
		results, err := h.pool.sift(h.ctx, round, tasks[i:i+1])
		r.Sifted = append(r.Sifted, results...)
		return false, err
	})
}

// withParts does some tasks in turn. It fetches what several need at once, as their parts are often neighbours.
func (h *Helper) withParts(needs [][]disk.Part, do func(task int) (stop bool, err error)) error {
	mostWords := int(min(h.job.options.MaxMemory/8, 32<<20)) / 8
	fetched := 0 // tasks
	for i := range needs {
		if i == fetched {
			var parts []disk.Part
			for words := 0; fetched < len(needs) && words <= mostWords; fetched++ {
				parts = append(parts, needs[fetched]...)
				for _, part := range needs[fetched] {
					words += part.Words
				}
			}
			if err := h.store.Fetch(parts); err != nil {
				return err
			}
		}
		if stop, err := do(i); stop || err != nil {
			return err
		}
	}
	return nil
}
