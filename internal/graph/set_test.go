package graph_test

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/model"
)

// Spin leaves the constraint at once, and goes round a ring. Gone has to remember that it left.
const ringSpec = `---- MODULE Ring ----
EXTENDS Naturals
CONSTANT Size
VARIABLE x
Init == x = 0
Spin == x' = IF x = Size THEN 1 ELSE x + 1
Small == x = 0
Gone == [](x = 1 => [](x > 0))
====`

func TestASetIsCutOnlyIfItLacksAState(t *testing.T) {
	// A set goes on from 32 states beyond a constraint, so it holds 33 of them.
	for size, want := range map[int]string{33: "", 34: "Small"} {
		m, err := model.Load(model.Source{
			FS:         fstest.MapFS{"Ring.tla": {Data: []byte(ringSpec)}},
			Spec:       "Ring.tla",
			ConfigText: fmt.Sprint("INIT Init NEXT Spin CONSTRAINT Small PROPERTY Gone CONSTANT Size = ", size),
		})
		if err != nil {
			t.Fatal(err)
		}
		g, err := graph.New(t.Context(), m, func(string) bool { return true })
		if err != nil {
			t.Fatal(err)
		}
		set := g.Start(g.Inits[0], g.JudgeAll())
		if set.Cut != want || g.Err() != nil {
			t.Errorf("a ring of %d is cut by %q, want %q; error: %v", size, set.Cut, want, g.Err())
		}
	}
}
