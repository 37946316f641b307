package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"sync"
	"time"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/standard"
)

// A search on disk goes in rounds, each over a depth or a part of one. A round's phases are made of
// tasks, which share nothing but files:
//
//	expand  for each batch of states: write the successors, and send their keys to the partitions
//	sift    for each partition of the keys: say which of them are new
//	keep    for each batch: number the new states, write them, and check them
//	link    for each batch, under a view or with liveness: compare merged states, and write the edges
//
// Only keys go to the partitions. States stay in the order in which one worker finds them, so they get
// the numbers of a search in memory, and with those its views' representatives, its draws and its traces.

// Disk steers a search on disk.
type Disk struct {
	Folder  string
	Every   time.Duration    // between checkpoints
	Resumed func(eval.Stats) // may be nil
	Shares
}

// Shares divide the work of a search on disk. None may change an answer.
type Shares struct {
	Partitions  int // of a new search
	RoundTasks  int // the most batches in a round
	TaskStates  int // the most states in a batch
	JoinedFiles int // how many small files are made into one, at least 2
	// RoundTrip is about what it costs to send a phase to a cluster. A shorter one is not sent, and with 0 all are.
	RoundTrip time.Duration
}

// DefaultShares are what all but tests use.
func DefaultShares() Shares {
	return Shares{Partitions: 64, RoundTasks: 128, TaskStates: 1 << 16, JoinedFiles: 32, RoundTrip: 100 * time.Millisecond}
}

// coordinator plans the rounds of a search on disk, and keeps its checkpoint.
type coordinator struct {
	checkpoint
	job
	name   string       // for messages
	folder *disk.Folder // nil on a cluster
	pool   executor
	// whenDue is called between rounds, when it is time for a checkpoint. An error ends the search.
	whenDue func() error
	// lead starts the search and ends it. In between it is nil, and the pool has the memory.
	lead *runner
	// The assumptions are checked once in a run. These are what the first lead was left with.
	registers  eval.Memory
	startNotes []string
	// atFailure has the counts up to a failure. It is never saved, as a search that resumes must meet the failure again.
	atFailure *checkpoint
	// suspects is nil until a round has failed.
	suspects *suspects

	batchStates     int // the most that are likely to fit a runner
	roundsThatFit   int // since batchStates was last lowered
	statesPerSecond int // about what one worker gets through
	pace            pace
	longestRound    time.Duration
	isSaved         bool
	saved           time.Time

	showing  sync.Mutex
	reported time.Time
	pending  int // states generated in the round so far
}

// firstStatesPerSecond is a guess, until a round has been timed.
const firstStatesPerSecond = 1 << 12

func halted(cause error) *failure { return failed(&eval.HaltError{Cause: cause}) }

func refused(err error) Outcome { return Outcome{Finding: Finding{Verdict: Error, Err: err}} }

// OnDisk is BreadthFirst with the states in a folder, whose checkpoint it resumes from if there is one.
func OnDisk(ctx context.Context, analysis *eval.Analysis, options Options) Outcome {
	if what := notOnDisk(options); what != "" {
		return refused(fmt.Errorf("--state-dir cannot be used with %s", what))
	}
	options.MaxMemory = cmp.Or(options.MaxMemory, math.MaxInt64)
	options.Inputs = new(standard.Inputs)
	if options.Output != nil {
		options.Output = &lockedWriter{to: options.Output}
	}
	const heldShare, mostHeld = 16, 64 << 20 // of the memory, for small files
	folder, err := disk.OpenFolder(options.Disk.Folder, int(min(options.MaxMemory/heldShare, mostHeld)))
	if err != nil {
		return refused(fmt.Errorf("--state-dir: %w", err))
	}
	defer folder.Close()
	c := newCoordinator(analysis, options, folder)
	c.name = "--state-dir"
	c.folder, c.whenDue = folder, c.save
	if err := c.resume(); err != nil {
		return refused(c.unusable(err))
	}
	c.id, c.partitions = c.ID, len(c.Seen)
	c.pool = newPool(&c.job)
	defer c.dropLead()
	outcome, isOver := c.outcome(ctx, c.search(ctx))
	c.tidy(&outcome, isOver)
	return outcome
}

func newCoordinator(analysis *eval.Analysis, options Options, store disk.Store) *coordinator {
	return &coordinator{
		job:             job{analysis: analysis, options: options, store: store, started: time.Now()},
		batchStates:     options.Disk.TaskStates,
		statesPerSecond: firstStatesPerSecond,
		longestRound:    options.Disk.Every,
		saved:           time.Now(),
		reported:        time.Now(),
	}
}

// notOnDisk names an option that needs all states in memory, or returns "".
func notOnDisk(o Options) string {
	switch {
	case o.Simulating:
		return "--simulate"
	case o.Continue:
		return "--continue"
	case o.Profile:
		return "--profile"
	case o.DOT != nil:
		return "--dot"
	case o.Visitor.State != nil:
		return "a Visitor"
	}
	return ""
}

var errSerial = errors.New("cannot check a spec whose actions or checks use registers or running counts " +
	"(TLCSet, TLCGet), write files or run programs")

var errUnlistedRegister = errors.New("an assumption put a value that cannot be listed in a register, " +
	"so it cannot be kept on disk for a postcondition or an ALIAS")

