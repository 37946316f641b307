package stress_test

import (
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/stress"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/toy/toytest"
)

func TestACampaignOnAUsersTestIsShrunkAndSaved(t *testing.T) {
	dir := toytest.Module(t, toytest.Edit{toytest.Library, "seen+1", "min(seen+1, 2)"})
	target := checker.Target{Dir: dir, Package: "./internal/toy", Test: "TestVerify", Seed: 1, Out: t.TempDir()}
	report, err := stress.Run(t.Context(), target, stress.Options{Runs: 100})
	if err != nil || report.Result != verdict.Fail || len(report.Checks[0].Saved) == 0 {
		t.Fatalf("%+v, %v", report, err)
	}
	toytest.Contains(t, report.Checks[0].Cause, "3 increments left 2", "plan: [1,1,1]")
}
