package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/report"
)

// usualIDWidth serves commands that do not know their checks' names in advance.
const usualIDWidth = 54

func printCheck(cmd *cobra.Command, c verdict.Check, idWidth int) {
	out := cli.TextOut(cmd)
	fmt.Fprintf(out, "%-10s %-*s %5.1fs  %s\n", c.Result, idWidth, c.ID(), c.Seconds, c.Summary)
	if c.Result == verdict.Pass {
		printNotes(out, c.Notes...)
	}
}

// printNotes writes lines under a row of a table.
func printNotes(out io.Writer, notes ...string) {
	for _, note := range notes {
		fmt.Fprintf(out, "%-10s   %s\n", "", note)
	}
}

// finishChecks prints the totals and then the failures, writes the report, and returns the status.
// document is what --json prints: the outcome, or something that holds it.
func finishChecks[T any](cmd *cobra.Command, outcome *verdict.Report, document T, reportDir string, elapsed time.Duration) error {
	out := cli.TextOut(cmd)
	unfinished := outcome.Checks.With(verdict.Incomplete)
	interrupted := cmd.Context().Err() != nil
	if interrupted {
		fmt.Fprintln(out, "interrupted")
		outcome.Result = outcome.Result.And(verdict.Incomplete)
		unfinished = nil // that is the cause of them all
	}
	fmt.Fprintf(out, "\n%s: %s, in %.1fs", outcome.Result, outcome.Checks.Totals(), elapsed.Seconds())
	if outcome.Backend != "" {
		fmt.Fprintf(out, " (seed %d, %s back end)", outcome.Seed, outcome.Backend)
	}
	fmt.Fprint(out, "\n", append(unfinished, outcome.Checks.With(verdict.Fail)...).Failures())
	var page *report.Report
	if reportDir != "" {
		page = report.FromChecks(outcome)
	}
	for i, c := range outcome.Checks {
		if c.Result == verdict.Pass {
			outcome.Checks[i].Replay = nil // only the page shows those
		}
	}
	if interrupted {
		return finish(cmd, document, page, reportDir, verdict.Incomplete)
	}
	return finish(cmd, document, page, reportDir, outcome.Result)
}

// finish prints the JSON and writes the report, if they are wanted, and returns the status for a result.
func finish[T any](cmd *cobra.Command, document T, page *report.Report, reportDir string, result verdict.Result) error {
	return cmp.Or(cli.PrintJSON(cmd, document), cli.WriteReport(cmd, page, reportDir), cli.StatusOf(result))
}
