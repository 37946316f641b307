package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/audit"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/report"
)

func mutateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mutate [SYSTEM...]",
		Short: "Plant bugs in each library, and count those that the checks catch",
		Long: `Plant one bug at a time, chosen by the seed: a dropped call, a flipped condition,
an off-by-one, two swapped steps, a split critical section, a skipped write, a dropped
guard or a copy that is shared. Verify and the library's own tests must catch 90% of
them, less those that are recorded as changing no behaviour. The manifest's "mutants" can
set another share, and the code to plant them in. The working tree is never touched. It needs Go.`,
		Example: `  lockstep mutate
  lockstep mutate topology --seed 2 --count 50
  lockstep mutate consulview --only 'watch.go'`,
		ValidArgsFunction: completeSystems,
	}
	var o audit.MutantOptions
	flags := addTargetFlags(cmd)
	flags.addExploreFlag(true)
	cmd.Flags().IntVar(&o.Count, "count", audit.DefaultMutants, "plant this many bugs that compile in each library")
	cmd.Flags().Uint64Var(&o.Seed, "seed", 1, "seed that chooses the bugs")
	cmd.Flags().StringArrayVar(&o.Only, "only", nil, "plant every bug whose name contains this `text`, and no others")
	percent := cmd.Flags().Int("percent", 0, "pass if this share is caught (default: the manifest's, or 90)")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		if *percent < 0 || *percent > 100 {
			return errors.New("--percent must be from 0 to 100")
		}
		if cmd.Flags().Changed("percent") {
			o.Percent = percent
		}
		return plantBugs(cmd, flags, names, o)
	}
	return cmd
}

func plantBugs(cmd *cobra.Command, flags *targetFlags, names []string, o audit.MutantOptions) error {
	target, err := flags.target(names)
	if err != nil {
		return err
	}
	if o.Count < 1 {
		return errors.New("--count must be at least 1")
	}
	out := cli.TextOut(cmd)
	start := time.Now()
	m, err := audit.Mutants(cmd.Context(), target, o, func(p audit.Planted) {
		fmt.Fprintf(out, "%-10s %-42s %s (line %d)\n", p.Fate, p.Check, p.ID, p.Line)
		if p.Fate != audit.Caught && p.Fate != audit.Raced && p.Cause != "" {
			printNotes(out, p.Cause)
		}
	})
	if err != nil {
		return err
	}
	fmt.Fprintln(out)
	for _, score := range m.Scores {
		fmt.Fprintf(out, "%-10s %-12s %s\n", score.Result, score.System, score.Summary())
		printNotes(out, score.Notes...)
	}
	fmt.Fprintf(out, "\n%s: %s, in %.0fs (seed %d)\n", m.Result, plural.Count(len(m.Mutants), "planted bug"), time.Since(start).Seconds(), m.Seed)
	return finish(cmd, m, report.FromMeasurement(m), *flags.reportDir, m.Result)
}
