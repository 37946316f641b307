package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
)

// mention is an action's x' = e or x' \in S, or its UNCHANGED x.
type mention struct {
	cell      int32
	unchanged bool
	always    bool // every step of the action meets it
	at        source.Span
}

// mentions finds the variables that an action both gives a value and lists as UNCHANGED.
// That is legal, and silently rules out each step that would change them.
type mentions struct {
	*planner
	known map[*term][]mention
}

func (p *planner) noteChangedAndUnchanged(next *term) {
	mentions{p, map[*term][]mention{}}.of(next)
}

// of returns one mention of each kind for each variable that t has one of.
func (m mentions) of(t *term) []mention {
	found, isKnown := m.known[t]
	if !isKnown && m.readsNext(t) {
		found = m.find(t)
		m.known[t] = found
	}
	return found
}

func (m mentions) find(t *term) []mention {
	switch t.op {
	case opNamed, opActive, opMapped:
		return m.of(t.args[0])
	case ir.Exists:
		return m.of(t.args[1])
	case ir.And, ir.Unchanged:
		return m.ofAll(t.args)
	case ir.Or:
		return m.ofAny(t.args)
	case ir.If, ir.Case:
		return m.ofAny(arms(t.args))
	case ir.Equal, ir.In, opSame:
		target, source := t.args[0].bare(), t.args[1].bare()
		if target.op != opCell || !m.readsNext(target) {
			return nil
		}
		keepsValue := source.op == opCell && source.cell == m.cellInfo[target.cell].partner
		if t.op == opSame || !keepsValue {
			return []mention{{cell: target.cell, unchanged: t.op == opSame, always: true, at: t.span()}}
		}
	}
	return nil
}

func indexOf(list []mention, cell int32, unchanged bool) int {
	return slices.IndexFunc(list, func(other mention) bool { return other.cell == cell && other.unchanged == unchanged })
}

func (m mentions) ofAll(conjuncts []*term) (all []mention) {
	for _, conjunct := range conjuncts {
		own := m.of(conjunct)
		for _, one := range own {
			// Two that only some steps meet may never meet each other.
			if i := indexOf(all, one.cell, !one.unchanged); i >= 0 && (one.always || all[i].always) {
				m.noteClash(one, all[i])
			}
		}
		for _, one := range own {
			switch i := indexOf(all, one.cell, one.unchanged); {
			case i < 0:
				all = append(all, one)
			case one.always:
				all[i] = one
			}
		}
	}
	return all
}

func (m mentions) ofAny(choices []*term) (all []mention) {
	for _, choice := range choices {
		for _, one := range m.of(choice) {
			if indexOf(all, one.cell, one.unchanged) < 0 {
				all = append(all, one)
			}
		}
	}
	for i, one := range all {
		lacksIt := func(choice *term) bool {
			own := m.of(choice)
			k := indexOf(own, one.cell, one.unchanged)
			return k < 0 || !own[k].always
		}
		all[i].always = !slices.ContainsFunc(choices, lacksIt)
	}
	return all
}

func (m mentions) noteClash(given, kept mention) {
	if given.unchanged {
		given, kept = kept, given
	}
	note := m.cellInfo[given.cell].name + "' is given a value at " + given.at.String() + ", but is UNCHANGED at " + kept.at.String() +
		", so no step that meets both can change it"
	if !slices.Contains(m.plan.Notes, note) {
		m.plan.Notes = append(m.plan.Notes, note)
	}
}
