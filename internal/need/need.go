// Package need lets a test say what it cannot run without.
package need

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of a program. If there is none it skips the test, except in CI, where it fails it.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, err)
	}
	return path
}

// Missing skips a test for lack of something, except in CI, where it fails it.
func Missing(tb testing.TB, cause error) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatal(cause)
	}
	tb.Skip("skipped: ", cause)
}
