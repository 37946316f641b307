// Command toolexec stands between the go command and its compiler and linker (go build -toolexec),
// and instruments each package for package sched on its way. No source file changes, the go command
// caches the results, and packages in the module cache or a downloaded toolchain are reached too.
//
// It imports only the standard library, and is built with the toolchain that it will work with,
// so that it can always read that toolchain's syntax and export data.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	module    = "github.com/lockstep/lockstep"
	scheduler = module + "/internal/instrument/sched"

	// addedVariable names a list of packages, in the form of an importcfg, that the program does not import:
	// the scheduler and what it needs. Without it, the program must import the scheduler itself.
	addedVariable = "LOCKSTEP_ADDED_PACKAGES"
)

// version is set by the linker. It changes with the instrumentation, and keeps the build cache's entries apart.
var version string

func main() {
	err := runTool(os.Args[1], os.Args[2:])
	var exit *exec.ExitError
	switch {
	case errors.As(err, &exit):
		os.Exit(1) // the tool has said why
	case err != nil:
		fmt.Fprintln(os.Stderr, "instrumenting for the scheduler:", err)
		os.Exit(1)
	}
}

func runTool(tool string, args []string) error {
	name := strings.TrimSuffix(filepath.Base(tool), ".exe")
	asksVersion := len(args) == 1 && args[0] == "-V=full"
	switch {
	case name == "compile" && asksVersion:
		return printVersion(tool)
	case name == "compile":
		return compile(tool, args)
	case name == "link" && !asksVersion:
		if err := addPackages(flagValue(args, "-importcfg")); err != nil {
			return err
		}
	}
	return run(tool, args)
}

func run(tool string, args []string) error {
	command := exec.Command(tool, args...)
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	return command.Run()
}

func printVersion(tool string) error {
	output, err := exec.Command(tool, "-V=full").Output()
	if err != nil {
		return err
	}
	// Of a development toolchain's line, the go command reads only the end of the build ID.
	fmt.Printf("%s buildID=%s-%s\n", strings.TrimSpace(string(output)), lastField(string(output)), version)
	return nil
}

func lastField(line string) string {
	fields := strings.Fields(line)
	return fields[len(fields)-1]
}

// flagValue returns the argument that follows a flag, or "".
func flagValue(args []string, flag string) string {
	for i, arg := range args[:len(args)-1] {
		if arg == flag {
			return args[i+1]
		}
	}
	return ""
}
