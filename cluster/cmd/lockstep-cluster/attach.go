package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cluster/internal/run"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
)

func attachCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach RUN",
		Short: "Show a run's progress, and print its result",
		Args:  oneRun,
	}
	v := newViewer(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := v.requirePaths(); err != nil {
			return err
		}
		v.style = cli.Style{Spec: args[0], Page: true}
		site, err := v.place.connect()
		if err != nil {
			return v.style.Refuse(cmd, err, 0, *v.reportDir)
		}
		defer site.Close()
		return v.follow(site, args[0])
	}
	return cmd
}

// viewer shows a run, for check and attach.
type viewer struct {
	cmd       *cobra.Command
	place     *placeFlags
	traceOut  string
	reportDir *string
	style     cli.Style // for an end that no worker describes

	timeout     time.Duration // the run's, or 0 for none
	giveUpAfter time.Duration // when the client ends the run, if no worker has
}

func newViewer(cmd *cobra.Command) *viewer {
	v := &viewer{cmd: cmd, place: addPlaceFlags(cmd), reportDir: cli.AddReportFlag(cmd)}
	cmd.Flags().StringVar(&v.traceOut, "trace-out", "", "write the counterexample to this `file` as ITF")
	return v
}

func (v *viewer) requirePaths() error { return save.CheckPath("--trace-out", v.traceOut) }

// follow waits for a run, and prints its answer.
func (v *viewer) follow(site *run.Site, name string) error {
	ctx := v.cmd.Context()
	answer, err := v.await(site, name)
	switch {
	case err != nil && ctx.Err() != nil:
		return v.leave(name)
	case err != nil:
		return v.style.Refuse(v.cmd, err, 0, *v.reportDir)
	}
	err = answer.Print(v.cmd)
	if answer.Page == nil && *v.reportDir != "" {
		err = errors.Join(err, errors.New("--report: the run was started without --report or --detach"))
		*v.reportDir = ""
	}
	err = errors.Join(err, answer.Save(v.cmd, v.traceOut, *v.reportDir))
	if err != nil {
		return err
	}
	if err := site.Forget(ctx, name); err != nil {
		fmt.Fprintln(v.cmd.ErrOrStderr(), "The answer may be left in the store:", err)
	}
	return answer.Status()
}

// await shows a run's progress until it has an answer.
func (v *viewer) await(site *run.Site, name string) (*cli.Answer, error) {
	ctx := v.cmd.Context()
	limited, timeLimit := ctx, cli.TimeLimit(v.timeout)
	if v.giveUpAfter > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, v.giveUpAfter, timeLimit)
		defer cancel()
	}
	line := cli.NewProgressLine(v.cmd.ErrOrStderr(), v.cmd.ErrOrStderr())
	defer line.Clear()
	var last model.Progress
	started := time.Now()
	answer, err := site.Watch(limited, name, run.Watcher{
		Progress: func(progress model.Progress, began time.Time) {
			last, started = progress, began
			line.ShowRemote(progress, began)
		},
		Trouble: func(text string) { fmt.Fprintln(line, clip.Printable(text)) },
	})
	isTimeUp := errors.Is(err, timeLimit)
	if !isTimeUp && !errors.Is(err, run.ErrCancelled) {
		return answer, err
	}
	if isTimeUp {
		if _, err := site.Cancel(ctx, name); err != nil {
			fmt.Fprintf(line, "The run or its files may be left, for lockstep-cluster cancel %s to remove: %s\n", name, clip.Printable(err.Error()))
		}
	}
	return v.cutShort(err, last, time.Since(started)), nil
}

// cutShort is the answer for a run that was ended before a worker gave one.
func (v *viewer) cutShort(cause error, last model.Progress, elapsed time.Duration) *cli.Answer {
	result := model.Result{Verdict: model.Incomplete, Err: cause, Distinct: last.Distinct, Generated: last.Generated, Depth: last.Depth}
	answer := v.style.Describe(v.cmd.Context(), nil, result, elapsed)
	if last.Generated == 0 {
		// No progress was seen, which does not mean that none was made.
		answer.Text = fmt.Sprintf("%s: %s\n", result.Verdict, cause)
	}
	return answer
}

// runSummary is what --json prints for a run that has no result.
type runSummary struct {
	Result string `json:"result"`
	Run    string `json:"run"`
}

// leave is the end of a command whose run goes on.
func (v *viewer) leave(name string) error {
	fmt.Fprintf(cli.TextOut(v.cmd), `incomplete: run %[1]s goes on. With the same --temporal and --store:
  %[2]s attach %[1]s   shows its progress and its result
  %[2]s cancel %[1]s   ends it
`, name, cli.StartedAs(v.cmd.Root().Name()))
	return cmp.Or[error](cli.PrintJSON(v.cmd, runSummary{string(model.Incomplete), name}), cli.Incomplete)
}
