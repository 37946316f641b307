package symmetry

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// Reducer applies a group for one goroutine.
type Reducer struct {
	heap     *value.Heap
	group    *Group
	portable bool

	// For a group without blocks:
	narrowed  value.PairCache
	survivors []value.ID

	// For one with blocks:
	sorter   *sorter
	permuted []value.ID
	least    renaming
}

// renaming is a listed permutation and then one of the points, with what they make of some values.
type renaming struct {
	listed value.ID
	points permutation
	result []value.ID
}

// NewReducer returns a reducer that works in a heap of the group's store.
// The results of a portable one depend on content alone, so they are the same in every store.
func (g *Group) NewReducer(h *value.Heap, portable bool) *Reducer {
	r := &Reducer{heap: h, group: g, portable: portable}
	if len(g.blocks) > 0 {
		r.sorter = newSorter(h, g.blocks)
	}
	return r
}

// Append appends the renaming of a state that stands for all its renamings.
func (r *Reducer) Append(rows, state []value.ID) []value.ID {
	if r.sorter == nil {
		return r.appendLeast(rows, state)
	}
	r.choose(state)
	return append(rows, r.least.result...)
}

// View returns what stands for a state under a view: the view of one of its renamings. It changes state.
//
// For a listed group that is the least renaming, as in TLC. Otherwise it is the one that puts the view itself
// in order, so that what the view hides has no say. Renaming only the view's value would be quicker, but
// would merge states that have nothing in common if the view names a model value.
func (r *Reducer) View(state []value.ID, view func() value.ID) value.ID {
	r.Append(state[:0], state)
	seen := view()
	if r.sorter == nil {
		return seen
	}
	r.choose([]value.ID{seen})
	if r.least.result[0] == seen {
		return seen
	}
	for i, id := range state {
		state[i] = r.sorter.rename(r.heap.Permute(id, r.least.listed), &r.least.points)
	}
	return view()
}

// choose sorts the points after each listed permutation, and keeps the least result.
func (r *Reducer) choose(state []value.ID) {
	for i, listed := range r.heap.Items(r.group.listed) {
		r.permuted = append(r.permuted[:0], state...)
		if i > 0 { // the first is the identity
			for j, id := range state {
				r.permuted[j] = r.heap.Permute(id, listed)
			}
		}
		found := r.sorter.sort(r.permuted)
		if i == 0 || slices.CompareFunc(found.result, r.least.result, r.heap.Compare) < 0 {
			r.least.set(found)
			r.least.listed = listed
		}
	}
}

func (r *renaming) set(other *renaming) {
	r.points = other.points
	r.result = append(r.result[:0], other.result...)
}
