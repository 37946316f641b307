package track_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/track"
)

type (
	path  = track.Path[int, string]
	rules = track.Rules[int, string]
	set   = track.Set[int, string]
)

// end is where a walk stands, and whether it has been through the bad state.
type end struct {
	node   int
	broken bool
}

// walks returns the ends of all walks of up to so many steps from state 0, each with its shortest length.
func walks(next [][]int, bad, forbidden, steps int) map[end]int {
	found := map[end]int{{0, bad == 0}: 0}
	for length := 1; length <= steps; length++ {
		for from := range maps.Clone(found) {
			for _, to := range next[from.node] {
				e := end{to, from.broken || to == bad}
				if _, known := found[e]; !known && to != forbidden {
					found[e] = length
				}
			}
		}
	}
	return found
}

func TestCloseFindsEachFutureOnceAndKnowsWhenItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 20
		node := rapid.IntRange(0, size-1)
		next := rapid.SliceOfN(rapid.SliceOfN(node, 1, 4), size, size).Draw(t, "graph")
		bad := node.Draw(t, "bad")
		forbidden := rapid.IntRange(1, size).Draw(t, "forbidden")
		most := rapid.IntRange(0, 8).Draw(t, "steps")

		s := set{Rules: rules{
			Allows: func(p *path) (bool, error) { return p.Node != forbidden, nil },
			Judge: func(p *path) error {
				if p.Node == bad {
					p.Broken = "Bad"
				}
				return nil
			},
		}}
		_ = s.Start(0)
		cut := false
		_ = s.Close(func(from *path, depth int) error {
			for _, to := range next[from.Node] {
				if depth < most {
					_ = s.Follow(from, "", to)
					continue
				}
				lacks, _ := s.Lacks(from, "", to)
				cut = cut || lacks
			}
			return nil
		})

		got := map[end]int{}
		for _, p := range s.Paths {
			got[end{p.Node, p.Broken != ""}] = len(p.Edges())
		}
		want := walks(next, bad, forbidden, most)
		if !maps.Equal(got, want) || len(s.Paths) != len(want) {
			t.Fatalf("got %d paths to %v, want %v", len(s.Paths), got, want)
		}
		if more := len(walks(next, bad, forbidden, most+1)) > len(want); cut != more {
			t.Fatalf("cut: %t, but one more step finds more: %t", cut, more)
		}
	})
}

func TestTheBetterPathStaysAndOnlyNewOnesCount(t *testing.T) {
	s := set{Rules: rules{Limit: 1, Better: func(p, old *path) bool { return p.Via > old.Via }}}
	start := &path{}
	for _, via := range []string{"a", "c", "b"} {
		if err := s.Follow(start, via, 1); err != nil {
			t.Fatal(err)
		}
	}
	if got := s.Paths[0].Edges(); !slices.Equal(got, []string{"c"}) {
		t.Errorf("kept %v", got)
	}
	if err := s.Follow(start, "d", 2); !errors.Is(err, track.ErrTooMany) {
		t.Errorf("past the limit: %v", err)
	}
}
