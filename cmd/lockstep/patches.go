package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/refresh"
	"github.com/lockstep/lockstep/internal/save"
)

func patchesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "patches [SYSTEM...]",
		Short: "Refresh the safeguards' patches, after the code has changed",
		Long: `Merge each patch that no longer applies or compiles with what has happened to the code
since it was made, and play its counterexample on the result. A patch that needs a person
is named, and left as it was. It needs Go, and git with the code's history.`,
		Example: `  lockstep patches
  lockstep patches --test ./counter:TestCounter --check`,
		ValidArgsFunction: completeSystems,
	}
	source := addSourceFlags(cmd)
	check := cmd.Flags().Bool("check", false, "write nothing, and fail if a patch is stale")
	cmd.RunE = func(_ *cobra.Command, names []string) error { return refreshPatches(cmd, source, names, !*check) }
	return cmd
}

func refreshPatches(cmd *cobra.Command, source *sourceFlags, names []string, write bool) error {
	code, err := source.open(names)
	if err != nil {
		return err
	}
	defer code.Close()
	all := struct {
		Result  verdict.Result    `json:"result"`
		Patches []refresh.Outcome `json:"patches"`
	}{verdict.Pass, []refresh.Outcome{}}
	out := cli.TextOut(cmd)
	counts := map[refresh.Status]int{}
	for _, files := range code.catalogs {
		outcomes, err := refresh.Patches(cmd.Context(), code.Workspace, files, write)
		if err != nil {
			return err
		}
		for _, o := range outcomes {
			all.Patches = append(all.Patches, o)
			all.Result = all.Result.And(o.Status.Result())
			counts[o.Status]++
			if o.Status != refresh.Current {
				fmt.Fprintf(out, "%-12s %s\n", o.Status, save.Nearby(files.Tree.OnDisk(o.Path)))
			}
			if o.Cause != "" {
				printNotes(out, strings.Split(o.Cause, "\n")...)
			}
		}
	}
	printPatchTotals(out, all.Result, counts)
	return cmp.Or(cli.PrintJSON(cmd, all), cli.StatusOf(all.Result))
}

func printPatchTotals(out io.Writer, result verdict.Result, counts map[refresh.Status]int) {
	fmt.Fprintf(out, "%s: %d current", result, counts[refresh.Current])
	for _, status := range []refresh.Status{refresh.Refreshed, refresh.Unconfirmed, refresh.Stale, refresh.Manual} {
		if counts[status] > 0 {
			fmt.Fprintf(out, ", %d %s", counts[status], status)
		}
	}
	fmt.Fprintln(out)
	if counts[refresh.Manual] > 0 {
		fmt.Fprintln(out, "For each manual one, take the safeguard out of the code by hand, and save git diff as its patch.")
	}
}
