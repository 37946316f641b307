// Package stress runs a system's workloads for a long time, under the faults that
// its back end offers, and watches the process for leaks.
package stress

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/campaign"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/save"
)

// Options sizes each system's campaign. Set Runs, For or both: the first limit ends it.
type Options struct {
	Runs int // of each workload, over all shards
	For  time.Duration
	// Shard and Shards select one part of the campaign, from 1 to Shards. The parts
	// of one seed's campaign share no run, and together make the whole. Both are 0 for the whole.
	Shard, Shards int

	// Repeat, if not nil, returns a command that repeats a check that did not pass.
	Repeat func(verdict.Check) string
	// Started, if not nil, hears of each campaign before it starts, and Finished of each check.
	Started  func(system string)
	Finished func(verdict.Check)
}

// Report is the outcome of [Run].
type Report struct {
	verdict.Report
	Campaigns []verdict.Campaign `json:"campaigns"`
}

// Run plays plans on each of the target's systems, until a limit or the first failure, which it shrinks and saves.
// It builds the target's test, and runs it in a child process. The error is bad input.
func Run(ctx context.Context, target checker.Target, o Options) (*Report, error) {
	if o.Runs < 0 || o.For < 0 || o.Runs == 0 && o.For == 0 {
		return nil, errors.New("a campaign needs a number of runs or a duration above zero")
	}
	size := campaign.Size{Runs: o.Runs, For: o.For, Shard: cmp.Or(o.Shard, 1), Shards: cmp.Or(o.Shards, 1)}
	if size.Shard < 1 || size.Shard > size.Shards {
		return nil, errors.New("a shard is I/N, with I from 1 to N, such as 2/4")
	}
	w, err := program.Open(target)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	p, err := programOf(ctx, w)
	if err != nil {
		return nil, err
	}
	systems, err := p.Selected(ctx, target.Dir)
	if err != nil {
		return nil, err
	}
	report := &Report{Report: verdict.Report{Seed: target.Seed}}
	for _, system := range systems {
		if o.Started != nil {
			o.Started(system.Name)
		}
		part, figures, err := p.Stress(ctx, system.Name, size, save.Failures{Out: target.Out, Seed: target.Seed, Repeat: o.Repeat})
		if err != nil {
			return nil, err
		}
		report.Add(part)
		report.Campaigns = append(report.Campaigns, figures)
		for _, c := range part.Checks {
			if o.Finished != nil {
				o.Finished(c)
			}
		}
		if ctx.Err() != nil {
			report.Result = report.Result.And(verdict.Incomplete)
			break
		}
	}
	return report, nil
}

// programOf builds the package that the target names, if it names one.
func programOf(ctx context.Context, w *program.Workspace) (*program.Program, error) {
	if w.Target.Package == "" {
		return w.SelfOrInstrumented(ctx)
	}
	p, err := w.BuildUnchanged(ctx)
	if err != nil {
		return nil, err
	}
	_, err = p.Catalogs(ctx) // it must be built from its libraries
	return p, err
}
