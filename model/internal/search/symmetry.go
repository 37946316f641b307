package search

import (
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/symmetry"
	"github.com/lockstep/lockstep/model/internal/value"
)

// symmetryGroup returns all that the configured permutations generate.
func symmetryGroup(h *value.Heap, formula *eval.Formula, options symmetry.Options) *symmetry.Group {
	set := formula.Value()
	if h.Kind(set) != value.KindSet {
		panic(source.Errorf(formula.Span, "SYMMETRY needs a set of permutations, but %s is %s", formula.Name, h.Show(set)))
	}
	for _, p := range h.Members(set) {
		if !symmetry.IsPermutation(h, p) {
			panic(source.Errorf(formula.Span, "SYMMETRY needs permutations of model values, but %s has %s", formula.Name, h.Show(p)))
		}
	}
	group, err := symmetry.NewGroup(h, h.Members(set), options)
	if err != nil {
		panic(source.Errorf(formula.Span, "%s %v", formula.Name, err))
	}
	return group
}

// appendKey appends what identifies the state in Current: one of its
// renamings under the symmetry, seen through the view.
func (w *worker) appendKey(rows []value.ID) []value.ID {
	group := w.searcher.group
	if group == nil {
		return append(rows, w.plan.View.Value())
	}
	if w.reducer == nil {
		w.reducer = group.NewReducer(w.Heap, w.searcher.archive != nil)
	}
	if w.plan.View == nil {
		return w.reducer.Append(rows, w.Current)
	}
	start := len(rows)
	rows = append(rows, w.Current...)
	view := w.reducer.View(w.Current, w.plan.View.Value)
	copy(w.Current, rows[start:])
	return append(rows[:start], view)
}
