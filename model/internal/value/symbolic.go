package value

import (
	"math"
	"slices"
)

// form says what a boxed node is. All but formInt are symbolic sets: sets known
// by how they are made. One set has many symbolic forms, so Settle must see a
// set before it becomes part of another value.
type form ID

const (
	formInt   form = iota
	formRange      // low, high
	formNat
	formIntegers
	formStrings
	formAny        // TLC's Any
	formSequences  // set
	formPowerset   // set
	formFunctions  // domain, range
	formProduct    // domain or None, then a set for each of its members
	formUnion      // set, set
	formIntersect  // set, set
	formDifference // set, set
	formFilter     // set, the predicate's number in its heap, what it captured
)

func (s *Store) form(id ID) form { return form(s.node(id).about) }

func (h *Heap) box(f form, items ...ID) ID { return h.intern(boxTag, ID(f), items) }

func (h *Heap) symbolicOf(f form, sets ...ID) ID {
	for _, set := range sets {
		h.Expect(set, KindSet)
	}
	return h.box(f, sets...)
}

// Range returns low..high, symbolically.
func (h *Heap) Range(low, high ID) ID {
	if h.AsInt(low) > h.AsInt(high) {
		return h.EmptySet
	}
	return h.box(formRange, low, high)
}

// Nat returns the set of natural numbers.
func (h *Heap) Nat() ID { return h.box(formNat) }

// Integers returns Int.
func (h *Heap) Integers() ID { return h.box(formIntegers) }

// Strings returns STRING.
func (h *Heap) Strings() ID { return h.box(formStrings) }

// Any returns the set that holds every value.
func (h *Heap) Any() ID { return h.box(formAny) }

// Sequences returns Seq(set).
func (h *Heap) Sequences(set ID) ID {
	if h.Size(set) == 0 {
		return h.Set(h.EmptyTuple)
	}
	return h.box(formSequences, set)
}

// Powerset returns SUBSET set, symbolically.
func (h *Heap) Powerset(set ID) ID { return h.symbolicOf(formPowerset, set) }

// Functions returns [domain -> results], symbolically.
func (h *Heap) Functions(domain, results ID) ID {
	return h.symbolicOf(formFunctions, h.Settle(domain), results)
}

// PopProduct ends a list of sets as the symbolic set of functions that pick one member of each.
// The domain is None for tuples.
func (h *Heap) PopProduct(mark int, domain ID) ID {
	for _, set := range h.Since(mark) {
		h.Expect(set, KindSet)
	}
	h.stack = slices.Insert(h.stack, mark, domain)
	return h.box(formProduct, h.Pop(mark)...)
}

// NewFilter registers a predicate for Filter. Only this heap can use sets made with it.
func (h *Heap) NewFilter(keep func(member ID, captured []ID) bool) ID {
	h.filters = append(h.filters, keep)
	owner := h.address >> placeBits // no other heap owns this chunk
	return h.Int(int64(owner)<<32 | int64(len(h.filters)-1))
}

// Filter returns the members of set that a registered predicate keeps, symbolically.
func (h *Heap) Filter(set, filter ID, captured []ID) ID {
	return h.box(formFilter, append([]ID{set, filter}, captured...)...)
}

func (h *Heap) passes(filter []ID, x ID) bool {
	return h.filters[uint32(h.AsInt(filter[1]))](x, filter[2:])
}

func (h *Heap) symbolicContains(set, x ID) bool {
	if !set.isBoxed() || h.form(set) == formInt {
		h.Expect(set, KindSet)
	}
	if x.IsScalar() {
		return h.test(set, x)
	}
	if known := h.pairs.get(set, x); known != None {
		return known == True
	}
	return h.pairs.put(set, x, Bool(h.test(set, x))) == True
}

func (h *Heap) test(set, x ID) bool {
	parts := h.Items(set)
	switch h.form(set) {
	case formRange:
		return h.isA(KindInt, x, set) && h.AsInt(parts[0]) <= h.AsInt(x) && h.AsInt(x) <= h.AsInt(parts[1])
	case formNat:
		return h.isA(KindInt, x, set) && h.AsInt(x) >= 0
	case formIntegers:
		return h.isA(KindInt, x, set)
	case formStrings:
		return h.isA(KindString, x, set)
	case formSequences:
		return h.isA(KindFunction, x, set) && h.node(x).about == None && h.allIn(h.Items(x), parts[0])
	case formPowerset:
		return h.isA(KindSet, x, set) && h.Subseteq(x, parts[0])
	case formFunctions:
		return h.isA(KindFunction, x, set) && h.Equal(h.Domain(x), parts[0]) && h.allIn(h.Items(x), parts[1])
	case formProduct:
		return h.isA(KindFunction, x, set) && h.node(x).about == parts[0] &&
			slices.EqualFunc(parts[1:], h.Items(x), h.Contains)
	case formUnion:
		return h.Contains(parts[0], x) || h.Contains(parts[1], x)
	case formIntersect:
		return h.Contains(parts[0], x) && h.Contains(parts[1], x)
	case formDifference:
		return h.Contains(parts[0], x) && !h.Contains(parts[1], x)
	case formFilter:
		return h.Contains(parts[0], x) && h.passes(parts, x)
	}
	return true
}

