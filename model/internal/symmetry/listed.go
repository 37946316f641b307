package symmetry

import (
	"cmp"

	"github.com/lockstep/lockstep/model/internal/value"
)

// appendLeast takes one variable at a time, and keeps only the permutations that are least so far.
func (r *Reducer) appendLeast(rows, state []value.ID) []value.ID {
	h, contenders := r.heap, r.group.listed
	for _, id := range state {
		if permutations := h.Items(contenders); len(permutations) > 1 {
			contenders = r.narrowed.Remember(contenders, id, func() value.ID { return r.narrow(permutations, id) })
		}
		rows = append(rows, h.Permute(id, h.Items(contenders)[0]))
	}
	return rows
}

// narrow returns the tuple of the permutations that make id least. Any order serves, so
// a cheap rank comes first. It is left out under a view, where counts depend on TLC's order,
// and in a portable reducer, as a rank depends on IDs.
func (r *Reducer) narrow(permutations []value.ID, id value.ID) value.ID {
	h := r.heap
	r.survivors = append(r.survivors[:0], permutations...)
	kept := r.survivors
	if !r.group.options.Viewed && !r.portable {
		kept = keepLeast(kept, func(p value.ID) value.ID { return h.Rank(id, p) }, cmp.Compare)
	}
	if len(kept) > 1 {
		kept = keepLeast(kept, func(p value.ID) value.ID { return h.Permute(id, p) }, h.Compare)
	}
	return h.Tuple(kept...)
}

func keepLeast(permutations []value.ID, measure func(value.ID) value.ID, compare func(a, b value.ID) int) []value.ID {
	least, kept := measure(permutations[0]), permutations[:1]
	for _, p := range permutations[1:] {
		if m := measure(p); m == least {
			kept = append(kept, p)
		} else if compare(m, least) < 0 {
			least, kept = m, append(kept[:0], p)
		}
	}
	return kept
}
