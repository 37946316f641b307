package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/scaffold"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init SPEC.tla",
		Short: "Write a manifest and a driver test for your own code",
		Long: `Write manifest.json and a driver test into the current package. The driver has a place
for each of the spec's actions and variables, and its test fails, saying what to do next,
until they are filled in. If one of the files exists, nothing is written.

For a library, give --harness: the files then go into a module of their own, and the
library's go.mod stays as it is.`,
		Example: `  lockstep init spec/Counter.tla
  lockstep init tla/Raft.tla --config tla/Small.cfg --harness harness`,
		Args: cobra.ExactArgs(1),
	}
	spec := &cli.SpecFlags{}
	var o scaffold.Options
	flags := cmd.Flags()
	flags.StringVar(&spec.Config, "config", "", "the configuration `file` (default: the spec's name with .cfg)")
	flags.StringArrayVar(&spec.Lib, "lib", nil, "also look for modules in this `folder`; may be repeated")
	flags.StringVar(&o.Name, "name", "", "the system's `name` (default: the spec's, in lower case)")
	flags.StringVar(&o.Harness, "harness", "", "write into this `folder`, and make it a module of its own")
	flags.StringArrayVar(&o.Library, "library", nil, "a `file or folder` of the code; may be repeated (default: this package, or else the module)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, name := range o.Library {
			if _, err := os.Stat(name); err != nil {
				return fmt.Errorf("--library: %w", err)
			}
		}
		m, err := spec.Prepare(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		o.Source = spec.Source
		o.Source.Spec = m.Files()[0]
		written, err := scaffold.Write(cmd.Context(), m, o)
		if err != nil {
			return err
		}
		printNextSteps(cmd, written, o.Harness)
		return cli.PrintJSON(cmd, written)
	}
	return cmd
}

func printNextSteps(cmd *cobra.Command, written *scaffold.Written, harness string) {
	out := cli.TextOut(cmd)
	fmt.Fprintf(out, "wrote %s\n", lists.Join(written.Files))
	if !written.Toured {
		fmt.Fprintln(out, "The model is large, so the code gets random walks through it. The test also searches it, so it must be finite.")
	}
	fmt.Fprintln(out, "\nNext:")
	if harness != "" {
		fmt.Fprintln(out, "  cd", shellquote.Join(harness))
	}
	// The test and this command must be of one release.
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Sum != "" {
		fmt.Fprintf(out, "  go get %s@%s\n", module.Lockstep, info.Main.Version)
	} else {
		fmt.Fprintf(out, "  go mod edit -replace %s=YOUR_CLONE_OF_LOCKSTEP\n", module.Lockstep)
	}
	test := written.Test[strings.LastIndex(written.Test, ":")+1:]
	fmt.Fprintf(out, "  go mod tidy\n  go test -run %s    # it names the first TODO\n", test)
}
