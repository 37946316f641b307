package search

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lockstep/lockstep/model/internal/disk"
)

// clusterPool groups a phase's tasks into orders for helpers. It runs a phase that is not worth a round trip itself.
type clusterPool struct {
	*pool
	cluster  Cluster
	remote   *disk.Remote
	handover *handover

	phases, orders int   // sent in this leg
	outage         error // of the cluster
}

// The limits keep what a scheduler has to remember about one leg small.
const (
	mostOrders    = 1000 // in a phase
	mostLegOrders = 2000 // after which the round in hand is the leg's last
	mostLegPhases = 200
)

// These turn a part's size into a rough count of its candidates.
const (
	leastRowWords = 2
	offerWords    = 3
)

// taskKind tells the tasks of one phase from those of another.
type taskKind int

const (
	admitting taskKind = iota // expansion at depth 0
	expanding
	sifting
	keeping
	linking
	taskKinds
)

// costs have the seconds that a unit of each kind of work took in the last round.
type costs [taskKinds]float64

func (p *clusterPool) workers() int { return min(max(p.cluster.Cores(), 1), mostOrders) }

// quota bounds only a round's size. By the time that it sees the first report, all of the phase has been done.
func (p *clusterPool) quota(time.Duration) *quota { return p.pool.quota(math.MaxInt64) }

// workload is a phase's tasks, as the pool needs to know them.
type workload struct {
	kind      taskKind
	units     []int // of work in each task: states or candidates
	stage     stage
	allStates []span
	// add puts a task in an order.
	add func(o *order, task int)
}

func (w *workload) total() (units int) {
	for _, n := range w.units {
		units += n
	}
	return units
}

func (p *clusterPool) learn(w *workload, seconds float64) {
	if units := w.total(); units > 0 {
		p.handover.Costs[w.kind] = seconds / float64(units)
	}
}

// countOrders returns how many orders to make of a phase, or 0 if it is best done here.
func (p *clusterPool) countOrders(w *workload) int {
	const (
		fewestSent = 512 // units; the cost of fewer is mostly the bucket's delay
		longest    = 5.0 // seconds that an order should last at most, so that little is lost with a worker
	)
	roundTrip := p.job.options.Disk.RoundTrip.Seconds()
	seconds := p.handover.Costs[w.kind] * float64(w.total())
	if seconds == 0 && w.kind == expanding {
		seconds = longest // the first steps may cost anything
	}
	isNarrow := len(w.units) == 1 || w.total() < fewestSent || seconds < roundTrip
	if isNarrow && roundTrip > 0 {
		return 0
	}
	// A multiple of the cores gives each as many orders as the next.
	cores := p.workers()
	orders := cores * (int(seconds/longest)/cores + 1)
	if roundTrip > 0 {
		orders = min(orders, int(2*seconds/roundTrip))
	}
	return min(orders, len(w.units), mostOrders)
}

func (p *clusterPool) run(ctx context.Context, tasks []task, done func(*report) (enough bool)) ([]report, error) {
	w := p.workloadOf(tasks)
	count := p.countOrders(w)
	if count == 0 {
		started := time.Now()
		reports, err := p.pool.run(ctx, tasks, done)
		w.units = w.units[:len(reports)]
		p.learn(w, time.Since(started).Seconds())
		return reports, err
	}
	var reports []report
	err := p.send(ctx, w, count, func(r *reply) (stop bool) {
		for _, result := range r.Reports {
			reports = append(reports, result)
			if done(&result) || result.stops() {
				w.units = w.units[:len(reports)]
				return true
			}
		}
		return false
	})
	return reports, err
}

func (p *clusterPool) workloadOf(tasks []task) *workload {
	w := &workload{kind: keeping}
	for _, t := range tasks {
		switch t := t.(type) {
		case *expandTask:
			w.kind, w.stage = expanding, *t.stage
			w.units = append(w.units, t.To-t.From)
			if t.Depth == 0 {
				w.kind = admitting
			}
		case *keepTask:
			w.stage = *t.stage
			w.units = append(w.units, t.Sheet.Words/leastRowWords)
		case *linkTask:
			w.kind, w.stage = linking, *t.stage
			w.units = append(w.units, t.Sheet.Words/leastRowWords)
		}
	}
	w.allStates = w.stage.States
	switch w.kind {
	case expanding:
		from, to := tasks[0].(*expandTask).From, tasks[len(tasks)-1].(*expandTask).To
		w.stage.States = spansBetween(w.allStates, from, to)
	case linking:
		w.allStates = nil
	default:
		w.stage.States = nil
	}
	w.add = func(o *order, i int) {
		switch t := tasks[i].(type) {
		case *expandTask:
			o.Expand = append(o.Expand, expandTask{Index: t.Index, From: t.From, To: t.To, Initial: t.Initial})
		case *keepTask:
			o.Keep = append(o.Keep, keepTask{sifted: t.sifted, FirstNumber: t.FirstNumber})
		case *linkTask:
			o.Link = append(o.Link, linkTask{sifted: t.sifted, Atoms: t.Atoms, Disagreement: t.Disagreement})
		}
	}
	return w
}

