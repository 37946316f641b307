package main

import (
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/crosscheck"
)

func init() { register(crosscheckCommand) }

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
	reportDir := addReportFlag(cmd)
	_ = cmd.MarkFlagRequired("tlc")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		suites, err := openSuites(names, checker.Options{})
		if err != nil {
			return err
		}
		outcome, start := &verdict.Report{Result: verdict.Pass}, time.Now()
		for _, s := range suites {
			for _, c := range crosscheck.Cases(s.Manifest, !*quick) {
				check, err := crosscheck.Run(cmd.Context(), s, c, *tlc)
				if err != nil {
					return err
				}
				if check.Result != verdict.Pass {
					check.Repeat = ownName() + " " + shellquote.Join("crosscheck", check.System, "--tlc", *tlc)
				}
				printCheck(textOut(cmd), check)
				outcome.Checks, outcome.Result = append(outcome.Checks, check), outcome.Result.And(check.Result)
			}
		}
		return finishChecks(cmd, outcome, *reportDir, time.Since(start))
	}
	return cmd
}
