package search

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/standard"
	"github.com/lockstep/lockstep/model/internal/value"
)

// job is what all tasks of a search on disk have in common.
type job struct {
	analysis   *eval.Analysis
	options    Options
	store      disk.Store
	id         string
	partitions int
	started    time.Time
	plan       *eval.Plan // for its shape, which every runner's must have
}

// isLinked reports whether a search must know which state each candidate is, and not only whether it is new.
func isLinked(plan *eval.Plan) bool { return len(plan.Liveness) > 0 || comparesMerged(plan) }

// runner runs tasks, one at a time. It is a searcher with one worker and a store of its own, whose
// rows hold only what the task in hand needs. Values are never freed, so a runner that fills up is replaced.
type runner struct {
	*searcher
	job     *job
	bytes   int         // that it may use
	release func() bool // ends its watch on the context

	writer  sheetWriter
	initial *flat.Rows[value.ID]
	serials []uint64   // of the states that are being expanded
	offers  [][]uint64 // by partition
	words   []uint64   // a file that is being written or read
	isUsed  bool
}

func (j *job) emptyRunner(ctx context.Context, bytes int) *runner {
	budget := flat.NewBudget(int64(bytes))
	budget.Tight = true
	options := j.options
	options.Workers = 1
	r := &runner{job: j, bytes: bytes, release: budget.StopWith(ctx)}
	r.searcher = &searcher{options: options, run: eval.NewRun(j.analysis, budget, options.Settings)}
	r.run.CacheBytes = bytes / 4
	r.run.Started = j.started
	return r
}

// equip readies a runner whose searcher has been configured.
func (r *runner) equip() {
	heap := r.workers[0].Heap
	f := format{variables: r.layout.variables, hasView: r.plan.View != nil, linked: isLinked(r.plan)}
	r.archive = &archive{
		format: f, store: r.job.store, heap: heap, budget: r.run.Budget,
		opened: map[disk.Part][]sheet{}, mostBytes: r.bytes / 8,
	}
	r.archive.reader = value.NewReader(heap, r.archive.tableOn)
	r.writer = sheetWriter{format: f, packer: value.NewPacker(heap)}
	r.initial = flat.NewRows[value.ID](r.run.Budget, f.variables)
	r.offers = make([][]uint64, r.job.partitions)
	r.chunks = []*chunk{r.newChunk()}
}

// newRunner returns a runner that prints nothing.
func (j *job) newRunner(ctx context.Context, bytes int, tuned bool) (*runner, error) {
	r := j.emptyRunner(ctx, bytes)
	r.run.Output = nil
	w, err := newWorker(r.run, j.options.Only, tuned)
	if err != nil {
		r.release()
		return nil, failed(err).err
	}
	w.searcher, r.plan, r.workers = r.searcher, w.plan, []*worker{w}
	if f := r.configure(); f != nil {
		r.release()
		return nil, f.err
	}
	r.equip()
	return r, nil
}

// newFastRunner uses tuned code, unless the spec is so large that such code numbers the actions in another way.
func (j *job) newFastRunner(ctx context.Context, bytes int) (*runner, error) {
	r, err := j.newRunner(ctx, bytes, true)
	if err == nil && !r.plan.Matches(j.plan) {
		r.release()
		r, err = j.newRunner(ctx, bytes, false)
	}
	if err == nil {
		r.run.Output = j.options.Output
	}
	return r, err
}

// task is work that needs an evaluator. Tasks and their reports are plain data. A task reads only
// files that it names, and if it is run again it writes the same states and makes the same report. Only with
// long values can the bytes differ, as they depend on what the runner has seen.
type task interface {
	// run may halt.
	run(r *runner, result *report) *failure
}

// stage is what the tasks of a round have in common.
type stage struct {
	// Search changes whenever the states so far may have been written anew.
	Search string
	Round  int
	Depth  int    // of the states that are expanded, or 0 while initial ones are admitted
	States []span // all so far, unless allStates is set
	// allStates, if not nil, reads the whole list. It may halt.
	allStates func() []span
}

// report is the result of a task. A failure is only flagged: its values mean nothing outside
// the runner, so whoever wants to show it runs the task again.
type report struct {
	Failed    bool
	Notes     []string
	Witnesses standard.Witnesses

	expanded           // of an expandTask
	States   []span    // that a keepTask wrote
	Links    disk.Part // the edges that a linkTask wrote
	// Disagreement is between states that the view merges.
	Disagreement string
}

