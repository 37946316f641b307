package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
	"go.temporal.io/sdk/interceptor"

	"github.com/lockstep/lockstep/cluster/internal/run"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/memory"
	"github.com/lockstep/lockstep/internal/plural"
)

func workerCommand(interceptors []interceptor.WorkerInterceptor) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "worker",
		Short:   "Work on any run of this version, until stopped",
		Example: `  lockstep-cluster worker --temporal temporal:7233 --store 's3://states?region=eu-west-1'`,
		Args:    cobra.NoArgs,
	}
	place := addPlaceFlags(cmd)
	cores := cmd.Flags().Int("cores", runtime.GOMAXPROCS(0), "work on `N` cores")
	var limit memory.Size
	cmd.Flags().Var(&limit, "max-memory", "stay within this `size`, such as 2GiB (default: follows the machine or container)")
	cmd.RunE = func(*cobra.Command, []string) error {
		const mostCores, leastForEach = 1024, 32 << 20
		bytes := cmp.Or(uint64(limit), memory.Default())
		if *cores < 1 || *cores > mostCores {
			return fmt.Errorf("--cores takes a number from 1 to %d", mostCores)
		}
		if bytes/uint64(*cores+1) < leastForEach {
			return errors.New("--max-memory must be at least 32MiB for each core, and 32MiB more")
		}
		site, err := run.Connect(cmd.Context(), place.Place, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		defer site.Close()
		defer memory.CollectWithin(bytes)()
		return site.Serve(cmd.Context(), *cores, bytes, interceptors, func() {
			version := cmd.Root().Version
			fmt.Fprintf(cli.TextOut(cmd), "Serving runs of version %s on %s\n", version, plural.Count(*cores, "core"))
			_ = cli.PrintJSON(cmd, servingSummary{version, *cores}) // a closed log is no reason to stop
		})
	}
	return cmd
}

// servingSummary is what --json prints once a worker has started.
type servingSummary struct {
	Version string `json:"version"`
	Cores   int    `json:"cores"`
}
