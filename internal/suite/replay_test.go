package suite_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/suite"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/counter"
	"github.com/lockstep/lockstep/internal/toy/toytest"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

func replayIs(t *testing.T, code *suite.Suite, file *itf.File, want verdict.Outcome, step int, words ...string) *verdict.Replay {
	t.Helper()
	r, err := code.Replay(t.Context(), file)
	must(t, err)
	if r.Result != want || r.Step != step {
		t.Errorf("%s at step %d, want %s at %d: %s", r.Result, r.Step, want, step, r.Cause)
	}
	toytest.Contains(t, r.Cause, words...)
	return r
}

func TestPreventedReplayShowsWhereAndWhy(t *testing.T) {
	s := open(t, toy.System())
	r := replayIs(t, s, trace(t, s, "Locking"), verdict.Prevented, 3, `pc[b]: the trace expects "reading", the code shows "waiting"`)
	want := `step  action    code      changes
   0  Init      followed
   1  Start(a)  followed  pc[a]: "idle" -> "reading"
   2  Read(a)   followed  pc[a]: "reading" -> "writing"
   3  Start(b)  left      ! pc[b]: expected "reading", observed "waiting"
   4  Read(b)   skipped
   5  Write(a)  played    pc[a]: "writing" -> "done"
                          pc[b]: "waiting" -> "reading"
                          value: 0 -> 1
   6  Write(b)  skipped
`
	if got := r.Table(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if masked := replayIs(t, s, trace(t, s, "CompareAndSet"), verdict.Prevented, 3); r.MaskedBy != nil || !slices.Equal(masked.MaskedBy, []string{"Locking"}) {
		t.Errorf("masked by %v and by %v", r.MaskedBy, masked.MaskedBy)
	}
}

func TestReplayOutcomes(t *testing.T) {
	blind := tampered{
		observe: func(s tla.State) { s["pc"], s["value"] = tla.Value{}, tla.Value{} },
		held:    func([]tla.Action) []tla.Action { return nil },
	}
	seesValue := tampered{observe: func(s tla.State) { s["pc"] = tla.Value{} }, held: blind.held}
	addsTwo := withLocked(true, func(ctx context.Context, s counter.Store) error { return add(ctx, s, 2) })
	for name, c := range map[string]struct {
		system checker.System
		trace  string
		want   verdict.Outcome
		step   int
		says   string
	}{
		"a harmless trace":                {toy.System(), "scenarios/one-by-one", verdict.Conforms, 6, "breaks no property"},
		"the bug is back":                 {withCode(plain), "Locking", verdict.Reproduced, 6, "breaks NoLostUpdate"},
		"another bug after it has left":   {addsTwo, "Locking", verdict.Diverged, 5, "expects 1, the code shows 2"},
		"another bug before":              {withCode(func(ctx context.Context, s counter.Store) error { return add(ctx, s, 2) }), "Locking", verdict.Diverged, 5, "before"},
		"a declined step":                 {tamper(toy.System(), seesValue), "Locking", verdict.Prevented, 4, `pc[w] = "reading"`},
		"nothing observed":                {tamper(withCode(plain), blind), "Locking", verdict.Undecided, 6, "observed nothing"},
		"stuck for good":                  {withLocked(false, plain), "UnlockOnError", verdict.Reproduced, 3, "did not reach Quiet"},
		"not stuck":                       {toy.System(), "UnlockOnError", verdict.Prevented, 3, "reached Quiet"},
		"a server out of reach":           {tamper(toy.System(), tampered{do: at("Read", func() error { return checker.ErrIncomplete })}), "Locking", verdict.Undecided, 2, ""},
		"a driver's own fault":            {tamper(toy.System(), tampered{do: at("Read", func() error { return errors.New("oops") })}), "Locking", verdict.Diverged, 2, "oops"},
		"stuck, but not as the trace was": {tamper(toy.System(), tampered{observe: stuckOnceDone}), "UnlockOnError", verdict.Diverged, 3, "another way"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, c.system)
			replayIs(t, s, trace(t, s, c.trace), c.want, c.step, c.says)
		})
	}
}

// stuckOnceDone shows a worker that has finished as still writing.
func stuckOnceDone(s tla.State) {
	var pc []tla.Pair
	for worker, at := range s["pc"].Pairs() {
		if at.Text() == "done" {
			at = tla.String("writing")
		}
		pc = append(pc, tla.Pair{Key: worker, Value: at})
	}
	s["pc"] = tla.Function(pc...)
}

// Correct code follows a counterexample whose fault is only in a hidden variable. That proves nothing either way.
func TestCounterexampleThatObservationsCannotTellApart(t *testing.T) {
	s := open(t, toy.System(), edit{spec, "NoLostUpdate == ", `NoLostUpdate == (In({"reading"}) # {} => locked) /\ `})
	file, err := s.Catalog.Counterexample(t.Context(), stored(t, s, "Locking").Setup, "NoLostUpdate")
	must(t, err)
	replayIs(t, s, file, verdict.Undecided, 1, "tells them apart")
}

