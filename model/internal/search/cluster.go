package search

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/eval"
)

// A search on a cluster is a search on disk whose files are in a bucket. It goes in legs: a coordinator
// takes it from one checkpoint to the next, and has helpers on other machines carry out orders, which
// are groups of tasks. Whoever schedules legs and orders sees only tickets, which say where a part of a file is.
//
// A machine that was given up for dead may wake and go on. So each attempt at a leg or at an order
// writes files of its own, and they count only if the scheduler accepts the ticket that leads to them.

// Cluster runs orders on many machines.
type Cluster interface {
	disk.Bucket
	// Cores is about how many orders can run at once.
	Cores() int
	// Run has a Helper do each order, and returns their replies in the same order.
	Run(ctx context.Context, orders []string) (replies []string, err error)
}

// ticket is where a checkpoint, an order or a reply is.
type ticket struct {
	disk.Part
	Round int
}

func (t ticket) String() string {
	text, _ := json.Marshal(t) // it is plain data
	return string(text)
}

func parseTicket(text string) (t ticket, err error) {
	if err := json.Unmarshal([]byte(text), &t); err != nil {
		return ticket{}, fmt.Errorf("the ticket %.80q %w", text, disk.ErrDamaged)
	}
	return t, nil
}

// handover is what one leg leaves for the next.
type handover struct {
	Checkpoint                   *checkpoint
	Started                      time.Time
	BatchStates, StatesPerSecond int
	Pace                         pace
	Costs                        costs
	Printed                      printed
}

// printed keeps the start of what a spec prints.
type printed struct {
	Text  []byte
	IsCut bool
}

const mostPrinted = 1 << 20

func (p *printed) Write(text []byte) (int, error) {
	p.IsCut = p.IsCut || len(p.Text)+len(text) > mostPrinted
	if !p.IsCut {
		p.Text = append(p.Text, text...)
	}
	return len(text), nil
}

// add appends what was printed on another machine.
func (p *printed) add(more printed) {
	_, _ = p.Write(more.Text) // it never fails
	p.IsCut = p.IsCut || more.IsCut
}

var (
	errLegOver    = errors.New("the leg is over")
	errNoLiveness = errors.New("safety holds, but liveness was not checked: a search on a cluster checks only safety")
)

// leg is a coordinator's turn at a search on a cluster.
type leg struct {
	*coordinator
	remote   *disk.Remote
	helpers  *clusterPool
	handover handover
}

// Lead takes a search from a checkpoint, or from its start if that is "", to the next checkpoint or else to
// its outcome. An error is the cluster's or the bucket's, and the leg may be tried again.
func Lead(ctx context.Context, analysis *eval.Analysis, options Options, cluster Cluster, from string) (next string, outcome Outcome, err error) {
	if what := notOnDisk(options); what != "" {
		return "", refused(fmt.Errorf("a cluster cannot be used with %s", what)), nil
	}
	l := newLeg(analysis, options, cluster)
	defer l.dropLead()
	defer l.pool.empty()
	outcome, isDue := l.searchFrom(ctx, from)
	if isDue {
		next, err = l.handOver()
		return next, Outcome{}, err
	}
	// An outage may have caused the outcome, which then says nothing of the spec.
	if err := cmp.Or(l.remote.Outage(), l.helpers.outage); err != nil && ctx.Err() == nil {
		return "", Outcome{}, err
	}
	_, _ = cmp.Or(options.Output, io.Discard).Write(l.handover.Printed.Text) // Print ignores errors too
	return "", outcome, nil
}

// searchFrom returns the search's outcome, unless a checkpoint is due first.
func (l *leg) searchFrom(ctx context.Context, from string) (outcome Outcome, isDue bool) {
	if err := l.takeOver(from); err != nil {
		return refused(err), false
	}
	f := l.search(ctx)
	if f != nil && errors.Is(f.err, errLegOver) {
		return Outcome{}, true
	}
	outcome, _ = l.outcome(ctx, f)
	l.qualify(&outcome)
	return outcome, false
}

