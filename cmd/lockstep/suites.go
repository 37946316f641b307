package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/systems"
	"github.com/lockstep/lockstep/internal/patch"
	"github.com/lockstep/lockstep/internal/suggest"
)

// The systems and their files. Tests put a small system in their place.
var (
	allSystems = systems.All
	systemTree = systems.Tree
	program    = patch.Program{Package: "./cmd/lockstep"}
)

// suiteFlags are the flags of every command that runs a system's code.
type suiteFlags struct {
	backend string
	out     string
	timeout time.Duration
	servers map[string]*string // by flag
}

func addSuiteFlags(cmd *cobra.Command) *suiteFlags {
	f := &suiteFlags{servers: map[string]*string{}}
	flags := cmd.Flags()
	flags.StringVar(&f.backend, "backend", "sim", "sim: in-memory stand-ins on fake time; real: throwaway servers on loopback")
	flags.StringVar(&f.out, "out", "out", "save failures in this `folder`")
	flags.DurationVar(&f.timeout, "step-timeout", checker.DefaultTimeout, "how long one step of a driver may take")
	_ = cmd.RegisterFlagCompletionFunc("backend", cobra.FixedCompletions([]string{"sim", "real"}, cobra.ShellCompDirectiveNoFileComp))
	for _, system := range allSystems() {
		if backend := system.Real; backend != nil && backend.Flag != "" && f.servers[backend.Flag] == nil {
			f.servers[backend.Flag] = flags.String(backend.Flag, "", backend.Usage)
			_ = flags.SetAnnotation(backend.Flag, secret, []string{secret})
		}
	}
	return f
}

func (f *suiteFlags) check(cmd *cobra.Command) error {
	if f.backend != "sim" && f.backend != "real" {
		return fmt.Errorf("--backend is %q, not sim or real", f.backend)
	}
	if f.timeout < time.Millisecond {
		return errors.New("--step-timeout must be at least 1ms")
	}
	for flag, address := range f.servers {
		if *address != "" && f.backend == "sim" && cmd.Flags().Changed("backend") {
			return fmt.Errorf("--%s names a real server, so it cannot go with --backend sim", flag)
		}
	}
	return nil
}

// open opens the named systems, or all. It adds what the flags say to options. Pass the result to closeSuites.
func (f *suiteFlags) open(cmd *cobra.Command, names []string, options checker.Options) ([]*checker.Suite, error) {
	if err := f.check(cmd); err != nil {
		return nil, err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400) // runs are many and short-lived
	}
	suites, err := openSuites(names, options)
	for _, s := range suites {
		s.Options.Out, s.Options.Timeout = f.out, f.timeout
		if backend := s.System.Real; backend != nil && backend.Flag != "" {
			s.Options.Address = *f.servers[backend.Flag]
		}
		s.Options.Real = options.Real || f.backend == "real" || s.Options.Address != ""
	}
	for flag, address := range f.servers {
		uses := func(s *checker.Suite) bool { return s.System.Real != nil && s.System.Real.Flag == flag }
		if err == nil && *address != "" && !slices.ContainsFunc(suites, uses) {
			return nil, fmt.Errorf("--%s names a server that %s does not use", flag, strings.Join(names, " or "))
		}
	}
	return suites, err
}

// repeat returns the flags that repeat a run of a system. An address may hold a password, so it is left for the user to fill in.
func (f *suiteFlags) repeat(system string) string {
	for _, s := range allSystems() {
		if s.Name == system && s.Real != nil && s.Real.Flag != "" && *f.servers[s.Real.Flag] != "" {
			return " --" + s.Real.Flag + " " + strings.ToUpper(s.Real.Flag)
		}
	}
	if f.backend == "real" {
		return " --backend real"
	}
	return ""
}

// openSuites opens the named systems, or all, for a command that runs none of their code.
func openSuites(names []string, options checker.Options) ([]*checker.Suite, error) {
	for _, name := range names {
		if known := systemNames(); !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no system %s%s; there are: %s", name, suggest.Hint(name, known), strings.Join(known, ", "))
		}
	}
	if options.Program = program; options.Tree.FS == nil {
		options.Tree = systemTree()
	}
	var suites []*checker.Suite
	for _, system := range allSystems() {
		if len(names) == 0 || slices.Contains(names, system.Name) {
			s, err := checker.Open(system, options)
			if err != nil {
				return nil, err
			}
			suites = append(suites, s)
		}
	}
	return suites, nil
}

func closeSuites(cmd *cobra.Command, suites []*checker.Suite) {
	for _, s := range suites {
		if err := s.Close(); err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "lockstep: cleaning up after %s: %v\n", s.System.Name, err)
		}
	}
}

func systemNames() []string {
	var names []string
	for _, system := range allSystems() {
		names = append(names, system.Name)
	}
	return names
}

func completeSystems(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return systemNames(), cobra.ShellCompDirectiveNoFileComp
}
