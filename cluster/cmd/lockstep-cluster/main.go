// Command lockstep-cluster checks a TLA+ model on many machines, with Temporal and a bucket.
//
// This package only parses flags and prints.
package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/interceptor"

	"github.com/lockstep/lockstep/cluster/internal/run"
	"github.com/lockstep/lockstep/internal/cli"
)

func main() { os.Exit(execute()) }

// execute runs a command. The interceptors see each task of a worker.
func execute(interceptors ...interceptor.WorkerInterceptor) int {
	ctx, stop := cli.UntilInterrupt()
	defer stop()
	version, _ := run.Version() // a command that needs it reports the error
	root := &cobra.Command{
		Use:   "lockstep-cluster",
		Short: "Check a TLA+ model on many machines",
		Long: `Lockstep-cluster runs one search on many machines. Temporal schedules it, and a bucket or a shared folder holds its files.

Exit status: 0 holds, 1 violated, 2 bad input or usage, 3 incomplete or still running.`,
		Version: version,
	}
	root.AddCommand(attachCommand(), cancelCommand(), checkCommand(), workerCommand(interceptors))
	return cli.Execute(ctx, root, os.Args[1:], os.Stdout, os.Stderr)
}

// placeFlags say where the cluster is.
type placeFlags struct {
	cmd *cobra.Command
	run.Place
}

func addPlaceFlags(cmd *cobra.Command) *placeFlags {
	p := &placeFlags{cmd: cmd}
	cmd.Flags().StringVar(&p.Temporal, "temporal", "", "Temporal's `address`, as HOST:PORT (required)")
	cmd.Flags().StringVar(&p.Store, "store", "", "the `URL` of the files: file:///folder or s3://bucket (required)")
	cmd.Flags().StringVar(&p.Queue, "queue", "lockstep", "the `name` of the group of workers")
	for _, name := range []string{"temporal", "store"} {
		_ = cmd.MarkFlagRequired(name) // the flag has just been added
		cli.MarkSecret(cmd, name)
	}
	return p
}

// connect is for a client, which says itself what goes wrong.
func (p *placeFlags) connect() (*run.Site, error) {
	return run.Connect(p.cmd.Context(), p.Place, io.Discard)
}

// oneRun is the Args of a command that takes the name of a run.
func oneRun(cmd *cobra.Command, args []string) error {
	if err := cobra.ExactArgs(1)(cmd, args); err != nil {
		return err
	}
	return run.RequireName(args[0])
}
