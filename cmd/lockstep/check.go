package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/memory"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
)

// checkRun is one run of `lockstep check`.
type checkRun struct {
	cmd        *cobra.Command
	source     *cli.SpecFlags
	options    model.Options
	simulation model.Simulation
	style      cli.Style

	workers         string
	dot, cpuProfile string
	simulate        bool
	timeout         time.Duration
	reportDir       *string
}

func checkCommand() *cobra.Command {
	c := &checkRun{}
	c.cmd = &cobra.Command{
		Use:   "check SPEC.tla",
		Short: "Check a TLA+ model",
		Long: `Check searches every reachable state of a TLA+ model, and prints a shortest counterexample if there is one.

It reads the files that TLC reads, and accepts TLC's spellings -config, -workers, -deadlock,
-continue, -simulate [num=N], -depth, -seed, -coverage and -dump dot FILE. For TLC's output too, use 'lockstep tlc'.`,
		Example: `  lockstep check TwoPhase.tla
  lockstep check MCRaft.tla --config Small.cfg --lib ../shared
  lockstep check MCRaft.tla --state-dir states --max-memory 4GiB
  lockstep check Queue.tla --const 'Clients={a, b, c}' --simulate --timeout 1m`,
		DisableFlagParsing: true, // TLC's spellings are translated first
		RunE:               func(_ *cobra.Command, args []string) error { return c.run(args) },
	}
	flags := c.cmd.Flags()
	c.source = cli.AddSpecFlags(c.cmd)
	c.style.AddFlags(c.cmd)
	c.reportDir = cli.AddReportFlag(c.cmd)
	flags.BoolVar(&c.source.AllowIO, "allow-io", false, "let the spec run programs and write files")
	flags.StringVar(&c.workers, "workers", "auto", "search with `N` workers; auto uses every core")
	flags.BoolVar(&c.options.NoDeadlock, "no-deadlock", false, "allow states that have no successor")
	flags.BoolVar(&c.options.Continue, "continue", false, "go on after a violation, and report every broken invariant and property")
	flags.Var((*memory.Size)(&c.options.MaxMemory), "max-memory", "stop at this `size`, such as 2GiB, or with --state-dir stay within it (default: follows the machine or container)")
	flags.StringVar(&c.options.StateDir, "state-dir", "", "keep the states in this `folder`, and resume from its checkpoint if it has one")
	flags.DurationVar(&c.options.CheckpointEvery, "checkpoint-every", model.DefaultCheckpointEvery, "with --state-dir, the time between checkpoints")
	flags.DurationVar(&c.timeout, "timeout", 0, "stop after this long, such as 90s or 2h")
	flags.BoolVar(&c.simulate, "simulate", false, "try random behaviours instead of all")
	flags.IntVar(&c.simulation.Runs, "runs", 0, "with --simulate, stop after `N` behaviours (default: go on until stopped)")
	flags.IntVar(&c.simulation.Depth, "depth", model.DefaultDepth, "with --simulate, end each behaviour after `N` states")
	flags.Uint64Var(&c.options.Seed, "seed", 0, "seed `N` for random choices (default with --simulate: a new one)")
	flags.BoolVar(&c.options.Profile, "profile", false, "print which actions and variables make the model large")
	flags.StringVar(&c.style.TraceOut, "trace-out", "", "write the counterexample to this `file` as ITF")
	flags.StringVar(&c.dot, "dot", "", "write the state graph to this `file` for Graphviz")
	flags.StringVar(&c.cpuProfile, "cpuprofile", "", "write a CPU profile to this `file`")
	_ = flags.MarkHidden("cpuprofile")
	return c.cmd
}

