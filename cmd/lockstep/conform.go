package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/conform"
	"github.com/lockstep/lockstep/internal/process"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

// conformRun is one run of `lockstep conform`.
type conformRun struct {
	cmd       *cobra.Command
	spec      *cli.SpecFlags
	driver    process.Options
	options   conform.Options
	out       string
	reportDir *string
}

func conformCommand() *cobra.Command {
	c := &conformRun{}
	c.cmd = &cobra.Command{
		Use:   "conform SPEC.tla --driver CMD",
		Short: "Drive a program in any language through a spec",
		Long: `Conform makes a program take every transition of a model, and compares their states after each step.

The driver reads a request on each line of standard input, and answers on one line:

  {"op":"reset","state":{"sent":0}}               {"state":{"sent":0}}
  {"op":"step","action":"Send","args":{"n":"a"}}  {"state":{"sent":1}} or {"refused":true} or {"error":"..."}`,
		Example: `  lockstep conform Cache.tla --driver "python3 driver.py"`,
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return c.run(args[0]) },
	}
	c.spec = cli.AddSpecFlags(c.cmd)
	c.reportDir = cli.AddReportFlag(c.cmd)
	addDriverFlags(c.cmd, &c.driver)
	_ = c.cmd.MarkFlagRequired("driver")
	flags := c.cmd.Flags()
	flags.IntVar(&c.options.MaxTransitions, "max-transitions", conform.DefaultMaxTransitions, "take random walks through a model with more than `N` transitions")
	flags.IntVar(&c.options.Walks, "walks", 1000, "take `N` random walks")
	flags.IntVar(&c.options.Steps, "steps", conform.DefaultSteps, "end each random walk after `N` steps")
	flags.Uint64Var(&c.options.Seed, "seed", 1, "seed `N` for the random walks")
	flags.StringVar(&c.out, "out", "out", "save a divergence in this `folder`")
	return c.cmd
}

func (c *conformRun) run(spec string) error {
	if c.options.Walks < 1 || c.options.Steps < 1 || c.options.MaxTransitions < 0 {
		return errors.New("--walks and --steps must be above zero, and --max-transitions not below")
	}
	c.options.MaxTransitions = cmp.Or(c.options.MaxTransitions, conform.NoTour)
	start := time.Now()
	m, err := c.spec.Prepare(c.cmd.Context(), spec)
	if err != nil {
		return err
	}
	outcome, err := process.Conform(c.cmd.Context(), m, c.driver, c.options)
	if err != nil {
		return err
	}
	r := report.FromConformance(m.Name(), outcome)
	r.Checks[0].Duration = time.Since(start)
	out := cli.TextOut(c.cmd)
	if outcome.Replay != nil {
		fmt.Fprint(out, outcome.Replay.ShortTable())
	}
	fmt.Fprintf(out, "%s: %s\n", outcome.Result, clip.Printable(r.Checks[0].Detail))
	if outcome.Replay != nil && outcome.Replay.Behaviour != nil {
		err = c.save(m, outcome.Replay, r)
	}
	if !outcome.Exhaustive {
		_ = c.cmd.Flags().Set("seed", fmt.Sprint(c.options.Seed)) // so that the command names it
		fmt.Fprintln(out, "Repeat with:", cli.CommandLineWith(c.cmd, func(driver string) string { return driver }))
	}
	return cmp.Or(err, finish(c.cmd, outcome, r, *c.reportDir, r.Result()))
}

// save writes a divergence's trace, and tells the terminal and the report how to play it.
func (c *conformRun) save(m *model.Model, replay *verdict.Replay, r *report.Report) error {
	path := filepath.Join(c.out, m.Name()+".itf.json")
	meta := itf.Meta{Spec: c.spec.Spec, Config: c.spec.Config, Constants: m.Constants()}
	if err := save.File(path, itf.Marshal(&itf.File{Meta: meta, Trace: replay.Behaviour})); err != nil {
		return err
	}
	fmt.Fprintln(cli.TextOut(c.cmd), "Replay with:", c.replayCommand(path, c.driver.Command))
	r.Checks[0].Saved = []string{path}
	r.Traces[0].File = path
	r.Traces[0].Repeat = c.replayCommand(path, redact.Command(c.driver.Command))
	return nil
}

func (c *conformRun) replayCommand(path, driver string) string {
	words := []string{"replay", path, "--driver", driver}
	for _, dir := range c.spec.Lib {
		words = append(words, "--lib", dir)
	}
	if len(c.driver.Internal) > 0 {
		words = append(words, "--internal", strings.Join(c.driver.Internal, ","))
	}
	return cli.OwnName() + " " + shellquote.Join(words...)
}
