package workload_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/systems"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/parallel"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/internal/workload"
)

var repeats = flag.Int("repeats", 5, "how often to repeat one run of each workload")

// TestUnderTheScheduler runs its subtests in an instrumented build of itself.
func TestUnderTheScheduler(t *testing.T) {
	if sched.Available() {
		t.Run("a seed fixes the run", aSeedFixesTheRun)
		t.Run("a fault is shrunk and replayed", aFaultIsShrunkAndReplayed)
		t.Run("ends", ends)
		return
	}
	if testing.Short() {
		t.Skip("it builds the test again")
	}
	w, err := program.Open(checker.Target{Dir: "../..", Package: "./internal/workload", Test: t.Name()})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	instrumented, err := w.Instrumented(t.Context(), program.Source{})
	if err != nil {
		t.Fatal(err)
	}
	output, err := exec.CommandContext(t.Context(), instrumented.Executable(), "-test.v", "-test.run="+t.Name(), fmt.Sprint("-repeats=", *repeats)).CombinedOutput()
	if err != nil || strings.Count(string(output), "--- PASS") != 4 {
		t.Errorf("%v\n%s", err, output)
	}
}

func runners(t *testing.T, system checker.System, explore bool) (all []*workload.Runner) {
	t.Helper()
	s, err := suite.Open(system, suite.Options{Tree: module.At("../.."), Seed: 1, Explore: explore, InChild: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range s.Workloads() {
		r, err := s.Runner(t.Context(), w)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

// The first run of each also fills the process's caches, which must not change it.
func aSeedFixesTheRun(t *testing.T) {
	for _, system := range systems.All() {
		for _, r := range runners(t, system, true) {
			var mu sync.Mutex
			seen := map[string]bool{}
			parallel.Each(3, *repeats, func(int) bool {
				trial, err := r.Trial(t.Context(), 3)
				if err != nil {
					t.Error(err)
					return false
				}
				mu.Lock()
				defer mu.Unlock()
				seen[trial.Events()] = true
				return true
			})
			if ways := slices.Collect(maps.Keys(seen)); len(ways) > 1 {
				const width = 300
				t.Errorf("%s/%s went %d ways, such as\n%s\nand\n%s", system.Name, r.Workload.Name, len(ways),
					clip.Apart(ways[0], ways[1], width), clip.Apart(ways[1], ways[0], width))
			}
		}
	}
}

// runnerOf makes a function the only workload of some system.
func runnerOf(t *testing.T, explore bool, run func(buyers int) error) *workload.Runner {
	t.Helper()
	system := systems.All()[0]
	system.Histories = []checker.History{checker.Workload[int, int]{
		Name:  "shop",
		Draw:  func(t *rapid.T, _ checker.Scope) int { return rapid.IntRange(1, 9).Draw(t, "buyers") },
		Run:   func(_ *checker.Env, buyers int) (int, error) { return 0, run(buyers) },
		Judge: func(*checker.Env, int) error { return nil },
	}}
	return runners(t, system, explore)[0]
}

func checkThenAct(buyers int) error {
	var mu sync.Mutex
	var group sync.WaitGroup
	stock := 1
	for range buyers {
		group.Go(func() {
			mu.Lock()
			left := stock > 0
			mu.Unlock()
			mu.Lock()
			defer mu.Unlock()
			if left {
				stock--
			}
		})
	}
	group.Wait()
	if stock < 0 {
		return errors.New("oversold")
	}
	return nil
}

func aFaultIsShrunkAndReplayed(t *testing.T) {
	r := runnerOf(t, true, checkThenAct)
	var c verdict.Check
	err := r.Check(t.Context(), &c, 100)
	if err == nil || !strings.Contains(err.Error(), "with 1 preemption:") || !strings.Contains(err.Error(), "preempted before Mutex.Lock") {
		t.Fatalf("got %v", err)
	}
	if strings.Contains(err.Error(), "internal/sandbox") {
		t.Errorf("the cause has the steps that tidy up after the run: %v", err)
	}
	schedule, err := workload.ReadSchedule(c.Files[save.Schedule])
	if err != nil {
		t.Fatal(err)
	}
	replay, err := r.Replay(t.Context(), *schedule)
	if err != nil || replay.Result != verdict.Reproduced || !strings.HasPrefix(replay.Cause, "run 1 ") {
		t.Errorf("got %+v, %v", replay, err)
	}

	// A build that cannot follow the saved order does not vouch for it.
	replay, err = runnerOf(t, false, func(int) error { return nil }).Replay(t.Context(), *schedule)
	if err != nil || replay.Result != verdict.Undecided {
		t.Errorf("without the scheduler: %+v, %v", replay, err)
	}
}

func ends(t *testing.T) {
	for want, run := range map[string]func(){
		"fail: panic: no":    func() { go panic("no"); select {} },
		"fail: leak":         func() { go func() { select {} }() },
		"fail: hang":         func() { select {} },
		"incomplete: only 0": func() { _ = exec.Command("go", "version").Run() },
	} {
		r := runnerOf(t, true, func(int) error { run(); return nil })
		result, cause := verdict.Of(r.Check(t.Context(), &verdict.Check{}, 1))
		if got := string(result) + ": " + cause; !strings.HasPrefix(got, want) {
			t.Errorf("want %s, got %s", want, got)
		}
	}
}

func TestAPlainBuildSaysThatItDidNotExplore(t *testing.T) {
	var c verdict.Check
	err := runnerOf(t, true, func(int) error { return nil }).Check(t.Context(), &c, 3)
	if err != nil || len(c.Notes) != 1 || !strings.HasPrefix(c.Notes[0], "no goroutine schedules were explored") {
		t.Errorf("got %v, with the notes %q", err, c.Notes)
	}
}
