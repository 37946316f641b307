package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/repl"
)

// replRun is one run of `lockstep repl`.
type replRun struct {
	cmd      *cobra.Command
	session  *repl.Session
	input    *repl.Input
	statuses []cli.ExitStatus // of the lines that did not simply succeed
}

func replCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repl [SPEC.tla]",
		Short: "Evaluate expressions, and step through a spec by hand",
		Long: "Repl reads lines from a terminal or a pipe, starting in the spec's first initial state.\n\n" + repl.Help() +
			"\n\nThe exit status is 1 if a state broke something. From a pipe, it is 2 if any line had an error.",
		Example: `  lockstep repl TwoPhase.tla
  lockstep repl TwoPhase.tla --trace failure.itf.json
  printf ':take Prepare(r1)\nrmState\n' | lockstep repl TwoPhase.tla`,
		Args: cobra.MaximumNArgs(1),
	}
	source := addSessionFlags(cmd)
	trace := cmd.Flags().String("trace", "", "start at the end of the trace in this `file`")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		spec := ""
		if len(args) > 0 {
			spec = args[0]
		} else if *trace != "" {
			return errors.New("--trace needs a spec")
		}
		session, err := openSession(cmd, source, spec)
		if err != nil {
			return errors.Join(err, cli.PrintJSON(cmd, valueSummary{Error: err.Error()}))
		}
		r := &replRun{cmd: cmd, session: session, input: repl.NewInput(cmd.InOrStdin(), cmd.ErrOrStderr())}
		return r.run(*trace)
	}
	return cmd
}

func (r *replRun) run(trace string) error {
	ctx := r.cmd.Context()
	if r.input.IsTerminal() {
		// Ctrl-C ends only the line in hand: see answer.
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(context.WithoutCancel(ctx), syscall.SIGTERM)
		defer stop()
		fmt.Fprintln(r.cmd.ErrOrStderr(), "Type an expression, or :help. Ctrl-D ends the session.")
	}
	if caveat := r.session.Model().Unforeseeable(); caveat != "" {
		fmt.Fprintln(r.cmd.ErrOrStderr(), "Note: a search may find other steps than are listed here:", caveat)
	}
	work := r.session.Begin
	if trace != "" {
		work = r.line(":load " + trace)
	}
	for {
		quit, err := r.answer(ctx, work)
		if err != nil {
			return err
		}
		if quit {
			return r.status()
		}
		line, err := r.input.ReadLine(ctx)
		if errors.Is(err, io.EOF) {
			return r.status()
		}
		if ctx.Err() != nil {
			return reportFailure(ctx, r.cmd, err)
		}
		if err != nil {
			return err
		}
		work = r.line(line)
	}
}

func (r *replRun) line(text string) func(context.Context) (repl.Reply, error) {
	return func(ctx context.Context) (repl.Reply, error) { return r.session.Run(ctx, text) }
}

// answer does one line's work and prints its reply. Its error is only that of printing.
func (r *replRun) answer(ctx context.Context, work func(context.Context) (repl.Reply, error)) (quit bool, err error) {
	if r.input.IsTerminal() {
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
	}
	reply, failure := work(ctx)
	printReply(cli.TextOut(r.cmd), r.session.Model().Variables(), reply)
	if reply.Position != nil && len(reply.Position.Violations) > 0 {
		r.statuses = append(r.statuses, cli.Violated)
	}
	if failure != nil {
		r.statuses = append(r.statuses, reportFailure(ctx, r.cmd, failure))
	}
	return reply.Quit, cli.PrintJSON(r.cmd, summarizeReply(reply, failure))
}

// status is the exit status. A person at a terminal has seen each slip and gone on, but a script has not.
func (r *replRun) status() error {
	gravestFirst := []cli.ExitStatus{cli.BadInput, cli.Violated, cli.Incomplete}
	if r.input.IsTerminal() {
		gravestFirst = []cli.ExitStatus{cli.Violated}
	}
	for _, status := range gravestFirst {
		if slices.Contains(r.statuses, status) {
			return status
		}
	}
	return nil
}
