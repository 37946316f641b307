// Command lockstep keeps distributed code honest against its TLA+ model.
//
// This package only parses flags and prints. Each command has a file, and a line in [commands].
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker/systems"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/embedded"
	"github.com/lockstep/lockstep/internal/program"
)

// insistAfter is when another Ctrl-C stops waiting for the cleanup. One that comes
// sooner is the first again, sent both to us and to our process group.
const insistAfter = 5 * time.Second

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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(insistAfter, stop) })
	return execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
}
