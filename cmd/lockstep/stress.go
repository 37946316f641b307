package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/stress"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/save"
)

// stressRun is one run of `lockstep stress`.
type stressRun struct {
	cmd     *cobra.Command
	flags   *targetFlags
	options stress.Options
	shard   string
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
	s := &stressRun{cmd: cmd, flags: addTargetFlags(cmd)}
	s.flags.addExploreFlag(false)
	flags := cmd.Flags()
	flags.IntVar(&s.options.Runs, "runs", 0, "make this many runs of each workload, over all shards")
	flags.DurationVar(&s.options.For, "for", time.Minute, "go on this long for each system")
	flags.Uint64Var(&s.flags.settings.Seed, "seed", 0, "seed of the plans (default: a new one)")
	flags.StringVar(&s.shard, "shard", "1/1", "make only part `I/N` of the campaign")
	cmd.MarkFlagsMutuallyExclusive("runs", "for")
	cmd.RunE = func(_ *cobra.Command, names []string) error { return s.run(names) }
	return cmd
}

func (s *stressRun) run(names []string) error {
	if err := s.readShard(); err != nil {
		return err
	}
	if s.cmd.Flags().Changed("runs") {
		s.options.For = 0
	}
	if !s.cmd.Flags().Changed("seed") {
		s.flags.settings.Seed = rand.Uint64N(1e9)
	}
	target, err := s.flags.target(names)
	if err != nil {
		return err
	}
	if target.Test == "" {
		target.Package = "" // this executable has the systems, so nothing is built
	}
	s.options.Repeat = s.repeatCheck
	s.options.Started = func(system string) { fmt.Fprintln(cli.TextOut(s.cmd), s.repeatCampaign(system)) }
	s.options.Finished = func(c verdict.Check) { printCheck(s.cmd, c, usualIDWidth) }
	start := time.Now()
	outcome, err := stress.Run(s.cmd.Context(), target, s.options)
	if err != nil {
		return err
	}
	return finishChecks(s.cmd, &outcome.Report, outcome, *s.flags.reportDir, time.Since(start))
}

var shardForm = regexp.MustCompile(`^([1-9]\d{0,5})/([1-9]\d{0,5})$`)

func (s *stressRun) readShard() error {
	parts := shardForm.FindStringSubmatch(s.shard)
	if parts == nil {
		return fmt.Errorf("--shard is %q, not I/N with I from 1 to N, such as 2/4", s.shard)
	}
	s.options.Shard, _ = strconv.Atoi(parts[1]) // both are small numbers
	s.options.Shards, _ = strconv.Atoi(parts[2])
	return nil
}

func (s *stressRun) repeatCampaign(system string) string {
	command := fmt.Sprintf("%s stress %s --seed %d%s", cli.OwnName(), system, s.flags.settings.Seed, s.flags.repeat(system))
	if s.options.Shards > 1 {
		command += " --shard " + s.shard
	}
	if s.options.Runs > 0 {
		return fmt.Sprint(command, " --runs ", s.options.Runs)
	}
	return fmt.Sprint(command, " --for ", s.options.For)
}

// repeatCheck replays a failure's schedule, if it has one.
func (s *stressRun) repeatCheck(c verdict.Check) string {
	out := s.flags.settings.Out
	if c.Files[save.Schedule] == nil || out == "" {
		return s.repeatCampaign(c.System)
	}
	return cli.OwnName() + " replay " + shellquote.Join(filepath.Join(save.Folder(out, c), save.Schedule)) + s.flags.repeat(c.System)
}
