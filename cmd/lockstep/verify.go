package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/report"
)

func init() { register(verifyCommand) }

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [SYSTEM...]",
		Short: "Check each system's models, and its code against them",
		Long: `Run four stages on each system:

  model            every property holds, and every action fires
  counterexamples  the code prevents each safeguard's stored counterexample
  conformance      the code takes every transition of a small model
  histories        random concurrent runs keep the system's promises`,
		Example: `  lockstep verify
  lockstep verify consulview --backend real
  lockstep verify topology --only conformance --seed 7`,
		ValidArgsFunction: completeSystems,
	}
	var options checker.Options
	cmd.Flags().BoolVar(&options.Deep, "deep", false, "add the large models, and more random runs")
	cmd.Flags().Uint64Var(&options.Seed, "seed", checker.DefaultSeed, "seed of the random walks and histories")
	only := cmd.Flags().StringSlice("only", nil, "run just this `STAGE[/CHECK]`")
	flags, reportDir := addSuiteFlags(cmd), addReportFlag(cmd)
	options.Repeat = func(c verdict.Check) string {
		command := fmt.Sprintf("%s verify %s --only %s/%s --seed %d%s", ownName(), c.System, c.Stage, c.Name, options.Seed, flags.repeat(c.System))
		if options.Deep {
			command += " --deep"
		}
		return command
	}

	run := func(cmd *cobra.Command, names []string) error {
		retraced := retracing(&options)
		suites, err := flags.open(cmd, names, options)
		if err != nil {
			return err
		}
		defer closeSuites(cmd, suites)
		if retraced != "" {
			_, err := checker.Verify(cmd.Context(), suites, checker.VerifyOptions{Only: []string{retraced}})
			return err
		}
		out, width, start := textOut(cmd), widestID(suites), time.Now()
		outcome, err := checker.Verify(cmd.Context(), suites, checker.VerifyOptions{Only: *only, Changed: noteCheck, Finished: func(c verdict.Check) {
			if cmd.Context().Err() == nil {
				printAligned(out, c, width)
			}
		}})
		if outcome == nil {
			return err
		}
		status := finishChecks(cmd, outcome, *reportDir, time.Since(start))
		if err != nil {
			return badInput // the check that it spoilt has shown it
		}
		return status
	}
	cmd.RunE = supervised(run, func(cmd *cobra.Command, c crash) error {
		outcome := c.report(options.Repeat)
		outcome.Seed, outcome.Backend = options.Seed, flags.backend
		for i := range outcome.Checks {
			if crashed := &outcome.Checks[i]; crashed.Result == verdict.Fail && crashed.Saved == nil {
				saving := checker.Options{Out: flags.out, Seed: options.Seed, Real: flags.backend == "real"}
				checker.Save(crashed, saving, retrace(cmd.Context(), *crashed, saving))
			}
		}
		return finishChecks(cmd, outcome, *reportDir, c.elapsed)
	})
	return cmd
}

func widestID(suites []*checker.Suite) (width int) {
	for _, s := range suites {
		for _, c := range s.Checks() {
			width = max(width, len(c.ID()))
		}
	}
	return width
}

// printCheck serves commands that do not know their checks' names in advance.
func printCheck(out io.Writer, c verdict.Check) { printAligned(out, c, 54) }

func printAligned(out io.Writer, c verdict.Check, idWidth int) {
	fmt.Fprintf(out, "%-10s %-*s %5.1fs  %s\n", c.Result, idWidth, c.ID(), c.Seconds, c.Summary)
	if c.Result == verdict.Pass {
		for _, note := range c.Notes {
			fmt.Fprintf(out, "%-10s   %s\n", "", note)
		}
	}
}

// finishChecks prints the totals and then the failures, writes the report and the JSON, and returns the status.
func finishChecks(cmd *cobra.Command, outcome *verdict.Report, reportDir string, elapsed time.Duration) error {
	return finishChecksAs(cmd, outcome, outcome, reportDir, elapsed)
}

// finishChecksAs is finishChecks with a JSON document that holds the outcome and more.
func finishChecksAs[T any](cmd *cobra.Command, outcome *verdict.Report, document T, reportDir string, elapsed time.Duration) error {
	out, interrupted := textOut(cmd), cmd.Context().Err() != nil
	totals := map[verdict.Result]int{}
	for _, c := range outcome.Checks {
		totals[c.Result]++
	}
	if interrupted {
		fmt.Fprintln(out, "interrupted")
		outcome.Result = outcome.Result.And(verdict.Incomplete)
	}
	fmt.Fprintf(out, "\n%s: %d passed, %d failed, %d incomplete, in %.1fs", outcome.Result,
		totals[verdict.Pass], totals[verdict.Fail], totals[verdict.Incomplete], elapsed.Seconds())
	if outcome.Backend != "" {
		fmt.Fprintf(out, " (seed %d, %s back end)", outcome.Seed, outcome.Backend)
	}
	fmt.Fprintln(out)
	shown := map[string]bool{} // one missing server spoils many checks
	for _, result := range []verdict.Result{verdict.Incomplete, verdict.Fail} {
		for _, c := range outcome.Checks {
			if c.Result == result && (result == verdict.Fail || !interrupted) && !shown[c.Cause] {
				shown[c.Cause] = true
				fmt.Fprintln(out)
				_ = c.WriteFailure(out) // like the lines before it
			}
		}
	}
	err := writeReport(cmd, report.FromChecks(outcome), reportDir)
	for i, c := range outcome.Checks {
		if c.Result == verdict.Pass {
			outcome.Checks[i].Replay = nil
		}
	}
	if interrupted {
		return cmp.Or(printJSON(cmd, document), error(incomplete))
	}
	return cmp.Or(printJSON(cmd, document), err, statusOf(outcome.Result))
}
