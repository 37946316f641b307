package diff_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/model/tla"
)

// drawValue draws from few values, so that two often share their shape.
func drawValue(t *rapid.T, depth int) tla.Value {
	small := rapid.Map(rapid.IntRange(0, 2), tla.Int[int])
	switch rapid.IntRange(0, 1+3*min(depth, 1)).Draw(t, "kind") {
	case 0:
		return small.Draw(t, "number")
	case 1:
		return tla.Set(rapid.SliceOfN(small, 0, 3).Draw(t, "members")...)
	case 2:
		return tla.Seq(rapid.SliceOfN(small, 0, 3).Draw(t, "items")...)
	}
	return tla.Record(map[string]tla.Value{"a": drawValue(t, depth-1), "b c": drawValue(t, depth-1)})
}

// hide makes some parts of a value unknown.
func hide(t *rapid.T, v tla.Value) tla.Value {
	if rapid.IntRange(0, 3).Draw(t, "hide") == 3 {
		return tla.Value{}
	}
	if v.Kind() != tla.KindFunction {
		return v
	}
	var pairs []tla.Pair
	for key, item := range v.Pairs() {
		pairs = append(pairs, tla.Pair{Key: key, Value: hide(t, item)})
	}
	return tla.Function(pairs...)
}

// patch puts each change into the value at a path.
func patch(path string, v tla.Value, changes []diff.Difference) tla.Value {
	if i := slices.IndexFunc(changes, func(d diff.Difference) bool { return d.Path == path }); i >= 0 {
		return changes[i].New
	}
	if v.Kind() != tla.KindFunction {
		return v
	}
	var pairs []tla.Pair
	for key, item := range v.Pairs() {
		selector := fmt.Sprintf("[%s]", key)
		if key.Text() == "a" {
			selector = ".a"
		}
		pairs = append(pairs, tla.Pair{Key: key, Value: patch(path+selector, item, changes)})
	}
	return tla.Function(pairs...)
}

func changes(before, after tla.Value) []diff.Difference {
	return diff.Changes([]string{"x"}, tla.State{"x": before}, tla.State{"x": after})
}

func TestTheChangesTurnOneValueIntoTheOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := drawValue(t, 2)
		after := drawValue(t, 2)
		found := changes(before, after)
		if got := patch("x", before, found); !got.Equal(after) {
			t.Fatalf("%v turn %s into %s, not %s", found, before, got, after)
		}
		for _, d := range found {
			if d.Old.Equal(d.New) || diff.SameDomain(d.Old, d.New) {
				t.Fatalf("%v is no smallest difference", d)
			}
		}
		distance := diff.Distance(before, after)
		if distance < len(found) || distance > 0 && found == nil || distance != diff.Distance(after, before) {
			t.Fatalf("the distance from %s to %s is %d", before, after, distance)
		}
	})
}

func TestAnObservationCoversWhatItsOverlayLeavesAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := drawValue(t, 2)
		observed := hide(t, whole)
		if !diff.Covers(observed, whole) || observed.HasGap() == observed.Equal(whole) || !diff.Known(whole) {
			t.Fatalf("%s as a part of %s", observed, whole)
		}
		other := drawValue(t, 2)
		covers := diff.Covers(observed, other)
		merged := diff.Overlay(tla.State{"x": other}, tla.State{"x": observed})["x"]
		if covers != merged.Equal(other) || covers != (changes(other, observed) == nil) {
			t.Fatalf("%s covers %s: %t, but the overlay is %s", observed, other, covers, merged)
		}
	})
}
