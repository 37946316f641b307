package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/audit"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/report"
)

// auditRun is one run of `lockstep audit`.
type auditRun struct {
	cmd       *cobra.Command
	flags     *targetFlags
	change    audit.ChangeOptions
	design    audit.DesignOptions
	published bool
}

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [SYSTEM...]",
		Short: "Show what each safeguard secures, or what a change fixes and breaks",
		Long: `With no flags, replay each safeguard's counterexample on the code without it and
with it. With --published or --without, find which properties a design leaves broken.
With --patch or --rev, check the affected systems before and after a change, in a
temporary copy. Each needs Go and git.`,
		Example: `  lockstep audit
  lockstep audit consulview --published
  lockstep audit --patch fix.patch --trace out/topology/histories/churn/schedule.json
  lockstep audit --test ./counter:TestCounter --rev my-branch`,
		ValidArgsFunction: completeSystems,
	}
	a := &auditRun{cmd: cmd, flags: addTargetFlags(cmd)}
	a.flags.addSizeFlags()
	a.flags.addExploreFlag(true)
	flags := cmd.Flags()
	flags.StringVar(&a.change.Patch, "patch", "", "judge this `file` of git diff output, as a change to the working tree")
	flags.StringVar(&a.change.Rev, "rev", "", "judge this git `revision`, from its merge base")
	flags.StringVar(&a.change.Base, "base", "", "with --rev: the `revision` that it is to be merged into (default: HEAD, or the main branch if HEAD has it)")
	flags.StringVar(&a.change.Trace, "trace", "", "a counterexample or a saved schedule, in this `file`, that the change should fix")
	flags.StringVar(&a.change.Config, "config", "", "with --trace: the configuration that it came from, if it does not name it")
	flags.BoolVar(&a.published, "published", false, "audit the original design, or the published fix")
	flags.StringSliceVar(&a.design.Without, "without", nil, "audit the design that lacks these `safeguards`")
	flags.IntVar(&a.design.MaxStates, "max-states", audit.DefaultMaxStates, "give up a search of a design after about this many states")
	cmd.MarkFlagsMutuallyExclusive("patch", "rev", "published", "without")
	cmd.RunE = func(_ *cobra.Command, names []string) error { return a.run(names) }
	return cmd
}

func (a *auditRun) run(names []string) error {
	given := a.cmd.Flags().Changed
	oneSystem := len(names) == 1 || a.flags.source.test != ""
	target, err := a.flags.target(names)
	switch {
	case err != nil:
		return err
	case a.change.Base != "" && a.change.Rev == "":
		return errors.New("--base goes with --rev")
	case a.change.Config != "" && a.change.Trace == "":
		return errors.New("--config goes with --trace")
	case given("patch") || given("rev"):
		return a.auditChange(target)
	case a.change.Trace != "":
		return errors.New("--trace goes with --patch or --rev")
	case given("without") && (len(a.design.Without) == 0 || !oneSystem):
		return errors.New("--without needs one system, and some of its safeguards")
	case a.published || given("without"):
		return a.auditDesign(target)
	}
	return a.auditSafeguards(target)
}

func (a *auditRun) auditChange(target checker.Target) error {
	review, err := audit.Change(a.cmd.Context(), target, a.change)
	if err != nil {
		return err
	}
	out := cli.TextOut(a.cmd)
	fmt.Fprint(out, review)
	if review.Result != verdict.Pass {
		fmt.Fprintln(out, "repeat:", cli.CommandLine(a.cmd))
	}
	return finish(a.cmd, review, report.FromReview(review), *a.flags.reportDir, review.Result)
}

