package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/unreached"
)

func unreachedCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unreached [SYSTEM...]",
		Short: "List the lines of each library that no check runs",
		Long: `Run the stages of verify that run the code, on a build that counts its statements, and list
the lines of the manifest's "library" that never ran. A pass says nothing about those.
The exit status is that of the checks, and the list needs them all to pass. It needs Go.`,
		Example: `  lockstep unreached consulview
  lockstep unreached topology --only conformance
  lockstep unreached --test ./counter:TestCounter`,
		ValidArgsFunction: completeSystems,
	}
	flags := addTargetFlags(cmd)
	flags.addSizeFlags()
	only := cmd.Flags().StringSlice("only", nil, "count just this `STAGE[/CHECK]`")
	cmd.RunE = func(_ *cobra.Command, names []string) error {
		target, err := flags.target(names)
		if err != nil {
			return err
		}
		start := time.Now()
		listing, err := unreached.List(cmd.Context(), target, *only)
		if err != nil {
			return err
		}
		printUnreached(cli.TextOut(cmd), listing)
		return finishChecks(cmd, &listing.Report, listing, *flags.reportDir, time.Since(start))
	}
	return cmd
}

func printUnreached(out io.Writer, listing *unreached.Listing) {
	if listing.Result != verdict.Pass {
		fmt.Fprintln(out, "nothing is listed, since not every check passed")
	}
	for _, library := range listing.Libraries {
		for _, gap := range library.Gaps {
			place := fmt.Sprint(gap.File, ":", gap.First)
			if gap.Last > gap.First {
				place += fmt.Sprint("-", gap.Last)
			}
			fmt.Fprintf(out, "%s: %s\n", place, gap.Code)
		}
		for _, folder := range library.Unlinked {
			fmt.Fprintf(out, "%s: no check imports this package\n", folder)
		}
		fmt.Fprintf(out, "%s: %s\n", library.System, library.Summary())
	}
}
