package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/program"
)

// ownPackage is this command's place in Lockstep's module.
const ownPackage = "./cmd/lockstep"

// targetFlags are the flags of every command that runs a system's code.
type targetFlags struct {
	cmd       *cobra.Command
	reportDir *string

	settings checker.Target
	backend  string
	servers  map[string]*string // the addresses, by flag
	test     string
}

func addTargetFlags(cmd *cobra.Command) *targetFlags {
	f := &targetFlags{cmd: cmd, reportDir: addReportFlag(cmd), servers: map[string]*string{}}
	f.settings.Seed = checker.DefaultSeed
	flags := cmd.Flags()
	flags.StringVar(&f.backend, "backend", "sim", "sim: in-memory stand-ins on fake time; real: throwaway servers on loopback")
	flags.StringVar(&f.settings.Out, "out", "out", "save failures in this `folder`")
	flags.DurationVar(&f.settings.Timeout, "step-timeout", checker.DefaultTimeout, "how long one step of a driver may take")
	_ = cmd.RegisterFlagCompletionFunc("backend", cobra.FixedCompletions([]string{"sim", "real"}, cobra.ShellCompDirectiveNoFileComp))
	for _, system := range allSystems() {
		if flag := serverFlag(system); flag != "" && f.servers[flag] == nil {
			f.servers[flag] = flags.String(flag, "", system.Real.Usage)
			markSecret(cmd, flag)
		}
	}
	return f
}

// addSizeFlags adds the flags that choose a verification's random runs.
func (f *targetFlags) addSizeFlags() {
	f.cmd.Flags().BoolVar(&f.settings.Deep, "deep", false, "add the large models, and more random runs")
	f.cmd.Flags().Uint64Var(&f.settings.Seed, "seed", checker.DefaultSeed, "seed of the random walks and histories")
}

func (f *targetFlags) addTestFlag() {
	f.cmd.Flags().StringVar(&f.test, "test", "", "take the system from your own test, which calls checktest.Verify: `PACKAGE:TEST`")
}

// target returns the named systems of this executable, or all.
func (f *targetFlags) target(names []string) (checker.Target, error) {
	target := f.settings
	target.Dir = systemTree().Dir
	target.Systems = names
	target.Real = f.backend == "real"
	target.Progress = f.cmd.ErrOrStderr()
	target.Addresses = map[string]string{}
	if f.backend != "sim" && f.backend != "real" {
		return target, fmt.Errorf("--backend is %q, not sim or real", f.backend)
	}
	if target.Timeout < time.Millisecond {
		return target, errors.New("--step-timeout must be at least 1ms")
	}
	for flag, address := range f.servers {
		if *address == "" {
			continue
		}
		if !target.Real && f.cmd.Flags().Changed("backend") {
			return target, fmt.Errorf("--%s names a real server, so it cannot go with --backend sim", flag)
		}
		selected, err := selectSystems(names)
		if err == nil && f.test == "" && !slices.Contains(lists.Map(selected, serverFlag), flag) {
			return target, fmt.Errorf("--%s names a server that %s does not use", flag, strings.Join(names, " or "))
		}
		target.Addresses[flag] = *address
	}
	return target, nil
}

// sourceTarget is target for a command that builds the systems: this command's own, or the one that --test names.
func (f *targetFlags) sourceTarget(names []string) (checker.Target, error) {
	target, err := f.target(names)
	target.Package = ownPackage
	if err != nil || f.test == "" {
		return target, err
	}
	dir, test, _ := strings.Cut(f.test, ":")
	if !strings.HasPrefix(test, "Test") {
		return target, fmt.Errorf("--test is %q, not a package's folder and a test, such as ./counter:TestCounter", f.test)
	}
	tree, err := module.Find()
	if err != nil {
		return target, err
	}
	target.Dir = tree.Dir
	target.Test = test
	target.Package, err = tree.Package(dir)
	return target, err
}

// repeat returns the flags that repeat a run of a system. An address may hold a password, so it is left for the user to fill in.
func (f *targetFlags) repeat(name string) string {
	system, _ := lists.Find(allSystems(), func(s checker.System) bool { return s.Name == name })
	if flag := serverFlag(system); flag != "" && *f.servers[flag] != "" {
		return " --" + flag + " " + strings.ToUpper(flag)
	}
	if f.backend == "real" {
		return " --backend real"
	}
	return ""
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

// openCatalogs reads the files of the named systems, or of all.
func openCatalogs(names []string) ([]*catalog.Catalog, error) {
	selected, err := selectSystems(names)
	if err != nil {
		return nil, err
	}
	var catalogs []*catalog.Catalog
	for _, system := range selected {
		c, err := catalog.Open(systemTree(), system.Name, system.Manifest)
		if err != nil {
			return nil, err
		}
		catalogs = append(catalogs, c)
	}
	return catalogs, nil
}

func completeSystems(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return lists.Map(allSystems(), systemName), cobra.ShellCompDirectiveNoFileComp
}