// lockedWriter is shared by runners, which have no lock in common.
type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(text)
}

func (c *coordinator) unusable(err error) error {
	return fmt.Errorf("cannot go on with the search in %s: %w; to start again, delete %s",
		c.options.Disk.Folder, err, filepath.Join(c.options.Disk.Folder, disk.CheckpointName))
}

func (c *coordinator) search(ctx context.Context) *failure {
	if f := c.start(ctx); f != nil || c.plan == nil {
		return f
	}
	for {
		if c.Next == c.End {
			if f := c.endDepth(ctx); f != nil || c.Next == c.Stats.Distinct {
				return f
			}
			c.Stats.Diameter++
			c.End = c.Stats.Distinct
		}
		if f := c.nextRound(ctx); f != nil {
			return f
		}
		if time.Since(c.saved) >= c.options.Disk.Every {
			if err := c.whenDue(); err != nil {
				return halted(err)
			}
			c.saved = time.Now()
		}
	}
}

// start checks the assumptions, and lists the initial states unless it resumes. It leaves plan nil if there is nothing to search.
func (c *coordinator) start(ctx context.Context) *failure {
	c.lead = c.emptyRunner(ctx, runnerBytes(c.options.MaxMemory, 1))
	if f := c.lead.prepare(); f != nil || c.lead.plan.Init == nil {
		return f
	}
	if c.lead.plan.Serial {
		return failed(fmt.Errorf("%s %w", c.name, errSerial))
	}
	c.lead.equip()
	c.lead.workers[0].Save(&c.registers)
	if plan := c.lead.plan; c.registers.IsPartial() && (len(plan.Postconditions) > 0 || plan.Alias != nil) {
		return failed(errUnlistedRegister)
	}
	c.startNotes = c.lead.notes
	if !c.isSaved {
		if f := c.listInitial(); f != nil {
			return f
		}
	} else if c.options.Disk.Resumed != nil {
		c.options.Disk.Resumed(c.Stats)
	}
	// A plan holds on to its store, so this one is made in an empty one.
	c.dropLead()
	if f := c.takeLead(ctx); f != nil {
		return f
	}
	c.plan = c.lead.plan
	c.dropLead()
	return nil
}

func (c *coordinator) listInitial() *failure {
	w := c.lead.workers[0]
	c.Fired = make([]int, len(w.plan.Actions))
	err := w.Try(func() { c.Initial = c.lead.writeInitial() })
	if err == nil && len(c.Initial) == 0 {
		err = w.noInitialState()
	}
	if err != nil {
		return failed(err)
	}
	c.End = countOf(c.Initial)
	c.count(report{Notes: c.lead.run.Notes()})
	return nil
}

// endDepth may be repeated, as a checkpoint can come just before it.
func (c *coordinator) endDepth(ctx context.Context) *failure {
	if c.Stats.Diameter > 0 {
		return c.checkLiveness(ctx)
	}
	if c.Stats.Distinct == 0 {
		return noneInBounds(c.plan)
	}
	// Their files go with the next checkpoint.
	c.Initial = nil
	c.Next, c.StrideEnd = 0, 0
	c.Stats.Initial = c.Stats.Distinct
	if c.options.Initialized != nil {
		c.options.Initialized(c.Stats.Generated, c.Stats.Distinct)
	}
	return nil
}

// nextRound plays a round, in smaller batches or on fewer workers if that is what it takes to fit in memory.
// After a failure it goes on until it has the one that a search in memory reports.
func (c *coordinator) nextRound(ctx context.Context) *failure {
	for {
		r := c.planRound(roundTime(ctx, c.longestRound))
		c.pending = 0
		err := c.play(ctx, r)
		if isMemoryLimit(err) && c.askForLess(r) {
			continue
		}
		if err != nil {
			return halted(err)
		}
		if r.failed != nil {
			c.suspects = c.suspectsOf(r)
			end := c.strideEnd()
			endsStride := r.isStride || r.plannedEnd == end && !r.wasCutShort()
			if endsStride {
				return c.reproduce(ctx, r, end)
			}
			continue
		}
		c.followStrides(r)
		if err := c.commit(r); err != nil {
			return halted(err)
		}
		c.learnFrom(r)
		if c.suspects == nil {
			return nil
		}
		if c.Next >= c.suspects.to {
			return halted(errNotRepeated)
		}
	}
}

// showProgress is called after each task.
func (c *coordinator) showProgress(done *report) {
	c.showing.Lock()
	defer c.showing.Unlock()
	c.pending += done.Generated
	if c.options.Progress != nil && time.Since(c.reported) >= progressEvery {
		c.reported = time.Now()
		stats := c.Stats
		stats.Generated += c.pending
		c.options.Progress(stats)
	}
}

// takeLead gives the pool's memory to a lead.
func (c *coordinator) takeLead(ctx context.Context) *failure {
	c.pool.empty()
	if c.lead != nil {
		return nil
	}
	lead, err := c.newRunner(ctx, runnerBytes(c.options.MaxMemory, 1), false)
	if err != nil {
		return halted(err)
	}
	c.lead, lead.notes = lead, c.startNotes
	return nil
}

func (c *coordinator) dropLead() {
	if c.lead != nil {
		c.lead.release()
		c.lead = nil
	}
}
