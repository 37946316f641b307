package sched

import (
	"bytes"
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"unsafe"
)

// Order returns a random order for the keys of a map, as indexes, which does not depend on the order in which they are given.
// Keys is a slice. In the standard library, which fills its caches only in a process's first run, an order must not use up
// the task's random numbers; the caller then says that it is quiet.
func Order(keys any, quiet bool) []int {
	w := here()
	values := reflect.ValueOf(keys)
	type speltKey struct {
		spelling []byte
		index    int
	}
	sorted := make([]speltKey, values.Len())
	buffer := make([]byte, 0, 16*len(sorted))
	for i := range sorted {
		start := len(buffer)
		buffer = spell(buffer, values.Index(i), w.serialOf)
		sorted[i] = speltKey{buffer[start:], i}
	}
	slices.SortFunc(sorted, func(a, b speltKey) int { return bytes.Compare(a.spelling, b.spelling) })

	shuffler := w.current.random
	if !quiet {
		shuffler = random(w.current.random.next())
	}
	order := shuffler.permutation(len(sorted))
	for i, rank := range order {
		order[i] = sorted[rank].index
	}
	return order
}

// NoteKey numbers the pointers in a key that is being put in a map. Their addresses differ from run to run, but these numbers do not.
func NoteKey(key any) {
	w := here()
	var buffer [64]byte
	spell(buffer[:0], reflect.ValueOf(key), func(pointer unsafe.Pointer) uint64 {
		if known := w.objects.at(pointer); known.serial == 0 {
			w.serials++
			known.serial = w.serials
		}
		return 0
	})
}

// serialOf falls back on the address of a pointer that became a key outside the world.
func (w *world) serialOf(pointer unsafe.Pointer) uint64 {
	if known := w.objects.find(pointer); known != nil && known.serial != 0 {
		return known.serial
	}
	return addressOf(pointer)
}

func addressOf(pointer unsafe.Pointer) uint64 { return uint64(uintptr(pointer)) }

// HashComparable stands in for maphash.Comparable. Any goroutine may call it.
func HashComparable(value any, seed uint64) uint64 {
	_ = map[any]bool{}[value] // panics if it is not comparable
	var buffer [64]byte
	return Hash(string(spell(buffer[:0], reflect.ValueOf(value), addressOf)), seed)
}

// spell appends bytes that are the same for equal values.
func spell(text []byte, value reflect.Value, number func(unsafe.Pointer) uint64) []byte {
	word := binary.BigEndian.AppendUint64
	switch value.Kind() {
	case reflect.Bool:
		if value.Bool() {
			return append(text, 1)
		}
		return append(text, 0)
	case reflect.String:
		return append(word(text, uint64(value.Len())), value.String()...)
	case reflect.Pointer, reflect.Chan, reflect.UnsafePointer:
		return word(text, number(value.UnsafePointer()))
	case reflect.Interface:
		if value.IsNil() {
			return append(text, 0)
		}
		return spell(append(text, value.Elem().Type().String()...), value.Elem(), number)
	case reflect.Array:
		for i := range value.Len() {
			text = spell(text, value.Index(i), number)
		}
		return text
	case reflect.Struct:
		for i := range value.NumField() {
			text = spell(text, value.Field(i), number)
		}
		return text
	}
	switch {
	case value.CanInt():
		return word(text, uint64(value.Int()))
	case value.CanUint():
		return word(text, value.Uint())
	case value.CanFloat():
		return word(text, floatBits(value.Float()))
	case value.CanComplex():
		return word(word(text, floatBits(real(value.Complex()))), floatBits(imag(value.Complex())))
	}
	return text
}

// floatBits is the same for the two zeros, which are equal.
func floatBits(x float64) uint64 {
	if x == 0 {
		return 0
	}
	return math.Float64bits(x)
}
