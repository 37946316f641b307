package symmetry

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// TestMain fixes the seed. Pass -rapid.seed=0 -rapid.checks=N for a wider search.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	_ = flag.Set("rapid.checks", "400")
	os.Exit(m.Run())
}

const letters = "abcdefghijkl"

// newHeap returns a heap in which these model values have been given IDs first. Their order is that of their names all the same.
func newHeap(names string) *value.Heap {
	h := value.NewStore(nil, nil, 64, flat.NewBudget(0)).NewHeap(8, nil)
	for _, name := range names {
		h.Tuple(h.ModelValue(string(name)), h.String(string(name)))
	}
	return h
}

func name(letter byte) tla.Value { return tla.ModelValue(string(letter)) }

// parse reads permutations such as "ab cd, abc", each as its cycles.
func parse(h *value.Heap, text string) (permutations []value.ID) {
	for cycles := range strings.SplitSeq(text, ",") {
		var pairs []tla.Pair
		for _, cycle := range strings.Fields(cycles) {
			for i := range cycle {
				pairs = append(pairs, tla.Pair{Key: name(cycle[i]), Value: name(cycle[(i+1)%len(cycle)])})
			}
		}
		permutations = append(permutations, h.Import(tla.Function(pairs...)))
	}
	return permutations
}

func newReducer(t rapid.TB, h *value.Heap, generators string, listed int) *Reducer {
	group, err := NewGroup(h, parse(h, generators), Options{Listed: listed})
	if err != nil {
		t.Fatal(err)
	}
	return group.NewReducer(h, true)
}

// drawValue draws a value of any form, over the first letters.
func drawValue(t *rapid.T, count, depth int) tla.Value {
	parts := func() []tla.Value {
		list := make([]tla.Value, rapid.IntRange(0, 5).Draw(t, "parts"))
		for i := range list {
			list[i] = drawValue(t, count, depth-1)
		}
		return list
	}
	switch rapid.IntRange(0, 3+5*min(depth, 1)).Draw(t, "form") {
	case 3:
		return rapid.SampledFrom([]tla.Value{tla.Int(1), tla.Int(int64(1) << 40), tla.String("a"), tla.String("b"), tla.Bool(true), name('z')}).Draw(t, "fixed")
	case 4, 5:
		return tla.Set(parts()...)
	case 6:
		return tla.Seq(parts()...)
	case 7, 8:
		var pairs []tla.Pair
		for _, key := range tla.Set(parts()...).Members() {
			pairs = append(pairs, tla.Pair{Key: key, Value: drawValue(t, count, depth-1)})
		}
		return tla.Function(pairs...)
	}
	return name(letters[rapid.IntRange(0, count-1).Draw(t, "letter")])
}

// drawRegular draws a set of tuples in which all letters have the same role, which is where sorting helps least.
func drawRegular(t *rapid.T, count int) tla.Value {
	var members []tla.Value
	tuple := rapid.SampledFrom([]func(...tla.Value) tla.Value{tla.Set, tla.Seq}).Draw(t, "tuple")
	for range rapid.IntRange(1, 2).Draw(t, "layers") {
		images := rapid.Permutation([]byte(letters[:count])).Draw(t, "images")
		for i, image := range images {
			members = append(members, tuple(name(letters[i]), name(image)))
		}
	}
	return tla.Set(members...)
}

func drawState(t *rapid.T, h *value.Heap, count int) (state []value.ID) {
	for range rapid.IntRange(1, 2).Draw(t, "variables") {
		if rapid.Bool().Draw(t, "regular") {
			state = append(state, h.Import(drawRegular(t, count)))
		} else {
			state = append(state, h.Import(drawValue(t, count, 3)))
		}
	}
	return state
}

func permuted(h *value.Heap, state []value.ID, p value.ID) (image []value.ID) {
	for _, id := range state {
		image = append(image, h.Permute(id, p))
	}
	return image
}

func show(h *value.Heap, state []value.ID) string { return h.Export(h.Tuple(state...), nil).String() }

// Each group is over six letters.
var smallGroups = []string{
	"ab, abcde",           // all permutations of five
	"ac, ae, bd, bf",      // of two sets
	"ab, ac, def",         // of one set, and the rotations of another
	"ab, ace bdf",         // of three pairs, which rotate
	"ab, ac, ad be cf",    // of two sets, which swap
	"abcdef",              // rotations
	"ab de, abc def",      // of two sets in step
	"abc, bcd, ef, a b c", // even ones
}

