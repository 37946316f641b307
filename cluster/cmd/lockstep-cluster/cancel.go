package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/cli"
)

func cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel RUN",
		Short: "End a run, and remove its files",
		Args:  oneRun,
	}
	place := addPlaceFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		site, err := place.connect()
		if err != nil {
			return err
		}
		defer site.Close()
		wasRunning, err := site.Cancel(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		result, text := "cancelled", "is cancelled"
		if !wasRunning {
			result, text = "over", "was over already"
		}
		fmt.Fprintf(cli.TextOut(cmd), "Run %s %s, and its files are removed\n", args[0], text)
		return cli.PrintJSON(cmd, runSummary{result, args[0]})
	}
	return cmd
}
