package checker

import (
	"io"
	"time"
)

const (
	// DefaultSeed is the seed of a verification that names none.
	DefaultSeed = 1
	// DefaultTimeout is how long one step of a driver may take before it counts as a hang.
	DefaultTimeout = 30 * time.Second
)

// Target says which systems are checked, and how. Packages audit and stress build
// the test that it names, and run the code in a child process.
type Target struct {
	// Dir is the root of the module that has the test.
	Dir string
	// Package and Test name a test that gives a system to package checktest,
	// such as "./counter" and "TestCounter". Without Test, Package is a command.
	Package, Test string
	// Tags are the build tags that the test needs, as for go test -tags.
	Tags string
	// Call selects one of the test's calls of checktest, from 1. If it is 0, each system is taken from the first call that has it.
	Call int
	// Systems selects some of the program's systems; empty selects all.
	Systems []string

	// Real selects the real back end.
	Real bool
	// Addresses names your own servers, by [Backend.Flag]. An address selects the real back end too.
	Addresses map[string]string
	// Deep adds the deep models, and more and larger random runs.
	Deep bool
	// Explore runs the workloads under controlled goroutine schedules, for each system that allows it: see [System.Explore].
	Explore bool
	// Seed chooses the random walks and plans.
	Seed uint64
	// Timeout replaces [DefaultTimeout]. One run of a workload may take four times as long.
	Timeout time.Duration

	// Out is the folder for failures. If it is empty they are not saved.
	Out string
	// Progress, if not nil, is told what is going on.
	Progress io.Writer `json:"-"`
}