// isA reports whether x has the kind of set's members. Only a model value may differ.
func (h *Heap) isA(kind Kind, x, set ID) bool {
	if h.Kind(x) == kind {
		return true
	}
	if !x.IsModelValue() {
		Failf("cannot tell whether %s is in %s", h.Show(x), h.Show(set))
	}
	return false
}

func (h *Heap) allIn(items []ID, set ID) bool {
	for _, item := range items {
		if !h.Contains(set, item) {
			return false
		}
	}
	return true
}

// Sizes that are not counts.
const (
	Unknown  = -1.0
	huge     = 1 << 53 // counts from here on are not exact
	infinite = math.MaxFloat64
)

// Size returns the number of members where that takes no listing, and otherwise Unknown.
func (h *Heap) Size(set ID) float64 {
	size, exact := h.bound(set)
	if !exact {
		return Unknown
	}
	return size
}

// bound returns an upper limit on a set's size, and whether that is its size.
func (h *Heap) bound(set ID) (size float64, exact bool) {
	if set.IsListed() {
		return float64(h.node(set).length), true
	}
	h.Expect(set, KindSet)
	parts := h.Items(set)
	switch h.form(set) {
	case formRange:
		return float64(uint64(h.AsInt(parts[1])-h.AsInt(parts[0]))) + 1, true
	case formPowerset:
		size, exact = h.bound(parts[0])
		return capped(math.Exp2(size), size), exact
	case formFunctions:
		points, exactPoints := h.bound(parts[0])
		size, exact = h.bound(parts[1])
		if points == 0 || size <= 1 {
			if !exactPoints {
				return 1, points == 0 // an empty domain has one function, whatever the range
			}
			return math.Pow(size, points), exact
		}
		return capped(math.Pow(size, points), max(size, points)), exact && exactPoints
	case formProduct:
		size, exact = 1, true
		for _, part := range parts[1:] {
			factor, exactFactor := h.bound(part)
			if factor == 0 {
				return 0, true
			}
			size, exact = capped(size*factor, max(size, factor)), exact && exactFactor
		}
		return size, exact
	case formSequences:
		return h.boundSequences(parts[0])
	case formUnion, formIntersect, formDifference, formFilter:
		return h.boundCombination(h.form(set), parts)
	}
	return infinite, true
}

// boundSequences has to tell whether items is empty: then <<>> is the only sequence.
func (h *Heap) boundSequences(items ID) (size float64, exact bool) {
	size, exact = h.bound(items)
	if !exact && size <= MaxListed {
		size, exact = float64(len(h.Members(items))), true
	}
	if size == 0 {
		return 1, true
	}
	return infinite, exact
}

func (h *Heap) boundCombination(f form, parts []ID) (size float64, exact bool) {
	a, exactA := h.bound(parts[0])
	if f == formFilter {
		return a, false
	}
	b, exactB := h.bound(parts[1])
	switch f {
	case formUnion:
		return capped(a+b, max(a, b)), a == infinite && exactA || b == infinite && exactB
	case formIntersect:
		return min(a, b), false
	}
	return a, a == infinite && exactA && b < infinite
}

// capped keeps a finite size finite, however large; it is infinite only if its largest part is.
func capped(size, largestPart float64) float64 {
	if largestPart == infinite {
		return infinite
	}
	return min(size, infinite/2)
}

// CanEnumerate reports whether a set is sure to be small enough for Each.
func (h *Heap) CanEnumerate(set ID) bool {
	size, _ := h.bound(set)
	return size <= MaxEnumerated
}

// IsFinite is FiniteSets' IsFiniteSet.
func (h *Heap) IsFinite(set ID) bool {
	size, exact := h.bound(set)
	if size == infinite && !exact {
		Failf("cannot tell whether %s is finite", h.Show(set))
	}
	return size < infinite
}

// Cardinality counts a set's members.
func (h *Heap) Cardinality(set ID) int64 {
	size, exact := h.bound(set)
	if exact && size < huge {
		return int64(size)
	}
	var count int64
	h.Each(set, func(ID) bool { count++; return true })
	return count
}
