package tla

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
)

// maxDepth is how deeply a Go value may be nested. It ends the conversion of one that contains itself.
const maxDepth = 1000

var errTooDeep = fmt.Errorf("the value contains itself, or is nested more than %d deep", maxDepth)

// Marshal converts a Go value to TLA+. Its error is a [*ConversionError].
//
//	bool, integers, string      a Boolean, an integer, a string
//	Name                        a model value
//	slice, array                a sequence
//	SetOf, map[K]struct{}       a set
//	BagOf                       a bag
//	map                         a function
//	struct                      a record
//	pointer, interface          what it holds; nil is an error
//	Value                       itself, so the zero Value still means "cannot tell"
//	Marshaler                   what it returns
//
// A record has a struct's exported fields, and those of the structs that it embeds. VotedFor becomes
// votedFor, and ID becomes id. A field's tag may give another name, and options after commas:
//
//	`tla:"mterm"`       the field's name
//	`tla:"-"`           no field
//	`tla:",set"`        a slice as a set, or a map[K]bool as the set of its true keys
//	`tla:",bag"`        a slice as a bag
//	`tla:",omitzero"`   a field that the record lacks when it is zero or nil
//
// A struct with the blank field _ struct{} `tla:",tuple"` is the tuple of its other fields.
func Marshal(from any) (Value, error) {
	v, err := marshal(reflect.ValueOf(from), asUsual, 0)
	return v, whole(err)
}

// MarshalState converts a struct to a state, with a variable for each field. See [Marshal].
func MarshalState(from any) (State, error) {
	fields, err := marshalNamed(from)
	if err != nil {
		return nil, err
	}
	state := make(State, len(fields))
	for _, f := range fields {
		state[f.Name] = f.Value
	}
	return state, nil
}

// MarshalAction returns an action with an argument for each field of a struct, in their order. See [Marshal].
func MarshalAction(name string, args any) (Action, error) {
	fields, err := marshalNamed(args)
	if err != nil {
		return Action{}, fmt.Errorf("the arguments of %s: %w", name, err)
	}
	return Action{Name: name, Args: fields}, nil
}

func marshalNamed(from any) ([]Arg, error) {
	x := reflect.Indirect(reflect.ValueOf(from))
	if x.Kind() != reflect.Struct {
		return nil, whole(fmt.Errorf("want a struct, got %T", from))
	}
	l, err := layoutOf(x.Type())
	if err != nil {
		return nil, whole(err)
	}
	fields, err := marshalFields(x, l, 0)
	return fields, whole(err)
}

func marshal(x reflect.Value, tagged shape, depth int) (Value, error) {
	isReference := x.Kind() == reflect.Pointer || x.Kind() == reflect.Interface
	switch {
	case !x.IsValid() || isReference && x.IsNil():
		// To take nil for "cannot tell" would let a forgotten field match anything.
		return Value{}, errors.New("nil has no TLA+ value")
	case depth > maxDepth:
		return Value{}, errTooDeep
	case isReference:
		return marshal(x.Elem(), tagged, depth+1)
	case x.Type() == reflect.TypeFor[Value]():
		return x.Interface().(Value), nil
	case x.Type() == reflect.TypeFor[Name]():
		return marshalName(x.String())
	case reflect.PointerTo(x.Type()).Implements(reflect.TypeFor[Marshaler]()):
		// A copy has an address, which a method may need, even if x is in a map.
		copied := reflect.New(x.Type())
		copied.Elem().Set(x)
		return copied.Interface().(Marshaler).MarshalTLA()
	case x.CanInt():
		return Int(x.Int()), nil
	case x.CanUint() && x.Uint() > math.MaxInt64:
		return Value{}, fmt.Errorf("%d is too large for a TLA+ integer", x.Uint())
	case x.CanUint():
		return Int(x.Uint()), nil
	}
	switch x.Kind() {
	case reflect.Bool:
		return Bool(x.Bool()), nil
	case reflect.String:
		return String(x.String()), nil
	case reflect.Slice, reflect.Array:
		return marshalList(x, shapeOf(x.Type(), tagged), depth)
	case reflect.Map:
		return marshalMap(x, shapeOf(x.Type(), tagged), depth)
	case reflect.Struct:
		return marshalStruct(x, depth)
	default:
		return Value{}, fmt.Errorf("%s has no TLA+ value", x.Type())
	}
}

