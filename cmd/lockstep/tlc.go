package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/memory"
	"github.com/lockstep/lockstep/internal/tlc/dropin"
)

func tlcCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "tlc [TLC's options] SPEC",
		Short: "Stand in for TLC, with its options, output and exit statuses",
		Long: "Tlc takes the place of 'java -cp tla2tools.jar tlc2.TLC' in scripts and tools.\n\n" + dropin.Usage() + `
Exit status: 0 no error, 1 bad usage, 10 assumption, 11 deadlock, 12 invariant, 13 property, 14 Assert,
75 and 76 evaluation error, 150 error in the spec, 151 in the configuration, 255 incomplete or other.
A simulation that takes all its walks and finds nothing gives 0, as in TLC.`,
		Example: `  lockstep tlc -workers auto -config Small.cfg MCRaft.tla
  lockstep tlc -tool -dumpTrace json trace.json Queue`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "-help") || slices.Contains(args, "-h") || slices.Contains(args, "--help") {
				cmd.SetUsageTemplate("Usage:\n  {{.UseLine}}\n\nExamples:\n{{.Example}}\n") // without --json, which TLC lacks
				return cmd.Help()
			}
			memory.CollectLate()
			status := dropin.Run(cmd.Context(), args, version(), cmd.OutOrStdout())
			if status != 0 {
				return cli.ExitStatus(status)
			}
			return nil
		},
	}
}
