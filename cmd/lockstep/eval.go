package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/internal/repl"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// valueSummary is what --json prints of an evaluation.
type valueSummary struct {
	Value string          `json:"value,omitempty"` // in TLA+
	JSON  json.RawMessage `json:"json,omitempty"`
	Error string          `json:"error,omitempty"`
}

func summarizeValue(value tla.Value, err error) (s valueSummary) {
	if err != nil {
		s.Error = err.Error()
	} else if !value.IsZero() {
		s.Value = value.String()
		s.JSON = itf.AppendPlain(nil, value)
	}
	return s
}

func evalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval EXPRESSION",
		Short: "Evaluate a TLA+ expression",
		Long: `Eval prints the value of a TLA+ expression. With --spec, the expression can use that spec's constants
and definitions, and its variables in the last state of --trace, or else in the only initial state.`,
		Example: `  lockstep eval '{n * n : n \in 1..4}'
  lockstep eval 'Cardinality(Quorums)' --spec Paxos.tla
  lockstep eval 'ENABLED Commit' --spec TwoPhase.tla --trace failure.itf.json`,
		DisableFlagParsing: true, // an expression may start with a minus
	}
	flags := cmd.Flags()
	source := addSessionFlags(cmd)
	spec := flags.String("spec", "", "evaluate in the context of this `file`")
	trace := flags.String("trace", "", "evaluate in the last state of the trace in this `file`")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		flags.AddFlagSet(cmd.InheritedFlags())
		err := flags.Parse(negativesLast(args))
		if help, _ := flags.GetBool("help"); help {
			return cmd.Help()
		}
		if err == nil && flags.NArg() != 1 {
			err = fmt.Errorf("eval takes one expression, in quotes, but got %d", flags.NArg())
		}
		if err == nil && *trace != "" && *spec == "" {
			err = errors.New("--trace needs --spec")
		}
		if err != nil {
			return cmd.FlagErrorFunc()(cmd, err)
		}
		var value tla.Value
		session, err := openSession(cmd, source, *spec)
		if err == nil {
			value, err = session.Evaluate(cmd.Context(), flags.Arg(0), *trace)
		}
		return printValue(cmd, value, err)
	}
	return cmd
}

// negativesLast moves an argument such as -1 behind "--", where it is not taken for a flag.
func negativesLast(args []string) []string {
	i := slices.IndexFunc(args, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && arg != "-h"
	})
	if i < 0 || slices.Contains(args, "--") {
		return args
	}
	return slices.Concat(args[:i], args[i+1:], []string{"--", args[i]})
}

func printValue(cmd *cobra.Command, value tla.Value, failure error) error {
	if err := cli.PrintJSON(cmd, summarizeValue(value, failure)); err != nil {
		return err
	}
	if failure != nil {
		return reportFailure(cmd.Context(), cmd, failure)
	}
	if !cli.WantsJSON(cmd) {
		fmt.Fprintln(cmd.OutOrStdout(), value)
	}
	return nil
}

// reportFailure prints why an evaluation failed, and returns its exit status.
func reportFailure(ctx context.Context, cmd *cobra.Command, failure error) cli.ExitStatus {
	if ctx.Err() != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "incomplete: interrupted")
		return cli.Incomplete
	}
	verdict, status := model.Error, cli.BadInput
	if model.IsAssertion(failure) {
		verdict, status = model.Assertion, cli.Violated
	} else if errors.Is(failure, foreign.ErrSearchLimit) {
		verdict, status = model.Incomplete, cli.Incomplete
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", verdict, failure)
	return status
}

func addSessionFlags(cmd *cobra.Command) *cli.SpecFlags {
	source := cli.AddSpecFlags(cmd)
	cmd.Flags().BoolVar(&source.AllowIO, "allow-io", false, "let expressions run programs and write files")
	return source
}

func openSession(cmd *cobra.Command, flags *cli.SpecFlags, spec string) (*repl.Session, error) {
	source, err := flags.SourceOf(spec)
	if err != nil {
		return nil, err
	}
	session, err := repl.Open(source, cli.TextOut(cmd))
	if err != nil {
		return nil, cli.BlameConstFlag(err)
	}
	for _, note := range session.Model().Notes() {
		fmt.Fprintln(cmd.ErrOrStderr(), "Note:", note)
	}
	return session, nil
}
