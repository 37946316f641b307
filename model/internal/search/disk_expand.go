package search

import (
	"cmp"

	"github.com/lockstep/lockstep/model/internal/disk"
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

// expanded is the result of an expandTask.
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

// fewestToDropRepeats is the size of a batch from which it pays to drop its repeats before they are written.
const fewestToDropRepeats = 8

func (t *expandTask) run(r *runner, result *report) *failure {
	w, c := r.workers[0], r.chunks[0]
	count := t.To - t.From
	t.load(r)
	r.referBack(count)
	dropsRepeats := !r.writer.linked && count >= fewestToDropRepeats
	if dropsRepeats {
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
		stop = c.failure
		if stop != nil && stop.verdict == Incomplete {
			return stop
		}
		result.Generated += c.generated
		for action, steps := range c.fired {
			result.Fired[action] += steps
		}
		if dropsRepeats {
			r.dropRepeats(c)
		}
		r.addCandidates(c, dropsRepeats)
		if r.graph != nil && t.Depth > 0 && stop == nil && atomFailure == nil {
			w.evaluateAtoms(c)
			atomFailure = c.failure
			if atomFailure == nil {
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
