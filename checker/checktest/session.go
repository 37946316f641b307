package checktest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/suite"
)

// session is one system under test.
type session struct {
	suite  *suite.Suite
	target checker.Target
	failed *failures
}

// calls counts how often each running test has opened a system.
var calls sync.Map // *testing.T to int

func countCall(t *testing.T) program.Call {
	before, known := calls.LoadOrStore(t, 0)
	if !known {
		t.Cleanup(func() { calls.Delete(t) })
	}
	calls.Store(t, before.(int)+1)
	return program.Call{Test: t.Name(), Number: before.(int) + 1}
}

// with opens a system for a test, and calls do. In a process that Lockstep has
// started to reach a system, it only offers this one, and lets the test go on to any others.
func with(t *testing.T, system checker.System, options []Option, stages []verdict.Stage, do func(*session)) {
	t.Helper()
	tree, err := module.Find()
	if err != nil {
		t.Fatal(err)
	}
	call := countCall(t)
	target := checker.Target{
		Dir: tree.Dir, Package: ownPackage(), Test: call.Test, Call: call.Number, Tags: buildSetting("-tags"),
		Real: *onReal, Deep: *deep, Explore: *explore, Seed: *seed, Out: outFolder(),
	}
	for _, option := range options {
		option(&target)
	}
	if len(stages) > 0 {
		call.Purpose = fmt.Sprint(stages, target.Real, target.Addresses, target.Deep, target.Explore, target.Seed, target.Timeout)
	}
	if program.Serve([]checker.System{system}, tree, call) {
		t.Skip("Lockstep started this process, and has its answer")
	}
	if child.WasAsked() {
		return
	}
	reportTest(t)
	explores := target.Explore && system.Explore
	if !target.Real && !system.Timing.RealTime && (explores || system.Timing.Seams) && handOver(t) {
		return
	}
	opened, err := suite.Open(system, suite.OptionsFor(target, system, module.At(target.Dir)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := opened.Close(); err != nil {
			t.Error(err)
		}
	})
	if err := program.CheckOwnBuild(t.Context(), target, opened.Catalog.Manifest); err != nil {
		t.Fatal(err)
	}
	_, err = opened.Binding(t.Context())
	if err != nil && os.Getenv("CI") == "" && !*onReal {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := &session{suite: opened, target: target, failed: failuresOf(t, system.Name)}
	if *replayFile != "" {
		s.replayAsked(t)
		return
	}
	do(s)
}

func run(t *testing.T, system checker.System, options []Option, stages ...verdict.Stage) {
	t.Helper()
	with(t, system, options, stages, func(s *session) {
		t.Helper()
		// An audit that runs a library's own tests has just verified the first system of the test that it was given.
		if s.target.Call > 1 || s.target.Test != os.Getenv(program.VerifiedVariable) {
			s.run(t, stages)
		}
	})
}

func (s *session) run(t *testing.T, stages []verdict.Stage) {
	t.Helper()
	if *update && slices.Contains(stages, verdict.StageCounterexamples) {
		s.refresh(t)
	}
	checks := lists.Where(s.suite.Checks(), func(c verdict.Check) bool { return slices.Contains(stages, c.Stage) })
	if len(checks) == 0 {
		t.Fatalf("%s has nothing for the stage %s to check", s.suite.System.Name, stages[0])
	}
	for _, planned := range checks {
		t.Run(string(planned.Stage)+"/"+planned.Name, func(t *testing.T) {
			c, _ := s.suite.Run(t.Context(), planned.ID()) // bad input has failed the check
			if c.Files[save.Schedule] != nil {
				c = s.shrink(t.Context(), c)
			}
			if c.Stage == verdict.StageCounterexamples && c.Result == verdict.Fail && c.Replay == nil {
				c.Notes = append(c.Notes, "-lockstep.update derives the stored traces again")
			}
			c.Repeat = repeat(t)
			save.Failures{Out: s.target.Out, Seed: s.target.Seed}.Keep(&c, s.suite.Options.Backend())
			conclude(t, c, s.failed.show)
		})
	}
}

// shrink runs a workload that failed again in a child process, which shrinks its plan.
// Doing that here would mean setting rapid's global flags under the user's other tests.
func (s *session) shrink(ctx context.Context, failed verdict.Check) verdict.Check {
	if w, err := program.Open(s.target); err == nil {
		defer w.Close()
		again, _ := w.Self().Verify(ctx, program.Verification{Root: s.target.Dir, Only: []string{failed.ID()}})
		if again != nil && again.Checks[0].Files[save.Schedule] != nil {
			return again.Checks[0]
		}
	}
	failed.Notes = append(failed.Notes, "the plan is not shrunk, since it did not fail again in a process of its own")
	return failed
}

func (s *session) refresh(t *testing.T) {
	t.Helper()
	for _, stored := range s.suite.Catalog.Manifest.StoredTraces() {
		change, err := s.suite.Catalog.Refresh(t.Context(), stored)
		if err != nil {
			t.Errorf("%s: %v", stored.Path, err)
		} else if change != "" {
			t.Logf("%s: %s", stored.Path, change)
		}
	}
}

// conclude puts a check in the report, and shows it.
func conclude(t *testing.T, c verdict.Check, show func(*testing.T, verdict.Check)) {
	t.Helper()
	c.Repeat = ""
	if c.Result != verdict.Pass {
		c.Repeat = repeat(t)
	}
	reportCheck(c)
	show(t, c)
}

// show fails the test unless the check passed: an incomplete one is no pass.
func show(t *testing.T, c verdict.Check) {
	t.Helper()
	if c.Result == verdict.Pass {
		fmt.Fprintln(t.Output(), strings.Join(append([]string{c.Summary}, c.Notes...), "\n"))
		return
	}
	c.Repeat = repeat(t)
	fmt.Fprint(t.Output(), c.ShortFailure())
	t.Fail()
}

func outFolder() string {
	tree, _ := module.Find() // outside a module, out/ is in the working directory
	return cmp.Or(*out, filepath.Join(tree.Dir, "out"))
}
