package itf

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/model/tla"
)

// modelValuePrefix is how Apalache marks a model value. We use it only where a string has the same text.
const modelValuePrefix = "ModelValue_"

// Matches reports whether j is a way to write v:
//
//   - a string stands for a string, a model value, or the integer that it spells, as in protobuf's JSON;
//   - an array for a set, a sequence, or a function on 0..n;
//   - an object for a record, or a function on strings, model values, integers or Booleans;
//   - null for an empty set, sequence or function, as Go writes a nil slice or map;
//   - ITF's #set, #tup, #map and #bigint for just what they say.
func (j JSON) Matches(v tla.Value) bool { return j.matches(&v) }

func (j *JSON) matches(v *tla.Value) bool {
	switch v.Kind() {
	case tla.KindBool:
		return j.form == formBool && (j.number == 1) == v.Bool()
	case tla.KindInt:
		return j.form == formInt && int(j.number) == v.Int() || j.form == formString && speltScalar(j.text).Equal(*v)
	case tla.KindString:
		return j.form == formString && j.text == v.Text()
	case tla.KindModelValue:
		name, marked := strings.CutPrefix(j.text, modelValuePrefix)
		return j.form == formString && j.text == v.Text() ||
			(j.form == formString || j.form == formOpaque) && marked && name == v.Text()
	case tla.KindSymbolic:
		return j.form == formOpaque && j.text == v.Text()
	case tla.KindSet:
		members := v.Members()
		return (j.form == formArray || j.form == formSet || j.form == formNull) &&
			pairOff(j.items, members, func(i, k int) bool { return j.items[i].matches(&members[k]) })
	case tla.KindFunction:
		return j.matchesFunction(v)
	default:
		return false
	}
}

func (j *JSON) matchesFunction(v *tla.Value) bool {
	keys, images := v.Members(), v.Items()
	if len(j.items) != len(images) {
		return false
	}
	switch j.form {
	case formNull:
		return true
	case formArray, formTuple:
		if !v.IsSeq() && (j.form == formTuple || !countsFromZero(*v)) {
			return false
		}
		for i := range images {
			if !j.items[i].matches(&images[i]) {
				return false
			}
		}
		return true
	case formObject:
		for i := range j.items {
			k, name := i, j.items[i].name
			if keys[k].Kind() == tla.KindSymbolic || keys[k].Text() != name || name == "" {
				k = findKey(keys, name)
			}
			if k < 0 || !j.items[i].matches(&images[k]) {
				return false
			}
		}
		return true
	case formMap:
		written := make([]JSON, len(keys))
		for i := range written {
			written[i] = j.key(i)
		}
		return pairOff(written, keys, func(i, k int) bool { return written[i].matches(&keys[k]) && j.item(i).matches(&images[k]) })
	default:
		return false
	}
}

func countsFromZero(f tla.Value) bool {
	keys := f.Members()
	return f.Kind() == tla.KindFunction && len(keys) > 0 && keys[0].Equal(tla.Int(0)) && keys[len(keys)-1].Equal(tla.Int(len(keys)-1))
}

// findKey returns the index in a sorted domain of the key that an object spells as name, or -1.
func findKey(domain []tla.Value, name string) int {
	for _, key := range [...]tla.Value{tla.String(name), tla.ModelValue(name)} {
		if k, found := slices.BinarySearchFunc(domain, key, tla.Compare); found {
			return k
		}
	}
	if k, found := slices.BinarySearchFunc(domain, speltScalar(name), tla.Compare); found {
		return k
	}
	return -1
}

// speltScalar returns the integer or Boolean that a string or an object's key spells, or else the zero Value.
func speltScalar(text string) tla.Value {
	if text == "true" || text == "false" {
		return tla.Bool(text == "true")
	}
	if text == "" || text[0] > '9' { // most text is no number, and Atoi's errors are costly
		return tla.Value{}
	}
	if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
		return tla.Int(n)
	}
	return tla.Value{}
}

// pairOff reports whether every item fits some value, and every value has an item of its own.
func pairOff(items []JSON, values []tla.Value, fits func(item, value int) bool) bool {
	if len(items) < len(values) {
		return false
	}
	inOrder := 0
	for inOrder < len(values) && fits(inOrder, inOrder) {
		inOrder++
	}
	if inOrder == len(items) {
		return true
	}
	// Only values of an item's shape can fit it, which keeps large sets from costing quadratic time.
	byShape := make(map[uint64][]int, len(values))
	for k := range values {
		shape := shapeOfValue(values[k])
		byShape[shape] = append(byShape[shape], k)
	}
	// An item may fit several values, as "1" does in {1, "1"}, so an earlier one may have to make way.
	holders := map[int]int{} // by value, its item
	var seat func(i int, tried map[int]bool) bool
	seat = func(i int, tried map[int]bool) bool {
		for _, k := range byShape[items[i].shape()] {
			if tried[k] || !fits(i, k) {
				continue
			}
			tried[k] = true
			if holder, taken := holders[k]; !taken || seat(holder, tried) {
				holders[k] = i
				return true
			}
		}
		return false
	}
	for i := range items {
		tried := map[int]bool{}
		if !seat(i, tried) && len(tried) == 0 {
			return false
		}
	}
	return len(holders) == len(values)
}

var shapeSeed = maphash.MakeSeed()

// shape is a hash that j shares with every value that it matches: it ignores order, repeats and keys.
func (j *JSON) shape() uint64 {
	if j.form >= formBool && j.form <= formString || j.form == formOpaque {
		return shapeOfScalar(j.text, int(j.number))
	}
	parts := make([]uint64, len(j.items))
	for i := range parts {
		parts[i] = j.item(i).shape()
	}
	return shapeOfParts(parts)
}

func shapeOfValue(v tla.Value) uint64 {
	if v.Kind() != tla.KindSet && v.Kind() != tla.KindFunction {
		return shapeOfScalar(v.Text(), v.Int())
	}
	parts := make([]uint64, v.Len())
	for i, part := range contents(v) {
		parts[i] = shapeOfValue(part)
	}
	return shapeOfParts(parts)
}

func shapeOfScalar(text string, number int) uint64 {
	for strings.HasPrefix(text, modelValuePrefix) {
		text = text[len(modelValuePrefix):]
	}
	if spelt := speltScalar(text); spelt.Kind() == tla.KindInt {
		text, number = "", spelt.Int()
	}
	return maphash.String(shapeSeed, text) + uint64(number)
}

func shapeOfParts(parts []uint64) (shape uint64) {
	slices.Sort(parts)
	for _, part := range slices.Compact(parts) {
		shape += maphash.Comparable(shapeSeed, part)
	}
	return shape
}

// contents returns a set's members or a function's results.
func contents(v tla.Value) []tla.Value {
	if v.Kind() == tla.KindSet {
		return v.Members()
	}
	return v.Items()
}
