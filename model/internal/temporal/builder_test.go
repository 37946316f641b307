package temporal

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

type plainEdge struct {
	to    uint32
	atoms []uint64
}

func TestAGraphHasWhatItsBuilderWasGiven(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		states := rapid.SampledFrom([]int{1, pageStates - 1, pageStates, pageStates + 1, 3 * pageStates}).Draw(t, "states")
		words := rapid.IntRange(0, 2).Draw(t, "words")
		kinds := rapid.SampledFrom([]uint64{1, 3, 300, 1 << 63}).Draw(t, "kinds of atoms")
		farthest := rapid.SampledFrom([]int{states, 1 << 16, 1<<31 - 1}).Draw(t, "farthest target")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		drawAtoms := func() []uint64 { return []uint64{random.Uint64N(kinds), ^random.Uint64N(kinds)}[:words] }

		builder := NewBuilder(words, words)
		var block Block
		atoms, edges := make([][]uint64, states), make([][]plainEdge, states)
		for s := range states {
			atoms[s] = drawAtoms()
			block.AddState(atoms[s])
			for range random.IntN(8) {
				e := plainEdge{uint32(random.IntN(farthest)), drawAtoms()}
				block.AddEdge(e.to, e.atoms)
				if !slices.ContainsFunc(edges[s], e.equals) {
					edges[s] = append(edges[s], e)
				}
			}
			if random.IntN(100) == 0 || s == states-1 {
				builder.AddBlock(&block)
				block.Reset()
			}
			if random.IntN(200) == 0 {
				builder.Graph(1)
			}
		}

		g := builder.Graph(1)
		if g.States() != states {
			t.Fatalf("got %d states", g.States())
		}
		for s := range g.states {
			var got []plainEdge
			for e := range g.edgesFrom(s) {
				got = append(got, plainEdge{e.to, g.stepAtoms(e)})
			}
			for i := range edges[s] {
				edges[s][i].to = min(edges[s][i].to, g.states)
			}
			if !slices.Equal(g.StateAtoms(s), atoms[s]) || !slices.EqualFunc(got, edges[s], plainEdge.equals) {
				t.Fatalf("state %d: got %v with %v, want %v with %v", s, g.StateAtoms(s), got, atoms[s], edges[s])
			}
		}
	})
}

func (e plainEdge) equals(other plainEdge) bool {
	return e.to == other.to && slices.Equal(e.atoms, other.atoms)
}

func TestAnswersDoNotDependOnTheGoroutines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := drawGraph(t, 300)
		var formulas []*Formula
		var want []Answer
		for range 3 {
			part := func() *Formula { return drawFormula(t, 3, Always, Eventually, And, Or, StateAtom, StepAtom) }
			f := op(Or, part(), part(), part())
			formulas = append(formulas, f)
			want = append(want, Answer{Lasso: search(t, g, f)})
		}
		if got := SearchEach(t.Context(), g, formulas, Means{Goroutines: 3}); !reflect.DeepEqual(got, want) {
			t.Fatalf("%v: got %v, want %v", formulas, got, want)
		}
	})
}

// allOfEventually has an automaton with a node for each subset of the counters.
func allOfEventually(n int) *Formula {
	return each(And, n, func(i int) *Formula { return op(Eventually, op(And, step(i), op(Eventually, not(state(i))))) })
}

func TestASearchStaysWithinItsMemory(t *testing.T) {
	g := counters(4, 8)
	small, large := op(Eventually, op(And, state(0), op(Always, step(1)))), allOfEventually(4)
	room := int64(4 * UsualBytesPerState * g.States())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	answer := SearchEach(t.Context(), g, []*Formula{large}, Means{Bytes: room})[0]
	runtime.ReadMemStats(&after)
	if !errors.Is(answer.Err, ErrNoRoom) || answer.Lasso != nil {
		t.Errorf("a large automaton: got %v", answer)
	}
	if used := int64(after.TotalAlloc - before.TotalAlloc); used > 3*room {
		t.Errorf("it took %d bytes of %d", used, room)
	}

	// Two of these do not fit at once, and neither is hurt by the one that does not fit at all.
	want := Answer{Lasso: search(t, g, small)}
	answers := SearchEach(t.Context(), g, []*Formula{large, small, small, small}, Means{Goroutines: 4, Bytes: room / 2})
	if !reflect.DeepEqual(answers, []Answer{{Err: ErrNoRoom}, want, want, want}) {
		t.Errorf("got %v, want %v for the small ones", answers, want)
	}
	if search(t, g, large) == nil {
		t.Error("with room, the large automaton accepts nothing")
	}
}
