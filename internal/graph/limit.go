package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/internal/track"
)

// maxNodes keeps a graph within about a gigabyte.
const maxNodes = 3_000_000

// ErrTooLarge says that a search was given up.
var ErrTooLarge = track.ErrTooMany

var errTooManyNodes = fmt.Errorf("%w: the check has met more than %s; make the model's constants smaller, or take fewer random walks in place of a tour",
	ErrTooLarge, plural.Count(maxNodes, "state"))

// explainLimit adds to the error of a set that has reached its limit how many states fit, why, and what to do.
func explainLimit(err error, paths []*Path) error {
	if !errors.Is(err, ErrTooLarge) || len(paths) == 0 {
		return err
	}
	fit := fmt.Errorf("%w: more than %s may fit the run", err, plural.Count(len(paths), "state"))
	reachedBy := map[string]int{}
	for _, p := range paths {
		if p.Via != nil && p.Via.Internal {
			reachedBy[p.Via.Action.Name]++
		}
	}
	if len(reachedBy) == 0 {
		return fmt.Errorf("%w; observe more of the variables, or make the action's choices its parameters", fit)
	}
	busiest := slices.MaxFunc(slices.Sorted(maps.Keys(reachedBy)), func(a, b string) int { return cmp.Compare(reachedBy[a], reachedBy[b]) })
	return fmt.Errorf("%w, since internal actions may happen any number of times, and %s adds the most; "+
		`have the driver say when the code takes it (see checker.Reporter) and declare it "reported", or bound it in the spec`, fit, busiest)
}
