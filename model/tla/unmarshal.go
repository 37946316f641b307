package tla

import (
	"errors"
	"fmt"
	"reflect"
)

// maxBagSize keeps a wrong count from filling the memory.
const maxBagSize = 1 << 20

// Unmarshal converts a TLA+ value to the Go value that into points to, by the rules of [Marshal].
// Its error is a [*ConversionError], and leaves that Go value as it was.
//
// A record must have each of a struct's fields, unless the field is omitzero, and may have more.
// A field whose tag gives no name is also found by its name in Go. Fields that do not convert become zero.
func Unmarshal(v Value, into any) error {
	return fill(into, func(x reflect.Value) error { return unmarshal(v, x, asUsual) })
}

// UnmarshalState fills a struct from variables or constants, as [Unmarshal] does from a record's fields.
func UnmarshalState(state State, into any) error {
	return Unmarshal(Record(state), into)
}

// Unmarshal fills a struct from the action's arguments, as the function [Unmarshal] does from a record's fields.
// A field may also name a variable that \E binds inside the action. The code is then held to that value.
func (a Action) Unmarshal(into any) error {
	err := fill(into, func(x reflect.Value) error {
		if x.Kind() != reflect.Struct {
			return fmt.Errorf("want a pointer to a struct, got %T", into)
		}
		l, err := layoutOf(x.Type())
		if err != nil {
			return err
		}
		return unmarshalFields(func(name string) Value { return a.use(name, Stored) }, x, l)
	})
	if err != nil {
		return fmt.Errorf("the arguments of %s: %w", a.Name, err)
	}
	return nil
}

// fill converts into a new value, and stores that only if all of it fits.
func fill(into any, convert func(reflect.Value) error) error {
	pointer := reflect.ValueOf(into)
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return whole(fmt.Errorf("want a pointer that is not nil, got %T", into))
	}
	x := reflect.New(pointer.Type().Elem()).Elem()
	if err := convert(x); err != nil {
		return whole(err)
	}
	pointer.Elem().Set(x)
	return nil
}

// unmarshal expects x to be zero, and to have an address.
func unmarshal(v Value, x reflect.Value, tagged shape) error {
	if reflect.TypeFor[Value]().AssignableTo(x.Type()) {
		x.Set(reflect.ValueOf(v))
		return nil
	}
	if custom, ok := x.Addr().Interface().(Unmarshaler); ok {
		return custom.UnmarshalTLA(v)
	}
	if x.CanInt() || x.CanUint() {
		return unmarshalInt(v, x)
	}
	switch x.Kind() {
	case reflect.Bool:
		x.SetBool(v.Bool())
		return expect(KindBool, v, x)
	case reflect.String:
		x.SetString(v.text)
		if x.Type() == reflect.TypeFor[Name]() {
			return expect(KindModelValue, v, x)
		}
		return expect(KindString, v, x)
	case reflect.Pointer:
		x.Set(reflect.New(x.Type().Elem()))
		return unmarshal(v, x.Elem(), tagged)
	case reflect.Slice, reflect.Array:
		return unmarshalList(v, x, shapeOf(x.Type(), tagged))
	case reflect.Map:
		return unmarshalMap(v, x, shapeOf(x.Type(), tagged))
	case reflect.Struct:
		return unmarshalStruct(v, x)
	default:
		return fmt.Errorf("%s cannot hold a TLA+ value", x.Type())
	}
}

func expect(kind Kind, v Value, x reflect.Value) error {
	if v.kind == kind {
		return nil
	}
	return misfit(kind.String(), v, x)
}

// misfit says that x's type needs another sort of value than v.
func misfit(wanted string, v Value, x reflect.Value) error {
	hint := ""
	switch {
	case v.kind == KindModelValue && x.Kind() == reflect.String:
		hint = "; use tla.Name"
	case v.kind == KindSet && x.Kind() == reflect.Slice:
		hint = "; use tla.SetOf"
	}
	return fmt.Errorf("%s needs %s, but %.80s is %s%s", x.Type(), wanted, v, v.kind, hint)
}

func unmarshalInt(v Value, x reflect.Value) error {
	switch {
	case v.kind != KindInt:
		return expect(KindInt, v, x)
	case x.CanInt() && !x.OverflowInt(v.number):
		x.SetInt(v.number)
	case x.CanUint() && v.number >= 0 && !x.OverflowUint(uint64(v.number)):
		x.SetUint(uint64(v.number))
	default:
		return fmt.Errorf("%s cannot hold %d", x.Type(), v.number)
	}
	return nil
}

