// Package cli is what the commands lockstep and lockstep-cluster share: exit statuses, common flags, and how a search is printed.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/internal/report"
)

// ExitStatus is an error that a command returns once it has printed its own
// verdict. Any other error is printed, and ends in BadInput, or in incomplete if
// it wraps verdict.ErrIncomplete or follows an interrupt.
type ExitStatus int

// The statuses other than 0.
const (
	Violated   ExitStatus = 1
	BadInput   ExitStatus = 2
	Incomplete ExitStatus = 3
)

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// StatusOf is what a command returns for a result.
func StatusOf(result verdict.Result) error {
	switch result {
	case verdict.Pass:
		return nil
	case verdict.Fail:
		return Violated
	}
	return Incomplete
}

// insistAfter is when another Ctrl-C stops waiting for the cleanup. One that comes
// sooner is the first again, sent both to us and to our process group.
const insistAfter = 5 * time.Second

// UntilInterrupt returns a context that Ctrl-C or SIGTERM ends.
func UntilInterrupt() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(insistAfter, stop) })
	return ctx, stop
}

// Execute runs a program's root command, and returns the exit status.
func Execute(ctx context.Context, root *cobra.Command, args []string, stdout, stderr io.Writer) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentFlags().Bool("json", false, "write only JSON to standard output, and progress to standard error")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())
	})
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	status, printed := errors.AsType[ExitStatus](err)
	switch {
	case err == nil:
		return 0
	case printed:
		return int(status)
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, root.Name()+": interrupted")
		return int(Incomplete)
	}
	fmt.Fprintln(stderr, root.Name()+":", clip.Printable(err.Error()))
	if errors.Is(err, verdict.ErrIncomplete) {
		return int(Incomplete)
	}
	return int(BadInput)
}

// OwnName starts a command that is printed to be pasted: bin/lockstep, if that is how we were started.
func OwnName() string { return StartedAs("lockstep") }

// StartedAs is OwnName for the program with some name.
func StartedAs(name string) string {
	if filepath.IsAbs(os.Args[0]) {
		return name
	}
	return shellquote.Join(os.Args[0])
}

// WantsJSON reports whether --json was given.
func WantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// TextOut is where text for people goes: standard output, unless that is kept for JSON.
func TextOut(cmd *cobra.Command) io.Writer {
	if WantsJSON(cmd) {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// PrintJSON writes one line to standard output if --json was given.
func PrintJSON[T any](cmd *cobra.Command, value T) error {
	if !WantsJSON(cmd) {
		return nil
	}
	return writeJSON(cmd.OutOrStdout(), value)
}

func writeJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// AddReportFlag adds --report, and returns where its value will be.
func AddReportFlag(cmd *cobra.Command) *string {
	dir := cmd.Flags().String("report", "", "write an HTML page, JUnit XML and a Markdown summary to this `folder`")
	_ = cmd.MarkFlagDirname("report")
	cmd.PreRunE = func(*cobra.Command, []string) error { return WriteUnfinished(cmd, *dir) }
	return dir
}

// WriteUnfinished replaces an earlier run's report, whose pass must not outlive a run that ends in an error or is killed.
func WriteUnfinished(cmd *cobra.Command, dir string) error {
	return WriteReport(cmd, &report.Report{Checks: []report.Check{{
		System: "lockstep", Stage: verdict.StageRun, Name: cmd.Name(), Result: verdict.Incomplete,
		Detail: "The command has not reached a result. If it has ended, its standard error has the cause.",
	}}}, dir)
}

// WriteReport writes a report with this command line, if --report named a folder.
func WriteReport(cmd *cobra.Command, r *report.Report, dir string) error {
	if dir == "" {
		return nil
	}
	r.MadeBy(CommandLine(cmd))
	return r.Write(dir)
}

// CommandLine writes the command again, less its report, and less whatever may be a password.
func CommandLine(cmd *cobra.Command) string { return CommandLineWith(cmd, redact.Command) }

// CommandLineWith is CommandLine with the driver's command as driver writes it.
func CommandLineWith(cmd *cobra.Command, driver func(string) string) string {
	line := StartedAs(cmd.Root().Name()) + strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name())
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

// MarkSecret keeps the value of a flag out of reports.
func MarkSecret(cmd *cobra.Command, flag string) {
	_ = cmd.Flags().SetAnnotation(flag, secret, []string{secret}) // the flag has just been added
}
