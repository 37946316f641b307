package search

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/temporal"
)

// On disk, the graph has a record for each expanded state, in order: its serial number, the number of its
// candidates, its atoms, and those of its stuttering step. Each candidate follows, as the serial number
// of the state that it is and the atoms of the step. Cycles are looked for in memory.

// appendAtoms appends the records of a chunk, with nothing yet for the states that the steps lead to.
func (r *runner) appendAtoms(words []uint64, c *chunk) []uint64 {
	g, stepBits := r.graph, c.edges.stepBits
	appendStep := func() {
		words = append(words, stepBits[:g.stepWords]...)
		stepBits = stepBits[g.stepWords:]
	}
	for i := range c.edges.firstCandidate {
		first, end := c.candidatesOf(i)
		words = append(words, r.serials[c.from+i], uint64(end-first))
		words = append(words, c.edges.stateBits[i*g.stateWords:][:g.stateWords]...)
		appendStep()
		for range end - first {
			words = append(words, 0)
			appendStep()
		}
	}
	return words
}

// record is one state of the graph on disk.
type record struct {
	serial                 uint64
	stateBits, stutterBits []uint64
	steps                  []uint64
}

func (g *graph) records(words []uint64) iter.Seq[record] {
	return func(yield func(record) bool) {
		take := func(count int) []uint64 {
			taken := words[:count]
			words = words[count:]
			return taken
		}
		for len(words) > 0 {
			head := take(2)
			r := record{serial: head[0], stateBits: take(g.stateWords), stutterBits: take(g.stepWords)}
			r.steps = take(int(head[1]) * (1 + g.stepWords))
			if !yield(r) {
				return
			}
		}
	}
}

// link fills in the states that the steps of some records lead to.
func (g *graph) link(words []uint64, fates []disk.Fate) {
	for r := range g.records(words) {
		for step := range slices.Chunk(r.steps, 1+g.stepWords) {
			step[0] = uint64(fates[0].Kept)
			fates = fates[1:]
		}
	}
}

// load reads the graph of so many states, unless that takes more than so many bytes.
func (g *graph) load(store disk.Store, parts []disk.Part, states int, room int64) error {
	var words []uint64
	each := func(visit func(record)) (err error) {
		for _, part := range parts {
			if words, err = part.Append(store, words[:0]); err != nil {
				return err
			}
			for r := range g.records(words) {
				visit(r)
			}
			if int64(g.Bytes()+8*states) > room {
				return temporal.ErrNoRoom
			}
		}
		return nil
	}
	serials := make([]uint64, 0, states)
	if err := each(func(r record) { serials = append(serials, r.serial) }); err != nil {
		return err
	}
	number := uint32(0)
	return each(func(r record) {
		g.AddState(r.stateBits)
		g.AddEdge(number, r.stutterBits)
		for step := range slices.Chunk(r.steps, 1+g.stepWords) {
			// A state that is not yet expanded gets the number after the last, so the graph's early part leaves it out.
			target, _ := slices.BinarySearch(serials, step[0])
			g.AddEdge(uint32(target), step[1:])
		}
		number++
		g.Pack(temporal.InOrder)
	})
}

// graphBytes is about what it takes to look for cycles in the graph so far, unless
// the properties have large automata or the steps differ widely in their atoms.
func (c *coordinator) graphBytes() int {
	const offsetBytes, edgeBytes = 5, 5
	const leadBytes = 1 << 20 // the constants and caches of the runner that searches
	stateBytes := offsetBytes + 8*wordsFor(c.plan.StateAtoms) + temporal.UsualBytesPerState
	return leadBytes + c.Next*stateBytes + c.EdgeCount*edgeBytes
}

// checkLiveness looks for cycles at the depths at which a search in memory does.
func (c *coordinator) checkLiveness(ctx context.Context) *failure {
	if len(c.plan.Liveness) == 0 || c.Disagreement != "" || !isCycleCheckDue(c.Next, c.Stats.Distinct, c.NextCycleCheck) {
		return nil
	}
	isFinished := c.Next == c.Stats.Distinct
	need := c.graphBytes()
	fits := int64(need) <= c.options.MaxMemory && c.Stats.Distinct <= maxStates
	switch {
	case !fits && !isFinished:
		return nil
	case c.Stats.Distinct > maxStates:
		return notChecked(errTooManyStates)
	case !fits:
		return notChecked(fmt.Errorf("its graph needs a --max-memory of %d MiB", need>>20+1))
	}
	if f := c.takeLead(ctx); f != nil {
		return f
	}
	lead := c.lead
	lead.run.Stats = c.Stats
	lead.archive.reset(&stage{States: c.States})
	var f *failure
	err := lead.graph.load(c.store, c.Edges, c.Next, lead.room(0))
	switch {
	case err == nil:
		f = lead.findCycles(ctx, lead.room(lead.graph.Bytes()))
	case !errors.Is(err, temporal.ErrNoRoom):
		f = halted(err)
	case isFinished:
		f = lead.outOfRoom()
	}
	if f == nil && !isFinished {
		c.NextCycleCheck = cycleCheckGrowth * c.Next
		c.dropLead()
	}
	return f
}
