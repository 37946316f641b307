package checker_test

import (
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model"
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
	s, err := checker.Open(checker.System{Name: "quota", Manifest: "manifest.json", Drive: drive}, checker.Options{Tree: checker.Tree{FS: files}})
	must(t, err)
	file, err := s.Counterexample(t.Context(), stored(t, s, "Recheck").Setup, "Within")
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
	contains(t, r.Cause, `the internal step Check("b")`, "cannot arrange")

	for recheck, want := range map[bool]verdict.Outcome{false: verdict.Reproduced, true: verdict.Prevented} {
		if r := replayQuota(t, "", recheck); r.Result != want {
			t.Errorf("with Check driven, the result is %s, want %s: %s", r.Result, want, r.Cause)
		}
	}
}

func TestLeavingATraceByChancePreventsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		spec     string
		internal []string
		step     func(*point, tla.Action) error
		says     string
	}{
		"another outcome": {
			spec: "Go == x = 0 /\\ x' \\in {1, 2} /\\ y' = y\nNext == Go\nSafe == x # 2",
			step: func(p *point, _ tla.Action) error { p.x = 1; return nil },
			says: "a choice that the model leaves to the code",
		},
		"an internal step too soon": {
			spec:     "Put == x < 2 /\\ x' = x + 1 /\\ y' = y\nFlush == x > 0 /\\ x' = 0 /\\ y' = y + 1\nNext == Put \\/ Flush\nSafe == x < 2",
			internal: []string{"Flush"},
			step:     func(p *point, _ tla.Action) error { p.y++; return nil },
			says:     "put off an internal step",
		},
		"an internal step too late": {
			spec:     "Put == x < 1 /\\ x' = x + 1 /\\ y' = y\nLeak == x = 1 /\\ y' = 1 /\\ x' = x\nNext == Put \\/ Leak\nSafe == y = 0",
			internal: []string{"Leak"},
			step:     func(p *point, _ tla.Action) error { p.x++; return nil },
			says:     "the internal step Leak as step 2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m, b := load(t, c.spec, "INVARIANT Safe CHECK_DEADLOCK FALSE"), bind(c.step)
			b.Internal.Actions = c.internal
			r, err := checker.Play(t.Context(), m, m.Check(t.Context(), model.Options{}).Trace, b)
			must(t, err)
			if r.Result != verdict.Undecided {
				t.Errorf("the result is %s", r.Result)
			}
			contains(t, r.Cause, c.says)
		})
	}
}
