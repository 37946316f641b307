package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cluster/internal/run"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/model"
)

// checkRun is one run of `lockstep-cluster check`.
type checkRun struct {
	*viewer
	source *cli.SpecFlags
	job    run.Job

	dataFiles, variables []string
	workerTimeout        time.Duration
	detach               bool
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check SPEC.tla",
		Short: "Check a TLA+ model on the workers",
		Long: `Check uploads a spec, shows the progress of its search, and prints what 'lockstep check' would. Liveness is not checked.

The run goes on without this command. Ctrl-C only detaches from it: see attach and cancel.`,
		Example: `  lockstep-cluster check MCRaft.tla --temporal localhost:7233 --store file:///shared/states`,
		Args:    cobra.ExactArgs(1),
	}
	c := &checkRun{viewer: newViewer(cmd), source: cli.AddSpecFlags(cmd)}
	c.job.Style.AddFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&c.job.NoDeadlock, "no-deadlock", false, "allow states that have no successor")
	flags.Uint64Var(&c.job.Seed, "seed", 0, "seed `N` for random choices")
	flags.DurationVar(&c.job.Timeout, "timeout", 0, "end the run after this long, such as 90s or 2h")
	flags.DurationVar(&c.job.CheckpointEvery, "checkpoint-every", model.DefaultCheckpointEvery, "the time between checkpoints")
	flags.DurationVar(&c.workerTimeout, "worker-timeout", 30*time.Second, "give a worker's tasks to others once it has been silent this long")
	flags.StringArrayVar(&c.dataFiles, "data", nil, "send this `file` for the spec to read; may be repeated")
	flags.StringArrayVar(&c.variables, "env", nil, "send the environment variable with this `name` for the spec to read; may be repeated")
	flags.BoolVar(&c.detach, "detach", false, "start the run, and do not wait for it")
	cmd.RunE = func(_ *cobra.Command, args []string) error { return c.check(args[0]) }
	return cmd
}

func (c *checkRun) check(spec string) error {
	if err := c.validate(); err != nil {
		return err
	}
	c.job.Started = time.Now()
	c.job.Style.Spec = spec
	c.job.Style.Config = c.source.Config
	c.job.Style.TraceOut = c.traceOut
	c.job.Style.Page = *c.reportDir != "" || c.detach // attach may ask for a report
	c.style = c.job.Style
	if err := c.seal(spec); err != nil {
		return c.refuse(err)
	}
	site, err := c.place.connect()
	if err != nil {
		return c.refuse(err)
	}
	defer site.Close()
	name, err := site.Start(c.cmd.Context(), &c.job, c.workerTimeout)
	if err != nil {
		return c.refuse(err)
	}
	fmt.Fprintln(c.cmd.ErrOrStderr(), "Started run", name)
	if c.detach {
		return c.leave(name)
	}
	if c.job.Timeout > 0 {
		// The workers keep the time, but there may be none.
		c.timeout = c.job.Timeout
		c.giveUpAfter = c.job.Timeout + c.workerTimeout
	}
	return c.follow(site, name)
}

func (c *checkRun) validate() error {
	switch {
	case c.job.Timeout < 0 || c.job.CheckpointEvery <= 0:
		return errors.New("--timeout and --checkpoint-every must be above zero")
	case c.workerTimeout < 2*time.Second:
		return errors.New("--worker-timeout must be at least 2s, as a worker reports once a second")
	}
	return c.requirePaths()
}

// refuse is the end of a run that could not be started.
func (c *checkRun) refuse(cause error) error {
	return c.style.Refuse(c.cmd, cause, time.Since(c.job.Started), *c.reportDir)
}

func (c *checkRun) seal(spec string) error {
	source, err := c.source.SourceOf(spec)
	if err != nil {
		return err
	}
	c.job.Spec, err = model.Seal(source, c.dataFiles, c.variables)
	return cli.BlameConstFlag(err)
}
