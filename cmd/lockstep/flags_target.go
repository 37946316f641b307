package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/cli"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/program"
)

// targetFlags are the flags of every command that runs a system's code.
type targetFlags struct {
	cmd       *cobra.Command
	reportDir *string
	source    *sourceFlags

	settings checker.Target
	backend  string
	servers  map[string]*string // the addresses, by flag
	server   string             // NAME=ADDRESS
}

func addTargetFlags(cmd *cobra.Command) *targetFlags {
	f := &targetFlags{cmd: cmd, reportDir: cli.AddReportFlag(cmd), source: addSourceFlags(cmd), servers: map[string]*string{}}
	f.settings.Seed = checker.DefaultSeed
	flags := cmd.Flags()
	flags.StringVar(&f.backend, "backend", "sim", "sim: in-memory stand-ins on fake time; real: throwaway servers on loopback")
	flags.StringVar(&f.settings.Out, "out", "out", "save failures in this `folder`")
	flags.DurationVar(&f.settings.Timeout, "step-timeout", checker.DefaultTimeout, "how long one step of a driver may take")
	flags.StringVar(&f.server, "server", "", "with --test: use your own server, as `NAME=ADDRESS`, where NAME is the system's Backend.Flag")
	cli.MarkSecret(cmd, "server")
	_ = cmd.RegisterFlagCompletionFunc("backend", cobra.FixedCompletions([]string{"sim", "real"}, cobra.ShellCompDirectiveNoFileComp))
	for _, system := range allSystems() {
		if flag := serverFlag(system); flag != "" && f.servers[flag] == nil {
			f.servers[flag] = flags.String(flag, "", system.Real.Usage)
			cli.MarkSecret(cmd, flag)
		}
	}
	return f
}

// addSizeFlags adds the flags that choose a verification's random runs.
func (f *targetFlags) addSizeFlags() {
	f.cmd.Flags().BoolVar(&f.settings.Deep, "deep", false, "add the large models, and more random runs")
	f.cmd.Flags().Uint64Var(&f.settings.Seed, "seed", checker.DefaultSeed, "seed of the random walks and histories")
}

// addExploreFlag adds --explore, with its default.
func (f *targetFlags) addExploreFlag(on bool) {
	f.cmd.Flags().BoolVar(&f.settings.Explore, "explore", on, "run the workloads under controlled goroutine schedules (needs Go)")
}

// target returns the named systems, or all, and how to check them.
func (f *targetFlags) target(names []string) (checker.Target, error) {
	target, err := f.source.target(names)
	if err != nil {
		return target, err
	}
	target.Real = f.backend == "real"
	target.Deep = f.settings.Deep
	target.Explore = f.settings.Explore
	target.Seed = f.settings.Seed
	target.Timeout = f.settings.Timeout
	target.Out = f.settings.Out
	if f.backend != "sim" && f.backend != "real" {
		return target, fmt.Errorf("--backend is %q, not sim or real", f.backend)
	}
	if target.Timeout < time.Millisecond {
		return target, errors.New("--step-timeout must be at least 1ms")
	}
	if target.Addresses, err = f.addresses(); err != nil {
		return target, err
	}
	for flag := range target.Addresses {
		if !target.Real && f.cmd.Flags().Changed("backend") {
			return target, fmt.Errorf("--%s names a real server, so it cannot go with --backend sim", flag)
		}
		selected, err := selectSystems(names)
		if err == nil && target.Test == "" && !slices.Contains(lists.Map(selected, serverFlag), flag) {
			return target, fmt.Errorf("--%s names a server that %s does not use", flag, strings.Join(names, " or "))
		}
	}
	return target, nil
}

// addresses returns the user's own servers, by [checker.Backend.Flag].
func (f *targetFlags) addresses() (map[string]string, error) {
	addresses := map[string]string{}
	for flag, address := range f.servers {
		if *address != "" {
			addresses[flag] = *address
		}
	}
	if f.server == "" {
		return addresses, nil
	}
	parts := serverForm.FindStringSubmatch(f.server)
	if parts == nil || f.source.test == "" {
		return nil, errors.New("--server goes with --test, and is NAME=ADDRESS, where NAME is the system's Backend.Flag")
	}
	addresses[parts[1]] = parts[2]
	return addresses, nil
}

var serverForm = regexp.MustCompile(`^([\w-]+)=(.+)$`)

// repeat returns the flags that repeat a run of a system. An address may hold a password, so it is left for the user to fill in.
func (f *targetFlags) repeat(name string) string {
	flags := f.source.repeat()
	if f.settings.Explore {
		flags += " --explore"
	}
	system, _ := lists.Find(allSystems(), func(s checker.System) bool { return s.Name == name })
	for flag, address := range f.servers {
		if *address != "" && (f.source.test != "" || flag == serverFlag(system)) {
			return flags + " --" + flag + " " + strings.ToUpper(flag)
		}
	}
	if flag, _, given := strings.Cut(f.server, "="); given {
		return flags + " --server " + flag + "=ADDRESS"
	}
	if f.backend == "real" {
		return flags + " --backend real"
	}
	return flags
}

// serverFlag returns the flag that names a system's server, or "".
func serverFlag(system checker.System) string {
	if system.Real == nil {
		return ""
	}
	return system.Real.Flag
}

func systemName(system checker.System) string { return system.Name }

func selectSystems(names []string) ([]checker.System, error) {
	return program.Select(allSystems(), systemName, names)
}

func completeSystems(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return lists.Map(allSystems(), systemName), cobra.ShellCompDirectiveNoFileComp
}
