package model_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model"
)

var growingShapes = []string{"append", "prepend", "queue", "truncate", "rewrite", "servers", "set", "function"}

func loadGrowing(shape string, steps int) *model.Model {
	return must(model.Load(model.Source{
		Spec:      "testdata/Growing.tla",
		Constants: map[string]string{"Shape": strconv.Quote(shape), "N": strconv.Itoa(steps)},
	}))
}

// Whole copies of the value at each step would take 128 MB.
func TestAGrowingValueSharesItsParts(t *testing.T) {
	const steps, limit = 8000, 40 << 20
	for _, shape := range growingShapes {
		m := loadGrowing(shape, steps)
		if r := m.Check(t.Context(), model.Options{MaxMemory: limit, Workers: 1}); r.Verdict != model.OK || r.Distinct != steps+1 {
			t.Errorf("%s: got %s with %d states: %v", shape, r.Verdict, r.Distinct, r.Err)
		}
	}
}

func bytesIn(folder string) (total int64) {
	_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, _ error) error {
		total += must(entry.Info()).Size()
		return nil
	})
	return total
}

// The search that resumes has to gather the log from the sheets of many depths.
func TestAGrowingLogIsWrittenToDiskAboutOnce(t *testing.T) {
	m := load(t, `VARIABLES log, seen
Init == log = <<>> /\ seen = {}
Next == /\ Len(log) < 1500
        /\ log' = Append(log, [at |-> Len(log)])
        /\ seen' = seen \cup {(Len(log) * 7919) % 10007}
        /\ Len(log) = 1400 => PrintT("late")
Whole == Len(log) = 1500 => /\ log = [i \in 1..1500 |-> [at |-> i - 1]]
                            /\ seen = {(i * 7919) % 10007 : i \in 0..1499}`, behaviour+"INVARIANT Whole CHECK_DEADLOCK FALSE")
	o := model.Options{StateDir: t.TempDir()}
	interrupt(t, m, o, 1)
	// Whole copies take 24 MB.
	if size := bytesIn(o.StateDir); size == 0 || size > 4<<20 {
		t.Errorf("the folder has %d bytes", size)
	}
	var from model.Progress
	o.Resumed = func(p model.Progress) { from = p }
	if r := m.Check(t.Context(), o); r.Verdict != model.OK || r.Distinct != 1501 || from.Distinct < 1400 {
		t.Errorf("from %d states, got %s with %d: %v", from.Distinct, r.Verdict, r.Distinct, r.Err)
	}
}

func TestATraceOfLongValuesIsTheSameOnDisk(t *testing.T) {
	m := load(t, `VARIABLES n, log
Init == n = 0 /\ log = [i \in 1..300 |-> i]
Next == n' = n + 1 /\ log' \in {Append(Tail(log), n), [log EXCEPT ![7] = 0]}
Short == n < 7`, behaviour+"INVARIANT Short")
	want := m.Check(t.Context(), model.Options{})
	if want.Verdict != model.Invariant {
		t.Fatalf("in memory: got %s: %v", want.Verdict, want.Err)
	}
	requireSame(t, m.Check(t.Context(), model.Options{StateDir: t.TempDir()}), want)
}

func TestTheStatesOfATraceShareTheItemsOfALog(t *testing.T) {
	m := load(t, `VARIABLE log
Init == log = <<>>
Next == log' = Append(log, Len(log))
Short == Len(log) < 400`, behaviour+"INVARIANT Short")
	steps := m.Check(t.Context(), model.Options{}).Trace.Steps
	earlier, last := steps[300].State["log"].Items(), steps[400].State["log"].Items()
	if len(earlier) != 300 || earlier[299].Int() != 299 || &earlier[0] != &last[0] {
		t.Errorf("step 300 has a log of its own, or a wrong one: %v", earlier)
	}
}

// Such a value takes next to no memory as a tree, but a trace of it would take many gigabytes.
func TestAValueThatOutgrowsTheLimitEndsTheSearchWithoutATrace(t *testing.T) {
	m := load(t, "VARIABLE x\nInit == x = <<1>>\nNext == x' = x \\o x", behaviour)
	r := m.Check(t.Context(), model.Options{MaxMemory: 64 << 20})
	if r.Verdict != model.Incomplete || r.Trace != nil || !strings.Contains(r.Err.Error(), "134217727 items") {
		t.Errorf("got %s: %v", r.Verdict, r.Err)
	}
}

func BenchmarkGrowing(b *testing.B) {
	for _, shape := range growingShapes {
		for _, steps := range []int{5000, 50_000} {
			m := loadGrowing(shape, steps)
			b.Run(fmt.Sprint(shape, "/", steps), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if r := m.Check(b.Context(), model.Options{}); r.Verdict != model.OK {
						b.Fatalf("got %s: %v", r.Verdict, r.Err)
					}
				}
			})
		}
	}
}
