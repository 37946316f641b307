package topology

import (
	"errors"
	"os"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/checker/checktest"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

func TestVerify(t *testing.T) {
	if testing.Short() {
		// Only the histories run nodes concurrently, which is what a short run under -race is for.
		checktest.Histories(t, System())
		return
	}
	verifyCode(t)
}

func TestVerifyOnSockets(t *testing.T) {
	if testing.Short() {
		t.Skip("it repeats `lockstep verify topology --backend real`")
	}
	verifyCode(t, checktest.OnRealBackend)
}

// verifyCode runs the stages that involve the library. `make verify` also searches the models.
func verifyCode(t *testing.T, options ...checktest.Option) {
	checktest.Counterexamples(t, System(), options...)
	checktest.Conformance(t, System(), options...)
	checktest.Histories(t, System(), options...)
}

// The first release stored these, before the spec had a failure detector.
func TestReleasedTracesReplay(t *testing.T) {
	checktest.ReplayDir(t, System(), "testdata/released")
}

func TestDamagedReleasedTraceIsRefused(t *testing.T) {
	files, err := catalog.Open(module.At("../../.."), "topology", System().Manifest)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile("testdata/released/Withdraw.itf.json")
	if err != nil {
		t.Fatal(err)
	}
	for name, damage := range map[string]func(*tla.Trace){
		"cut short":       func(trace *tla.Trace) { trace.Steps = trace.Steps[:len(trace.Steps)-1] },
		"a step left out": func(trace *tla.Trace) { trace.Steps = slices.Delete(trace.Steps, 1, 2) },
		"another start":   func(trace *tla.Trace) { trace.Steps[0].State["faults"] = tla.Int(1) },
	} {
		file, err := itf.Read(data)
		if err != nil {
			t.Fatal(err)
		}
		damage(file.Trace)
		_, err = catalog.Read(t.Context(), []*catalog.Catalog{files}, itf.Marshal(file), catalog.Hints{})
		if !errors.Is(err, verdict.ErrStale) {
			t.Errorf("%s: got %v, want ErrStale", name, err)
		}
	}
}

// Each of these plans once failed.
func TestSavedSchedules(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs each plan 200 times")
	}
	checktest.ReplayDir(t, System(), "testdata/schedules")
}
