package tla

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Name is a model value as Go holds it: n1 in a configuration's Nodes = {n1, n2} is Name("n1").
type Name string

// SetOf is a slice that converts to and from a set. Its items may repeat and come in any order.
type SetOf[T any] []T

// BagOf is a slice that converts to and from a bag: the function from each item to how often it occurs.
type BagOf[T any] []T

func (SetOf[T]) shape() shape { return asSet }
func (BagOf[T]) shape() shape { return asBag }

// A Marshaler is a type that chooses its own TLA+ value.
type Marshaler interface {
	MarshalTLA() (Value, error)
}

// An Unmarshaler is a type that reads itself from a TLA+ value.
type Unmarshaler interface {
	UnmarshalTLA(Value) error
}

// A ConversionError says which part of a value does not fit, and why.
type ConversionError struct {
	Path string // as TLA+ selects the part, such as log[n1][2].term; empty for the whole value
	Err  error
}

func (e *ConversionError) Error() string {
	if e.Path == "" {
		return e.Err.Error()
	}
	return e.Path + ": " + e.Err.Error()
}

func (e *ConversionError) Unwrap() error { return e.Err }

// within puts a selector in front of an error's path, as the error passes out of that part.
func within(selector string, err error) error {
	if inner, ok := err.(*ConversionError); ok { //nolint:errorlint // a wrapped one has its path in its text already
		return &ConversionError{Path: selector + inner.Path, Err: inner.Err}
	}
	return &ConversionError{Path: selector, Err: err}
}

// whole finishes the error of a conversion, which may be nil.
func whole(err error) error {
	if err == nil {
		return nil
	}
	located := within("", err).(*ConversionError) //nolint:errorlint // within returns no other type
	located.Path = strings.TrimPrefix(located.Path, ".")
	return located
}

// Selector writes what picks the function's point at v in a path: .name for a field, and otherwise [key].
func (v Value) Selector() string {
	if v.kind == KindString && fieldName.MatchString(v.text) {
		return "." + v.text
	}
	return "[" + v.String() + "]"
}

// shape is the kind of collection that a slice, an array or a map stands for.
type shape uint8

const (
	asUsual shape = iota
	asSet
	asBag
)

type shaped interface{ shape() shape }

// shapeOf returns the shape that a type has by itself, or else the one that its field's tag gives it.
func shapeOf(t reflect.Type, tagged shape) shape {
	switch {
	case t.Kind() == reflect.Slice && t.Implements(reflect.TypeFor[shaped]()):
		return reflect.Zero(t).Interface().(shaped).shape()
	case t.Kind() == reflect.Map && t.Elem() == reflect.TypeFor[struct{}]():
		return asSet
	}
	return tagged
}

// layout is how a struct converts.
type layout struct {
	fields  []field
	isTuple bool
}

// key returns where a field is in the function that the struct converts to. A tuple omits none, so i is its place.
func (l *layout) key(i int, name string) Value {
	if l.isTuple {
		return Int(i + 1)
	}
	return String(name)
}

type field struct {
	index    []int
	name     string
	goName   string // also read, unless the tag gives a name: constants start with a capital
	shape    shape
	omitZero bool
}

var layouts sync.Map // from reflect.Type to *layout

func layoutOf(t reflect.Type) (*layout, error) {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout), nil
	}
	l := &layout{}
	if err := l.addFields(t, nil); err != nil {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	if len(l.fields) == 0 && t.NumField() > 0 {
		return nil, fmt.Errorf("%s has no exported field to convert", t)
	}
	named := map[string]bool{}
	for _, f := range l.fields {
		if named[f.name] {
			return nil, fmt.Errorf("%s has two fields named %s", t, f.name)
		}
		if f.omitZero && l.isTuple {
			return nil, fmt.Errorf("%s is a tuple, so it cannot omit %s", t, f.name)
		}
		named[f.name] = true
	}
	layouts.Store(t, l)
	return l, nil
}

// addFields adds the fields of a struct that is found at index in the outermost one.
func (l *layout) addFields(t reflect.Type, index []int) error {
	for declared := range t.Fields() {
		tag := declared.Tag.Get("tla")
		place := slices.Concat(index, declared.Index)
		switch {
		case tag == "-":
		case declared.Name == "_" && tag == ",tuple":
			l.isTuple = true
		case declared.Anonymous && tag == "" && declared.Type.Kind() == reflect.Struct && declared.Type != reflect.TypeFor[Value]():
			if err := l.addFields(declared.Type, place); err != nil {
				return err
			}
		case declared.IsExported():
			f, err := parseField(declared, tag)
			if err != nil {
				return fmt.Errorf("field %s: %w", declared.Name, err)
			}
			f.index = place
			l.fields = append(l.fields, f)
		case tag != "":
			return fmt.Errorf("field %s has a tla tag, but is not exported", declared.Name)
		}
	}
	return nil
}

func parseField(declared reflect.StructField, tag string) (field, error) {
	options := strings.Split(tag, ",")
	f := field{name: options[0]}
	if f.name == "" {
		f.name = defaultName(declared.Name)
		f.goName = declared.Name
	}
	for _, option := range options[1:] {
		switch option {
		case "set":
			f.shape = asSet
		case "bag":
			f.shape = asBag
		case "omitzero":
			f.omitZero = true
		default:
			return f, fmt.Errorf("its tag has the option %q, which is none of set, bag and omitzero", option)
		}
	}
	if f.shape != asUsual && !canHold(declared.Type, f.shape) {
		return f, fmt.Errorf("%s cannot hold a set or a bag as its tag says", declared.Type)
	}
	return f, nil
}

// canHold reports whether a type can take a shape from a tag.
func canHold(t reflect.Type, s shape) bool {
	switch t.Kind() {
	case reflect.Pointer:
		return canHold(t.Elem(), s)
	case reflect.Map:
		return s == asSet && (t.Elem().Kind() == reflect.Bool || shapeOf(t, asUsual) == asSet)
	default:
		return t.Kind() == reflect.Slice || t.Kind() == reflect.Array
	}
}

// defaultName turns VotedFor into votedFor, and ID into id.
func defaultName(goName string) string {
	if goName == strings.ToUpper(goName) {
		return strings.ToLower(goName)
	}
	_, size := utf8.DecodeRuneInString(goName)
	return strings.ToLower(goName[:size]) + goName[size:]
}