func (a *auditRun) auditSafeguards(target checker.Target) error {
	out := cli.TextOut(a.cmd)
	start := time.Now()
	var rows, flagged verdict.Checks
	table, err := audit.Safeguards(a.cmd.Context(), target, func(s audit.Safeguard) {
		if len(rows) == 0 {
			printSafeguardHeading(out, s.System)
		} else if rows[len(rows)-1].System != s.System {
			fmt.Fprintln(out)
			printSafeguardHeading(out, s.System)
		}
		rows = append(rows, s.Check())
		for _, claim := range s.Claims() {
			printSafeguardRow(out, string(claim.Result), claim.Name, claim.Origin, claim.Property,
				strconv.Itoa(claim.Steps), string(claim.Without), string(claim.With), lists.Join(claim.Maskers))
			if claim.Cause != "" {
				flagged = append(flagged, claim.Check())
			}
		}
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\n%s: %s, in %.1fs\n%s", table.Result, rows.Totals(), time.Since(start).Seconds(), flagged.Failures())
	page := a.withReplayCommands(report.FromTable(table))
	dropPassingReplays(table.Safeguards) // only the page shows those
	return finish(a.cmd, table, page, *a.flags.reportDir, table.Result)
}

func printSafeguardHeading(out io.Writer, system string) {
	printSafeguardRow(out, system, "safeguard", "origin", "property", "steps", "without", "with", "out in both")
}

func printSafeguardRow(out io.Writer, result, name, origin, property, steps, without, with, maskers string) {
	line := fmt.Sprintf("%-10s %-22s %-8s %-17s %5s  %-10s  %-10s  %s", result, name, origin, property, steps, without, with, maskers)
	fmt.Fprintln(out, strings.TrimRight(line, " "))
}

func dropPassingReplays(rows []audit.Safeguard) {
	for i := range rows {
		if rows[i].Result == verdict.Pass {
			rows[i].Replays = nil
			dropPassingReplays(rows[i].Also)
		}
	}
}

func (a *auditRun) auditDesign(target checker.Target) error {
	findings, err := audit.Design(a.cmd.Context(), target, a.design)
	if err != nil {
		return err
	}
	out := cli.TextOut(a.cmd)
	for i, f := range findings.Properties {
		if i == 0 || findings.Properties[i-1].System != f.System {
			fmt.Fprintf(out, "%s\n  has:   %s\n  lacks: %s\n", f.System, cmp.Or(lists.Join(f.Has), "nothing"), cmp.Or(lists.Join(f.Lacks), "nothing"))
		}
		a.printFinding(out, f, findings.Properties)
	}
	checks := verdict.Checks(lists.Map(findings.Properties, (*audit.Finding).Check))
	fmt.Fprintf(out, "\n%s: %d hold, %d broken, %d incomplete\n", findings.Result,
		len(checks.With(verdict.Pass)), len(checks.With(verdict.Fail)), len(checks.With(verdict.Incomplete)))
	return finish(a.cmd, findings, a.withReplayCommands(report.OfChecks(checks...)), *a.flags.reportDir, findings.Result)
}

func (a *auditRun) printFinding(out io.Writer, f *audit.Finding, all []*audit.Finding) {
	summary := f.Check().Summary
	if f.Result == verdict.Incomplete && f.Unmodelled != "" {
		// One row names all the properties of a spec that rules the design out.
		unjudged := lists.Where(all, func(other *audit.Finding) bool {
			return other.System == f.System && other.Unmodelled == f.Unmodelled && other.Result == verdict.Incomplete
		})
		if unjudged[0] == f {
			names := lists.Map(unjudged, func(other *audit.Finding) string { return other.Property })
			fmt.Fprintf(out, "%-10s %s\n%-10s not judged: %s\n", f.Result, summary, "", lists.Join(names))
		}
		return
	}
	words := map[verdict.Result]string{verdict.Pass: "holds", verdict.Fail: "broken", verdict.Incomplete: "incomplete"}
	fmt.Fprintf(out, "%-10s %-17s %s\n", words[f.Result], f.Property, summary)
	if f.Replay != nil && f.Replay.Result != verdict.Reproduced {
		fmt.Fprintf(out, "%-28s %s\n", "", strings.ReplaceAll(f.Replay.Cause, "\n", "; "))
	}
	if f.Replay != nil && f.Replay.Why != nil {
		fmt.Fprintf(out, "%-28s %s\n", "", strings.ReplaceAll(clip.Printable(f.Replay.Why.Text), "\n", fmt.Sprintf("\n%-29s", "")))
	}
	if f.Trace != "" {
		fmt.Fprintf(out, "%-28s %s\n", "", a.replayCommand(f.System, f.Trace, f.Lacks))
	}
}

func (a *auditRun) withReplayCommands(page *report.Report) *report.Report {
	for i, t := range page.Traces {
		if t.File != "" {
			page.Traces[i].Repeat = a.replayCommand(t.System, t.File, t.Without)
		}
	}
	return page
}

// replayCommand returns the command that plays a trace on the code without some safeguards.
func (a *auditRun) replayCommand(system, trace string, without []string) string {
	command := cli.OwnName() + " replay " + shellquote.Join(trace) + a.flags.repeat(system)
	if len(without) > 0 {
		command += " --without " + strings.Join(without, ",")
	}
	return command
}
