package temporal

import "slices"

// onCycle returns the limit term that says what the timeless term t says of a
// behaviour that is all cycle.
func (ts *terms) onCycle(t *term) *term {
	switch {
	case t.isLimit():
		return t
	case t.kind == always || t.kind == eventually:
		return ts.throughCycle(t.kind, t.args[0])
	}
	// The limit terms stay grouped: copying hundreds of them for each tableau node would be slow.
	args := make([]*term, len(t.args))
	for i, arg := range t.args {
		args[i] = ts.onCycle(arg)
	}
	return ts.junction(t.kind, args)
}

// throughCycle is onCycle for []t or <>t.
func (ts *terms) throughCycle(k kind, t *term) *term {
	spreads := k.spreadsOver()
	switch {
	case t.is(timeless):
		return ts.onCycle(t)
	case t.is(propositional) && k == always:
		return ts.recurrence(rarely, ts.negate(t))
	case t.is(propositional):
		return ts.recurrence(often, t)
	case t.kind == spreads:
		return ts.joinEach(spreads, t.args, func(arg *term) *term { return ts.throughCycle(k, arg) })
	}
	// [](a \/ b) is a \/ []b for a timeless a.
	if i := slices.IndexFunc(t.args, func(arg *term) bool { return arg.is(timeless) }); i >= 0 {
		return ts.join(t.kind, ts.onCycle(t.args[i]), ts.throughCycle(k, ts.without(t, i)))
	}
	// [](a \/ (b /\ c)) is [](a \/ b) /\ [](a \/ c).
	i := slices.IndexFunc(t.args, func(arg *term) bool { return !arg.is(propositional) })
	rest := ts.without(t, i)
	return ts.joinEach(spreads, t.args[i].args, func(arg *term) *term {
		return ts.throughCycle(k, ts.join(t.kind, rest, arg))
	})
}

func (ts *terms) without(t *term, arg int) *term {
	return ts.join(t.kind, slices.Delete(slices.Clone(t.args), arg, arg+1)...)
}

// recurrence returns often(p) or rarely(p), taking disjunctions apart, since
// literals can be tested a word at a time.
func (ts *terms) recurrence(k kind, p *term) *term {
	if p.kind != anyOf {
		return ts.intern(term{kind: k, args: []*term{p}, traits: limit | timeless})
	}
	junction := anyOf
	if k == rarely {
		junction = allOf
	}
	return ts.joinEach(junction, p.args, func(arg *term) *term { return ts.recurrence(k, arg) })
}

func (ts *terms) negate(p *term) *term {
	if p.kind == stateLiteral || p.kind == stepLiteral {
		return ts.literal(p.kind, p.atom, !p.negated)
	}
	return ts.joinEach(p.kind.dual(), p.args, ts.negate)
}

// meets reports whether a cycle through all of the edges meets a condition.
// With fewer, it reports whether a cycle through only some of them might.
func (e *edgeSet) meets(condition *term, fewer bool) bool {
	switch condition.kind {
	case often:
		return e.has(condition.args[0])
	case rarely:
		return fewer || !e.has(condition.args[0])
	}
	decisive := condition.kind == anyOf
	for _, arg := range condition.args {
		if e.meets(arg, fewer) == decisive {
			return decisive
		}
	}
	return !decisive
}

// remedy says how to get from a set of edges that fails a condition to a subset that might meet it.
type remedy struct {
	bans    []*term // no such subset has an edge on which one of these holds
	options []*term // every such subset meets one of these
}

func (r *remedy) add(e *edgeSet, condition *term) {
	if e.meets(condition, false) {
		return
	}
	switch condition.kind {
	case rarely:
		r.bans = append(r.bans, condition.args[0])
	case allOf:
		for _, arg := range condition.args {
			r.add(e, arg)
		}
	default:
		open := slices.DeleteFunc(slices.Clone(condition.args), func(arg *term) bool { return !e.meets(arg, true) })
		if len(open) == 1 {
			r.add(e, open[0])
		} else {
			r.options = open
		}
	}
}

// alwaysBanned lists what the condition forbids on any cycle.
func alwaysBanned(condition *term) []*term {
	var bans []*term
	for _, c := range condition.operands(allOf) {
		switch c.kind {
		case rarely:
			bans = append(bans, c.args[0])
		case allOf:
			bans = append(bans, alwaysBanned(c)...)
		default:
		}
	}
	return bans
}

// lacking lists the edges that bring a part closer to a condition that the whole meets.
func lacking(list []*term, condition *term, part, whole *edgeSet) []*term {
	if part.meets(condition, false) || !whole.meets(condition, false) {
		return list
	}
	if condition.kind == often {
		return append(list, condition.args[0])
	}
	for _, arg := range condition.args {
		list = lacking(list, arg, part, whole)
	}
	return list
}
