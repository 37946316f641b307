package program

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/campaign"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/instrument"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/testpattern"
	"github.com/lockstep/lockstep/internal/workload"
	"github.com/lockstep/lockstep/model/itf"
)

// Program is an executable that calls [Serve]. It is safe for concurrent use.
type Program struct {
	Source Source

	workspace *Workspace
	target    checker.Target
	lacks     []string         // the safeguards that were taken out
	binary    string           // empty for the running executable
	tool      *instrument.Tool // nil for a plain build
	dir       string           // for its temporary files
	heard     bool             // what it prints goes to the user. That of other builds mostly comes from bugs which were put there on purpose.
}

// Self returns the running executable: the lockstep command, or the test that the target names.
func (w *Workspace) Self() *Program {
	return &Program{workspace: w, target: w.Target, dir: w.Scratch, heard: true}
}

// OnRealIf returns the program, on the real back end if that is wanted, and otherwise on the target's.
func (p *Program) OnRealIf(wanted bool) *Program {
	other := *p
	other.target.Real = p.target.Real || wanted
	return &other
}

// Remove deletes a program that was built, before its workspace does.
func (p *Program) Remove() { _ = os.RemoveAll(p.dir) }

// Replay plays a trace against its catalog's specs, or runs a saved plan many times on the back end
// that it was drawn for. A crash is a divergence. The error is bad input.
func (p *Program) Replay(ctx context.Context, recorded catalog.Recorded) (*verdict.Replay, error) {
	files := recorded.Catalog
	q := request{Systems: []string{files.System()}, Root: files.Tree.Dir, Schedule: recorded.Schedule}
	unanswered := &verdict.Replay{Result: verdict.Undecided, System: files.System(), Without: p.lacks}
	if recorded.Trace != nil {
		q.Trace = itf.Marshal(recorded.Trace)
		unanswered.Property = recorded.Trace.Property
	} else {
		p = p.OnRealIf(recorded.Schedule.Scope.Real)
	}
	var answer *verdict.Replay
	err := p.ask(ctx, q, func(e event) { answer = e.Replay })
	if err == nil {
		return answer, nil
	}
	if child.IsCrash(err) {
		unanswered.Result = verdict.Diverged
	} else if ctx.Err() == nil && !errors.Is(err, verdict.ErrIncomplete) {
		return nil, err
	}
	unanswered.Cause = endOfRun(ctx, "", "", err).Cause
	return unanswered, nil
}

// Stress runs one system's campaign, and keeps its failures. The error is bad input.
func (p *Program) Stress(ctx context.Context, system string, size campaign.Size, failures save.Failures) (verdict.Report, verdict.Campaign, error) {
	figures := verdict.Campaign{System: system}
	var checks verdict.Checks
	var backend string
	err := p.ask(ctx, request{Systems: []string{system}, Root: p.target.Dir, Stress: &size}, func(e event) {
		switch {
		case e.Backends != nil:
			backend = e.Backends[system]
		case e.Sample != nil:
			p.workspace.Say("%-10s %s", system, e.Sample)
		case e.Finished != nil:
			checks = append(checks, e.finished())
		case e.Campaign != nil:
			figures = *e.Campaign
		}
	})
	if verdict.IsInputError(err) || err != nil && backend == "" {
		return verdict.Report{}, figures, err
	}
	if child.IsCrash(err) || err != nil && checks.Result() == verdict.Pass {
		checks = append(checks, endOfRun(ctx, system, "campaign", err))
	}
	for i := range checks {
		failures.Keep(&checks[i], backend)
	}
	return verdict.Report{Result: checks.Result(), Backend: backend, Checks: checks}, figures, nil
}

// endOfRun is the check for a process that ended early, where no other can be blamed.
func endOfRun(ctx context.Context, system, name string, err error) verdict.Check {
	c := verdict.Check{System: system, Stage: verdict.StageRun, Name: name}
	c.Result, c.Cause = verdict.Of(err)
	if ctx.Err() != nil {
		c.Result = verdict.Incomplete
		c.Cause = "interrupted"
	}
	return c
}

func (p *Program) ask(ctx context.Context, q request, hear func(event)) error {
	q.Target = p.target
	q.Lacks = p.lacks
	cmd, err := p.command(ctx, q.Root)
	if err != nil {
		return err
	}
	cmd.Env = p.environment()
	if p.target.Test != "" && q.asksForSystems() {
		cmd.Args = append(cmd.Args, "-test.v") // which shows what it skips
	}
	p.keepCounters(cmd)
	if p.heard && p.target.Progress != nil && !q.asksForSystems() {
		cmd.Stdout = withoutPass{p.target.Progress}
	}
	// A program has as long to start as a workload has to run.
	startLimit := workload.TimeoutFactor * cmp.Or(p.target.Timeout, checker.DefaultTimeout)
	err = child.Ask(ctx, cmd, startLimit, q, hear)
	if _, unanswered := errors.AsType[*child.NoAnswer](err); unanswered {
		folder := save.Nearby(p.workspace.tree().OnDisk(p.target.Package))
		name := strings.TrimSuffix(folder+":"+p.target.Test, ":")
		return verdict.InputErrorf("%s %w\nit must exist, and call checktest.Verify from the same release of Lockstep as this command; %s", name, err, tagsHint)
	}
	return err
}

// withoutPass drops the last line of a test's binary, which says PASS whatever the checks have found.
type withoutPass struct{ out io.Writer }

func (w withoutPass) Write(data []byte) (int, error) {
	_, err := w.out.Write(bytes.TrimSuffix(data, []byte("PASS\n")))
	return len(data), err
}

func (p *Program) command(ctx context.Context, root string) (*exec.Cmd, error) {
	var args []string
	if p.target.Test != "" {
		args = []string{"-test.run=" + testpattern.Only(p.target.Test)}
	}
	if p.binary != "" {
		cmd := child.Command(ctx, p.binary, args...)
		cmd.Dir = cmp.Or(root, p.target.Dir)
		if p.target.Test != "" {
			cmd.Dir = filepath.Join(cmd.Dir, p.target.Package) // as under go test
		}
		return cmd, nil
	}
	if p.target.Test != "" {
		args = append(args, OwnTestFlags()...)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := child.Command(ctx, self, args...)
	cmd.Args[0] = os.Args[0]
	return cmd, nil
}

// OwnTestFlags returns the flags that this test was given and a child may need. Those of go test
// are left out, since they would have the child write over this process's profiles.
func OwnTestFlags() []string {
	return lists.Where(os.Args[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-test.") })
}

// environment puts a child's temporary files where they are removed even after a crash, and makes a data race one.
func (p *Program) environment() []string {
	return append(os.Environ(), "TMPDIR="+p.dir, "GORACE="+os.Getenv("GORACE")+" halt_on_error=1")
}
