package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
)

func init() { register(tracesCommand) }

type refreshedTrace struct {
	Path   string `json:"path"`
	Change string `json:"change,omitempty"`
	Error  string `json:"error,omitempty"`
}

func tracesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "traces [SYSTEM...]",
		Short: "Derive the stored traces again, after a spec has changed",
		Long: `Derive each stored trace's states again from its actions, and search afresh only
where those no longer fit. Delete a trace to get a shortest one in its place.`,
		ValidArgsFunction: completeSystems,
		RunE: func(cmd *cobra.Command, names []string) error {
			suites, err := openSuites(names, checker.Options{})
			if err != nil {
				return err
			}
			outcome := struct {
				Result verdict.Result   `json:"result"`
				Traces []refreshedTrace `json:"traces"`
			}{Result: verdict.Pass}
			out, changed := textOut(cmd), 0
			for _, s := range suites {
				for _, stored := range s.Manifest.StoredTraces() {
					change, err := s.Refresh(cmd.Context(), stored)
					row := refreshedTrace{Path: stored.Path, Change: change}
					if _, bad := errors.AsType[*verdict.InputError](err); bad || errors.Is(err, checker.ErrIncomplete) || cmd.Context().Err() != nil {
						return fmt.Errorf("%s: %w", stored.Path, errors.Join(err, cmd.Context().Err()))
					} else if err != nil {
						outcome.Result, row.Error = verdict.Fail, err.Error()
						fmt.Fprintf(out, "%s: FAILED: %v\n", stored.Path, err)
					} else if change != "" {
						changed++
						fmt.Fprintf(out, "%s: %s\n", stored.Path, change)
					}
					outcome.Traces = append(outcome.Traces, row)
				}
				for _, name := range strayTraces(s) {
					fmt.Fprintf(out, "%s: not in the manifest, so nothing checks it\n", name)
				}
			}
			fmt.Fprintf(out, "%d of %d traces changed\n", changed, len(outcome.Traces))
			if err := printJSON(cmd, outcome); err != nil {
				return err
			}
			return statusOf(outcome.Result)
		},
	}
}

func strayTraces(s *checker.Suite) []string {
	var stray []string
	stored := s.Manifest.StoredTraces()
	_ = fs.WalkDir(s.Options.Tree.FS, s.Manifest.Traces, func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(name, ".itf.json") && !slices.ContainsFunc(stored, func(t checker.StoredTrace) bool { return t.Path == name }) {
			stray = append(stray, name)
		}
		return nil
	})
	return stray
}
