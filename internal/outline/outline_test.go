package outline_test

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/outline"
)

func TestAPlanReadsAsNumberedStepsWithDurations(t *testing.T) {
	type fault struct{ Delay time.Duration }
	type step struct {
		After time.Duration
		Do    string
		Node  int
		Fault *fault `json:",omitempty"`
	}
	type client struct {
		Steps []step `json:"steps"`
	}
	plan := struct {
		Seeds   [][]int `json:"seeds"`
		Weights map[string]int
		Secret  string `json:"-"`
		Clients []client
	}{
		Seeds: [][]int{{1}, {}}, Weights: map[string]int{"b": 2, "a": 1}, Secret: "x",
		Clients: []client{{[]step{{1500 * time.Millisecond, "stop", 0, nil}, {0, "break", 1, &fault{time.Minute}}}}},
	}
	const want = `seeds=[[1],[]] Weights=(a=1 b=2)
Clients:
  1. steps:
      1. After=1.5s Do=stop Node=0
      2. After=0s Do=break Node=1 Fault=(Delay=1m0s)`
	if got := outline.Of(plan); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	for got, want := range map[string]string{outline.Of(3): "3", outline.Of([]int{1, 2}): "[1,2]", outline.Of[*step](nil): "nil"} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
