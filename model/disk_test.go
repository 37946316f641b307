package model_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/model"
)

// tokens has sets, functions, strings, model values and large integers in its states. It prints at some depths.
const tokens = `CONSTANT Nodes
VARIABLES count, sent, last
vars == <<count, sent, last>>
Init == count = [n \in Nodes |-> 0] /\ sent = {} /\ last = <<"none", 5000000000>>
Step(n) == /\ count[n] < 6
           /\ count' = [count EXCEPT ![n] = @ + 1]
           /\ sent' \in {sent \cup {[from |-> n]}, sent \ {[from |-> n]}}
           /\ last' = <<"step" \o ToString(count[n]), 5000000000 + count[n]>>
Rest == (\A n \in Nodes : count[n] = 6) /\ UNCHANGED vars
Tick == IF sent = {} /\ \A m, n \in Nodes : count[m] = count[n] THEN PrintT("tick") ELSE TRUE
Next == Tick /\ (Rest \/ \E n \in Nodes : Step(n))
Spec == Init /\ [][Next]_vars /\ WF_vars(\E n \in Nodes : Step(n))
Draw == Tick /\ \E k \in 1..2 : Step(RandomElement(Nodes))
Early == \E n \in Nodes : count[n] < 5 \/ [from |-> n] \in sent
Ends == <>(\A n \in Nodes : count[n] = 6)
Empties == <>[](sent = {})
Full == Cardinality(sent) = 3
Symmetry == Permutations(Nodes)
Counts == count
Visible == <<count, sent>>`

var tokenChecks = map[string]struct {
	config  string
	verdict model.Verdict
}{
	"safe":          {"SPECIFICATION Spec _POSSIBLE Full", model.OK},
	"unsafe":        {"SPECIFICATION Spec INVARIANT Early", model.Invariant},
	"live":          {"SPECIFICATION Spec PROPERTY Ends", model.OK},
	"not live":      {"SPECIFICATION Spec PROPERTY Empties", model.Property},
	"symmetry":      {"SPECIFICATION Spec SYMMETRY Symmetry", model.OK},
	"view":          {"SPECIFICATION Spec VIEW Visible PROPERTY Empties", model.Property},
	"narrow view":   {"SPECIFICATION Spec VIEW Counts PROPERTY Empties", model.Incomplete},
	"view, renamed": {"SPECIFICATION Spec VIEW Visible SYMMETRY Symmetry INVARIANT Early", model.Invariant},
	"random":        {"INIT Init NEXT Draw CHECK_DEADLOCK FALSE", model.OK},
}

func loadTokens(t testing.TB, config string) *model.Model {
	return load(t, tokens, "CONSTANT Nodes = {a, b, c} "+config)
}

func requireSame(t *testing.T, got, want model.Result) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v\nwant %+v", got, want)
	}
}

// onPrint is an Output that calls a function.
type onPrint func()

func (f onPrint) Write(text []byte) (int, error) {
	f()
	return len(text), nil
}

// interrupt searches on disk until the spec has printed so many times.
func interrupt(t *testing.T, m *model.Model, o model.Options, prints int) model.Result {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o.Output = onPrint(func() {
		if prints--; prints == 0 {
			cancel()
		}
	})
	return m.Check(ctx, o)
}

func filesIn(folder string) (names []string) {
	for _, entry := range must(os.ReadDir(folder)) {
		names = append(names, entry.Name())
	}
	return names
}

func TestAnInterruptedSearchResumes(t *testing.T) {
	for name, check := range tokenChecks {
		t.Run(name, func(t *testing.T) {
			m := loadTokens(t, check.config)
			want := m.Check(t.Context(), model.Options{})
			if want.Verdict != check.verdict {
				t.Fatalf("in memory: got %s: %v", want.Verdict, want.Err)
			}
			o := model.Options{StateDir: t.TempDir(), Workers: 1}
			if first := interrupt(t, m, o, 1); first.Verdict != model.Incomplete || first.Distinct == 0 {
				t.Fatalf("interrupted: got %+v", first)
			}
			var from model.Progress
			o.Resumed = func(p model.Progress) { from = p }
			if name != "random" {
				interrupt(t, m, o, 3)
			}
			o.Workers = 3
			requireSame(t, m.Check(t.Context(), o), want)
			if from.Distinct == 0 {
				t.Error("the search started again")
			}
			if left := filesIn(o.StateDir); !slices.Equal(left, []string{"lockstep.lock"}) {
				t.Errorf("the finished search left %v", left)
			}
		})
	}
}

