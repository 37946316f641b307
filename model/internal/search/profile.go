package search

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// Profile says what makes a model large. It is read from the stored states once
// the search has ended, so the search itself only counts each action's new states.
type Profile struct {
	Initial   int // states that no action found
	Actions   []ActionProfile
	Variables []VariableProfile
	Sampled   bool // only some states were read for Variables
}

// ActionProfile counts an action's steps, and the states that it was the first to reach.
type ActionProfile struct {
	Name            string
	Distinct, Steps int
}

// VariableProfile counts a variable's distinct values.
type VariableProfile struct {
	Name   string
	Values int
	Growth *Growth // nil unless it keeps growing
}

const (
	// maxBands bounds the memory for the levels of a very deep search.
	maxBands = 1024
	// unaskedValues is about how many values can be read in half a second.
	unaskedValues = 1 << 25
	// sampleRun is how many neighbouring states a sample takes at a time, for the processor's cache.
	sampleRun = 64
)

// band is one level of the search, or several in a row if there are very many.
type band struct {
	end   int // the number of the first state after it
	depth int // of its last level, from 1
}

// profile returns nil unless one was asked for or a limit ended the search. f is what ended it.
func (s *searcher) profile(f *failure) *Profile {
	hitLimit := f != nil && f.verdict == Incomplete
	if !s.options.Profile && !hitLimit || s.archive != nil || s.states == nil || s.states.Len() == 0 {
		return nil
	}
	p := &Profile{Initial: s.states.Len(), Actions: s.actionProfiles()}
	for _, action := range p.Actions {
		p.Initial -= action.Distinct
	}
	stride := 1
	if !s.options.Profile {
		// Nobody asked, so nobody should have to wait.
		stride += s.states.Len() * s.layout.variables / unaskedValues
	}
	p.Sampled = stride > 1
	// A variable that a complete search has seen all of is bounded, unless only a constraint holds it.
	mayGrow := f != nil || len(s.plan.Constraints)+len(s.plan.ActionConstraints) > 0
	bands := s.bands()
	for i, name := range s.run.Program.Variables {
		values, sizes := s.readVariable(i, bands, stride)
		variable := VariableProfile{Name: name, Values: values}
		if mayGrow {
			variable.Growth = sizes.growth(name, bands)
		}
		p.Variables = append(p.Variables, variable)
	}
	slices.SortStableFunc(p.Variables, func(a, b VariableProfile) int { return b.Values - a.Values })
	return p
}

// actionProfiles lists the actions, those with the most states first.
func (s *searcher) actionProfiles() []ActionProfile {
	found := make([]int, len(s.fired))
	for _, c := range s.chunks {
		for action := range found {
			found[action] += c.discovered[action]
		}
	}
	distinct := coverage(s.plan.Actions, found)
	var list []ActionProfile
	for i, fired := range coverage(s.plan.Actions, s.fired) {
		list = append(list, ActionProfile{Name: fired.Action, Distinct: distinct[i].Steps, Steps: fired.Steps})
	}
	slices.SortStableFunc(list, func(a, b ActionProfile) int { return b.Distinct - a.Distinct })
	return list
}

// bands finds the levels again. A level ends before the first state whose parent is in it.
func (s *searcher) bands() []band {
	levelsInBand := s.run.Stats.Diameter/maxBands + 1
	var bands []band
	depth, levelStart := 1, 0
	for number := range s.states.Len() {
		parent := s.layout.parent(s.states.At(uint32(number)))
		if parent == noParent || int(parent) < levelStart {
			continue
		}
		if depth%levelsInBand == 0 {
			bands = append(bands, band{end: number, depth: depth})
		}
		depth++
		levelStart = number
	}
	return append(bands, band{end: s.states.Len(), depth: depth})
}

// readVariable counts and measures a variable's values, in one of each stride runs of states.
func (s *searcher) readVariable(variable int, bands []band, stride int) (count int, sizes *gauge) {
	sizes = &gauge{heap: s.workers[0].Heap}
	var counted idSet
	column, start, previous := s.layout.start+variable, 0, value.None
	for i, b := range bands {
		sizes.band = i
		for from := start; from < b.end; from += stride * sampleRun {
			for number := from; number < min(from+sampleRun, b.end); number++ {
				id := s.states.At(uint32(number))[column]
				if id != previous && counted.add(id) {
					count++
					sizes.measure(id)
				}
				previous = id
			}
		}
		start = b.end
	}
	return count, sizes
}

// idSet has a bit for each ID, in pages that are made when first used. IDs are addresses
// in the store or small scalars, so it takes a small fraction of the store's memory.
type idSet struct {
	pages [1 << (32 - idPageBits)]*[1 << idPageBits / 64]uint64
}

const idPageBits = 18

// add reports whether id is new.
func (s *idSet) add(id value.ID) bool {
	page := &s.pages[id>>idPageBits]
	if *page == nil {
		*page = new([1 << idPageBits / 64]uint64)
	}
	word, bit := &(*page)[id%(1<<idPageBits)/64], uint64(1)<<(id%64)
	isNew := *word&bit == 0
	*word |= bit
	return isNew
}
