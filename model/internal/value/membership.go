package value

import "slices"

// Answer says whether a value is in a set. It is Maybe where that hangs on values that
// cannot be compared. The least of two answers is their conjunction, and the greatest their disjunction.
type Answer uint8

// The answers.
const (
	No Answer = iota
	Maybe
	Yes
)

// AnswerOf returns Yes or No.
func AnswerOf(yes bool) Answer {
	if yes {
		return Yes
	}
	return No
}

// Not negates an answer.
func (a Answer) Not() Answer { return Yes - a }

// doubt is the reason for the last Maybe: a value, and either another that it
// cannot be compared with, or a set whose members it cannot be compared with.
type doubt struct{ value, other, set ID }

// UnlistedDoubts counts the doubts so far that may have hung on what cannot be listed.
// A later doubt can take such a one's place, so a fault that follows may not be the spec's.
func (h *Heap) UnlistedDoubts() int { return h.unlisted }

// Decide reports whether an answer is Yes. It fails for Maybe.
func (h *Heap) Decide(answer Answer) bool {
	if answer == Maybe {
		h.failInDoubt()
	}
	return answer == Yes
}

func (h *Heap) failInDoubt() {
	if h.doubt.set != None && h.IsOpaque(h.doubt.value) {
		Refusef("cannot tell whether %s is in %s, as it cannot be listed", h.Show(h.doubt.value), h.Show(h.doubt.set))
	}
	if h.doubt.set != None {
		Failf("cannot tell whether %s is in %s", h.Show(h.doubt.value), h.Show(h.doubt.set))
	}
	h.failToCompare(h.doubt.value, h.doubt.other)
}

// RefuseIfUnlisted stops at a Maybe that hangs on what cannot be listed. The value
// may well be in the set, so the caller must not blame the spec for its absence.
func (h *Heap) RefuseIfUnlisted(answer Answer) {
	if answer == Maybe && (h.IsOpaque(h.doubt.value) || h.IsOpaque(h.doubt.other)) {
		h.failInDoubt()
	}
}

// Contains is TLA+'s \in.
func (h *Heap) Contains(set, x ID) bool { return h.Decide(h.Membership(set, x)) }

// Membership says whether x is in set.
func (h *Heap) Membership(set, x ID) Answer {
	if !set.IsListed() {
		return h.symbolicMembership(set, x)
	}
	costly := h.Length(set) > h.Scanned && !x.IsScalar()
	if costly && h.pairs.get(set, x) == True {
		return Yes
	}
	if h.position(set, x) < 0 {
		return noIfApart(h.apartFromRest(set, x))
	}
	if costly {
		h.pairs.put(set, x, True)
	}
	return Yes
}

// noIfApart is the answer for a value that was not found.
func noIfApart(apart bool) Answer {
	if apart {
		return No
	}
	return Maybe
}

// MembershipAmong is Membership for members in any order.
func (h *Heap) MembershipAmong(members []ID, x ID) Answer {
	if slices.Contains(members, x) {
		return Yes
	}
	return noIfApart(h.apartFromOthers(members, x))
}

// Among is Contains for members in any order.
func (h *Heap) Among(members []ID, x ID) bool { return h.Decide(h.MembershipAmong(members, x)) }

// InDomain says whether x is in the domain of f.
func (h *Heap) InDomain(f, x ID) Answer {
	switch {
	case h.IsRule(f):
		return h.Membership(h.ruleDomain(f), x)
	case h.Locate(f, x) >= 0:
		return Yes
	case x.IsSmallInt() && h.IsSequence(f):
		return No
	}
	return noIfApart(h.apartFromRest(h.Domain(f), x))
}

// Subseteq is TLA+'s \subseteq.
func (h *Heap) Subseteq(a, b ID) bool { return h.Decide(h.inclusion(a, b)) }

func (h *Heap) inclusion(a, b ID) Answer {
	h.Expect(b, KindSet)
	switch {
	case a == b:
		return Yes
	case a.IsListed():
		return h.listedInclusion(a, b)
	case a == h.Nat() && b == h.Integers():
		return Yes
	case h.hasForm(a, formPowerset) && h.hasForm(b, formPowerset):
		return h.inclusion(h.Items(a)[0], h.Items(b)[0])
	}
	answer := Yes
	h.Each(a, func(member ID) bool {
		answer = min(answer, h.Membership(b, member))
		return answer != No
	})
	return answer
}

func (h *Heap) listedInclusion(a, b ID) Answer {
	// A set b that is new at each step gets no help from what treeIn remembers.
	if h.IsLong(a) && b.IsListed() {
		if outside, areFew := h.outsiders(a, b); areFew {
			return h.allIn(outside, b)
		}
	}
	return h.allItemsIn(a, b)
}

// allItemsIn says whether all of a listed set's members, or all of a function's results, are in set.
func (h *Heap) allItemsIn(id, set ID) Answer {
	if h.IsLong(id) {
		return h.treeIn(h.root(id), set)
	}
	return h.allIn(h.node(id).items(), set)
}

