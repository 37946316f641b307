package temporal

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// Real formulas stay far below these: a thousand fairness conditions have a size of about 5,000.
const (
	maxTermSize = 1 << 20 // operators in one term, written out as a tree
	maxWork     = 1 << 22 // operands handled in rewriting one formula
)

const termBytes = 128 // with its entry in a map

type kind uint8

const (
	stateLiteral kind = iota
	stepLiteral
	allOf // TRUE, if it has no arguments
	anyOf // FALSE, if it has no arguments
	always
	eventually
	often  // []<>p, for a propositional p
	rarely // <>[]~p, likewise
)

func (k kind) dual() kind { return k ^ 1 } // for allOf and the kinds after it

type traits uint8

const (
	propositional traits = 1 << iota // one edge decides it
	ofState                          // the edge's source alone decides it
	timeless                         // on a cycle, it is equally true at every position
	universal                        // once true, it stays true
	eventual                         // if true later, it is true now

	// No prefix affects a limit term. It is built of allOf, anyOf, often and rarely.
	limit = universal | eventual
)

// term is a formula in negation normal form. Equal terms are the same pointer.
type term struct {
	kind    kind
	traits  traits
	negated bool // of a literal
	atom    int
	args    []*term // sorted by id
	id      int
	size    int
}

func (t *term) is(wanted traits) bool { return t.traits&wanted == wanted }
func (t *term) isLimit() bool         { return t.is(limit) }

// operands returns the terms that t joins with the junction k.
func (t *term) operands(k kind) []*term {
	if t.kind == k {
		return t.args
	}
	return []*term{t}
}

func byID(a, b *term) int { return a.id - b.id }

type signed struct {
	formula *Formula
	negated bool
}

// terms makes and simplifies terms.
type terms struct {
	*limits
	work       int
	inherited  map[string]*term // only read, so others may share it
	known      map[string]*term
	translated map[signed]*term
}

func newTerms(l *limits) *terms {
	return &terms{limits: l, known: map[string]*term{}, translated: map[signed]*term{}}
}

// extend returns a maker of further terms that leaves ts as it is.
func (ts *terms) extend(l *limits) *terms {
	return &terms{limits: l, work: ts.work, inherited: ts.known, known: map[string]*term{}}
}

func (ts *terms) spend(work int) (exhausted bool) {
	ts.work += work
	ts.refuseIf(ts.work > maxWork)
	return ts.exceeded()
}

func (ts *terms) intern(t term) *term {
	key := binary.AppendUvarint([]byte{byte(t.kind), 0}, uint64(t.atom))
	if t.negated {
		key[1] = 1
	}
	t.size = 1
	for _, arg := range t.args {
		key = binary.AppendUvarint(key, uint64(arg.id))
		t.size = min(t.size+arg.size, maxTermSize)
	}
	if known := cmp.Or(ts.inherited[string(key)], ts.known[string(key)]); known != nil {
		return known
	}
	ts.refuseIf(t.size == maxTermSize)
	ts.chargeJob(termBytes + len(key) + 8*len(t.args))
	t.id = len(ts.inherited) + len(ts.known)
	ts.known[string(key)] = &t
	return &t
}

func (ts *terms) literal(k kind, atom int, negated bool) *term {
	t := term{kind: k, atom: atom, negated: negated, traits: propositional}
	if k == stateLiteral {
		t.traits |= ofState
	}
	return ts.intern(t)
}

