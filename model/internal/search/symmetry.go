package search

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

const maxGroup = 1_000_000

// symmetryGroup returns the tuple of all that the configured permutations generate.
func symmetryGroup(h *value.Heap, symmetry *eval.Formula) value.ID {
	set := symmetry.Value()
	if h.Kind(set) != value.KindSet {
		panic(source.Errorf(symmetry.Span, "SYMMETRY needs a set of permutations, but %s is %s", symmetry.Name, h.Show(set)))
	}
	generators, moved := h.Members(set), h.EmptySet
	for _, p := range generators {
		if !isPermutation(h, p) {
			panic(source.Errorf(symmetry.Span, "SYMMETRY needs permutations of model values, but %s has %s", symmetry.Name, h.Show(p)))
		}
		moved = h.Union(moved, h.Domain(p))
	}
	mark := h.Mark()
	h.PushAll(h.Items(moved))
	group := []value.ID{h.PopFunction(mark, moved)}
	known := map[value.ID]bool{group[0]: true}
	var used []value.ID
	for _, generator := range generators {
		if known[compose(h, generator, group[0])] {
			continue
		}
		used = append(used, generator)
		for i := 0; i < len(group); i++ {
			for _, p := range used {
				if product := compose(h, p, group[i]); !known[product] {
					known[product], group = true, append(group, product)
				}
			}
			if len(group) > maxGroup {
				panic(source.Errorf(symmetry.Span, "%s generates more than %d permutations", symmetry.Name, maxGroup))
			}
		}
	}
	return h.Tuple(group...)
}

func isPermutation(h *value.Heap, p value.ID) bool {
	return p.IsFunction() && h.Set(h.Items(p)...) == h.Domain(p) &&
		!slices.ContainsFunc(h.Items(p), func(id value.ID) bool { return !id.IsModelValue() })
}

// compose returns outer after inner, on inner's domain.
func compose(h *value.Heap, outer, inner value.ID) value.ID {
	mark := h.Mark()
	for _, image := range h.Items(inner) {
		h.Push(h.Permute(image, outer))
	}
	return h.PopFunction(mark, h.Domain(inner))
}

// appendKey appends what identifies the state in Current: the least of its
// renamings under the symmetry, seen through the view.
func (w *worker) appendKey(rows []value.ID) []value.ID {
	start := len(rows)
	rows = w.appendLeast(rows)
	if w.plan.View == nil {
		return rows
	}
	swap := func() {
		for i := range w.Current {
			w.Current[i], rows[start+i] = rows[start+i], w.Current[i]
		}
	}
	swap()
	view := w.plan.View.Value()
	swap()
	return append(rows[:start], view)
}

// appendLeast takes one variable at a time, and keeps only the permutations that are least so far.
func (w *worker) appendLeast(rows []value.ID) []value.ID {
	contenders := w.searcher.group
	if contenders == value.None {
		return append(rows, w.Current...)
	}
	for _, id := range w.Current {
		if permutations := w.Items(contenders); len(permutations) > 1 {
			contenders = w.narrowed.Remember(contenders, id, func() value.ID { return w.narrow(permutations, id) })
		}
		rows = append(rows, w.Permute(id, w.Items(contenders)[0]))
	}
	return rows
}

// narrow returns the tuple of the permutations that make id least. Any order serves, so
// a cheap rank comes first. Under a view, TLC's order decides alone: counts depend on it.
// So it does on disk, where all stores must agree, as a rank depends on IDs.
func (w *worker) narrow(permutations []value.ID, id value.ID) value.ID {
	w.survivors = append(w.survivors[:0], permutations...)
	kept := w.survivors
	if w.plan.View == nil && w.searcher.archive == nil {
		kept = keepLeast(kept, func(p value.ID) value.ID { return w.Rank(id, p) }, cmp.Compare)
	}
	if len(kept) > 1 {
		kept = keepLeast(kept, func(p value.ID) value.ID { return w.Permute(id, p) }, w.Compare)
	}
	return w.Tuple(kept...)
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
