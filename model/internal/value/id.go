// Package value is the engine's representation of TLA+ values. Every value is
// interned: it is a 32-bit ID, and two values are equal exactly when their IDs are.
// Sets and function domains are kept in TLC's order, which depends only on
// content, so no result depends on which worker interned a value first.
//
// Operations report a misuse, such as applying a set, by panicking with a Fault.
package value

import "fmt"

// ID is an interned value. Its top bits give its kind. Scalars are encoded in
// the other bits; the rest point into the store.
type ID uint32

// None is no value: an unassigned variable, or a failed look-up.
const None ID = 0

const (
	modelTag    ID = 0 << 28
	boolTag     ID = 1 << 28
	stringTag   ID = 2 << 28
	intTag      ID = 3 << 28
	boxTag      ID = 4 << 28 // see form
	setTag      ID = 8 << 28
	functionTag ID = 12 << 28

	scalarMask  ID = 1<<28 - 1
	addressMask ID = 1<<30 - 1
	intBias        = 1 << 27
)

// The two Booleans.
const (
	False = boolTag
	True  = boolTag + 1
)

// Kind is the sort of a value. Values of different kinds sort in this order.
type Kind uint8

// The kinds.
const (
	KindModelValue Kind = iota
	KindBool
	KindString
	KindInt
	KindSet
	KindFunction
	KindDecimal
	KindRule
)

// Bool returns True or False.
func Bool(b bool) ID {
	if b {
		return True
	}
	return False
}

// IsModelValue reports whether id is a model value.
func (id ID) IsModelValue() bool { return id-1 < boolTag-1 }

// IsString reports whether id is a string.
func (id ID) IsString() bool { return id&^scalarMask == stringTag }

// IsSmallInt reports whether id encodes an integer directly. Such IDs sort as their integers do.
func (id ID) IsSmallInt() bool { return id&^scalarMask == intTag }

// SmallInt decodes an ID for which IsSmallInt holds.
func (id ID) SmallInt() int64 { return int64(id&scalarMask) - intBias }

// IsListed reports whether id is a set whose members are stored one by one.
func (id ID) IsListed() bool { return id&^addressMask == setTag }

// IsFunction reports whether id is a function that is stored point by point, which includes tuples and records.
func (id ID) IsFunction() bool { return id >= functionTag }

// IsScalar reports whether id needs nothing from the store to be compared.
func (id ID) IsScalar() bool { return id < boxTag }

// Alike is a quick test that a and b have one kind. If it fails, they still may.
func Alike(a, b ID) bool { return (a^b)>>28 == 0 && a>>30 != 1 }

// StoredAlike reports whether a and b are both listed sets or both stored functions.
func StoredAlike(a, b ID) bool { return a >= setTag && (a^b)>>30 == 0 }

func (id ID) isBoxed() bool { return id&^addressMask == boxTag }

// Index encodes a length or a position, which is always small.
func Index(n int) ID { return intTag + ID(n+intBias) }

// Int returns the integer n.
func (h *Heap) Int(n int64) ID {
	if uint64(n+intBias) <= uint64(scalarMask) {
		return intTag + ID(n+intBias)
	}
	return h.boxInt(n)
}

func (h *Heap) boxInt(n int64) ID {
	return h.intern(boxTag, ID(formInt), []ID{ID(n >> 32), ID(n)})
}

// AsInt decodes an integer.
func (h *Heap) AsInt(id ID) int64 {
	if id.IsSmallInt() {
		return id.SmallInt()
	}
	return h.unboxInt(id)
}

func (h *Heap) unboxInt(id ID) int64 {
	h.Expect(id, KindInt)
	halves := h.Items(id)
	return int64(halves[0])<<32 | int64(halves[1])
}

// Kind returns the sort of id.
func (h *Heap) Kind(id ID) Kind {
	switch {
	case id.IsScalar():
		return Kind(id >> 28)
	case id.IsFunction():
		return KindFunction
	case id.IsListed():
		return KindSet
	}
	switch h.form(id) {
	case formInt:
		return KindInt
	case formDecimal:
		return KindDecimal
	case formRule, formChangedRule:
		return KindRule
	}
	return KindSet
}

var kindNames = [...]string{"a model value", "a Boolean", "a string", "an integer", "a set", "a function"}

// Expect fails unless id has the given kind.
func (h *Heap) Expect(id ID, kind Kind) {
	if h.Kind(id) == kind {
		return
	}
	if kind == KindFunction {
		h.RefuseRule(id)
	}
	Failf("expected %s, but found %s", kindNames[kind], h.Show(id))
}

// Fault is the panic value of an operation that TLA+ leaves undefined.
type Fault string

// Failf panics with a Fault.
func Failf(format string, args ...any) {
	panic(Fault(fmt.Sprintf(format, args...)))
}

// Refusal is the panic value of an operation that has a meaning, but is past a limit or not allowed.
type Refusal string

// Refusef panics with a Refusal.
func Refusef(format string, args ...any) {
	panic(Refusal(fmt.Sprintf(format, args...)))
}