// translate returns f, or its negation, as a term.
func (ts *terms) translate(f *Formula, negated bool) *term {
	t := ts.translated[signed{f, negated}]
	if t != nil {
		return t
	}
	polar := func(k kind, dual bool) kind {
		if dual != negated {
			return k.dual()
		}
		return k
	}
	switch f.Op {
	case True, False:
		t = ts.join(polar(allOf, f.Op == False))
	case StateAtom:
		t = ts.literal(stateLiteral, f.Atom, negated)
	case StepAtom:
		t = ts.literal(stepLiteral, f.Atom, negated)
	case Not:
		t = ts.translate(f.Args[0], !negated)
	case And, Or:
		t = ts.join(polar(allOf, f.Op == Or), ts.translateChain(nil, f, negated)...)
	case Always, Eventually:
		t = ts.modal(polar(always, f.Op == Eventually), ts.translate(f.Args[0], negated))
	}
	ts.translated[signed{f, negated}] = t
	return t
}

// translateChain takes a /\ (b /\ (c ...)) as one list, which keeps the work linear.
func (ts *terms) translateChain(list []*term, f *Formula, negated bool) []*term {
	for _, arg := range f.Args {
		switch {
		case ts.spend(1):
			return nil
		case arg.Op == f.Op:
			list = ts.translateChain(list, arg, negated)
		default:
			list = append(list, ts.translate(arg, negated))
		}
	}
	return list
}

// join returns the conjunction or disjunction of args. The propositional ones
// become one argument, and so do the limit ones: the tableau opens neither.
func (ts *terms) join(k kind, args ...*term) *term {
	var propositions, limits, others []*term
	var add func(args []*term)
	add = func(args []*term) {
		for _, arg := range args {
			switch {
			case ts.spend(1):
			case arg.kind == k:
				add(arg.args)
			case arg.is(propositional):
				propositions = append(propositions, arg)
			case arg.isLimit():
				limits = append(limits, arg)
			default:
				others = append(others, arg)
			}
		}
	}
	add(args)
	for _, p := range propositions {
		if p.kind == k.dual() && len(p.args) == 0 {
			return p
		}
	}
	for _, group := range [][]*term{propositions, limits} {
		if len(group) > 0 {
			others = append(others, ts.junction(k, group))
		}
	}
	return ts.junction(k, others)
}

func (ts *terms) junction(k kind, args []*term) *term {
	slices.SortFunc(args, byID)
	if args = slices.Compact(args); len(args) == 1 {
		return args[0]
	}
	shared := ^traits(0)
	for _, arg := range args {
		shared &= arg.traits
	}
	return ts.intern(term{kind: k, args: args, traits: shared})
}

// joinEach joins what change makes of each of args.
func (ts *terms) joinEach(k kind, args []*term, change func(*term) *term) *term {
	var changed []*term
	for _, arg := range args {
		if ts.spend(1) {
			break
		}
		changed = append(changed, change(arg))
	}
	return ts.join(k, changed...)
}

// spreadsOver is the junction that a modality distributes over.
func (k kind) spreadsOver() kind {
	if k == always {
		return allOf
	}
	return anyOf
}

// modal returns []t or <>t.
func (ts *terms) modal(k kind, t *term) *term {
	own := universal
	if k == eventually {
		own = eventual
	}
	switch {
	case t.is(own):
		return t
	case t.is(limit &^ own): // []<> or <>[]
		return ts.onCycle(t)
	case t.kind == k.spreadsOver() && !t.is(propositional):
		return ts.joinEach(t.kind, t.args, func(arg *term) *term { return ts.modal(k, arg) })
	}
	return ts.intern(term{kind: k, args: []*term{t}, traits: own | timeless})
}

// cases splits t's widest disjunction, so that each case has a small tableau.
func (ts *terms) cases(t *term) []*term {
	conjuncts := slices.Clone(t.operands(allOf))
	widest, options := 0, []*term(nil)
	for i, c := range conjuncts {
		if c.kind == anyOf && !c.is(propositional) && !c.isLimit() && len(c.args) > len(options) {
			widest, options = i, c.args
		}
	}
	if options == nil {
		return []*term{t}
	}
	cases := make([]*term, len(options))
	for i, option := range options {
		conjuncts[widest] = option
		cases[i] = ts.junction(allOf, slices.Clone(conjuncts))
	}
	return cases
}
