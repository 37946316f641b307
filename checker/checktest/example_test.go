package checktest_test

import (
	"fmt"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/checktest"
	"github.com/lockstep/lockstep/internal/toy"
)

// This is the body of an ordinary test. It needs the test's T, so the example is only compiled.
func ExampleVerify() {
	_ = func(t *testing.T) {
		checktest.Verify(t, checker.System{
			Name:     "counter",
			Manifest: "spec/manifest.json",
			Drive:    toy.System().Drive, // your own func(*checker.Env) (checker.Driver, error)
		})
	}
}

// Give any number of options to Verify, after the system.
func ExampleOption() {
	deep := func(target *checker.Target) { target.Deep = true }

	var target checker.Target
	for _, option := range []checktest.Option{deep, checktest.OnRealBackend} {
		option(&target)
	}
	fmt.Println(target.Deep, target.Real)
	// Output: true true
}