func TestRefresh(t *testing.T) {
	for name, c := range map[string]struct {
		edit        edit
		trace, says string
	}{
		"new states":           {edit{spec, "seen = [w \\in Workers |-> 0]", "seen = [w \\in Workers |-> 7]"}, "Locking", "6 steps, derived again from the same actions"},
		"new states in a loop": {edit{spec, "seen = [w \\in Workers |-> 0]", "seen = [w \\in Workers |-> 7]"}, "UnlockOnError", "derived again"},
		"new actions":          {edit{spec, `Start(w) == /\`, `Start(w) == /\ In({"writing"}) = {} /\`}, "Locking", "searched afresh"},
		"a gap up to a fault": {edit{manifestFile, `"actions": ["Start(a)", "...", "Write(a)", "Start", "Read(b)", "Write(b)"]`,
			`"without": ["Locking", "CompareAndSet"], "property": "NoLostUpdate", "actions": ["Start(b)", "..."]`}, "scenarios/one-by-one", "6 steps"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, toy.System(), c.edit)
			change, err := s.Catalog.Refresh(t.Context(), stored(t, s, c.trace))
			must(t, err)
			toytest.Contains(t, change, c.says)
			check(t, s, "counterexamples/"+c.trace, verdict.Pass)
			if change, err := s.Catalog.Refresh(t.Context(), stored(t, s, c.trace)); change != "" || err != nil {
				t.Errorf("a second time: %q, %v", change, err)
			}
		})
	}
}

func TestRefreshIsDeterministic(t *testing.T) {
	s := open(t, toy.System())
	for _, stored := range s.Catalog.Manifest.StoredTraces() {
		want, err := fs.ReadFile(s.Options.Tree.FS, stored.Path)
		must(t, errors.Join(err, os.Remove(filepath.Join(s.Options.Tree.Dir, stored.Path))))
		_, err = s.Catalog.Refresh(t.Context(), stored)
		if got, _ := fs.ReadFile(s.Options.Tree.FS, stored.Path); err != nil || string(got) != string(want) {
			t.Errorf("%s: %v, now:\n%s", stored.Path, err, got)
		}
	}
}

func TestRefreshFails(t *testing.T) {
	s := open(t, toy.System(), edit{manifestFile, `, "maskers": ["CompareAndSet"]`, ""}, edit{manifestFile, `"Read(b)"`, `"Read(a)"`})
	for name, says := range map[string]string{"Locking": "NoLostUpdate holds", "scenarios/one-by-one": "Read(a) cannot happen; possible there: Read(b), Fail(b)"} {
		if _, err := s.Catalog.Refresh(t.Context(), stored(t, s, name)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestTraceWithNoNamesIsIdentified(t *testing.T) {
	s := open(t, toy.System())
	for _, name := range []string{"Locking", "UnlockOnError", "scenarios/one-by-one"} {
		want := trace(t, s, name)
		bare := trace(t, s, name).Trace
		for i := range bare.Steps {
			bare.Steps[i].Action = tla.Action{}
		}
		found, err := catalog.Read(t.Context(), []*catalog.Catalog{s.Catalog}, itf.Marshal(&itf.File{Trace: bare}), catalog.Hints{})
		must(t, err)
		got := found.Trace
		if got.Property != want.Property || !slices.Equal(got.Off, want.Off) || got.Trace.Steps[1].Action.String() != want.Trace.Steps[1].Action.String() {
			t.Errorf("%s was taken for %+v", name, got.Meta)
		}
		bare.Steps[1].State["value"] = tla.Int(9)
		if _, err := catalog.Read(t.Context(), []*catalog.Catalog{s.Catalog}, itf.Marshal(&itf.File{Trace: bare}), catalog.Hints{}); !errors.Is(err, catalog.ErrUnidentified) {
			t.Errorf("an impossible trace gave %v", err)
		}
	}
}

func TestTableShowsWhatJoinedAndLeftLongValues(t *testing.T) {
	a, b, c := tla.String("the first"), tla.String("the second"), tla.String("the third")
	r := behaviour.Describe(&tla.Trace{Variables: []string{"set", "queue", "other"}, Steps: []tla.Step{
		{State: tla.State{"set": tla.Set(a, b), "queue": tla.Seq(a, b), "other": tla.Seq(a, b)}},
		{State: tla.State{"set": tla.Set(b, c), "queue": tla.Seq(a, b, c), "other": tla.Seq(c)}},
	}})
	toytest.Contains(t, r.Table(), `set: + {"the third"}; - {"the first"}`, `queue: + <<"the third">>`, `other: <<"the first", "the second">> -> <<"the third">>`)
}

func TestAFailedReplaySaysWhatIsFalseAndWhereTheCodeWentWrong(t *testing.T) {
	s := open(t, withCode(plain))
	r := replayIs(t, s, trace(t, s, "Locking"), verdict.Reproduced, 6)
	toytest.Contains(t, r.Reasons(),
		"fault:  at step 3, Start(b)", `pc[b]: the model expects "waiting"`, "why:    after step 6, ", `| value = Cardinality(In({"done"}))`, "where value = 1", "in NoLostUpdate")
	if !slices.Equal(r.Why.Reads, []string{"pc", "value"}) {
		t.Errorf("it reads %v", r.Why.Reads)
	}
	s = open(t, withLocked(true, func(ctx context.Context, s counter.Store) error { return add(ctx, s, 2) }))
	if r := replayIs(t, s, trace(t, s, "Locking"), verdict.Diverged, 5); r.Fault != nil {
		t.Errorf("a divergence is told twice: %+v", r.Fault)
	}
	s = open(t, toy.System())
	if reasons := replayIs(t, s, trace(t, s, "Locking"), verdict.Prevented, 3).Reasons(); reasons != "" {
		t.Errorf("correct code is blamed:\n%s", reasons)
	}
}
