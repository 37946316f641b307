package search

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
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

// A runner's memory divided by one of these is the most that goes to that use.
const (
	cacheShare       = 4
	openSheetShare   = 8
	initialFileShare = 16
)

func (j *job) emptyRunner(ctx context.Context, bytes int) *runner {
	budget := flat.NewBudget(int64(bytes))
	budget.Tight = true
	options := j.options
	options.Workers = 1
	r := &runner{job: j, bytes: bytes, release: budget.StopWith(ctx)}
	r.searcher = &searcher{options: options, run: eval.NewRun(j.analysis, budget, options.Settings)}
	r.run.CacheBytes = bytes / cacheShare
	r.run.Started = j.started
	return r
}

// equip readies a runner whose searcher has been configured.
func (r *runner) equip() {
	heap := r.workers[0].Heap
	f := format{variables: r.layout.variables, hasView: r.plan.View != nil, linked: isLinked(r.plan)}
	r.archive = &archive{
		format: f, store: r.job.store, heap: heap, budget: r.run.Budget,
		opened: map[disk.Part][]sheet{}, mostBytes: r.bytes / openSheetShare,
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
