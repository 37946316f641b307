// Command lockstep keeps distributed code honest against its TLA+ model.
//
// This package only parses flags and prints. Each command has a file, and a line in [commands].
package main

import (
	"context"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/systems"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/embedded"
	"github.com/lockstep/lockstep/internal/program"
)

// The systems and their files. Tests put a small system in their place.
var (
	allSystems = systems.All
	systemTree = embedded.Tree
)

func commands() []*cobra.Command {
	return []*cobra.Command{
		auditCommand(),
		checkCommand(),
		conformCommand(),
		crosscheckCommand(),
		evalCommand(),
		exploreCommand(),
		initCommand(),
		linearizeCommand(),
		listCommand(),
		mutateCommand(),
		patchesCommand(),
		replCommand(),
		replayCommand(),
		reportCommand(),
		stressCommand(),
		tlcCommand(),
		tracesCommand(),
		translateCommand(),
		unreachedCommand(),
		validateCommand(),
		verifyCommand(),
	}
}

func main() { os.Exit(run()) }

// run returns only after the command has cleaned up.
func run() int {
	if child.WasAsked() {
		program.Serve(allSystems(), systemTree(), program.Call{})
		return 0
	}
	ctx, stop := cli.UntilInterrupt()
	defer stop()
	return execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "lockstep",
		Short: "Keep distributed code honest against its TLA+ model",
		Long: `Lockstep checks TLA+ models, and checks that real code follows them.

Exit status: 0 holds, 1 violated or diverged, 2 bad input or usage, 3 incomplete.`,
		Version: version(),
	}
	root.AddCommand(commands()...)
	return cli.Execute(ctx, root, args, stdout, stderr)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