func marshalName(name string) (Value, error) {
	if name == "" {
		return Value{}, errors.New("an empty tla.Name is no model value")
	}
	return ModelValue(name), nil
}

// marshalPart converts what a function has at a key.
func marshalPart(key Value, x reflect.Value, tagged shape, depth int) (Value, error) {
	v, err := marshal(x, tagged, depth+1)
	if err != nil && !errors.Is(err, errTooDeep) { // whose path would fill pages
		err = within(key.Selector(), err)
	}
	return v, err
}

func marshalList(x reflect.Value, s shape, depth int) (Value, error) {
	items := make([]Value, x.Len())
	for i := range items {
		var err error
		items[i], err = marshalPart(Int(i+1), x.Index(i), asUsual, depth)
		if err != nil {
			return Value{}, err
		}
		if s != asUsual && items[i].HasGap() {
			return Value{}, within(Int(i+1).Selector(), errUnknownMember)
		}
	}
	switch s {
	case asSet:
		return Set(items...), nil
	case asBag:
		return bag(items), nil
	default:
		return Seq(items...), nil
	}
}

var errUnknownMember = errors.New(`a key, or a member of a set or bag, cannot hold the zero Value ("cannot tell")`)

// bag returns the function from each item to how often it occurs. It sorts items.
func bag(items []Value) Value {
	slices.SortFunc(items, Compare)
	var counts []Pair
	for _, item := range items {
		if len(counts) == 0 || !counts[len(counts)-1].Key.Equal(item) {
			counts = append(counts, Pair{item, Int(0)})
		}
		counts[len(counts)-1].Value.number++
	}
	return Function(counts...)
}

func marshalMap(x reflect.Value, s shape, depth int) (Value, error) {
	type entry struct {
		key  Value
		item reflect.Value
	}
	entries := make([]entry, 0, x.Len())
	for goKey, item := range x.Seq2() {
		key, err := marshal(goKey, asUsual, depth+1)
		if err == nil && key.HasGap() {
			err = errUnknownMember
		}
		if err != nil {
			return Value{}, fmt.Errorf("a key: %w", whole(err))
		}
		entries = append(entries, entry{key, item})
	}
	// In order, so that the error is always the same one.
	slices.SortFunc(entries, func(a, b entry) int { return Compare(a.key, b.key) })

	var keys, images []Value
	for i, e := range entries {
		switch {
		case i > 0 && e.key.Equal(entries[i-1].key):
			return Value{}, fmt.Errorf("two keys of the map are both %s", e.key)
		case s != asSet:
			image, err := marshalPart(e.key, e.item, asUsual, depth)
			if err != nil {
				return Value{}, err
			}
			keys = append(keys, e.key)
			images = append(images, image)
		case e.item.Kind() != reflect.Bool || e.item.Bool():
			keys = append(keys, e.key)
		}
	}
	if s == asSet {
		return Set(keys...), nil
	}
	return Value{kind: KindFunction, keys: keys, images: images}, nil
}

func marshalStruct(x reflect.Value, depth int) (Value, error) {
	l, err := layoutOf(x.Type())
	if err != nil {
		return Value{}, err
	}
	fields, err := marshalFields(x, l, depth)
	if err != nil {
		return Value{}, err
	}
	pairs := make([]Pair, len(fields))
	for i, f := range fields {
		pairs[i] = Pair{l.key(i, f.Name), f.Value}
	}
	return Function(pairs...), nil
}

func marshalFields(x reflect.Value, l *layout, depth int) ([]Arg, error) {
	var fields []Arg
	for i, f := range l.fields {
		part := x.FieldByIndex(f.index)
		if f.omitZero && part.IsZero() {
			continue
		}
		v, err := marshalPart(l.key(i, f.name), part, f.shape, depth)
		if err != nil {
			return nil, err
		}
		fields = append(fields, Arg{f.name, v})
	}
	return fields, nil
}
