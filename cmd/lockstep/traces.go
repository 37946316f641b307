package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/save"
)

type refreshedTrace struct {
	Path   string `json:"path"`
	Change string `json:"change,omitempty"`
	Error  string `json:"error,omitempty"`
}

func tracesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "traces [SYSTEM...]",
		Short: "Derive the stored traces again, after a spec has changed",
		Long: `Derive each stored trace's states again from its actions, and search afresh only
where those no longer fit. Delete a trace to get a shortest one in its place.`,
		ValidArgsFunction: completeSystems,
	}
	source := addSourceFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error { return refreshTraces(cmd, source, names) }
	return cmd
}

func refreshTraces(cmd *cobra.Command, source *sourceFlags, names []string) error {
	catalogs, err := source.catalogs(names)
	if err != nil {
		return err
	}
	outcome := struct {
		Result verdict.Result   `json:"result"`
		Traces []refreshedTrace `json:"traces"`
	}{Result: verdict.Pass}
	out := cli.TextOut(cmd)
	changed := 0
	for _, files := range catalogs {
		for _, stored := range files.Manifest.StoredTraces() {
			change, err := files.Refresh(cmd.Context(), stored)
			row := refreshedTrace{Path: stored.Path, Change: change}
			shown := save.Nearby(files.Tree.OnDisk(stored.Path))
			switch {
			case verdict.IsInputError(err) || errors.Is(err, verdict.ErrIncomplete) || cmd.Context().Err() != nil:
				return fmt.Errorf("%s: %w", shown, cmp.Or(err, cmd.Context().Err()))
			case err != nil:
				outcome.Result = verdict.Fail
				row.Error = err.Error()
				fmt.Fprintf(out, "%s: FAILED: %v\n", shown, err)
			case change != "":
				changed++
				fmt.Fprintf(out, "%s: %s\n", shown, change)
			}
			outcome.Traces = append(outcome.Traces, row)
		}
		for _, name := range files.StrayTraces() {
			fmt.Fprintf(out, "%s: not in the manifest, so nothing checks it\n", save.Nearby(files.Tree.OnDisk(name)))
		}
	}
	fmt.Fprintf(out, "%d of %d traces changed\n", changed, len(outcome.Traces))
	return cmp.Or(cli.PrintJSON(cmd, outcome), cli.StatusOf(outcome.Result))
}
