package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/memory"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
)

type linearizeFlags struct {
	source      model.Source
	html        string
	timeout     time.Duration
	maxMemory   memory.Size
	independent bool
}

func linearizeCommand() *cobra.Command {
	var f linearizeFlags
	cmd := &cobra.Command{
		Use:   "linearize --model register|kv|lock|SPEC.tla HISTORY...",
		Short: "Check that recorded histories are linearizable",
		Long: `Check Jepsen-style histories, in JSON or EDN, against a sequential TLA+ spec.

Your own spec needs Init, and an action for each operation: Enqueue for "enqueue".
An action's parameters are any of process, key, value (the call's) and result.`,
		Example: `  lockstep linearize --model register history.edn
  lockstep linearize --model kv --html out runs/*.jsonl
  lockstep linearize --model Queue.tla history.jsonl`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.source.Spec, "model", "", "register, kv, lock, or the path of your own `spec`")
	flags.StringVar(&f.source.Config, "config", "", "the configuration `file` of your own spec (default SPEC.cfg, if there is one)")
	flags.StringArrayVar(&f.source.Lib, "lib", nil, "a `folder` of more modules")
	flags.StringVar(&f.html, "html", "", "write an interactive view of each violation to this `folder`")
	flags.BoolVar(&f.independent, "independent", false, "values are [key value], as jepsen.independent writes them")
	flags.DurationVar(&f.timeout, "timeout", 5*time.Minute, "the time limit for each history; 0 for none")
	flags.Var(&f.maxMemory, "max-memory", "the memory limit, such as 2GiB (default: follows the machine or container)")
	_ = cmd.MarkFlagRequired("model")
	_ = cmd.RegisterFlagCompletionFunc("model", cobra.FixedCompletions(history.Builtins(), cobra.ShellCompDirectiveDefault))
	return cmd
}

func (f *linearizeFlags) load(ctx context.Context) (*history.Spec, error) {
	source := f.source
	stem, isPath := strings.CutSuffix(source.Spec, ".tla")
	switch {
	case !isPath && (source.Config != "" || source.Lib != nil):
		return nil, errors.New("--config and --lib go with a spec of your own: --model SPEC.tla")
	case !isPath:
		return history.Builtin(source.Spec)
	case source.Config == "":
		_, err := os.Stat(stem + ".cfg")
		source.NoConfig = errors.Is(err, fs.ErrNotExist)
	}
	ctx, cancel := f.limit(ctx)
	defer cancel()
	spec, err := history.Load(ctx, source)
	if err != nil && ctx.Err() != nil {
		return nil, verdict.Incompletef("while evaluating %s: %w", source.Spec, context.Cause(ctx))
	}
	return spec, err
}

func (f *linearizeFlags) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if f.timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("the time limit of %s was reached", f.timeout))
}

// linearized is one line of JSON output. A file that could not be checked has the result "error".
type linearized struct {
	File   string `json:"file"`
	Result string `json:"result"`
	Line   int    `json:"line,omitempty"`
	Detail string `json:"detail"`
	HTML   string `json:"html,omitempty"`
}

func (f *linearizeFlags) run(cmd *cobra.Command, paths []string) error {
	if f.timeout < 0 {
		return errors.New("--timeout must not be negative")
	}
	spec, err := f.load(cmd.Context())
	if err != nil {
		return err
	}
	for _, note := range spec.Notes() {
		fmt.Fprintln(cli.TextOut(cmd), "note:", note)
	}
	worst := verdict.Pass
	hadError := false
	pages := map[string]int{}
	for _, path := range paths {
		result, err := f.check(cmd.Context(), spec, path)
		line := linearized{File: path, Result: string(result.Verdict), Line: result.Line, Detail: result.Explanation}
		if err != nil {
			line.Result = "error"
			line.Detail = err.Error()
		} else {
			fmt.Fprintf(cli.TextOut(cmd), "%s: %s: %s\n", path, line.Result, strings.ReplaceAll(line.Detail, "\n", "\n  "))
		}
		if result.Verdict == history.Violation && f.html != "" {
			line.HTML, err = f.writeView(result, path, pages)
			if err == nil {
				fmt.Fprintln(cli.TextOut(cmd), "  view:", line.HTML)
			}
		}
		worst = worst.And(result.Verdict.Result())
		if err != nil {
			hadError = true
			fmt.Fprintln(cmd.ErrOrStderr(), "lockstep:", err)
		}
		if err := cli.PrintJSON(cmd, line); err != nil {
			return err
		}
	}
	if hadError {
		return cli.BadInput
	}
	return cli.StatusOf(worst)
}

func (f *linearizeFlags) check(ctx context.Context, spec *history.Spec, path string) (history.Result, error) {
	ctx, cancel := f.limit(ctx)
	defer cancel()
	return spec.CheckFile(ctx, path, history.Options{MaxMemory: uint64(f.maxMemory), Independent: f.independent})
}

// writeView numbers the pages of files that share a name, as all of Jepsen's do.
func (f *linearizeFlags) writeView(result history.Result, path string, pages map[string]int) (string, error) {
	name := filepath.Base(path)
	pages[name]++
	if pages[name] > 1 {
		name += fmt.Sprintf(".%d", pages[name])
	}
	var page bytes.Buffer
	if err := result.WriteHTML(&page); err != nil {
		return "", err
	}
	file := filepath.Join(f.html, name+".html")
	if err := save.File(file, page.Bytes()); err != nil {
		return "", err
	}
	return file, nil
}
