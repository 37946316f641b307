package value

import (
	"math"
	"slices"
)

// form says what a boxed node is. From formRange on they are symbolic sets: sets known
// by how they are made. One set has many symbolic forms, so Settle must see a
// set before it becomes part of another value.
type form ID

const (
	formInt         form = iota
	formDecimal          // its text
	formRule             // domain, closure, what that captured
	formChangedRule      // rule, key, result
	formRange            // low, high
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
	formFilter     // set, closure, what that captured
	formTree       // and all above it: not a value, see tree
)

func (s *Store) form(id ID) form { return form(s.node(id).about) }

func (s *Store) hasForm(id ID, f form) bool { return id.isBoxed() && s.form(id) == f }

// IsSymbolic reports whether id is a set that is not listed.
func (s *Store) IsSymbolic(id ID) bool { return id.isBoxed() && s.form(id) >= formRange }

// IsPrimitiveSet reports whether id is an infinite set that is made from no other, such as Nat.
func (h *Heap) IsPrimitiveSet(id ID) bool {
	return h.IsSymbolic(id) && len(h.Items(id)) == 0
}

// operands returns the sets that a symbolic set is made from.
func (h *Heap) operands(set ID) []ID {
	switch parts := h.Items(set); h.form(set) {
	case formRange:
		return nil
	case formProduct:
		return parts[1:]
	case formFilter:
		return parts[:1]
	default:
		return parts
	}
}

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

// Filter returns the members of set that a closure keeps, symbolically.
func (h *Heap) Filter(set, filter ID, captured []ID) ID {
	return h.box(formFilter, append([]ID{set, filter}, captured...)...)
}

func (h *Heap) passes(filter []ID, x ID) bool { return h.call(filter, x) == True }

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
		return float64(h.Length(set)), true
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
		if points == infinite && exact && !h.isCountable(parts[1]) {
			exact = false // the results may all be one, and then so are the functions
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
		Refusef("cannot tell whether %s is finite", h.Show(set))
	}
	return size < infinite
}

// Cardinality counts a set's members.
func (h *Heap) Cardinality(set ID) int64 {
	size, exact := h.bound(set)
	if !h.isCountable(set) || !exact && size <= MaxListed {
		return int64(len(h.Counted(set)))
	}
	if exact && size < huge {
		return int64(size)
	}
	var count int64
	var previous ID
	isTidy := h.Each(set, func(member ID) bool {
		isApart := count == 0 || h.apartAtOnce(previous, member)
		previous = member
		count++
		return isApart
	})
	if !isTidy {
		return int64(len(h.Counted(set)))
	}
	return count
}
