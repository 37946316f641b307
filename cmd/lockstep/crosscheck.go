package main

import (
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/crosscheck"
)

func crosscheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crosscheck [SYSTEM...] --tlc COMMAND",
		Short: "Compare the result of every configuration with TLC's",
		Long: `Run a TLC of your own on every configuration, with safeguards on and off. The
verdicts must agree with ours, and so must the state counts of those that pass.
TLC runs in a temporary folder, so give the command with absolute paths.`,
		Example:           `  lockstep crosscheck --tlc "java -cp $PWD/tla2tools.jar tlc2.TLC -workers auto"`,
		ValidArgsFunction: completeSystems,
	}
	tlc := cmd.Flags().String("tlc", "", "the shell `command` that starts TLC")
	quick := cmd.Flags().Bool("quick", false, "leave out the deep models")
	source := addSourceFlags(cmd)
	reportDir := cli.AddReportFlag(cmd)
	_ = cmd.MarkFlagRequired("tlc")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		catalogs, err := source.catalogs(names)
		if err != nil {
			return err
		}
		outcome := &verdict.Report{Result: verdict.Pass}
		start := time.Now()
		for _, files := range catalogs {
			for _, c := range crosscheck.Cases(files.Manifest, !*quick) {
				check, err := crosscheck.Run(cmd.Context(), files, c, *tlc)
				if err != nil {
					return err
				}
				if check.Result != verdict.Pass {
					check.Repeat = cli.OwnName() + " " + shellquote.Join("crosscheck", check.System, "--tlc", *tlc) + source.repeat()
				}
				printCheck(cmd, check, usualIDWidth)
				outcome.Add(verdict.Report{Checks: verdict.Checks{check}})
			}
		}
		return finishChecks(cmd, outcome, outcome, *reportDir, time.Since(start))
	}
	return cmd
}
