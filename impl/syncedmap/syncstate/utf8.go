package syncstate

import (
	"bytes"
	"encoding"
	"encoding/json"
	"reflect"
	"unicode/utf8"
)

// holdsInvalidUTF8 reports whether a value has text that JSON cannot carry.
// encoding/json replaces such bytes without an error, and its output does not
// tell that from a genuine U+FFFD, so the value itself is searched.
func holdsInvalidUTF8[V any](value V) bool {
	var search textSearch
	return search.finds(reflect.ValueOf(value))
}

// A textSearch walks the parts of a value that encoding/json writes.
type textSearch struct {
	visited map[reference]bool // a field that JSON leaves out may close a cycle
}

type reference struct {
	kind    reflect.Type
	address uintptr
	length  int
}

var (
	jsonMarshaler = reflect.TypeFor[json.Marshaler]()
	textMarshaler = reflect.TypeFor[encoding.TextMarshaler]()
)

func (s *textSearch) finds(value reflect.Value) bool {
	if !value.IsValid() {
		return false
	}
	if output, custom := marshalsItself(value); custom {
		if !utf8.Valid(output) {
			return true
		}
		// The method may have given its fields to encoding/json, or have encoded
		// binary strings safely. Only in the first case is anything replaced.
		if !mentionsReplacement(output) {
			return false
		}
	}
	switch value.Kind() {
	case reflect.String:
		return !utf8.ValidString(value.String())
	case reflect.Interface:
		return s.finds(value.Elem())
	case reflect.Pointer:
		return s.firstVisit(value, 0) && s.finds(value.Elem())
	case reflect.Struct:
		return s.findsInFields(value)
	case reflect.Array:
		return s.findsInItems(value)
	case reflect.Slice:
		return s.firstVisit(value, value.Len()) && s.findsInItems(value)
	case reflect.Map:
		return s.firstVisit(value, 0) && s.findsInPairs(value)
	}
	return false
}

// marshalsItself returns the output of a value's own marshalling method, if it has one.
func marshalsItself(value reflect.Value) (output []byte, custom bool) {
	if value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface || !value.CanInterface() {
		return nil, false // the walk comes to what these refer to
	}
	if value.CanAddr() {
		value = value.Addr()
	}
	// Marshal has already reported any error of these methods.
	switch {
	case value.Type().Implements(jsonMarshaler):
		output, _ = value.Interface().(json.Marshaler).MarshalJSON()
	case value.Type().Implements(textMarshaler):
		output, _ = value.Interface().(encoding.TextMarshaler).MarshalText()
	default:
		return nil, false
	}
	return output, true
}

// mentionsReplacement looks for U+FFFD in every spelling that JSON allows.
func mentionsReplacement(output []byte) bool {
	return bytes.ContainsRune(output, utf8.RuneError) || bytes.Contains(bytes.ToLower(output), []byte(`\ufffd`))
}

func (s *textSearch) firstVisit(value reflect.Value, length int) bool {
	at := reference{value.Type(), value.Pointer(), length}
	if value.IsNil() || s.visited[at] {
		return false
	}
	if s.visited == nil {
		s.visited = map[reference]bool{}
	}
	s.visited[at] = true
	return true
}

func (s *textSearch) findsInFields(value reflect.Value) bool {
	for i := range value.NumField() {
		field := value.Type().Field(i)
		written := (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-"
		if written && s.finds(value.Field(i)) {
			return true
		}
	}
	return false
}

func (s *textSearch) findsInItems(value reflect.Value) bool {
	if value.Type().Elem() == reflect.TypeFor[byte]() {
		return false
	}
	for i := range value.Len() {
		if s.finds(value.Index(i)) {
			return true
		}
	}
	return false
}

func (s *textSearch) findsInPairs(value reflect.Value) bool {
	for key, item := range value.Seq2() {
		if s.finds(key) || s.finds(item) {
			return true
		}
	}
	return false
}
