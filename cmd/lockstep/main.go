// Command lockstep keeps distributed code honest against its TLA+ model.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/lockstep/lockstep/checker/audit"
)

func main() { os.Exit(run()) }

// run returns only after the command has cleaned up. A second Ctrl-C does not wait for that.
func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if audit.Serve(ctx, allSystems) {
		return 0
	}
	// A supervised child hears one Ctrl-C twice: from the terminal, and from its parent.
	if os.Getenv(journalVariable) == "" {
		context.AfterFunc(ctx, stop)
	}
	ownProcess = true
	return execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
}
