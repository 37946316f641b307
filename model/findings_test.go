package model_test

import (
	"reflect"
	"testing"

	"github.com/lockstep/lockstep/model"
)

func TestContinueFindsWhatSeparateChecksFind(t *testing.T) {
	more := "Early == bin[1] < 3\nOften == bin[1] + bin[2] < 9\nKeeps == [][seen \\subseteq seen']_seen\n"
	m := load(t, bins+more, "SPECIFICATION Spec CHECK_DEADLOCK FALSE INVARIANTS Late Often Early PROPERTY Keeps")
	whole := m.Check(t.Context(), model.Options{Continue: true, Workers: 1})
	if len(whole.Findings()) != 4 || whole.Queued != 0 {
		t.Fatalf("got %d findings, with %d states queued", len(whole.Findings()), whole.Queued)
	}
	for _, finding := range whole.Findings() {
		alone := m.Check(t.Context(), model.Options{Only: []string{finding.Violated}})
		if alone.Verdict != finding.Verdict || !reflect.DeepEqual(alone.Trace, finding.Trace) {
			t.Errorf("%s has another trace when it is checked alone", finding.Violated)
		}
	}
	shared := m.Check(t.Context(), model.Options{Continue: true, Workers: 4})
	if !reflect.DeepEqual(shared, whole) {
		t.Error("four workers give another result than one")
	}
}