func unmarshalList(v Value, x reflect.Value, s shape) error {
	items, err := itemsOf(v, x, s)
	switch {
	case err != nil:
		return err
	case x.Kind() == reflect.Array && x.Len() != len(items):
		return fmt.Errorf("%s needs %d items, not %d", x.Type(), x.Len(), len(items))
	case x.Kind() == reflect.Slice && len(items) > 0:
		x.Set(reflect.MakeSlice(x.Type(), len(items), len(items)))
	}
	for i, item := range items {
		if err := unmarshal(item, x.Index(i), asUsual); err != nil {
			return within(Int(i+1).Selector(), err)
		}
	}
	return nil
}

// itemsOf lists a sequence's items, or the members of a set or a bag in their sorted order.
func itemsOf(v Value, x reflect.Value, s shape) ([]Value, error) {
	switch {
	case s == asSet:
		return v.keys, expect(KindSet, v, x)
	case s == asUsual && v.IsSeq():
		return v.images, nil
	case s == asUsual:
		return nil, misfit("a sequence", v, x)
	case v.kind != KindFunction:
		return nil, misfit("a bag", v, x)
	}
	var items []Value
	for member, count := range v.Pairs() {
		if count.kind != KindInt || count.number < 1 {
			return nil, within(member.Selector(), fmt.Errorf("a bag needs a count above 0, not %.80s", count))
		}
		if count.number > int64(maxBagSize-len(items)) {
			return nil, fmt.Errorf("the bag has more than %d items", maxBagSize)
		}
		for range count.number {
			items = append(items, member)
		}
	}
	return items, nil
}

func unmarshalMap(v Value, x reflect.Value, s shape) error {
	kind := KindFunction
	if s == asSet {
		kind = KindSet
	}
	if err := expect(kind, v, x); err != nil {
		return err
	}
	x.Set(reflect.MakeMapWithSize(x.Type(), v.Len()))
	for i, key := range v.keys {
		goKey := reflect.New(x.Type().Key()).Elem()
		if err := unmarshal(key, goKey, asUsual); err != nil {
			return fmt.Errorf("a key: %w", whole(err))
		}
		if !goKey.Comparable() {
			return fmt.Errorf("%s cannot have a tla.Value in a key", x.Type())
		}
		if x.MapIndex(goKey).IsValid() {
			return fmt.Errorf("%s cannot tell %.80s from another key", x.Type(), key)
		}
		item := reflect.New(x.Type().Elem()).Elem()
		if s != asSet {
			if err := unmarshal(v.images[i], item, asUsual); err != nil {
				return within(key.Selector(), err)
			}
		} else if item.Kind() == reflect.Bool {
			item.SetBool(true)
		}
		x.SetMapIndex(goKey, item)
	}
	return nil
}

func unmarshalStruct(v Value, x reflect.Value) error {
	l, err := layoutOf(x.Type())
	switch {
	case err != nil:
		return err
	case l.isTuple:
		return unmarshalTuple(v, x, l)
	case v.IsRecord() || v.Equal(Seq()):
		return unmarshalFields(v.Field, x, l)
	}
	return misfit("a record", v, x)
}

func unmarshalTuple(v Value, x reflect.Value, l *layout) error {
	if !v.IsSeq() || v.Len() != len(l.fields) {
		return misfit(fmt.Sprintf("a tuple of %d", len(l.fields)), v, x)
	}
	for i, f := range l.fields {
		if err := unmarshal(v.images[i], x.FieldByIndex(f.index), f.shape); err != nil {
			return within(Int(i+1).Selector(), err)
		}
	}
	return nil
}

// unmarshalFields fills a struct with what lookUp gives for the names of its fields.
func unmarshalFields(lookUp func(name string) Value, x reflect.Value, l *layout) error {
	for _, f := range l.fields {
		name := f.name
		v := lookUp(name)
		if v.IsZero() && f.goName != "" && !lookUp(f.goName).IsZero() {
			name = f.goName
			v = lookUp(name)
		}
		var err error
		switch {
		case !v.IsZero():
			err = unmarshal(v, x.FieldByIndex(f.index), f.shape)
		case !f.omitZero:
			err = errors.New("it is missing")
		}
		if err != nil {
			return within(String(name).Selector(), err)
		}
	}
	return nil
}
