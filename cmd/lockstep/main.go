// Command lockstep keeps distributed code honest against its TLA+ model.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/lockstep/lockstep/checker/audit"
)

// insistAfter is when another Ctrl-C stops waiting for the cleanup. One that comes
// sooner is the first again, sent both to us and to our process group.
const insistAfter = 5 * time.Second

func main() { os.Exit(run()) }

// run returns only after the command has cleaned up.
func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if audit.Serve(ctx, allSystems) {
		return 0
	}
	context.AfterFunc(ctx, func() { time.AfterFunc(insistAfter, stop) })
	ownProcess = true
	return execute(ctx, os.Args[1:], os.Stdout, os.Stderr)
}