func TestCheckpointsComeWithinAWideDepth(t *testing.T) {
	m := load(t, "VARIABLE x\nInit == x \\in 1..500\nNext == PrintT(x) /\\ x' = x + 500 /\\ x <= 500", behaviour+"CHECK_DEADLOCK FALSE")
	o := model.Options{StateDir: t.TempDir(), Workers: 1, CheckpointEvery: time.Nanosecond}
	interrupt(t, m, o, 400)
	var from model.Progress
	o.Resumed = func(p model.Progress) { from = p }
	requireSame(t, m.Check(t.Context(), o), m.Check(t.Context(), model.Options{}))
	if from.Distinct <= 500 {
		t.Errorf("the search went on from %+v", from)
	}
}

func TestValuesThatLookAlikeStayApartOnDisk(t *testing.T) {
	m := load(t, `CONSTANT a
VARIABLE x
Values == <<a, "a", "", "aaaa", "aaaaa", "é", 0, FALSE, -1, 134217728, -134217729, 4294967296, {}, <<>>, {{}}, <<{}>>, {<<>>}, <<<<>>>>,
            {1}, <<1>>, 2 :> 1, 1 :> 2, [a |-> 1], a :> 1, {"a"}, <<"a">>, <<<<1>>, 2>>, <<1, <<2>>>>, <<<<1, 2>>>>>>
Init == \E i \in DOMAIN Values : x = <<Values[i], 0>>
Next == x[2] < 2 /\ x' = <<x[1], x[2] + 1>>
Same == \E i \in DOMAIN Values : ToString(Values[i]) = ToString(x[1])`, behaviour+"CONSTANT a = a INVARIANT Same CHECK_DEADLOCK FALSE")
	if r := m.Check(t.Context(), model.Options{StateDir: t.TempDir()}); r.Verdict != model.OK || r.Distinct != 3*29 {
		t.Errorf("got %s with %d states: %v", r.Verdict, r.Distinct, r.Err)
	}
}

func TestASearchOnDiskPrintsWhatOneInMemoryDoes(t *testing.T) {
	m := loadTokens(t, "SPECIFICATION Spec VIEW Visible")
	var inMemory, onDisk strings.Builder
	m.Check(t.Context(), model.Options{Output: &inMemory})
	m.Check(t.Context(), model.Options{Output: &onDisk, StateDir: t.TempDir()})
	if inMemory.Len() == 0 || onDisk.String() != inMemory.String() {
		t.Errorf("got %q, want %q", &onDisk, &inMemory)
	}
}

