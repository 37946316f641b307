// Package tla holds TLA+ values as plain immutable trees: the form in which
// states, action arguments and observations cross the engine's public API.
// [Marshal] and [Unmarshal] convert them from and to your own Go types.
package tla

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Kind is the sort of a value. Tuples, sequences and records are all functions.
type Kind uint8

// The kinds, in the order in which Compare sorts them.
const (
	KindNone Kind = iota // the zero Value
	KindModelValue
	KindBool
	KindInt
	KindString
	KindSet
	KindFunction
	KindSymbolic // a set that cannot be listed, such as Nat, known by its text
)

var kindNames = [...]string{"nothing", "a model value", "a Boolean", "an integer", "a string", "a set", "a function", "an infinite set"}

// String names the kind as an error message would, with its article.
func (k Kind) String() string { return kindNames[k] }

// Value is a TLA+ value. The zero Value stands for no value at all.
// Compare values with Equal.
type Value struct {
	kind   Kind
	number int64
	text   string
	keys   []Value // a set's members or a function's domain, sorted
	images []Value // a function's results, in the order of keys
}

// Pair is one point of a function.
type Pair struct{ Key, Value Value }

// State gives variables their values. An observation may leave some out.
type State map[string]Value

// Bool returns TRUE or FALSE.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, number: 1}
	}
	return Value{kind: KindBool}
}

// Int returns an integer.
func Int[N ~int | ~int32 | ~int64 | ~uint32 | ~uint64](n N) Value {
	return Value{kind: KindInt, number: int64(n)}
}

// String returns a string.
func String(s string) Value { return Value{kind: KindString, text: s} }

// ModelValue returns the model value with this name.
func ModelValue(name string) Value { return Value{kind: KindModelValue, text: name} }

// Symbolic returns a set that is known only by its TLA+ text.
func Symbolic(text string) Value { return Value{kind: KindSymbolic, text: text} }

// Set returns the set of members, which may repeat and come in any order.
func Set(members ...Value) Value {
	sorted := slices.Clone(members)
	slices.SortFunc(sorted, Compare)
	return Value{kind: KindSet, keys: slices.CompactFunc(sorted, Value.Equal)}
}

// Seq returns the sequence, or tuple, of items.
func Seq(items ...Value) Value {
	return Value{kind: KindFunction, keys: oneTo(len(items)), images: slices.Clone(items)}
}

// shortDomain is shared by all short sequences, which makes them quicker to build and to compare.
var shortDomain = count(64)

func oneTo(n int) []Value {
	if n <= len(shortDomain) {
		return shortDomain[:n:n]
	}
	return count(n)
}

func count(n int) []Value {
	numbers := make([]Value, n)
	for i := range numbers {
		numbers[i] = Int(i + 1)
	}
	return numbers
}

// Record returns the function from field names to their values.
func Record(fields map[string]Value) Value {
	names := make([]string, 0, 16)
	for name := range fields {
		names = append(names, name)
	}
	slices.Sort(names)
	n := len(names)
	parts := make([]Value, 2*n)
	for i, name := range names {
		parts[i], parts[n+i] = String(name), fields[name]
	}
	return Value{kind: KindFunction, keys: parts[:n:n], images: parts[n:]}
}

// Function returns the function through pairs. Of two pairs with one key, the first counts.
func Function(pairs ...Pair) Value {
	// Pairs are large, so their places are sorted instead.
	order := make([]int, 0, 16)
	for i := range pairs {
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(i, j int) int { return compare(&pairs[i].Key, &pairs[j].Key) })
	order = slices.CompactFunc(order, func(i, j int) bool { return compare(&pairs[i].Key, &pairs[j].Key) == 0 })
	n := len(order)
	parts := make([]Value, 2*n)
	for place, i := range order {
		parts[place], parts[n+place] = pairs[i].Key, pairs[i].Value
	}
	function := Value{kind: KindFunction, keys: parts[:n:n], images: parts[n:]}
	if n <= len(shortDomain) && function.IsSeq() {
		function.keys = oneTo(n)
	}
	return function
}

