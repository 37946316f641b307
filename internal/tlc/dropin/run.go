// Package dropin stands in for TLC: it takes TLC's command line, and answers with TLC's messages and exit statuses.
//
// Tools match TLC's messages by code and by wording, so those are an interface, and not ours to improve.
// Causes and notes are in our own words. Only a complete search that found nothing gets TLC's message of success.
package dropin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model"
)

// run is one run of the command.
type run struct {
	*settings
	out   *printer
	model *model.Model

	started      time.Time
	nextProgress time.Time

	initialGenerated, initialDistinct int
}

// Run does what TLC would do with these arguments, and returns its exit status.
func Run(ctx context.Context, args []string, version string, stdout io.Writer) int {
	out := &printer{out: stdout}
	s, err := parse(args)
	if err != nil {
		out.tool = slices.Contains(args, "-tool")
		out.message(codeUsage, failure, "%v\nRun 'lockstep tlc -help' for usage.", err)
		return exitUsage
	}
	out.tool = s.tool
	out.noWarnings = s.noWarnings
	out.suppressed = s.suppressed
	r := &run{settings: s, out: out, started: time.Now()}
	r.nextProgress = r.started.Add(firstProgress)
	r.announce(version)
	defer r.finish()
	status := r.load()
	if status != exitSuccess {
		return status
	}
	status, err = r.check(ctx)
	if err != nil {
		out.message(codeGeneral, failure, "%v", err)
		return cmp.Or(status, exitOther)
	}
	return status
}

func (r *run) announce(version string) {
	r.out.message(codeVersion, information, "TLC2 Version of Lockstep %s", version)
	workers := plural.Count(r.workers(), "worker")
	if r.simulate {
		r.out.message(codeSimulateMode, information, "Running Random Simulation with seed %d with %s on %d cores (Lockstep).",
			r.search.Seed, workers, runtime.NumCPU())
		return
	}
	r.out.message(codeSearchMode, information, "Running breadth-first search Model-Checking with seed %d with %s on %d cores (Lockstep).",
		r.search.Seed, workers, runtime.NumCPU())
}

// check searches and reports. Its error is about the files that it was asked to write.
func (r *run) check(ctx context.Context) (status int, err error) {
	err = r.protectInputs()
	if err != nil {
		return exitOther, err
	}
	r.search.Output = r.out
	if r.userFile != "" {
		file, createErr := os.Create(r.userFile)
		if createErr != nil {
			return exitOther, createErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		r.search.Output = file
	}
	dump, err := r.openDump()
	if err != nil {
		return exitOther, err
	}
	r.search.Initialized = r.showInitialStates
	r.search.Progress = r.showProgressIfDue
	r.out.message(codeComputingInit, information, "Computing initial states...")
	r.search.Profile = r.coverage && !r.simulate
	result := r.model.Check(ctx, r.search)
	result.BlameContext(ctx)
	status = r.showFindings(ctx, result)
	err = errors.Join(dump.close(), r.dumpTraces(result))
	r.showFigures(result)
	return status, err
}
