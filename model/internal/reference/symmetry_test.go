package reference

import (
	"reflect"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/model/internal/search"
)

const symmetric = `EXTENDS Integers, FiniteSets, TLC
CONSTANTS m1, m2, Node
VARIABLES last, x
Graphs == x = {} /\ last = m1 /\ [][\E a, b \in Node : a # b /\ x' = x \cup {{a, b}} /\ UNCHANGED last]_<<x, last>>
Point(a, b) == x' = [x EXCEPT ![a] = b]
Loops == x = [a \in Node |-> a] /\ last = m1
Maps == Loops /\ [][\E a, b \in Node : Point(a, b) /\ UNCHANGED last]_<<x, last>>
Blank == x = [a \in Node |-> m1] /\ last = m1
Paint(a) == \E b \in {m1, m2} : Point(a, b)
Colours == Blank /\ [][\E a \in Node : Paint(a) /\ UNCHANGED last]_<<x, last>>
Logged == Blank /\ [][\E a \in Node : Paint(a) /\ last' = a]_<<x, last>>
Nodes == Permutations(Node)
Of(set) == Permutations(set)
First == CHOOSE a \in Node : TRUE
Both == IF Node = {} THEN {} ELSE UNION {Of(set) : set \in {Node, {m1, m2}}}
Others == Permutations(Node \ {First}) \cup {}
NotUnited == Nodes \ {p \in Nodes : p[First] # First}
NoRingOfThree == \A a \in Node : x[x[x[a]]] = a => x[a] = a
Hidden == x
ByName == IF x[First] = m1 THEN <<m1, Cardinality({a \in Node : x[a] = m2})>> ELSE <<First, Cardinality({a \in Node : x[a] = m2})>>
`

// symmetrySettings list every group that can be listed, or none, in memory and on disk.
func symmetrySettings(listed int) []setting {
	inMemory, onDisk := tunedSetting(), diskSetting()
	inMemory.thresholds.ListedPermutations = listed
	onDisk.thresholds.ListedPermutations = listed
	onDisk.shares.TaskStates = 40
	return []setting{inMemory, onDisk}
}

// The counts are those of unlabelled structures, which are known by formula.
func TestSymmetryKeepsOneStateOfEachClass(t *testing.T) {
	const four, five, eight, twelve = "a, b, c, d", "a, b, c, d, e", "a, b, c, d, e, f, g, h", "a, b, c, d, e, f, g, h, i, j, k, l"
	for _, c := range []struct {
		config, nodes string
		classes       int
	}{
		{"Graphs SYMMETRY Nodes", five, 34},
		{"Maps SYMMETRY Nodes", five, 47},
		{"Maps SYMMETRY Nodes VIEW Hidden", five, 47},
		{"Colours SYMMETRY Nodes", twelve, 13},
		{"Colours SYMMETRY Others", twelve, 2 * 12},
		{"Colours SYMMETRY NotUnited", four, 2 * 4},
		{"Logged SYMMETRY Nodes", twelve, 1 + 2*12},
		{"Logged SYMMETRY Both", twelve, 1 + 12},
		{"Logged SYMMETRY Nodes VIEW Hidden", eight, 9},
		{"Logged SYMMETRY Both VIEW Hidden", eight, 5},
		{"Colours SYMMETRY Nodes VIEW ByName", eight, 9},
	} {
		program := load(fstest.MapFS{"Root.tla": moduleFile("Root", symmetric)}, "Root", "Node = {"+c.nodes+"} SPECIFICATION "+c.config)
		for _, s := range append(symmetrySettings(0), symmetrySettings(highest)...) {
			if got := s.check(t.Context(), program, false); got.Verdict != search.OK || got.Stats.Distinct != c.classes {
				t.Errorf("%s, with %s and %d listed: got %s with %d states, want %d: %v",
					c.config, s.name, s.thresholds.ListedPermutations, got.Verdict, got.Stats.Distinct, c.classes, got.Err)
			}
		}
	}
}

func TestTraceUnderSymmetryIsTheOneWithout(t *testing.T) {
	files := fstest.MapFS{"Root.tla": moduleFile("Root", symmetric)}
	const config = "Node = {a, b, c, d, e} SPECIFICATION Maps INVARIANT NoRingOfThree"
	want := defaultSetting().check(t.Context(), load(files, "Root", config), false)
	for _, s := range symmetrySettings(0) {
		got := s.check(t.Context(), load(files, "Root", config+" SYMMETRY Nodes"), false)
		if got.Verdict != search.Invariant || !reflect.DeepEqual(got.Trace, want.Trace) {
			t.Errorf("with %s: got %s with %v, want %v", s.name, got.Verdict, got.Trace, want.Trace)
		}
	}
}
