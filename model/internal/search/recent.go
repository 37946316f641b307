package search

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
)

// recentStates are the last few states that a worker has offered. Steps that commute lead from
// neighbours in the queue to one state, so most repeats end here, without leaving the processor's cache.
// A worker takes its chunks in order, so what it drops is never the first of its kind.
type recentStates struct {
	rows  []value.ID
	shift int
}

// newRecentStates returns room for about so many bytes of states, or nil if that is none.
func newRecentStates(budget *flat.Budget, variables, bytes int) *recentStates {
	if variables == 0 || bytes < 4*variables {
		return nil
	}
	rowBits := bits.Len(uint(bytes/(4*variables))) - 1
	return &recentStates{rows: flat.Make[value.ID](budget, variables<<rowBits), shift: 64 - rowBits}
}

// repeats reports whether a state is among them. If not, it is from now on.
func (r *recentStates) repeats(state []value.ID, hash uint64) bool {
	row := r.rows[int(hash>>r.shift)*len(state):][:len(state)]
	if slices.Equal(row, state) {
		return true
	}
	copy(row, state)
	return false
}