func newLeg(analysis *eval.Analysis, options Options, cluster Cluster) *leg {
	l := &leg{remote: disk.NewRemote(cluster, int(min(options.MaxMemory/8, 64<<20)))}
	options = forCluster(options, &l.handover.Printed)
	// Each partition costs a few requests in every round, but only so many cores can sift.
	const fewPartitions, mostPartitions = 32, 256
	cores := cluster.Cores()
	options.Disk.Partitions = max(min(options.Disk.Partitions, fewPartitions), min(cores, mostPartitions))
	options.Disk.RoundTasks = max(options.Disk.RoundTasks, 2*min(cores, mostOrders))
	l.coordinator = newCoordinator(analysis, options, l.remote)
	l.helpers = &clusterPool{pool: newPool(&l.job), cluster: cluster, remote: l.remote, handover: &l.handover}
	l.name = "a cluster"
	l.pool = l.helpers
	const tripsInRound = 100 // a shorter round would be spent waiting
	l.longestRound = max(l.longestRound, tripsInRound*options.Disk.RoundTrip)
	l.whenDue = func() error { return errLegOver }
	return l
}

// forCluster returns the options of a leg or a helper, each of which has one core.
func forCluster(options Options, output *printed) Options {
	options.SafetyOnly = true
	options.Workers = 1
	options.Output = output
	return options
}

// takeOver goes on from a checkpoint, or from the start if that is "". This attempt's files get names of their own.
func (l *leg) takeOver(from string) error {
	l.checkpoint = newCheckpoint(l.options)
	l.handover = handover{Checkpoint: &l.checkpoint, Started: l.started, BatchStates: l.batchStates, StatesPerSecond: l.statesPerSecond}
	if from != "" {
		if err := l.loadHandover(from); err != nil {
			return err
		}
	}
	l.ID = newID()
	l.id = l.ID
	l.partitions = len(l.Seen)
	l.started = l.handover.Started
	l.pace = l.handover.Pace
	l.batchStates = l.handover.BatchStates
	l.statesPerSecond = l.handover.StatesPerSecond
	return nil
}

// loadHandover reads what the last leg left, and discards the files that are spent.
func (l *leg) loadHandover(from string) error {
	at, err := parseTicket(from)
	if err == nil {
		err = disk.ReadJSON(l.store, at.Part, &l.handover)
	}
	if err != nil {
		return err
	}
	files := l.files()
	files[at.File] = true
	if err := l.remote.Resume(files, l.Round); err != nil {
		return err
	}
	l.isSaved = true
	// The assumptions are about to be checked again, and have printed already.
	before, resumed := l.handover.Printed, l.options.Disk.Resumed
	l.options.Disk.Resumed = func(stats eval.Stats) {
		l.handover.Printed = before
		if resumed != nil {
			resumed(stats)
		}
	}
	return nil
}

func (l *leg) handOver() (string, error) {
	l.handover.BatchStates = l.batchStates
	l.handover.StatesPerSecond = l.statesPerSecond
	l.handover.Pace = l.pace
	parts, err := disk.Write(l.store, disk.Name(l.ID, l.Round, 0, disk.Checkpoint), disk.JSONWords(&l.handover))
	if err == nil {
		err = l.remote.Flush()
	}
	if err != nil {
		return "", err
	}
	return ticket{parts[0], l.Round}.String(), nil
}

// qualify says what an outcome means on a cluster.
func (l *leg) qualify(o *Outcome) {
	if o.Verdict == OK {
		// The search has no more use for them, but a bucket that loses files is not to be trusted.
		if _, err := l.remote.Require(l.files()); err != nil {
			o.Verdict, o.Err = Error, err
		}
	}
	switch {
	case o.Verdict == OK && l.plan != nil && len(l.plan.SkippedLiveness) > 0:
		o.Verdict, o.Err = Incomplete, errNoLiveness
	case errors.Is(o.Err, disk.ErrDamaged):
		o.Verdict = Error
	case isMemoryLimit(o.Err):
		o.Err = errors.New("what has to be in memory at once does not fit: give the workers more --max-memory, or fewer --cores")
	}
	if l.handover.Printed.IsCut {
		o.Notes = append(o.Notes, fmt.Sprintf("only the first %d MiB of what the spec printed was kept", mostPrinted>>20))
	}
}
