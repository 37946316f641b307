package search

import (
	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/value"
)

// linkTask does for a batch what takes knowing the state that each candidate
// is: it compares the states that the view merges, and writes the edges.
type linkTask struct {
	*stage // with the states of this round
	sifted
	Atoms disk.Part
	// Disagreement is one that an earlier round found, so that no more need be looked for.
	Disagreement string
}

func (t *linkTask) run(r *runner, result *report) *failure {
	r.begin(t.stage)
	candidates, fates := t.open(r)
	if comparesMerged(r.plan) {
		c, output := r.chunks[0], r.run.Output
		r.run.Output = nil
		t.checkMerged(r, c, &candidates, fates)
		r.run.Output = output
		if c.failure != nil {
			return c.failure
		}
		result.Disagreement = c.disagreement
	}
	if t.Atoms.Words > 0 {
		r.words = r.read(t.Atoms, r.words[:0])
		r.graph.link(r.words, fates)
		result.Links = r.write(t.stage, t.Index, disk.Edges, r.words)[0]
	}
	return nil
}

func (t *linkTask) checkMerged(r *runner, c *chunk, candidates *sheet, fates []disk.Fate) {
	w, a := r.workers[0], r.archive
	c.reset(0, 0)
	c.disagreement = t.Disagreement
	// These rows stand for each candidate's parent, and for the state that it was merged with.
	parentRow, keptRow := r.addRow(0), r.addRow(0)
	merged := make([]value.ID, r.layout.width())
	w.guard(c, func(place *failure) *eval.Formula {
		for i, fate := range fates {
			if !fate.Differs {
				continue
			}
			candidates.read(a, i, merged)
			place.last, place.beyond = value.ID(parentRow), r.layout.state(merged)
			a.numbers[parentRow] = int(candidates.parents[i])
			if t.Depth == 0 {
				place.last = noParent
			}
			kept := func() uint32 {
				a.numbers[keptRow] = a.numberBySerial(fate.Kept)
				a.read(a.numbers[keptRow], r.states.At(keptRow))
				return keptRow
			}
			if check := w.judgeMerged(c, place, kept); check != nil || place.verdict != "" {
				return check
			}
		}
		return nil
	})
}
