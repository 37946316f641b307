package search

import "github.com/lockstep/lockstep/model/internal/disk"

// sifted is a batch's candidates, once their partitions have said what becomes of them.
type sifted struct {
	Index       int
	Sheet       disk.Part
	FirstSerial int
	Fates       []disk.Part
}

// open returns the candidates, and by their indexes the fate of each. One that has none has the zero Fate.
func (b *sifted) open(r *runner) (candidates sheet, fates []disk.Fate) {
	candidates, _ = r.archive.parse(r.read(b.Sheet, nil), 0)
	fates = make([]disk.Fate, len(candidates.parents))
	r.words = r.words[:0]
	for _, part := range b.Fates {
		r.words = r.read(part, r.words)
	}
	for fate := range disk.ReadFates(r.words) {
		fates[fate.Index] = fate
	}
	return candidates, fates
}

// keepTask gives a batch's new states their numbers, writes them, and checks them.
type keepTask struct {
	*stage
	sifted
	FirstNumber int
}

// again returns the task with a file of its own, since the round's spans tell where states are in the first one.
func (t *keepTask) again(index int) *keepTask {
	twin := *t
	twin.Index = index
	return &twin
}

func (t *keepTask) run(r *runner, result *report) *failure {
	r.begin(t.stage)
	candidates, fates := t.open(r)
	r.referBack(len(fates))
	a, cutter := r.archive, r.cutSpans(t.FirstNumber)
	for i, fate := range fates {
		if serial := t.FirstSerial + i; fate.Kept == serial {
			row := r.states.At(r.addRow(t.FirstNumber + r.states.Len()))
			candidates.read(a, i, row)
			cutter.add(row, int(candidates.parents[i]), serial)
		}
	}
	result.States = cutter.flush(t.stage, t.Index)
	a.added = result.States
	c := r.chunks[0]
	c.reset(0, 0)
	c.firstNumber = 0
	c.fresh.Store(int64(r.states.Len()))
	r.workers[0].checkFresh(c)
	return c.failure
}