// spansBetween returns the spans that have the states from one number up to another.
func spansBetween(spans []span, from, to int) []span {
	return spans[spanOf(spans, from) : spanOf(spans, to-1)+1]
}

func (p *clusterPool) sift(ctx context.Context, round int, tasks []disk.Sift) ([]disk.Sifted, error) {
	w := &workload{kind: sifting, stage: stage{Round: round}}
	w.add = func(o *order, i int) { o.Sift = append(o.Sift, tasks[i]) }
	for _, t := range tasks {
		words := 0
		for _, offers := range t.Offers {
			words += offers.Words
		}
		w.units = append(w.units, words/offerWords)
	}
	count := p.countOrders(w)
	if count == 0 {
		started := time.Now()
		results, err := p.pool.sift(ctx, round, tasks)
		p.learn(w, time.Since(started).Seconds())
		return results, err
	}
	var results []disk.Sifted
	err := p.send(ctx, w, count, func(r *reply) (stop bool) {
		results = append(results, r.Sifted...)
		return false
	})
	return results, err
}

// send has the cluster do a phase in at most count orders, and shows take their replies until it says to stop.
func (p *clusterPool) send(ctx context.Context, w *workload, count int, take func(*reply) (stop bool)) error {
	orders, files, err := p.writeOrders(w, count)
	if err != nil {
		return err
	}
	p.orders += len(orders)
	if p.phases >= mostLegPhases || p.orders >= mostLegOrders {
		p.job.options.Disk.Every = 0 // a checkpoint is due, and that ends the leg
	}
	tickets, err := p.cluster.Run(ctx, orders)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err == nil && len(tickets) != len(orders) {
		err = fmt.Errorf("the cluster gave %d replies to %d orders", len(tickets), len(orders))
	}
	if err != nil {
		p.outage = err
		return err
	}
	parts, err := p.fetchReplies(tickets)
	if err != nil {
		return err
	}
	seconds := 0.0
	for _, part := range parts {
		var r reply
		if err := disk.ReadJSON(p.remote, part, &r); err != nil {
			return err
		}
		if err := r.err(); err != nil {
			return err
		}
		seconds += r.Seconds
		files = append(files, part.File)
		p.handover.Printed.add(r.Printed)
		if take(&r) {
			break
		}
	}
	p.learn(w, seconds)
	for _, name := range files {
		err = errors.Join(err, p.remote.Remove(name))
	}
	return err
}

// writeOrders cuts a phase into runs of tasks with about equal work. It returns their tickets, and the files that it wrote.
func (p *clusterPool) writeOrders(w *workload, count int) (tickets, files []string, err error) {
	p.phases++
	name := func(i int) string { return disk.Name(p.job.id, w.stage.Round, 2*p.phases+i, disk.Orders) }
	shared, err := disk.Write(p.remote, name(0), disk.JSONWords(w.stage), disk.JSONWords(w.allStates))
	if err != nil {
		return nil, nil, err
	}
	orders := slices.Repeat([]order{{Stage: shared[0], AllStates: shared[1], Partitions: p.job.partitions, Started: p.job.started}}, count)
	before, total := 0, w.total()+1
	for i, units := range w.units {
		middle := before + units/2 // a task goes to the order whose share of the work has its middle
		w.add(&orders[middle*count/total], i)
		before += units
	}
	var lists [][]uint64
	for _, o := range orders {
		if len(o.Expand)+len(o.Sift)+len(o.Keep)+len(o.Link) > 0 {
			lists = append(lists, disk.JSONWords(o))
		}
	}
	parts, err := disk.Write(p.remote, name(1), lists...)
	if err != nil {
		return nil, nil, err
	}
	for _, part := range parts {
		tickets = append(tickets, ticket{part, w.stage.Round}.String())
	}
	return tickets, []string{name(0), name(1)}, p.remote.Flush()
}

func (p *clusterPool) fetchReplies(tickets []string) (parts []disk.Part, err error) {
	for _, text := range tickets {
		at, err := parseTicket(text)
		if err != nil {
			return nil, err
		}
		parts = append(parts, at.Part)
	}
	return parts, p.remote.Fetch(parts)
}