// do runs a task. After an error, which says nothing about the spec, the runner is of no more use.
func (r *runner) do(t task) (result report, f *failure, err error) {
	w := r.workers[0]
	r.isUsed = true
	if err := w.Try(func() { f = t.run(r, &result) }); err != nil {
		return report{}, nil, failed(err).err
	}
	if f != nil && f.verdict == Incomplete {
		return report{}, nil, f.err
	}
	result.Failed = f != nil
	result.Notes = r.run.Notes()
	result.Witnesses = w.TakeWitnesses()
	return result, f, nil
}

// begin forgets the last task.
func (r *runner) begin(at *stage) {
	r.run.Stats.Diameter = at.Depth
	r.states.Reset()
	r.archive.reset(at)
}

// referBack lets the sheets for so many states refer to earlier ones for the parts of long values. Whoever reads such
// a part may have to open a file for it, so the more states share the cost of writing it again, the larger it must be.
func (r *runner) referBack(states int) { r.writer.packer.ReferTo(r.archive.reader, states) }

// addRow returns the index of a new row, which is to hold the state with this number.
func (r *runner) addRow(number int) uint32 {
	r.states.Grow(1)
	r.archive.numbers = append(r.archive.numbers, number)
	return uint32(r.states.Len() - 1)
}

func (r *runner) write(at *stage, index int, kind disk.Kind, lists ...[]uint64) []disk.Part {
	parts, err := disk.Write(r.job.store, disk.Name(r.job.id, at.Round, index, kind), lists...)
	orHalt(err)
	return parts
}

func (r *runner) read(part disk.Part, words []uint64) []uint64 {
	words, err := part.Append(r.job.store, words)
	orHalt(err)
	return words
}

// spanCutter writes states in sheets that are small enough to be read for the sake of one.
type spanCutter struct {
	*runner
	next  span
	spans []span
	ends  []int // of each in words
	// firstBytes is what the first state of the next sheet took. The others are likely to share much of that.
	firstBytes int
}

func (r *runner) cutSpans(first int) *spanCutter {
	r.words = r.words[:0]
	return &spanCutter{runner: r, next: span{First: first}}
}

func (c *spanCutter) add(row []value.ID, parent, serial int) {
	const sheetBytes = 128 << 10
	if c.next.Count == 0 {
		c.next.FirstSerial = serial
	}
	c.next.Count++
	c.writer.add(row, parent, serial)
	if c.next.Count == 1 {
		c.firstBytes = c.writer.bytes()
	}
	if c.writer.bytes() >= max(sheetBytes, 2*c.firstBytes) {
		c.cut()
	}
}

func (c *spanCutter) cut() {
	if c.next.Count == 0 {
		return
	}
	c.words = c.writer.finish(c.words)
	c.spans = append(c.spans, c.next)
	c.ends = append(c.ends, len(c.words))
	c.next = span{First: c.next.First + c.next.Count}
}

// flush puts the states that have been added in one file, and returns their spans.
func (c *spanCutter) flush(at *stage, index int) []span {
	c.cut()
	spans := c.spans
	if len(spans) == 0 {
		return nil
	}
	var lists [][]uint64
	start := 0
	for _, end := range c.ends {
		lists = append(lists, c.words[start:end])
		start = end
	}
	for i, part := range c.write(at, index, disk.States, lists...) {
		spans[i].Part = part
	}
	c.words, c.spans, c.ends = c.words[:0], nil, nil
	return spans
}

// writeInitial lists the initial states in files, as the tasks of depth 0 take them. It may halt.
func (r *runner) writeInitial() (spans []span) {
	w, cutter := r.workers[0], r.cutSpans(0)
	row := make([]value.ID, r.layout.width())
	files := 0
	w.Level = 0
	w.plan.Init.Each(func() bool {
		w.Poll()
		copy(r.layout.state(row), w.Next)
		cutter.add(row, orphan, 0)
		if 8*len(r.words) > r.bytes/16 {
			spans = append(spans, cutter.flush(&stage{}, files)...)
			files++
		}
		return true
	})
	return append(spans, cutter.flush(&stage{}, files)...)
}