func (c *checkRun) run(args []string) error {
	flags := c.cmd.Flags()
	flags.AddFlagSet(c.cmd.InheritedFlags())
	ours, err := fromTLC(args, flags)
	if err == nil {
		err = flags.Parse(ours)
	}
	if help, _ := flags.GetBool("help"); help {
		return c.cmd.Help()
	}
	if err == nil {
		err = c.readFlags()
	}
	if err != nil {
		return c.cmd.FlagErrorFunc()(c.cmd, err)
	}
	if err := cli.WriteUnfinished(c.cmd, *c.reportDir); err != nil { // only now are the flags known
		return err
	}
	if c.cpuProfile != "" {
		file, err := os.Create(c.cpuProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return c.check(args)
}

func (c *checkRun) check(args []string) error {
	ctx, flags := c.cmd.Context(), c.cmd.Flags()
	c.style.Spec, c.style.Config = flags.Arg(0), c.source.Config
	c.style.Profile, c.style.Simulate = c.options.Profile, c.simulate
	c.style.Page = *c.reportDir != ""
	repeat := c.repeatCommand(args)
	if c.simulate {
		_ = flags.Set("seed", fmt.Sprint(c.options.Seed)) // so that a report names it
	}
	if c.options.MaxMemory == 0 {
		memory.CollectLate()
	}
	start := time.Now()
	m, err := c.source.Load(flags.Arg(0))
	if err != nil {
		return c.style.Refuse(c.cmd, err, time.Since(start), *c.reportDir)
	}
	result, err := c.search(m)
	answer := c.style.Describe(ctx, m, result, time.Since(start))
	if flags.Changed("seed") {
		answer.Text += "Repeat with: " + repeat + "\n"
	}
	err = errors.Join(err, answer.Print(c.cmd))
	if c.style.TraceOut != "" {
		err = errors.Join(err, answer.AddTrace(ctx, c.style, m, result))
	}
	err = errors.Join(err, answer.Save(c.cmd, c.style.TraceOut, *c.reportDir))
	return cmp.Or(err, answer.Status())
}

func (c *checkRun) readFlags() (err error) {
	flags := c.cmd.Flags()
	if flags.NArg() != 1 {
		return fmt.Errorf("check takes one spec, but got %d", flags.NArg())
	}
	if c.workers != "auto" {
		const most = 1024
		if c.options.Workers, err = strconv.Atoi(c.workers); err != nil || c.options.Workers < 1 || c.options.Workers > most {
			return fmt.Errorf("--workers takes auto or a number from 1 to %d, not %q", most, c.workers)
		}
	}
	switch {
	case c.timeout < 0 || c.simulation.Runs < 0 || c.simulation.Depth < 1:
		return errors.New("--timeout, --runs and --depth must be above zero")
	case flags.Changed("state-dir") && c.options.StateDir == "":
		return errors.New("--state-dir needs the name of a folder")
	case flags.Changed("checkpoint-every") && c.options.StateDir == "":
		return errors.New("--checkpoint-every needs --state-dir")
	case c.options.CheckpointEvery <= 0:
		return errors.New("--checkpoint-every must be above zero")
	case !c.simulate && (flags.Changed("runs") || flags.Changed("depth")):
		return errors.New("--runs and --depth need --simulate")
	case c.simulate && c.dot != "":
		return errors.New("--dot needs a full search, not --simulate")
	case c.simulate && c.options.Profile:
		return errors.New("--profile needs a full search, not --simulate")
	case c.simulate && c.options.Continue:
		return errors.New("--continue needs a full search, not --simulate")
	case c.simulate:
		c.options.Simulate = &c.simulation
		if !flags.Changed("seed") {
			c.options.Seed = uint64(rand.Uint32())
		}
	}
	return errors.Join(save.CheckPath("--trace-out", c.style.TraceOut), save.CheckPath("--dot", c.dot))
}

// lateFile is created by its first write, so a search that ends without a graph leaves the last one alone.
type lateFile struct {
	path string
	file *os.File
}

func (f *lateFile) Write(data []byte) (n int, err error) {
	if f.file == nil {
		if f.file, err = os.Create(f.path); err != nil {
			return 0, err
		}
	}
	return f.file.Write(data)
}

func (f *lateFile) Close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}

func (c *checkRun) search(m *model.Model) (result model.Result, err error) {
	ctx := c.cmd.Context()
	if c.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.timeout, cli.TimeLimit(c.timeout))
		defer cancel()
	}
	if c.dot != "" {
		file := &lateFile{path: c.dot}
		graph := bufio.NewWriter(file)
		c.options.DOT = graph
		defer func() { err = errors.Join(graph.Flush(), file.Close()) }()
	}
	progress := cli.NewProgressLine(c.cmd.ErrOrStderr(), cli.TextOut(c.cmd))
	defer progress.Clear()
	c.options.Progress = progress.Show
	c.options.Output = progress
	c.options.Resumed = progress.Resume
	if c.options.StateDir != "" {
		defer memory.CollectWithin(c.options.MaxMemory)()
	}
	result = m.Check(ctx, c.options)
	result.BlameContext(ctx)
	if last := result.Last(); model.IsOutOfRoom(last.Err) && !c.simulate && c.options.StateDir == "" {
		last.Err = fmt.Errorf("%w; --state-dir keeps the states on disk instead", last.Err)
	}
	return result, nil
}

func (c *checkRun) repeatCommand(args []string) string {
	words := strings.Fields(c.cmd.CommandPath())
	if !c.cmd.Flags().Changed("seed") {
		words = append(words, "--seed", strconv.FormatUint(c.options.Seed, 10))
	}
	return shellquote.Join(append(words, args...)...)
}
