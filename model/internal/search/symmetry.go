package search

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
)

const maxGroup = 1_000_000

// symmetryGroup returns all that the configured permutations generate, except the identity.
func symmetryGroup(h *value.Heap, symmetry *eval.Formula) []value.ID {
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
	return group[1:]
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
	contenders, identityContends := w.searcher.group, true
	for _, id := range w.Current {
		least, kept := value.None, w.survivors[:0]
		if identityContends {
			least = id
		}
		for _, p := range contenders {
			switch renamed := w.Permute(id, p); {
			case renamed == least:
				kept = append(kept, p)
			case least == value.None || w.Compare(renamed, least) < 0:
				least, kept, identityContends = renamed, append(kept[:0], p), false
			}
		}
		rows, contenders, w.survivors = append(rows, least), kept, kept
	}
	return rows
}
