package search

import (
	"cmp"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/value"
)

// expandTask takes a batch of states of one depth. It writes their successors as
// candidates, in order, and offers the key of each to the partition that it belongs to.
type expandTask struct {
	*stage
	Index    int
	From, To int    // numbers of states
	Initial  []span // at depth 0, what the numbers refer to
}

type expanded struct {
	Generated  int
	Branching  []byte // see chunk
	Fired      []int
	Candidates int
	Sheet      disk.Part
	Offers     []offer
	Atoms      disk.Part // for liveness: see appendAtoms
	Edges      int
	// AtomFailed is set if a liveness formula has no value. Any other failure comes first.
	AtomFailed bool
}

type offer struct {
	Partition int
	disk.Part
}

// fewestToFilter is the size of a batch from which it pays to drop its repeats before they are written.
const fewestToFilter = 8

func (t *expandTask) run(r *runner, result *report) *failure {
	w, c, count := r.workers[0], r.chunks[0], t.To-t.From
	t.load(r)
	r.referBack(count)
	filters := !r.writer.linked && count >= fewestToFilter
	if filters {
		r.seen.reset()
	}
	initial := &initialStates{pieces: []piece{{rows: r.initial}}}
	result.Fired = make([]int, len(r.fired))
	var atoms []uint64
	var stop, atomFailure *failure
	for from := 0; from < count && stop == nil; from += maxChunk {
		c.reset(from, min(from+maxChunk, count))
		if t.Depth == 0 {
			w.admit(c, initial)
		} else {
			w.expand(c)
		}
		if stop = c.failure; stop != nil && stop.verdict == Incomplete {
			return stop
		}
		result.Generated += c.generated
		for action, steps := range c.fired {
			result.Fired[action] += steps
		}
		if filters {
			r.dropRepeats(c)
		}
		r.addCandidates(c, filters)
		if r.graph != nil && t.Depth > 0 && stop == nil && atomFailure == nil {
			w.evaluateAtoms(c)
			if atomFailure = c.failure; atomFailure == nil {
				atoms = r.appendAtoms(atoms, c)
				result.Edges += c.to - c.from + len(c.candidates)
			} else if atomFailure.verdict == Incomplete {
				return atomFailure
			}
		}
	}
	t.write(r, atoms, &result.expanded)
	result.Branching, c.branching = c.branching, nil
	result.AtomFailed = stop == nil && atomFailure != nil
	return cmp.Or(stop, atomFailure)
}

// load puts the batch in the runner's first rows.
func (t *expandTask) load(r *runner) {
	r.begin(t.stage)
	r.initial.Reset()
	r.serials = r.serials[:0]
	a := r.archive
	if t.Depth == 0 {
		a.spans = t.Initial
	}
	for number := t.From; number < t.To; {
		s := a.sheetOf(number)
		if t.Depth > 0 {
			s.shelf = value.Shelf(s.first)
		}
		for end := min(t.To, s.first+len(s.parents)); number < end; number++ {
			row := r.states.At(r.addRow(number))
			s.read(a, number-s.first, row)
			if a.linked {
				r.serials = append(r.serials, s.serials[number-s.first])
			}
			if t.Depth == 0 {
				r.initial.Grow(1)
				copy(r.initial.At(uint32(number-t.From)), r.layout.state(row))
			}
		}
	}
	a.spans = t.States
}

// dropRepeats marks the candidates that the batch has not had yet as fresh, just as a search in memory would.
func (r *runner) dropRepeats(c *chunk) {
	r.seen.lookUp(r.chunks)
	c.firstNumber = r.states.Len()
	r.states.Grow(int(c.fresh.Load()))
	r.store(c)
}

func (r *runner) addCandidates(c *chunk, onlyFresh bool) {
	packer, width := r.writer.packer, r.layout.width()
	before := r.writer.rows()
	for i := range c.candidates {
		if onlyFresh && !c.candidates[i].fresh {
			continue
		}
		row := c.rows[i*width:][:width]
		key := packer.Hash(row[:r.layout.key])
		state := key
		if r.writer.linked && r.writer.hasView {
			state = packer.Hash(r.layout.state(row))
		}
		offers := &r.offers[disk.PartitionOf(key, len(r.offers))]
		*offers = disk.AppendOffer(*offers, key, r.writer.rows(), r.writer.linked, state)
		parent := orphan
		if r.layout.parent(row) != noParent {
			parent = r.archive.numbers[r.layout.parent(row)]
		}
		r.writer.add(row, parent, 0)
	}
	r.run.Budget.Charge((r.writer.rows() - before) * r.writer.candidateBytes())
	r.workers[0].Poll()
}

// candidateBytes is about what a candidate takes in a runner's buffers, besides its values.
func (f format) candidateBytes() int {
	if f.linked {
		return 8*f.width() + 96
	}
	return 8*f.width() + 48
}

// write makes one file of the sheet, the atoms and the offers.
func (t *expandTask) write(r *runner, atoms []uint64, result *expanded) {
	result.Candidates = r.writer.rows()
	r.run.Budget.Charge(-result.Candidates * r.writer.candidateBytes())
	r.words = r.writer.finish(r.words[:0])
	lists := [][]uint64{r.words, atoms}
	for partition, offers := range r.offers {
		if len(offers) > 0 {
			lists = append(lists, offers)
			result.Offers = append(result.Offers, offer{Partition: partition})
			r.offers[partition] = offers[:0]
		}
	}
	parts := r.write(t.stage, t.Index, disk.Candidates, lists...)
	result.Sheet, result.Atoms = parts[0], parts[1]
	for i, part := range parts[2:] {
		result.Offers[i].Part = part
	}
}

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
	for fate := range disk.Fates(r.words) {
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
