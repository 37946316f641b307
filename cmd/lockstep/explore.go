package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/explore"
	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/lists"
)

// exploreRun is one run of `lockstep explore`.
type exploreRun struct {
	cmd      *cobra.Command
	options  explore.Options
	schedule string
}

func exploreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explore [PACKAGES]",
		Short: "Run ordinary Go tests under many controlled goroutine schedules",
		Long: `Build the packages' tests with a scheduler that runs one goroutine at a time, on fake
time, and run each test under many schedules. It needs Go, but no spec and no change to the code.
A failed assertion, a panic, a deadlock or a goroutine that stays blocked is shrunk to few
preemptions, printed as an interleaving, and saved.`,
		Example: `  lockstep explore ./...
  lockstep explore ./cache --run TestEvict --runs 10000 --race`,
	}
	e := &exploreRun{cmd: cmd}
	flags := cmd.Flags()
	flags.StringVar(&e.options.Run, "run", "", "explore only the tests that match this `regexp`, as go test -run does")
	flags.StringVar(&e.options.Skip, "skip", "", "leave out the tests that match this `regexp`")
	flags.IntVar(&e.options.Runs, "runs", 500, "try this many schedules for each test")
	flags.IntVar(&e.options.Workers, "workers", runtime.GOMAXPROCS(0), "make this many runs at once")
	flags.Uint64Var(&e.options.Seed, "seed", 1, "seed of the schedules")
	flags.BoolVar(&e.options.Race, "race", false, "find data races too")
	flags.BoolVar(&e.options.Stalls, "stalls", false, "let time pass while goroutines could run, as on an overloaded machine")
	flags.IntVar(&e.options.MaxSteps, "max-steps", sched.DefaultMaxSteps, "give up on a run after this many steps")
	flags.DurationVar(&e.options.Timeout, "timeout", time.Minute, "give up on a run after this much real time")
	flags.StringVar(&e.options.Tags, "tags", "", "build `tags`, separated by commas")
	flags.StringVar(&e.options.Out, "out", "out", "save failures in this `folder`")
	flags.StringVar(&e.schedule, "schedule", "", "try the schedule saved in this `file` first")
	cmd.RunE = func(_ *cobra.Command, packages []string) error { return e.run(packages) }
	return cmd
}

func (e *exploreRun) run(packages []string) error {
	if e.options.Runs < 1 || e.options.Workers < 1 || e.options.MaxSteps < 1 || e.options.Timeout <= 0 {
		return errors.New("--runs, --workers, --max-steps and --timeout must be more than 0")
	}
	e.options.Packages = packages
	if err := e.readSchedule(); err != nil {
		return err
	}
	e.options.Repeat = e.repeat
	e.options.Finished = func(test explore.Test) { printCheck(e.cmd, test.Check(), usualIDWidth) }
	start := time.Now()
	report, err := explore.Explore(e.cmd.Context(), e.options)
	if err != nil {
		return err
	}
	e.printEnd(report, time.Since(start))
	return cmp.Or(cli.PrintJSON(e.cmd, report), cli.StatusOf(report.Result))
}

// readSchedule also selects the schedule's test and builds it as before, unless the command says otherwise.
func (e *exploreRun) readSchedule() error {
	if e.schedule == "" {
		return nil
	}
	saved, err := explore.ReadSaved(e.schedule)
	if err != nil {
		return err
	}
	e.options.First = saved
	e.options.Run = cmp.Or(e.options.Run, saved.Run, "^"+saved.Test+"$")
	e.options.Skip = cmp.Or(e.options.Skip, saved.Skip)
	e.options.Tags = cmp.Or(e.options.Tags, saved.Tags)
	e.options.Race = e.options.Race || saved.Race
	if len(e.options.Packages) == 0 {
		e.options.Packages = []string{saved.Package}
	}
	return nil
}

func (e *exploreRun) repeat(pkg, pattern, scheduleFile string) string {
	words := []string{"explore", pkg}
	if pkg == explore.FilesPackage {
		words = append(words[:1], e.options.Packages...)
	}
	words = append(words, "--run", pattern)
	e.cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "run" && flag.Name != "schedule" && flag.Name != "json" {
			words = append(words, strings.TrimSuffix("--"+flag.Name+"="+flag.Value.String(), "=true"))
		}
	})
	if scheduleFile != "" {
		words = append(words, "--schedule", scheduleFile)
	}
	return cli.OwnName() + " " + shellquote.Join(words...)
}

func (e *exploreRun) printEnd(report *explore.Report, elapsed time.Duration) {
	out := cli.TextOut(e.cmd)
	checks := verdict.Checks(lists.Map(report.Tests, explore.Test.Check))
	fmt.Fprintf(out, "\n%s: %s, in %.1fs (seed %d)\n", report.Result, checks.Totals(), elapsed.Seconds(), report.Seed)
	if checks.Result() != report.Result {
		fmt.Fprintln(out, report.Cause)
	}
	fmt.Fprint(out, append(checks.With(verdict.Incomplete), checks.With(verdict.Fail)...).Failures())
}