// After a resume the same values have other IDs, which must not decide what stands for a class.
func TestSymmetryOnDiskCountsEachGraphOnce(t *testing.T) {
	// The counts are of directed graphs with loops on four nodes, by Burnside's lemma. The smaller group is listed.
	for interchangeable, graphs := range map[string]int{"{a, b, c, d}": 3044, "{a, b, c}": 11456} {
		m := load(t, `CONSTANTS Nodes, Alike
VARIABLE to
Init == to = [n \in Nodes |-> {}]
Next == /\ (\A n \in Nodes : Cardinality(to[n]) = 2) => PrintT("halfway")
        /\ \E m, n \in Nodes : to' = [to EXCEPT ![m] = IF n \in @ THEN @ \ {n} ELSE @ \cup {n}]
Symmetry == Permutations(Alike)`, behaviour+"CONSTANTS Nodes = {a, b, c, d} Alike = "+interchangeable+" SYMMETRY Symmetry")
		o := model.Options{StateDir: t.TempDir(), Workers: 1}
		interrupt(t, m, o, 1)
		o.Workers = 3
		if r := m.Check(t.Context(), o); r.Verdict != model.OK || r.Distinct != graphs {
			t.Errorf("%s: got %s with %d states: %v", interchangeable, r.Verdict, r.Distinct, r.Err)
		}
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	m := loadTokens(t, tokenChecks["not live"].config)
	want := m.Check(t.Context(), model.Options{})
	saved := t.TempDir()
	interrupt(t, m, model.Options{StateDir: saved, Workers: 1}, 3)
	damages := map[string]func(data []byte) []byte{
		"flipped": func(data []byte) []byte { data[len(data)/2] ^= 4; return data },
		"short":   func(data []byte) []byte { return data[:len(data)-8] },
		"missing": func([]byte) []byte { return nil },
	}
	for _, kind := range []string{"states", "seen", "edges", "checkpoint"} {
		for how, damage := range damages {
			folder := t.TempDir()
			if err := os.CopyFS(folder, os.DirFS(saved)); err != nil {
				t.Fatal(err)
			}
			for _, path := range must(filepath.Glob(filepath.Join(folder, "*."+kind))) {
				data := damage(must(os.ReadFile(path)))
				err := os.Remove(path)
				if data != nil {
					err = os.WriteFile(path, data, 0o600)
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			got := m.Check(t.Context(), model.Options{StateDir: folder})
			if kind == "checkpoint" && how == "missing" {
				requireSame(t, got, want) // that is how to start again
			} else if got.Verdict != model.Error || !strings.Contains(got.Err.Error(), "."+kind+" is missing or damaged") {
				t.Errorf("%s %s: got %s: %v", how, kind, got.Verdict, got.Err)
			}
		}
	}
}

func TestTwoSearchesCannotShareAFolder(t *testing.T) {
	m := loadTokens(t, "SPECIFICATION Spec")
	folder := t.TempDir()
	var second model.Result
	first := m.Check(t.Context(), model.Options{
		StateDir: folder,
		Output:   onPrint(func() { second = m.Check(t.Context(), model.Options{StateDir: folder}) }),
	})
	if second.Verdict != model.Error || !strings.Contains(second.Err.Error(), "another search is using "+folder) {
		t.Errorf("the second got %s: %v", second.Verdict, second.Err)
	}
	requireSame(t, first, m.Check(t.Context(), model.Options{}))
}

func TestADataFileMayNotChangeDuringASearch(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.csv")
	m := load(t, fmt.Sprintf(`C == INSTANCE CSV
VARIABLE x
Init == x = 0
Next == x < 5 /\ PrintT(x) /\ x' = x + 1 + C!CSVRecords(IF x < 9 THEN %q ELSE "")`, path), behaviour+"CHECK_DEADLOCK FALSE")
	prints := 0
	got := m.Check(t.Context(), model.Options{StateDir: t.TempDir(), Output: onPrint(func() {
		if prints++; prints == 3 {
			_ = os.WriteFile(path, []byte("row\n"), 0o600)
		}
	})})
	if got.Verdict != model.Error || !strings.Contains(got.Err.Error(), "rows.csv has changed") {
		t.Errorf("got %s: %v", got.Verdict, got.Err)
	}
}

func TestOnDiskASearchOutgrowsItsMemory(t *testing.T) {
	const limit = 4 << 20
	// Each state has a value of its own, and later ones are far larger than the first.
	m := load(t, `VARIABLES x, y, pad
Init == x = 0 /\ y \in 1..400 /\ pad = <<>>
Next == x < 12 /\ x' = x + 1 /\ y' = y /\ pad' = [i \in 1..10 * x * x |-> 100000 * y + 2000 * x + i]`, behaviour+"CHECK_DEADLOCK FALSE")
	if r := m.Check(t.Context(), model.Options{MaxMemory: limit}); !model.IsOutOfRoom(r.Err) {
		t.Fatalf("in memory: got %s: %v", r.Verdict, r.Err)
	}
	if r := m.Check(t.Context(), model.Options{MaxMemory: limit, StateDir: t.TempDir()}); r.Verdict != model.OK || r.Distinct != 13*400 {
		t.Errorf("on disk: got %s with %d states: %v", r.Verdict, r.Distinct, r.Err)
	}
	huge := load(t, "VARIABLE x\nInit == x = <<>>\nNext == x' = [i \\in 1..2000000 |-> Len(x) + i]", behaviour)
	if r := huge.Check(t.Context(), model.Options{MaxMemory: limit, StateDir: t.TempDir()}); r.Verdict != model.Incomplete || !model.IsOutOfRoom(r.Err) {
		t.Errorf("a state that does not fit: got %s: %v", r.Verdict, r.Err)
	}
}

func TestLivenessThatDoesNotFitIsIncomplete(t *testing.T) {
	m := load(t, `VARIABLES x, y
Next == x < 9 /\ x' = x + 1 /\ y' = y
Spec == x = 0 /\ y \in 1..5000 /\ [][Next]_<<x, y>> /\ WF_x(Next)
Never == <>(x = 10)`, "SPECIFICATION Spec PROPERTY Never CHECK_DEADLOCK FALSE")
	o := model.Options{MaxMemory: 4 << 20, StateDir: t.TempDir()}
	if r := m.Check(t.Context(), o); r.Verdict != model.Incomplete || !strings.Contains(r.Err.Error(), "liveness was not checked") {
		t.Fatalf("got %s: %v", r.Verdict, r.Err)
	}
	var from model.Progress
	o.MaxMemory, o.Resumed = 256<<20, func(p model.Progress) { from = p }
	requireSame(t, m.Check(t.Context(), o), m.Check(t.Context(), model.Options{}))
	if from.Distinct != 50_000 {
		t.Errorf("with more memory, the search went on from %+v", from)
	}
}

func TestAnAutomatonThatDoesNotFitIsIncomplete(t *testing.T) {
	m := load(t, `VARIABLES x, y
Next == x' \in 0..5 /\ y' = y
Spec == x = 0 /\ y \in 1..1500 /\ [][Next]_<<x, y>>
Small == <>(x = 0)
Large == \E i \in 1..5 : [](x = i => [](x # 0))`, "SPECIFICATION Spec PROPERTIES Small Large")
	for folder, cause := range map[string]string{"": "the memory limit of 6 MiB was reached", t.TempDir(): "its graph needs a --max-memory above 6 MiB"} {
		o := model.Options{MaxMemory: 6 << 20, StateDir: folder, Workers: 1}
		if r := m.Check(t.Context(), o); r.Verdict != model.Incomplete || r.Err.Error() != "safety holds, but liveness was not checked: "+cause {
			t.Fatalf("in %q: got %s: %v", folder, r.Verdict, r.Err)
		}
		o.MaxMemory = 256 << 20
		if r := m.Check(t.Context(), o); r.Violated != "Large" {
			t.Errorf("in %q, with more memory: got %s: %v", folder, r.Verdict, r.Err)
		}
	}
}

func TestAViolationWhoseTraceDoesNotFitIsFoundAgain(t *testing.T) {
	m := load(t, `VARIABLE x
Init == x = <<0>>
Next == x[1] < 300 /\ x' = [i \in 1..3000 |-> i * (x[1] + 1)]
Small == x[1] < 300`, behaviour+"INVARIANT Small CHECK_DEADLOCK FALSE")
	o := model.Options{MaxMemory: 4 << 20, StateDir: t.TempDir()}
	if r := m.Check(t.Context(), o); r.Verdict != model.Incomplete || !strings.Contains(fmt.Sprint(r.Notes), "found a violation") {
		t.Fatalf("got %s: %v %v", r.Verdict, r.Err, r.Notes)
	}
	o.MaxMemory = 256 << 20
	if r := m.Check(t.Context(), o); r.Verdict != model.Invariant || len(r.Trace.Steps) != 301 {
		t.Errorf("with more memory: got %s: %v", r.Verdict, r.Err)
	}
}

func TestADeepSearchLeavesFewFiles(t *testing.T) {
	m := load(t, `VARIABLE x
Init == x = 0
Next == x' = x + 1 /\ (x = 4000 => PrintT(x))
Small == x < 5000`, behaviour+"INVARIANT Small")
	o := model.Options{StateDir: t.TempDir(), CheckpointEvery: time.Hour}
	interrupt(t, m, o, 1)
	if files := len(filesIn(o.StateDir)); files < 3 || files > 400 {
		t.Errorf("4,000 depths left %d files", files)
	}
	requireSame(t, m.Check(t.Context(), o), m.Check(t.Context(), model.Options{}))
}

// A search in memory takes about 2,000 of these states at a time, and how many depends on how many steps came before.
func TestFaultsAtOneDepthAreReportedAsInMemory(t *testing.T) {
	const spec = `CONSTANTS Depth, Fresh, Merged, Stuck, Step, Atom
VARIABLES x, y, hidden
At(depth, place) == x = depth /\ y = place
Next == /\ x < 3 /\ ~At(Depth, Stuck)
        /\ x' = x + 1 /\ y' = y /\ hidden' \in {0, 1}
        /\ \E repeat \in 0..(y % 19) : TRUE
Spec == x = 0 /\ y \in 1..3000 /\ hidden = 0 /\ [][Next]_<<x, y, hidden>>
View == <<x, y>>
NotFresh == ~At(Depth + 1, Fresh)
NotMerged == ~(At(Depth + 1, Merged) /\ hidden = 1)
NotStep == [][~At(Depth, Step)]_x
Defined == <>(At(Depth, Atom) => 1 \div 0 = 0)`
	for _, faults := range [][6]int{
		{-1, 7, 0, 0, 0, 0},
		{0, 40, 0, 0, 0, 0},
		{0, 1900, 0, 0, 0, 0},
		{1, 2900, 0, 0, 0, 0},
		{1, 2900, 10, 0, 0, 0},
		{0, 1000, 900, 0, 0, 0},
		{0, 0, 2000, 2100, 0, 0},
		{1, 0, 0, 0, 1500, 0},
		{0, 2900, 0, 0, 0, 300},
		{0, 0, 0, 1300, 0, 1200},
	} {
		config := fmt.Sprintf("CONSTANTS Depth = %d Fresh = %d Merged = %d Stuck = %d Step = %d Atom = %d ",
			faults[0], faults[1], faults[2], faults[3], faults[4], faults[5])
		m := load(t, spec, config+"SPECIFICATION Spec VIEW View INVARIANTS NotFresh NotMerged PROPERTIES NotStep Defined")
		want := m.Check(t.Context(), model.Options{})
		if want.Trace == nil {
			t.Fatalf("%s: in memory, got %s: %v", config, want.Verdict, want.Err)
		}
		for _, o := range []model.Options{{Workers: 3}, {MaxMemory: 4 << 20}} {
			o.StateDir = t.TempDir()
			t.Log(config, o.Workers)
			requireSame(t, m.Check(t.Context(), o), want)
		}
	}
}
