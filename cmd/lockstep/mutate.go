package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/audit"
)

func init() { register(mutateCommand) }

func mutateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mutate [SYSTEM...]",
		Short: "Plant bugs in each library, and count those that verify catches",
		Long: `Plant one bug at a time, chosen by the seed: a dropped call, a flipped condition,
an off-by-one or two swapped steps. Verify must catch 90% of those that change
behaviour. The working tree is never touched. It needs Go.`,
		Example: `  lockstep mutate
  lockstep mutate topology --seed 2 --count 50
  lockstep mutate consulview --only 'watch.go'`,
		ValidArgsFunction: completeSystems,
	}
	var o audit.MutantOptions
	flags := addTargetFlags(cmd)
	cmd.Flags().IntVar(&o.Count, "count", audit.DefaultMutants, "plant this many bugs that compile in each library")
	cmd.Flags().Uint64Var(&o.Seed, "seed", 1, "seed that chooses the bugs")
	cmd.Flags().StringArrayVar(&o.Only, "only", nil, "plant every bug whose name contains this `text`, and no others")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		target, err := flags.target(cmd, names)
		if err != nil {
			return err
		} else if o.Count < 1 {
			return errors.New("--count must be at least 1")
		}
		out, start := textOut(cmd), time.Now()
		measurement, err := audit.Mutants(cmd.Context(), target, o, func(p audit.Planted) { p.Write(out) })
		if err != nil {
			return err
		}
		measurement.WriteSummary(out, time.Since(start))
		return cmp.Or(printJSON(cmd, measurement), writeReport(cmd, measurement.Report(), *flags.reportDir), statusOf(measurement.Result))
	}
	return cmd
}