func TestEveryRenamingHasTheSameOneOfThem(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := newHeap(letters)
		generators := rapid.SampledFrom(smallGroups).Draw(t, "group")
		r := newReducer(t, h, generators, rapid.SampledFrom([]int{0, 0, 0, 1000}).Draw(t, "listed"))
		orbit := [][]value.ID{drawState(t, h, 6)}
		want := r.Append(nil, orbit[0])
		known := map[value.ID]bool{h.Tuple(orbit[0]...): true}
		permutations := parse(h, generators)
		for i := 0; i < len(orbit); i++ {
			if got := r.Append(nil, orbit[i]); !slices.Equal(got, want) {
				t.Fatalf("%s gives %s, but %s gives %s", show(h, orbit[i]), show(h, got), show(h, orbit[0]), show(h, want))
			}
			for _, p := range permutations {
				if image := permuted(h, orbit[i], p); !known[h.Tuple(image...)] {
					known[h.Tuple(image...)] = true
					orbit = append(orbit, image)
				}
			}
		}
		if !known[h.Tuple(want...)] {
			t.Fatalf("%s is no renaming of %s", show(h, want), show(h, orbit[0]))
		}
	})
}

func TestLargeGroupsGiveTheSameInEveryStore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		generators := rapid.SampledFrom([]string{"ab, abcdefghijkl", "ab, abcdef, gh, ghijkl", "ab, abcdef, ag bh ci dj ek fl"}).Draw(t, "group")
		h, other := newHeap(letters), newHeap(string(rapid.Permutation([]byte(letters)).Draw(t, "IDs")))
		state := drawState(t, h, len(letters))
		want := show(h, newReducer(t, h, generators, 0).Append(nil, state))
		for i, id := range state {
			state[i] = other.Import(h.Export(id, nil))
		}
		r := newReducer(t, other, generators, 0)
		for _, p := range rapid.SliceOfN(rapid.SampledFrom(parse(other, generators)), 8, 8).Draw(t, "renamings") {
			state = permuted(other, state, p)
			if got := show(other, r.Append(nil, state)); got != want {
				t.Fatalf("%s gives %s, and not %s", show(other, state), got, want)
			}
		}
	})
}

// Without skipping the choices that are alike, these pairs would take 32! orders.
func TestEqualComponentsAreNotTriedInEveryOrder(t *testing.T) {
	h := newHeap("")
	var swaps []value.ID
	var forwards, backwards []tla.Value
	point := func(i int) tla.Value { return tla.ModelValue(fmt.Sprint("p", i)) }
	for i := 1; i <= MaxPoints; i++ {
		swaps = append(swaps, h.Import(tla.Function(tla.Pair{Key: point(0), Value: point(i)}, tla.Pair{Key: point(i), Value: point(0)})))
	}
	if _, err := NewGroup(h, swaps, Options{}); err == nil {
		t.Error("a group with too many points was accepted")
	}
	for i := range MaxPoints / 2 {
		forwards = append(forwards, tla.Seq(point(2*i), point(2*i+1)))
		backwards = append(backwards, tla.Seq(point(MaxPoints-1-i), point(i)))
	}
	group, err := NewGroup(h, swaps[:MaxPoints-1], Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := group.NewReducer(h, false)
	one, other := r.Append(nil, []value.ID{h.Import(tla.Set(forwards...))}), r.Append(nil, []value.ID{h.Import(tla.Set(backwards...))})
	if !slices.Equal(one, other) {
		t.Errorf("got %s and %s", show(h, one), show(h, other))
	}
}

// In the Shrikhande graph, each node has six neighbours, and any two nodes have two in
// common. So once a node is singled out, colours leave nodes tied that are not alike.
func TestAGraphThatColoursCannotSettle(t *testing.T) {
	h := newHeap("")
	var nodes, swaps []value.ID
	for i := range 16 {
		nodes = append(nodes, h.ModelValue(fmt.Sprint("p", i)))
	}
	for _, node := range nodes[1:] {
		mark := h.Mark()
		h.PushAll([]value.ID{nodes[0], node, node, nodes[0]})
		swaps = append(swaps, h.PopPairs(mark))
	}
	group, err := NewGroup(h, swaps, Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := group.NewReducer(h, false)
	random := rand.New(rand.NewPCG(1, 1))
	results := map[value.ID]bool{}
	for range 20 {
		random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		var edges []value.ID
		for from := range nodes {
			for _, move := range [][2]int{{0, 1}, {1, 0}, {1, 1}} { // on a 4 by 4 grid that wraps around
				to := (from/4+move[0])%4*4 + (from+move[1])%4
				edges = append(edges, h.Set(nodes[from], nodes[to]))
			}
		}
		results[r.Append(nil, []value.ID{h.Set(edges...)})[0]] = true
	}
	if len(results) != 1 {
		t.Errorf("the renamings of one graph gave %d results", len(results))
	}
}
