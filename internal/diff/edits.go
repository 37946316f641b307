package diff

import (
	"slices"

	"github.com/lockstep/lockstep/model/tla"
)

// Kind is what an edit does.
type Kind string

// The kinds.
const (
	Changed Kind = "changed"
	Added   Kind = "added"
	Removed Kind = "removed"
)

// Edit is one of the smallest ways in which two values differ.
//
// If it is Changed, Old and New are the values at Path. Otherwise Path is a set, a function or a
// sequence, and New holds what it gained, or Old what it lost, as a value of the same kind.
type Edit struct {
	Difference
	Kind Kind
	// At is where a sequence gained or lost items, from 1. It is 0 where a queue would: at the end, or at the start.
	At int

	// rivals has the members that the gained or lost ones might be mistaken for: the other
	// set or function. For a sequence, rivalItems has the other's items instead.
	rivals     tla.Value
	rivalItems []tla.Value
}

// Edits lists what was changed, added and removed, at any depth. A bag is a function to counts.
func (d Difference) Edits() []Edit {
	switch {
	case !d.Differs():
		return nil
	case d.Old.Kind() == tla.KindSet && d.New.Kind() == tla.KindSet:
		return d.gainsAndLosses(func(of, other tla.Value) tla.Value { return tla.Set(membersOnlyOf(of, other)...) })
	case d.Old.Kind() != tla.KindFunction || d.New.Kind() != tla.KindFunction:
		return []Edit{{Difference: d, Kind: Changed}}
	case d.Old.IsSeq() && d.New.IsSeq() && (d.Old.Len() != d.New.Len() || d.isShift()):
		return d.sequenceEdits()
	}
	var edits []Edit
	for key, item := range d.Old.Pairs() {
		if other := d.New.At(key); !Covers(other, item) {
			edits = append(edits, Difference{d.Path + key.Selector(), item, other}.Edits()...)
		}
	}
	return append(edits, d.gainsAndLosses(pointsOnlyOf)...)
}

func (d Difference) gainsAndLosses(onlyOf func(of, other tla.Value) tla.Value) (edits []Edit) {
	if gained := onlyOf(d.New, d.Old); gained.Len() > 0 {
		edits = append(edits, Edit{Difference: Difference{Path: d.Path, New: gained}, Kind: Added, rivals: d.Old})
	}
	if lost := onlyOf(d.Old, d.New); lost.Len() > 0 {
		edits = append(edits, Edit{Difference: Difference{Path: d.Path, Old: lost}, Kind: Removed, rivals: d.New})
	}
	return edits
}

func pointsOnlyOf(f, other tla.Value) tla.Value {
	var pairs []tla.Pair
	for _, key := range membersOnlyOf(f, other) {
		pairs = append(pairs, tla.Pair{Key: key, Value: f.At(key)})
	}
	return tla.Function(pairs...)
}

// isShift reports whether two sequences of one length are far better compared with their items moved, as
// those of a full queue are. Short ones never are, since they may be functions on nodes that are numbered.
func (d Difference) isShift() bool {
	const few = 8
	if !d.Old.IsSeq() || d.Old.Len() <= few || !SameDomain(d.Old, d.New) {
		return false
	}
	before, after := d.Old.Items(), d.New.Items()
	// Count the edits that each way of comparing takes.
	inPlace := 0
	for i := range before {
		if !Covers(after[i], before[i]) {
			inPlace++
		}
	}
	moved := 0
	for _, g := range gaps(before, after) {
		moved += max(g.lost, g.gained)
	}
	return inPlace > few && 2*moved < inPlace
}

// sequenceEdits gives a changed item the place that it has in New, and a lost one the place that it had.
func (d Difference) sequenceEdits() (edits []Edit) {
	before, after := d.Old.Items(), d.New.Items()
	for _, g := range gaps(before, after) {
		if g.lost == g.gained {
			for k := range g.lost {
				edits = append(edits, Difference{d.Path + tla.Int(g.to+k+1).Selector(), before[g.from+k], after[g.to+k]}.Edits()...)
			}
			continue
		}
		if g.lost > 0 {
			removed := Edit{Kind: Removed, rivalItems: after}
			removed.Path = d.Path
			removed.Old = tla.Seq(before[g.from : g.from+g.lost]...)
			if g.from > 0 {
				removed.At = g.from + 1
			}
			edits = append(edits, removed)
		}
		if g.gained > 0 {
			added := Edit{Kind: Added, rivalItems: before}
			added.Path = d.Path
			added.New = tla.Seq(after[g.to : g.to+g.gained]...)
			if g.to+g.gained < len(after) {
				added.At = g.to + 1
			}
			edits = append(edits, added)
		}
	}
	return edits
}

// gap is a stretch in which two sequences differ: before[from:from+lost] gives way to after[to:to+gained].
type gap struct{ from, lost, to, gained int }

// gaps aligns two sequences. After each difference it takes the nearest items that agree, which
// takes linear time. That need not give the fewest edits, but does for a queue and for a lone change.
func gaps(before, after []tla.Value) (found []gap) {
	i := 0
	if len(before) > 0 && len(after) > 0 && &before[0] == &after[0] {
		i = min(len(before), len(after)) // the states of a trace share the items of a log
	}
	j := i
	for i < len(before) || j < len(after) {
		if i < len(before) && j < len(after) && Covers(after[j], before[i]) {
			i++
			j++
			continue
		}
		lost, gained := nextAgreement(before[i:], after[j:])
		found = append(found, gap{i, lost, j, gained})
		i += lost
		j += gained
	}
	return found
}

// nextAgreement returns how many items of each to skip. If none near agree, that is all but their common end.
func nextAgreement(before, after []tla.Value) (lost, gained int) {
	const reach = 64
	for skipped := 1; skipped <= reach; skipped++ {
		for lost = max(0, skipped-len(after)+1); lost <= skipped && lost < len(before); lost++ {
			if Covers(after[skipped-lost], before[lost]) {
				return lost, skipped - lost
			}
		}
	}
	// A queue may have lost any number from its start.
	if len(after) > 0 {
		if kept := slices.IndexFunc(before, after[0].Equal); kept > 0 {
			return kept, 0
		}
	}
	lost, gained = len(before), len(after)
	for lost > 0 && gained > 0 && Covers(after[gained-1], before[lost-1]) {
		lost--
		gained--
	}
	return lost, gained
}
