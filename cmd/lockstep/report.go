package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/report"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Merge the reports of several runs into one",
		Long: `Merge the folders that --report wrote, such as those of CI shards, into one report.
The exit status is that of the worst result in it.`,
		Example:           "  lockstep report out/shard-* --report out/report",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	into := cmd.Flags().String("report", filepath.Join("out", "report"), "write the merged report to this `folder`")
	cmd.RunE = func(cmd *cobra.Command, dirs []string) error {
		target, _ := os.Stat(*into)
		own := slices.IndexFunc(dirs, func(dir string) bool {
			shard, _ := os.Stat(dir)
			return os.SameFile(shard, target)
		})
		if own < 0 {
			if err := cli.WriteUnfinished(cmd, *into); err != nil {
				return err
			}
		} else if len(dirs) > 1 {
			return fmt.Errorf("%s would be overwritten by the merged report: leave it out, or name another folder with --report", dirs[own])
		}
		merged, unread := readShards(dirs)
		if unread != nil && own >= 0 {
			return unread
		}
		if err := errors.Join(unread, merged.Write(*into)); err != nil {
			return err
		}
		outcome := struct {
			Result verdict.Result `json:"result"`
			Page   string         `json:"page"`
		}{merged.Result(), filepath.Join(*into, report.PageFile)}
		fmt.Fprintf(cli.TextOut(cmd), "%s: %s\n", outcome.Result, outcome.Page)
		return cmp.Or(cli.PrintJSON(cmd, outcome), cli.StatusOf(outcome.Result))
	}
	return cmd
}

// readShards merges the reports that can be read, and counts each other one as incomplete, so that one lost shard does not cost the rest.
func readShards(dirs []string) (merged *report.Report, unread error) {
	merged = &report.Report{}
	for _, dir := range dirs {
		shard, err := report.Read(dir)
		if err != nil {
			unread = errors.Join(unread, err)
			shard = report.OfChecks(verdict.Check{System: dir, Stage: verdict.StageReport, Name: "shard", Result: verdict.Incomplete, Cause: err.Error()})
		}
		merged.Add(shard)
	}
	return merged, unread
}
