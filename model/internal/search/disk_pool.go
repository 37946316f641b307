package search

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/model/internal/crowd"
	"github.com/lockstep/lockstep/model/internal/disk"
)

// executor runs a search's tasks: a pool on this machine, or a clusterPool on many.
type executor interface {
	run(ctx context.Context, tasks []task, done func(*report) (enough bool)) ([]report, error)
	sift(ctx context.Context, round int, tasks []disk.Sift) ([]disk.Sifted, error)
	workers() int
	runnerBytes() int
	quota(allowed time.Duration) *quota
	narrow() bool
	empty()
}

// pool runs a search's tasks on this machine's cores.
type pool struct {
	job     *job
	bytes   int // for each runner
	desks   []desk
	filters *disk.Filters
}

// desk is what one goroutine keeps between tasks.
type desk struct {
	runner *runner // nil until one is needed
	sifter disk.Sifter
}

const (
	// leastWorkerBytes of the memory limit are set aside for each worker, which may leave cores idle.
	leastWorkerBytes = 32 << 20
	// mostRunnerBytes keeps a sheet's table within what a reference can address.
	mostRunnerBytes = 1<<31 - 1
)

// runnerBytes leaves half of the limit for the filters, for files that are being read or sifted, and for garbage.
func runnerBytes(limit int64, runners int) int {
	return int(min(max(limit/2/int64(runners), 1), mostRunnerBytes)) // to a budget, 0 is no limit
}

func newPool(j *job) *pool {
	workers := max(min(j.options.Workers, int(j.options.MaxMemory/leastWorkerBytes)), 1)
	return &pool{job: j, bytes: runnerBytes(j.options.MaxMemory, workers), desks: make([]desk, workers), filters: j.newFilters()}
}

func (p *pool) workers() int     { return len(p.desks) }
func (p *pool) runnerBytes() int { return p.bytes }

func (p *pool) quota(allowed time.Duration) *quota { return newQuota(allowed, p.bytes) }

func (j *job) newFilters() *disk.Filters {
	const share = 4 // of the limit; see runnerBytes
	return disk.NewFilters(int(j.options.MaxMemory / share))
}

func (d *desk) dropRunner() {
	if d.runner != nil {
		d.runner.release()
		d.runner = nil
	}
}

// empty frees the pool's memory, until it is used again.
func (p *pool) empty() {
	for i := range p.desks {
		p.desks[i].dropRunner()
		p.desks[i] = desk{}
	}
	p.filters = p.job.newFilters()
}

// narrow gives the memory to half as many workers, and reports whether there were several.
func (p *pool) narrow() bool {
	if len(p.desks) == 1 {
		return false
	}
	p.empty()
	p.desks = p.desks[:len(p.desks)/2]
	p.bytes = runnerBytes(p.job.options.MaxMemory, len(p.desks))
	return true
}

// do runs a task. It gives a flat.LimitError only if the task is too much for an empty runner.
func (p *pool) do(ctx context.Context, d *desk, t task) (result report, err error) {
	nearlyFull := p.bytes / 4 * 3
	if d.runner != nil && d.runner.run.Budget.Used() > nearlyFull {
		d.dropRunner()
	}
	if d.runner == nil {
		if d.runner, err = p.job.newFastRunner(ctx, p.bytes); err != nil {
			return report{}, err
		}
	}
	wasUsed := d.runner.isUsed
	result, _, err = d.runner.do(t)
	if err != nil {
		d.dropRunner()
	}
	if wasUsed && isMemoryLimit(err) {
		return p.do(ctx, d, t)
	}
	return result, err
}

// run returns the reports of the first of some tasks. It leaves out those after a failure
// that ends the search, and starts no more once done, which sees each report, has said that it is enough.
func (p *pool) run(ctx context.Context, tasks []task, done func(*report) (enough bool)) ([]report, error) {
	reports := make([]report, len(tasks))
	ran := make([]bool, len(tasks))
	err := crowd.Each(len(tasks), len(p.desks), func(goroutine, i int) (err error) {
		ran[i] = true
		reports[i], err = p.do(ctx, &p.desks[goroutine], tasks[i])
		isEnough := done(&reports[i])
		if err == nil && (isEnough || reports[i].stops()) {
			return crowd.ErrEnough
		}
		return err
	})
	for i := range reports {
		if !ran[i] {
			return reports[:i], err
		}
		if reports[i].stops() {
			return reports[:i+1], err
		}
	}
	return reports, err
}

func (p *pool) sift(ctx context.Context, _ int, tasks []disk.Sift) ([]disk.Sifted, error) {
	results := make([]disk.Sifted, len(tasks))
	err := crowd.Each(len(tasks), len(p.desks), func(goroutine, i int) (err error) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		d := &p.desks[goroutine]
		d.sifter.Filters = p.filters
		results[i], err = d.sifter.Do(p.job.store, &tasks[i])
		if d.sifter.Bytes() > p.bytes {
			d.sifter = disk.Sifter{} // or else each desk in turn would grow to the fullest partition
		}
		return err
	})
	return results, err
}