// Kind returns the value's sort.
func (v Value) Kind() Kind { return v.kind }

// IsZero reports whether v is the zero Value.
func (v Value) IsZero() bool { return v.kind == KindNone }

// HasGap reports whether v is the zero Value, or a function that has one among its results at any depth.
func (v Value) HasGap() bool { return v.IsZero() || slices.ContainsFunc(v.images, Value.HasGap) }

// Bool reports whether v is TRUE.
func (v Value) Bool() bool { return v.kind == KindBool && v.number == 1 }

// Int returns an integer's value.
func (v Value) Int() int { return int(v.number) }

// Text returns a string's content, a model value's name or a symbolic set's text.
func (v Value) Text() string { return v.text }

// Len returns the size of a set or of a function's domain.
func (v Value) Len() int { return len(v.keys) }

// Members returns a set's members or a function's domain, sorted. Do not modify the slice.
func (v Value) Members() []Value { return v.keys }

// Items returns a sequence's items, or any function's results in the order of
// its domain. Do not modify the slice.
func (v Value) Items() []Value { return v.images }

// Prefix returns a sequence's first n items, without copying them.
func (v Value) Prefix(n int) Value {
	return Value{kind: KindFunction, keys: v.keys[:n:n], images: v.images[:n:n]}
}

// Pairs yields a function's points in the order of its domain.
func (v Value) Pairs() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i, image := range v.images {
			if !yield(v.keys[i], image) {
				return
			}
		}
	}
}

// Has reports whether x is in a set, or in a function's domain.
func (v Value) Has(x Value) bool {
	_, found := slices.BinarySearchFunc(v.keys, x, Compare)
	return found
}

// At returns v[key], or the zero Value if v is not a function with that key.
func (v Value) At(key Value) Value {
	if i, found := slices.BinarySearchFunc(v.keys, key, Compare); found && v.kind == KindFunction {
		return v.images[i]
	}
	return Value{}
}

// Field returns v.name, or the zero Value if there is no such field.
func (v Value) Field(name string) Value { return v.At(String(name)) }

// IsSeq reports whether v is a function on 1..n. The empty function is one.
func (v Value) IsSeq() bool {
	n := len(v.keys)
	return v.kind == KindFunction && (n == 0 || v.keys[0].Equal(Int(1)) && v.keys[n-1].Equal(Int(n)))
}

// IsRecord reports whether v is a function on a non-empty set of strings.
func (v Value) IsRecord() bool {
	n := len(v.keys)
	return v.kind == KindFunction && n > 0 && v.keys[0].kind == KindString && v.keys[n-1].kind == KindString
}

// Equal reports whether v and w are the same value.
func (v Value) Equal(w Value) bool { return Compare(v, w) == 0 }

// Compare orders all values: by kind, then by size, then by content.
func Compare(a, b Value) int { return compare(&a, &b) }

func compare(a, b *Value) int {
	switch {
	case a.kind != b.kind:
		return cmp.Compare(a.kind, b.kind)
	case a.kind == KindBool || a.kind == KindInt:
		return cmp.Compare(a.number, b.number)
	case a.kind != KindSet && a.kind != KindFunction:
		return strings.Compare(a.text, b.text)
	case len(a.keys) != len(b.keys):
		return cmp.Compare(len(a.keys), len(b.keys))
	}
	if c := compareParts(a.keys, b.keys); c != 0 {
		return c
	}
	return compareParts(a.images, b.images)
}

// compareParts expects lists of one length.
func compareParts(a, b []Value) int {
	if len(a) == 0 || &a[0] == &b[0] {
		return 0
	}
	for i := range a {
		if c := compare(&a[i], &b[i]); c != 0 {
			return c
		}
	}
	return 0
}
