package sched

import (
	"encoding/binary"
	"math"
	"reflect"
	"sort"
	"unsafe"
)

// Order returns a random order for the keys of a map, as indexes, which does not depend on the order in which they are given.
// Keys is a slice. In the standard library, which fills its caches only in a process's first run, an order must not use up
// the task's random numbers; the caller then says that it is quiet.
func Order(keys any, quiet bool) []int {
	w := here()
	values := reflect.ValueOf(keys)
	spelt := make([]string, values.Len())
	sorted := make([]int, len(spelt))
	var buffer []byte
	for i := range spelt {
		buffer = spell(buffer[:0], values.Index(i), w.serialOf)
		spelt[i] = string(buffer)
		sorted[i] = i
	}
	sort.Slice(sorted, func(i, j int) bool { return spelt[sorted[i]] < spelt[sorted[j]] })

	shuffler := w.current.random
	if !quiet {
		shuffler = random(w.current.random.next())
	}
	order := shuffler.permutation(len(sorted))
	for i, rank := range order {
		order[i] = sorted[rank]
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
