package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

func numbers(from, to int) string {
	var texts []string
	for i := from; i <= to; i++ {
		texts = append(texts, fmt.Sprint(i))
	}
	return strings.Join(texts, ", ")
}

func TestDeltaNamesThePathAndWhatBecameOfIt(t *testing.T) {
	padding := `"` + strings.Repeat("x", 300) + `"`
	message := func(term int) string { return fmt.Sprintf("[body |-> %s, term |-> %d]", padding, term) }
	for _, c := range []struct{ before, after, want string }{
		{"1", "2", ""},
		{"{1, 2}", "{2, 3}", "+ {3}; - {1}"},
		{"{" + numbers(1, 10_000) + "}", "{" + numbers(1, 4999) + ", " + numbers(5001, 10_001) + "}", "+ {10001}; - {5000}"},
		{"(a :> 1 @@ b :> 2)", "(a :> 1)", "- (b :> 2)"},
		{"(a :> 1 @@ b :> 2)", "(b :> 3 @@ c :> 1)", "[b]: 2 -> 3; + (c :> 1); - (a :> 1)"},
		{"(7 :> 1)", "(1 :> 5 @@ 7 :> 1)", "+ (1 :> 5)"},
		{"{<<" + numbers(1, 99) + ">>}", "{<<" + numbers(1, 49) + ", 0, " + numbers(51, 99) + ">>}", "+ {(50 :> 0 @@ ... 98 more)}; - {(50 :> 50 @@ ... 98 more)}"},
		{"<<>>", "(a :> 1)", "+ (a :> 1)"},
		{"[f |-> {1}, g |-> 1]", "[f |-> {}]", ".f: - {1}; - [g |-> 1]"},
		{"<<1, 2, 3>>", "<<2, 3>>", "- <<1>>"},
		{"<<1, 2, 3>>", "<<1, 2>>", "- <<3>> at 3"},
		{"<<1, 2, 3>>", "<<1, 9, 2, 3, 4>>", "+ <<9>> at 2; + <<4>>"},
		{"<<1, 2, 3>>", "<<2, 3, 4>>", "[1]: 1 -> 2; [2]: 2 -> 3; [3]: 3 -> 4"},
		{"<<" + numbers(1, 10_000) + ">>", "<<" + numbers(2, 10_001) + ">>", "- <<1>>; + <<10001>>"},
		{"{" + message(1) + "}", "{" + message(2) + "}", "+ {[term |-> 2, ... 1 more]}; - {[term |-> 1, ... 1 more]}"},
		{"(" + message(1) + " :> 1)", "(" + message(2) + " :> 1)", "+ ([term |-> 2, ... 1 more] :> 1); - ([term |-> 1, ... 1 more] :> 1)"},
	} {
		var d diff.Difference
		d.Old, _, _ = model.CutValue(c.before)
		d.New, _, _ = model.CutValue(c.after)
		if got := d.Delta(diff.AsChange); got != c.want {
			t.Errorf("%.60s to %.60s:\ngot  %s\nwant %s", c.before, c.after, got, c.want)
		}
	}
}

// drawLong draws values that are too long to show, and that mostly differ far from their start.
func drawLong(t *rapid.T, depth int) tla.Value {
	if depth == 0 {
		return tla.String(strings.Repeat("x", 150) + fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "end")))
	}
	parts := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) tla.Value { return drawLong(t, depth-1) }), 1, 3).Draw(t, "parts")
	switch depth {
	case 1:
		return tla.Record(map[string]tla.Value{"a": parts[0], "b": parts[len(parts)-1]})
	case 2:
		return tla.Set(parts...)
	}
	return tla.Seq(parts...)
}

func TestValuesThatDifferNeverReadTheSame(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		depth := rapid.IntRange(0, 3).Draw(t, "depth")
		d := diff.Difference{Old: drawLong(t, depth), New: drawLong(t, depth)}
		before, after := diff.Abridge(d.Old, d.New, diff.Width), diff.Abridge(d.New, d.Old, diff.Width)
		if d.Differs() == (before == after) || len(before) > 3*diff.Width {
			t.Fatalf("%s\n%s", before, after)
		}
		if delta := d.Delta(diff.AsMismatch); d.Differs() == (delta == "") || len(delta) > 6*diff.Width {
			t.Fatalf("the delta is %q", delta)
		}
	})
}

func TestTheEditsTurnOneSequenceIntoTheOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(rapid.Map(rapid.IntRange(0, 5), tla.Int[int]), 0, 20)
		before, after := items.Draw(t, "before"), items.Draw(t, "after")
		edits := diff.Difference{Old: tla.Seq(before...), New: tla.Seq(after...)}.Edits()
		got := slices.Clone(before)
		for _, e := range slices.Backward(edits) {
			if from := max(e.At-1, 0); e.Kind == diff.Removed {
				got = slices.Delete(got, from, from+e.Old.Len())
			}
		}
		for _, e := range edits {
			switch {
			case e.Kind == diff.Added && e.At == 0:
				got = append(got, e.New.Items()...)
			case e.Kind == diff.Added:
				got = slices.Insert(got, e.At-1, e.New.Items()...)
			case e.Kind == diff.Changed:
				var place int
				_, _ = fmt.Sscanf(e.Path, "[%d]", &place)
				got[place-1] = e.New
			}
		}
		if !tla.Seq(got...).Equal(tla.Seq(after...)) {
			t.Fatalf("%v give %v", edits, got)
		}
	})
}
