package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/save"
)

// retraceTime bounds the search for the steps that lead to a crash.
const retraceTime = 30 * time.Second

// CodeStages are those that run the library, the cheapest first.
var CodeStages = []verdict.Stage{verdict.StageCounterexamples, verdict.StageHistories, verdict.StageConformance}

// Verification says which checks [Program.Verify] runs, and who hears of them.
type Verification struct {
	Systems []string // empty for all
	Root    string   // of the specs and traces; empty for the program's own
	// Only selects checks by STAGE or STAGE/NAME, either of which may follow SYSTEM/. Empty selects all.
	Only []string
	// Stages, if there are any, are all that is run, and in this order.
	Stages []verdict.Stage
	// UntilFailure stops at the first failure, and does not shrink it.
	UntilFailure bool

	Failures save.Failures
	// Planned, if not nil, hears of all the checks before any runs. Finished, if not nil, hears of each result, in that order.
	Planned  func(verdict.Checks)
	Finished func(verdict.Check)
}

// verifier is one call of Verify, which may take several processes.
type verifier struct {
	program *Program
	options Verification

	backends map[string]string // by system
	checks   verdict.Checks    // as planned; one with no result has not ended
	running  []string          // the IDs of those that have started, and run the code
	reported int               // how many have gone to options.Finished
}

// Verify runs checks. If the code crashes, the check that ran it fails, and the others go on in a new process.
// An error is an interrupt, a kill from outside, or bad input. If checks ran, the report comes with it.
func (p *Program) Verify(ctx context.Context, options Verification) (*verdict.Report, error) {
	v := &verifier{program: p, options: options}
	unexplained, err := v.runAll(ctx)
	if v.backends == nil {
		return nil, cmp.Or(err, unexplained)
	}
	cause := "not finished, since the run ended at another check"
	if ctx.Err() != nil || errors.Is(err, verdict.ErrIncomplete) {
		cause = endOfRun(ctx, "", "", err).Cause
	}
	for _, c := range v.checks.With("") {
		c.Result = verdict.Incomplete
		c.Cause = cause
		v.finish(c)
	}
	if unexplained != nil {
		crash := endOfRun(ctx, v.checks[0].System, "crash", unexplained)
		v.checks = append(v.checks, crash)
		v.finish(crash)
	}
	backend := strings.Join(lists.Distinct(slices.Collect(maps.Values(v.backends))), "+")
	return &verdict.Report{Result: v.checks.Result(), Seed: p.target.Seed, Backend: backend, Checks: v.checks}, err
}

// runAll starts one process after another, for as long as they crash. It returns a crash that no check was blamed for, if there was one.
func (v *verifier) runAll(ctx context.Context) (unexplained, err error) {
	oneAtATime := v.options.UntilFailure
	for {
		v.running = nil
		err := v.program.ask(ctx, v.request(oneAtATime), v.hear)
		if !child.IsCrash(err) {
			return unexplained, err
		}
		if len(v.running) != 1 {
			// Any of the checks that overlapped may be at fault, so run them again, apart.
			if oneAtATime || len(v.running) == 0 {
				return err, nil
			}
			unexplained = fmt.Errorf("while %s ran, %w", lists.Join(v.running), err)
			oneAtATime = true
			continue
		}
		unexplained = nil
		oneAtATime = true
		blamed, _ := v.checks.Find(v.running[0])
		blamed.Result, blamed.Cause = verdict.Of(err)
		// A crash skips the cleanup, which matters on a real server.
		goOn := v.backends[blamed.System] != "real" && !v.options.UntilFailure
		if goOn {
			blamed.Files = v.retrace(ctx, blamed)
		}
		v.finish(blamed)
		if !goOn {
			return nil, nil
		}
	}
}

func (v *verifier) request(oneAtATime bool) request {
	o := v.options
	q := &verifyRequest{Only: o.Only, Stages: o.Stages, UntilFailure: o.UntilFailure, OneAtATime: oneAtATime}
	for _, c := range v.checks {
		if c.Result != "" {
			c.Replay = nil // it is large, and no other check reads it
			q.Known = append(q.Known, c)
		}
	}
	return request{Systems: o.Systems, Root: o.Root, Verify: q}
}

func (v *verifier) hear(e event) {
	switch {
	case e.Backends != nil && v.backends == nil:
		v.backends = e.Backends
		v.checks = e.Planned
		if v.options.Planned != nil {
			v.options.Planned(e.Planned)
		}
	case e.Started != nil && e.Started.Stage != verdict.StageModel:
		v.running = append(v.running, e.Started.ID())
	case e.Finished != nil:
		v.running = lists.Without(v.running, []string{e.Finished.ID()})
		v.finish(e.finished())
	}
}

// finish takes a check's result, and reports those that are next in order.
func (v *verifier) finish(c verdict.Check) {
	v.options.Failures.Keep(&c, v.backends[c.System])
	v.checks[slices.IndexFunc(v.checks, func(planned verdict.Check) bool { return planned.ID() == c.ID() })] = c
	for v.reported < len(v.checks) && v.checks[v.reported].Result != "" {
		if v.options.Finished != nil {
			v.options.Finished(v.checks[v.reported])
		}
		v.reported++
	}
}

// retrace returns the trace or schedule on which a check crashes again, if it does. Sending every
// step before it is taken would slow each run for the sake of a rare crash, so only this run does it.
func (v *verifier) retrace(ctx context.Context, c verdict.Check) map[string][]byte {
	if c.Stage == verdict.StageCounterexamples {
		return nil // its trace is stored already
	}
	ctx, cancel := context.WithTimeout(ctx, retraceTime)
	defer cancel()
	files := map[string][]byte{}
	q := request{Systems: []string{c.System}, Root: v.options.Root, Verify: &verifyRequest{Only: []string{c.ID()}, Ahead: true}}
	quiet := *v.program
	quiet.target.Progress = nil // the user has seen the crash
	if err := quiet.ask(ctx, q, func(e event) { maps.Copy(files, e.Files) }); !child.IsCrash(err) {
		return nil
	}
	return files
}
