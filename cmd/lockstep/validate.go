package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/validate"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/model"
)

func validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate SPEC.tla LOG",
		Short: "Check a recorded log against a spec",
		Long: `Validate checks that a log is a behaviour of a spec, and that it keeps its safety properties.

The log has a step on each line, and may leave out any part of it (- reads standard input):

  {"action":"Send","args":{"n":"a"},"state":{"sent":1}}`,
		Example: "  lockstep validate Mailbox.tla run.jsonl --unlogged Drop,Timeout",
		Args:    cobra.ExactArgs(2),
	}
	var options validate.Options
	spec := cli.AddSpecFlags(cmd)
	reportDir := cli.AddReportFlag(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&options.Unlogged, "unlogged", nil, "`actions` that may happen without a line")
	flags.IntVar(&options.MaxUnlogged, "max-unlogged", validate.DefaultMaxUnlogged, "try up to `N` unlogged steps in a row")
	flags.IntVar(&options.MaxStates, "max-states", validate.DefaultMaxStates, "give up when more than `N` states fit the log")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.MaxUnlogged < 1 || options.MaxStates < 1 {
			return errors.New("--max-unlogged and --max-states must be above zero")
		}
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(400) // little is live, and nearly all that a line allocates dies with it
		}
		start := time.Now()
		m, err := spec.Prepare(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		result, err := validateFile(cmd, m, args[1], options)
		if err != nil {
			return err
		}
		r := report.FromValidation(m.Name(), args[1], result)
		r.Checks[0].Duration = time.Since(start)
		fmt.Fprintf(cli.TextOut(cmd), "%s: %s\n", result.Verdict, clip.Printable(r.Checks[0].Detail))
		return finish(cmd, result, r, *reportDir, result.Verdict.Result())
	}
	return cmd
}

func validateFile(cmd *cobra.Command, m *model.Model, path string, options validate.Options) (*validate.Result, error) {
	log, name := cmd.InOrStdin(), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		log, name = file, path
	}
	result, err := validate.Log(cmd.Context(), m, log, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}
