package search

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/lockstep/lockstep/model/internal/disk"
)

// On disk, the graph has a record for each expanded state, in order: its serial number, the number of its
// candidates, its atoms, and those of its stuttering step. Each candidate follows, as the serial number
// of the state that it is and the atoms of the step. Cycles are looked for in memory.

// appendAtoms appends the records of a chunk, with nothing yet for the states that the steps lead to.
func (r *runner) appendAtoms(words []uint64, c *chunk) []uint64 {
	g, stepBits := r.graph, c.edges.stepBits
	appendStep := func() {
		words = append(words, stepBits[:g.StepWords]...)
		stepBits = stepBits[g.StepWords:]
	}
	for i := range c.edges.firstCandidate {
		first, end := c.candidatesOf(i)
		words = append(words, r.serials[c.from+i], uint64(end-first))
		words = append(words, c.edges.stateBits[i*g.StateWords:][:g.StateWords]...)
		appendStep()
		for range end - first {
			words = append(words, 0)
			appendStep()
		}
	}
	return words
}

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
			r := record{serial: head[0], stateBits: take(g.StateWords), stutterBits: take(g.StepWords)}
			r.steps = take(int(head[1]) * (1 + g.StepWords))
			if !yield(r) {
				return
			}
		}
	}
}

// link fills in the states that the steps of some records lead to.
func (g *graph) link(words []uint64, fates []disk.Fate) {
	for r := range g.records(words) {
		for step := range slices.Chunk(r.steps, 1+g.StepWords) {
			step[0] = uint64(fates[0].Kept)
			fates = fates[1:]
		}
	}
}

// load reads the graph of so many states, with at most so many edges.
func (g *graph) load(store disk.Store, parts []disk.Part, states, edges int) error {
	var words []uint64
	each := func(visit func(record)) (err error) {
		for _, part := range parts {
			if words, err = part.Append(store, words[:0]); err != nil {
				return err
			}
			for r := range g.records(words) {
				visit(r)
			}
		}
		return nil
	}
	serials := make([]uint64, 0, states)
	if err := each(func(r record) { serials = append(serials, r.serial) }); err != nil {
		return err
	}
	g.First = slices.Grow(g.First, states)
	g.StateBits = slices.Grow(g.StateBits, states*g.StateWords)
	g.Target = slices.Grow(g.Target, edges)
	g.StepBits = slices.Grow(g.StepBits, edges*g.StepWords)
	return each(func(r record) {
		g.StateBits = append(g.StateBits, r.stateBits...)
		g.addEdge(uint32(len(g.First)-1), r.stutterBits)
		for step := range slices.Chunk(r.steps, 1+g.StepWords) {
			// A state that is not yet expanded gets the number after the last, so the graph's early part leaves it out.
			target, _ := slices.BinarySearch(serials, step[0])
			g.addEdge(uint32(target), step[1:])
		}
		g.First = append(g.First, len(g.Target))
	})
}

// graphBytes is about what it takes to look for cycles in the graph so far.
func (c *coordinator) graphBytes() int {
	const searchPerState, copies = 96, 2 // the search copies the edges that it keeps
	stateBytes := 16 + 8*wordsFor(c.plan.StateAtoms) + searchPerState
	edgeBytes := copies * (4 + 8*wordsFor(c.plan.StepAtoms))
	return c.Next*stateBytes + c.EdgeCount*edgeBytes
}

// checkLiveness looks for cycles at the depths at which a search in memory does.
func (c *coordinator) checkLiveness(ctx context.Context) *failure {
	if len(c.plan.Liveness) == 0 || c.Disagreement != "" || !isCycleCheckDue(c.Next, c.Stats.Distinct, c.NextCycleCheck) {
		return nil
	}
	if need := c.graphBytes(); int64(need) > c.options.MaxMemory || c.Stats.Distinct > maxStates {
		if c.Next < c.Stats.Distinct {
			return nil
		}
		if c.Stats.Distinct > maxStates {
			return halted(fmt.Errorf("safety holds, but liveness was not checked: %w", errTooManyStates))
		}
		return halted(fmt.Errorf("safety holds, but liveness was not checked: its graph needs a --max-memory of %d MiB", need>>20+1))
	}
	if f := c.takeLead(ctx); f != nil {
		return f
	}
	g := c.lead.graph
	g.Initial, g.nextCheck = c.Stats.Initial, c.NextCycleCheck
	if err := g.load(c.store, c.Edges, c.Next, c.EdgeCount); err != nil {
		return halted(err)
	}
	c.lead.run.Stats = c.Stats
	c.lead.archive.reset(c.States)
	f := c.lead.checkLiveness(ctx, c.Next)
	if f == nil && c.Next < c.Stats.Distinct {
		c.NextCycleCheck = g.nextCheck
		c.dropLead()
	}
	return f
}
