package model_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/model"
)

// editCheckpoint changes the content of a folder's checkpoint, and mends its checksum.
func editCheckpoint(t *testing.T, folder string, edit func(content map[string]any)) {
	path := filepath.Join(folder, "lockstep.checkpoint")
	lines := bytes.SplitN(must(os.ReadFile(path)), []byte("\n"), 3)
	var content map[string]any
	if err := json.Unmarshal(lines[2], &content); err != nil {
		t.Fatal(err)
	}
	edit(content)
	edited := must(json.Marshal(content))
	if err := os.WriteFile(path, fmt.Appendf(nil, "%s\n%x\n%s", lines[0], sha256.Sum256(edited), edited), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestACheckpointOfAnotherVersionIsRefused(t *testing.T) {
	const version = "the version of Lockstep"
	m := loadTokens(t, "SPECIFICATION Spec")
	o := model.Options{StateDir: t.TempDir(), Workers: 1}
	interrupt(t, m, o, 1)
	editCheckpoint(t, o.StateDir, func(content map[string]any) {
		premises := content["Premises"].(map[string]any)
		if premises[version] == nil {
			t.Error("the checkpoint does not know its version")
		}
		premises[version] = "another"
	})
	if r := m.Check(t.Context(), o); r.Verdict != model.Error || !strings.Contains(r.Err.Error(), version+" has changed") {
		t.Errorf("got %s: %v", r.Verdict, r.Err)
	}
}

// The checkpoint is made to say that billions of states came before the depth in hand, and that its own cross a power of two.
func TestStatesAreNumberedPast32Bits(t *testing.T) {
	for _, view := range []string{"", "VIEW Half"} {
		m := load(t, `VARIABLES x, y
Init == x = 0 /\ y \in 1..60
Next == (x = 2 => PrintT(x)) /\ x' = x + 1 /\ y' \in {y, y + 1}
Half == <<x, y \div 2>>
Small == x < 6 \/ y # 40
Slow == [][y' - y < 2]_y`, behaviour+"INVARIANT Small PROPERTY Slow "+view)
		want := m.Check(t.Context(), model.Options{})
		for _, gap := range []float64{1<<31 - 150, 1<<32 - 150, 1 << 40} {
			o := model.Options{StateDir: t.TempDir(), Workers: 1}
			interrupt(t, m, o, 1)
			editCheckpoint(t, o.StateDir, func(content map[string]any) {
				next := content["Next"].(float64)
				shift := func(in any, names ...string) {
					for _, name := range names {
						in.(map[string]any)[name] = in.(map[string]any)[name].(float64) + gap
					}
				}
				shift(content, "Next", "End", "Serial")
				shift(content["Stats"], "Distinct", "Generated")
				for _, span := range content["States"].([]any) {
					if span.(map[string]any)["First"].(float64) >= next {
						shift(span, "First")
					}
				}
			})
			got := m.Check(t.Context(), o)
			if got.Verdict != model.Invariant || got.Rank != want.Rank+int(gap) || !reflect.DeepEqual(got.Trace, want.Trace) {
				t.Errorf("%q after %.0f states: got %+v, want %+v", view, gap, got, want)
			}
		}
	}
}

func TestSlowChecksDoNotHoldUpACheckpoint(t *testing.T) {
	m := load(t, `VARIABLES x, y
Init == x = 0 /\ y \in 1..3000
Next == x = 0 /\ x' = 1 /\ y' = y
Slow == PrintT(y) /\ \A i \in 1..200 : \E k \in {i, y} : k > 0`, behaviour+"INVARIANT Slow CHECK_DEADLOCK FALSE")
	o := model.Options{StateDir: t.TempDir(), Workers: 1}
	// No run lasts long enough to check a whole depth.
	for range 30 {
		if r := interrupt(t, m, o, 1500); r.Verdict != model.Incomplete {
			requireSame(t, r, m.Check(t.Context(), model.Options{}))
			return
		}
	}
	t.Error("the search makes no progress")
}

func TestAFalseAssumptionLeavesTheCheckpoint(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "mounted")
	m := must(model.Load(model.Source{Spec: "M.tla", AllowIO: true, FS: fstest.MapFS{
		"M.cfg": {Data: []byte(behaviour + "CHECK_DEADLOCK FALSE")},
		"M.tla": {Data: fmt.Appendf(nil, `---- MODULE M ---- EXTENDS Naturals, TLC, IOUtils
ASSUME IOExec(<<"test", "-e", %q>>).exitValue = 1
VARIABLE x
Init == x = 0
Next == x < 9 /\ PrintT(x) /\ x' = x + 1
====`, marker)},
	}}))
	o := model.Options{StateDir: t.TempDir()}
	interrupt(t, m, o, 5)
	if err := os.WriteFile(marker, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if r := m.Check(t.Context(), o); r.Verdict != model.Assumption {
		t.Fatalf("got %s: %v", r.Verdict, r.Err)
	}
	if _, err := os.Stat(filepath.Join(o.StateDir, "lockstep.checkpoint")); err != nil {
		t.Error(err)
	}
}

func TestStepsToOneStateDoNotSwellARound(t *testing.T) {
	m := load(t, `VARIABLES x, y
Init == x = 0 /\ y \in 1..4000
Next == x = 0 /\ PrintT(y) /\ \E i \in 1..50 : x' = 1 /\ y' = 0
View == <<x, y>>`, behaviour+"VIEW View CHECK_DEADLOCK FALSE")
	const limit = 4 << 20
	o := model.Options{StateDir: t.TempDir(), MaxMemory: limit}
	// All that a round has written goes to one partition, which is sifted in memory.
	var most int64
	prints := 0
	o.Output = onPrint(func() {
		if prints++; prints%100 != 0 {
			return
		}
		var written int64
		for _, path := range must(filepath.Glob(filepath.Join(o.StateDir, "*.candidates"))) {
			written += must(os.Stat(path)).Size()
		}
		most = max(most, written)
	})
	if r := m.Check(t.Context(), o); r.Verdict != model.OK || most == 0 || most > limit/2 {
		t.Errorf("got %s after a round of %d bytes: %v", r.Verdict, most, r.Err)
	}
}
