package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/internal/report"
)

// exitStatus is an error that a command returns once it has printed its own
// verdict. Any other error is printed, and ends in badInput, or in incomplete if
// it wraps checker.ErrIncomplete or follows an interrupt.
type exitStatus int

const (
	violated   exitStatus = 1
	badInput   exitStatus = 2
	incomplete exitStatus = 3
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// statusOf is what a command returns for a result.
func statusOf(result verdict.Result) error {
	switch result {
	case verdict.Pass:
		return nil
	case verdict.Fail:
		return violated
	}
	return incomplete
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "lockstep",
		Short: "Keep distributed code honest against its TLA+ model",
		Long: `Lockstep checks TLA+ models, and checks that real code follows them.

Exit status: 0 holds, 1 violated or diverged, 2 bad input or usage, 3 incomplete.`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().Bool("json", false, "write only JSON to standard output, and progress to standard error")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
	})
	root.AddCommand(commands()...)
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	status, printed := errors.AsType[exitStatus](err)
	switch {
	case err == nil:
		return 0
	case printed:
		return int(status)
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "lockstep: interrupted")
		return int(incomplete)
	}
	fmt.Fprintln(stderr, "lockstep:", clip.Printable(err.Error()))
	if errors.Is(err, checker.ErrIncomplete) {
		return int(incomplete)
	}
	return int(badInput)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// ownName starts a command that is printed to be pasted: bin/lockstep, if that is how we were started.
func ownName() string {
	if filepath.IsAbs(os.Args[0]) {
		return "lockstep"
	}
	return shellquote.Join(os.Args[0])
}

// wantsJSON reports whether --json was given.
func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// textOut is where text for people goes: standard output, unless that is kept for JSON.
func textOut(cmd *cobra.Command) io.Writer {
	if wantsJSON(cmd) {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// printJSON writes one line to standard output if --json was given.
func printJSON[T any](cmd *cobra.Command, value T) error {
	if !wantsJSON(cmd) {
		return nil
	}
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// addReportFlag adds --report, and returns where its value will be.
func addReportFlag(cmd *cobra.Command) *string {
	dir := cmd.Flags().String("report", "", "write an HTML page, JUnit XML and a Markdown summary to this `folder`")
	_ = cmd.MarkFlagDirname("report")
	cmd.PreRunE = func(*cobra.Command, []string) error { return writeUnfinished(cmd, *dir) }
	return dir
}

// writeUnfinished replaces an earlier run's report, whose pass must not outlive a run that ends in an error or is killed.
func writeUnfinished(cmd *cobra.Command, dir string) error {
	return writeReport(cmd, &report.Report{Checks: []report.Check{{
		System: "lockstep", Stage: verdict.StageRun, Name: cmd.Name(), Result: verdict.Incomplete,
		Detail: "The command has not reached a result. If it has ended, its standard error has the cause.",
	}}}, dir)
}

// writeReport writes a report with this command line, if --report named a folder.
func writeReport(cmd *cobra.Command, r *report.Report, dir string) error {
	if dir == "" {
		return nil
	}
	r.MadeBy(commandLine(cmd))
	return r.Write(dir)
}

// commandLine writes the command again, less its report, and less whatever may be a password.
func commandLine(cmd *cobra.Command) string { return commandLineWith(cmd, redact.Command) }

// commandLineWith is commandLine with the driver's command as driver writes it.
func commandLineWith(cmd *cobra.Command, driver func(string) string) string {
	line := ownName() + strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name())
	for _, arg := range cmd.Flags().Args() {
		line += " " + shellquote.Join(arg)
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		list, isList := flag.Value.(pflag.SliceValue)
		switch {
		case flag.Name == "report": // to repeat a failure must not cost its report
			return
		case flag.Name == "driver":
			values[0] = driver(values[0])
		case isList:
			values = list.GetSlice()
		case flag.Annotations[secret] != nil:
			values[0] = strings.ToUpper(flag.Name)
		}
		for _, value := range values {
			line += " --" + flag.Name
			if flag.NoOptDefVal == "" || value != flag.NoOptDefVal {
				line += "=" + shellquote.Join(value)
			}
		}
	})
	return line
}

// secret is the annotation of a flag whose value must not be written anywhere.
const secret = "secret"

func markSecret(cmd *cobra.Command, flag string) {
	_ = cmd.Flags().SetAnnotation(flag, secret, []string{secret}) // the flag has just been added
}
