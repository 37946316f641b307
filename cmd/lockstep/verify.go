package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/program"
	"github.com/lockstep/lockstep/internal/save"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [SYSTEM...]",
		Short: "Check each system's models, and its code against them",
		Long: `Run four stages on each system:

  model            every property holds, and every action fires
  counterexamples  the code prevents each safeguard's stored counterexample
  conformance      the code takes every transition of a small model
  histories        random concurrent runs keep the system's promises`,
		Example: `  lockstep verify
  lockstep verify consulview --backend real
  lockstep verify topology --only conformance --seed 7
  lockstep verify --test ./counter:TestCounter`,
		ValidArgsFunction: completeSystems,
	}
	flags := addTargetFlags(cmd)
	flags.addSizeFlags()
	flags.addExploreFlag(false)
	only := cmd.Flags().StringSlice("only", nil, "run just this `STAGE[/CHECK]`")
	cmd.RunE = func(_ *cobra.Command, names []string) error { return verify(cmd, flags, names, *only) }
	return cmd
}

func verify(cmd *cobra.Command, flags *targetFlags, names, only []string) error {
	target, err := flags.target(names)
	if err != nil {
		return err
	}
	code, err := openCode(cmd, target)
	if err != nil {
		return err
	}
	defer code.Close()
	repeat := func(c verdict.Check) string {
		command := cli.OwnName() + " verify"
		if c.Stage == verdict.StageRun {
			command = strings.Join(append([]string{command}, names...), " ") // no one check is to blame
		} else {
			command += fmt.Sprintf(" %s --only %s/%s", c.System, c.Stage, c.Name)
		}
		command += fmt.Sprintf(" --seed %d%s", target.Seed, flags.repeat(c.System))
		if target.Deep {
			command += " --deep"
		}
		return command
	}
	start := time.Now()
	idWidth := 0
	outcome, err := code.program.VerifyAll(cmd.Context(), program.Verification{
		Only:     only,
		Failures: save.Failures{Out: target.Out, Seed: target.Seed, Repeat: repeat},
		Planned: func(checks verdict.Checks) {
			idWidth = slices.Max(lists.Map(checks, func(c verdict.Check) int { return len(c.ID()) }))
		},
		Finished: func(c verdict.Check) {
			if cmd.Context().Err() == nil {
				printCheck(cmd, c, idWidth)
			}
		},
	})
	if outcome == nil {
		return err
	}
	status := finishChecks(cmd, outcome, outcome, *flags.reportDir, time.Since(start))
	if verdict.IsInputError(err) {
		return cli.BadInput // the check that it spoilt has shown it
	}
	return status
}
