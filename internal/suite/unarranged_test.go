package suite_test

import (
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/module"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/internal/toy/toytest"
	"github.com/lockstep/lockstep/model/tla"
)

// Without Recheck, two clients can both pass the check before either adds.
const quotaSpec = `---- MODULE Quota ----
EXTENDS Naturals
CONSTANT Recheck
VARIABLES used, checked
Clients == {"a", "b"}
Init == used = 0 /\ checked = {}
Check(c) == used < 1 /\ checked' = checked \cup {c} /\ UNCHANGED used
Add(c) == /\ c \in checked
          /\ checked' = checked \ {c}
          /\ used' = IF Recheck /\ used = 1 THEN used ELSE used + 1
Next == \E c \in Clients : Check(c) \/ Add(c)
Within == used <= 1
====`

// quota checks its limit in one step and adds in another. It takes both for Add, unless it was asked to Check.
type quota struct {
	recheck bool
	used    int
	checked map[string]bool
}

func (q *quota) Do(action tla.Action) error {
	client := action.Arg("c").Text()
	if !q.checked[client] && q.used >= 1 {
		return checker.ErrDeclined
	}
	q.checked[client] = action.Name == "Check"
	if action.Name == "Add" && (!q.recheck || q.used < 1) {
		q.used++
	}
	return nil
}

func (q *quota) Observe() (tla.State, error) { return tla.State{"used": tla.Int(q.used)}, nil }

func replayQuota(t *testing.T, internalActions string, recheck bool) *verdict.Replay {
	t.Helper()
	files := fstest.MapFS{
		"Quota.tla": {Data: []byte(quotaSpec)},
		"Quota.cfg": {Data: []byte("INIT Init NEXT Next INVARIANT Within CONSTANT Recheck = TRUE")},
		"manifest.json": {Data: []byte(`{"version": 1, "system": "quota", "spec": "Quota.tla", "library": ["quota.go"],
			"internal": {"variables": ["checked"], "actions": [` + internalActions + `]},
			"models": [{"roles": ["check", "tour"]}],
			"safeguards": [{"name": "Recheck", "origin": "added", "property": "Within"}]}`)},
	}
	drive := func(*checker.Env) (checker.Driver, error) {
		return &quota{recheck: recheck, checked: map[string]bool{}}, nil
	}
	s, err := suite.Open(checker.System{Name: "quota", Manifest: "manifest.json", Drive: drive}, suite.Options{Tree: module.Tree{FS: files}})
	must(t, err)
	file, err := s.Catalog.Counterexample(t.Context(), stored(t, s, "Recheck").Setup, "Within")
	must(t, err)
	r, err := s.Replay(t.Context(), file)
	must(t, err)
	return r
}

func TestAnInternalStepThatCannotBeArrangedPreventsNothing(t *testing.T) {
	r := replayQuota(t, `"Check"`, false)
	if r.Result != verdict.Undecided {
		t.Errorf("the faulty code is %s: %s", r.Result, r.Cause)
	}
	toytest.Contains(t, r.Cause, `the internal step Check("b")`, "cannot arrange")

	for recheck, want := range map[bool]verdict.Outcome{false: verdict.Reproduced, true: verdict.Prevented} {
		if r := replayQuota(t, "", recheck); r.Result != want {
			t.Errorf("with Check driven, the result is %s, want %s: %s", r.Result, want, r.Cause)
		}
	}
}
