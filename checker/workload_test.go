package checker_test

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/checker"
)

func TestAFailedPlanIsDescribedForPeople(t *testing.T) {
	type step struct{ After time.Duration }
	plan := []byte(`[{"After":1500000000},{"After":25000000}]`)
	var w checker.Workload[[]step, int]
	if got, want := w.Encoded().Describe(plan), "1. After=1.5s\n2. After=25ms"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	w.Describe = func(steps []step) string { return "first wait " + steps[0].After.String() }
	if got := w.Encoded().Describe(plan); got != "first wait 1.5s" {
		t.Errorf("its own description is %q", got)
	}
}
