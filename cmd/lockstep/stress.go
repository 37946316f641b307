package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/stress"
	"github.com/lockstep/lockstep/checker/verdict"
)

func init() { register(stressCommand) }

type stresser struct {
	*suiteFlags
	stress.Options
	seed      uint64
	reportDir *string
}

func stressCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stress [SYSTEM...]",
		Short: "Run long random campaigns, with real faults on the real back end",
		Long: `Run each system's workloads with large random plans, until a limit or the first
failure, which is shrunk and saved. On the real back end the plans also kill, pause
and restart the throwaway servers, drop their traffic and terminate listeners.
A goroutine that is left behind, or a heap that keeps growing, fails too.`,
		Example: `  lockstep stress
  lockstep stress consulview --backend real --for 10m
  lockstep stress --runs 100000 --seed 7 --shard 2/4`,
		ValidArgsFunction: completeSystems,
	}
	s := &stresser{suiteFlags: addSuiteFlags(cmd), reportDir: addReportFlag(cmd)}
	flags := cmd.Flags()
	flags.IntVar(&s.Runs, "runs", 0, "make this many runs of each workload, over all shards")
	flags.DurationVar(&s.For, "for", time.Minute, "go on this long for each system")
	flags.Uint64Var(&s.seed, "seed", 0, "seed of the plans (default: a new one)")
	flags.Var(&s.Shard, "shard", "make only this part of the campaign")
	cmd.MarkFlagsMutuallyExclusive("runs", "for")
	cmd.RunE = supervised(s.run, func(cmd *cobra.Command, c crash) error {
		outcome := c.report(func(running verdict.Check) string { return running.Repeat })
		outcome.Backend = s.backend
		if len(c.checks) > 0 {
			_, _ = fmt.Sscanf(c.checks[len(c.checks)-1].Summary, seedSummary, &outcome.Seed) // only the child knew it
		}
		return finishChecks(cmd, outcome, *s.reportDir, c.elapsed)
	})
	return cmd
}

const seedSummary = "seed %d"

func (s *stresser) run(cmd *cobra.Command, names []string) error {
	if cmd.Flags().Changed("runs") {
		s.For = 0
	}
	if !cmd.Flags().Changed("seed") {
		s.seed = rand.Uint64N(1e9)
	}
	suites, err := s.open(cmd, names, checker.Options{Stress: true, Seed: s.seed, Repeat: s.repeatCheck})
	if err != nil {
		return err
	}
	defer closeSuites(cmd, suites)
	out, start := textOut(cmd), time.Now()
	outcome := struct {
		*verdict.Report
		Campaigns []*stress.Campaign `json:"campaigns"`
	}{Report: &verdict.Report{Result: verdict.Pass, Seed: s.seed, Backend: suites[0].Options.BackendName()}}
	for _, suite := range suites {
		name := suite.System.Name
		fmt.Fprintln(out, s.command(name))
		noteCheck(verdict.Check{System: name, Stage: verdict.StageHistories, Name: "campaign", Summary: fmt.Sprintf(seedSummary, s.seed), Repeat: s.command(name)})
		s.Progress = func(sample stress.Sample) { fmt.Fprintf(cmd.ErrOrStderr(), "%-10s %s\n", name, sample) }
		campaign, err := stress.Run(cmd.Context(), suite, s.Options)
		if err != nil {
			return err
		}
		noteCheck(verdict.Check{System: name, Stage: verdict.StageHistories, Name: "campaign", Result: campaign.Result(), Repeat: s.command(name)})
		if faults := campaign.FaultSummary(); faults != "" {
			campaign.Notes = append(campaign.Notes, "faults injected: "+faults)
		}
		last := &campaign.Checks[len(campaign.Checks)-1]
		last.Notes = append(last.Notes, campaign.Notes...)
		for _, c := range campaign.Checks {
			printCheck(out, c)
		}
		outcome.Campaigns, outcome.Checks = append(outcome.Campaigns, campaign), append(outcome.Checks, campaign.Checks...)
		if outcome.Result = outcome.Result.And(campaign.Result()); cmd.Context().Err() != nil {
			break
		}
	}
	return finishChecksAs(cmd, outcome.Report, outcome, *s.reportDir, time.Since(start))
}

// command repeats one system's campaign.
func (s *stresser) command(system string) string {
	command := fmt.Sprintf("%s stress %s --seed %d%s", ownName(), system, s.seed, s.repeat(system))
	if s.Shard.Count > 1 {
		command += " --shard " + s.Shard.String()
	}
	if s.Runs > 0 {
		return fmt.Sprint(command, " --runs ", s.Runs)
	}
	return fmt.Sprint(command, " --for ", s.For)
}

// repeatCheck replays a failure's schedule, if it has one.
func (s *stresser) repeatCheck(c verdict.Check) string {
	if c.Stage != verdict.StageHistories || c.Result != verdict.Fail || s.out == "" {
		return s.command(c.System)
	}
	schedule := filepath.Join(s.out, c.System, string(c.Stage), c.Name, "schedule.json")
	return ownName() + " replay " + shellquote.Join(schedule) + s.repeat(c.System)
}