// treeIn remembers the subtrees that are in set, so a type invariant reads only what a step has changed.
func (h *Heap) treeIn(t tree, set ID) (answer Answer) {
	if h.pairs.get(set, ID(t)) == True {
		return Yes
	}
	if h.isLeaf(t) {
		answer = h.allIn(h.leafItems(t), set)
	} else {
		left, right := h.halves(t)
		if answer = h.treeIn(left, set); answer != No {
			answer = min(answer, h.treeIn(right, set))
		}
	}
	if answer == Yes {
		h.pairs.put(set, ID(t), True)
	}
	return answer
}

func (h *Heap) allIn(items []ID, set ID) Answer {
	answer := Yes
	for i := 0; i < len(items) && answer != No; i++ {
		answer = min(answer, h.Membership(set, items[i]))
	}
	return answer
}

func (h *Heap) symbolicMembership(set, x ID) Answer {
	if !h.IsSymbolic(set) {
		h.Expect(set, KindSet)
	}
	if !x.IsScalar() {
		if known := h.pairs.get(set, x); known != None {
			return AnswerOf(known == True)
		}
	}
	answer := h.test(set, x)
	if answer == Maybe {
		// Its members themselves may tell, and the answer must not depend on whether the set was listed.
		return h.listedMembership(set, x)
	}
	if !x.IsScalar() {
		h.pairs.put(set, x, Bool(answer == Yes))
	}
	return answer
}

// listedMembership answers from the members of a symbolic set, if they are few and can be found.
func (h *Heap) listedMembership(set, x ID) Answer {
	if size, exact := h.bound(set); size > FewMembers {
		membersCannotTell := h.form(set) == formRange || size == infinite && exact
		if !membersCannotTell {
			h.unlisted++
		}
		return Maybe
	}
	reason := h.doubt
	if listed := h.TryToList(set, FewMembers); listed.IsListed() && h.Membership(listed, x) == No {
		return No
	}
	h.doubt = reason
	return Maybe
}

func (h *Heap) test(set, x ID) Answer {
	parts := h.Items(set)
	switch h.form(set) {
	case formAny:
		return Yes
	case formUnion:
		first := h.Membership(parts[0], x)
		if first == Yes {
			return Yes
		}
		return max(first, h.Membership(parts[1], x))
	case formIntersect, formDifference:
		first := h.Membership(parts[0], x)
		if first == No {
			return No
		}
		second := h.Membership(parts[1], x)
		if h.form(set) == formDifference {
			second = second.Not()
		}
		return min(first, second)
	case formFilter:
		if answer := h.Membership(parts[0], x); answer != Yes {
			return answer
		}
		return AnswerOf(h.passes(parts, x))
	}
	if h.Kind(x) != memberKinds[h.form(set)] {
		return h.outside(set, x, x.IsModelValue())
	}
	return h.testAlike(set, x)
}

// memberKinds gives the kind of all members of a set, by the set's form.
var memberKinds = [...]Kind{
	formRange: KindInt, formNat: KindInt, formIntegers: KindInt, formStrings: KindString,
	formPowerset: KindSet, formSequences: KindFunction, formFunctions: KindFunction, formProduct: KindFunction,
}

// testAlike is test for a value of the same kind as the set's members.
func (h *Heap) testAlike(set, x ID) Answer {
	parts := h.Items(set)
	switch h.form(set) {
	case formRange:
		return AnswerOf(h.AsInt(parts[0]) <= h.AsInt(x) && h.AsInt(x) <= h.AsInt(parts[1]))
	case formNat:
		return AnswerOf(h.AsInt(x) >= 0)
	case formPowerset:
		return h.inclusion(x, parts[0])
	case formSequences:
		if !h.IsSequence(x) {
			return h.withOtherDomain(set, x, h.positions(h.Length(x)))
		}
		return h.allItemsIn(x, parts[0])
	case formFunctions:
		if h.Domain(x) != parts[0] {
			return h.withOtherDomain(set, x, parts[0])
		}
		return h.allItemsIn(x, parts[1])
	case formProduct:
		return h.testProduct(set, x)
	}
	return Yes
}

func (h *Heap) testProduct(set, x ID) Answer {
	fields, factors := h.Items(set)[0], h.Items(set)[1:]
	shape, results := h.Shape(x)
	if shape != fields || len(results) != len(factors) {
		if fields == None {
			fields = h.positions(len(factors))
		}
		return h.withOtherDomain(set, x, fields)
	}
	answer := Yes
	for i := 0; i < len(factors) && answer != No; i++ {
		answer = min(answer, h.Membership(factors[i], results[i]))
	}
	return answer
}

// withOtherDomain answers for a function f whose domain is not that of the functions in set.
func (h *Heap) withOtherDomain(set, f, domain ID) Answer {
	return h.outside(set, f, h.apartFromOthers([]ID{domain}, h.Domain(f)))
}

// outside answers for a value that is like no member of set.
func (h *Heap) outside(set, x ID, apart bool) Answer {
	if !apart {
		h.doubt = doubt{value: x, set: set}
		if h.IsOpaque(x) {
			h.unlisted++
		}
	}
	return noIfApart(apart)
}
