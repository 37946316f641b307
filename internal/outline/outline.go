// Package outline writes plain data, such as a workload's plan, for people to read.
package outline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

const indent = "  "

// Of writes the fields that encoding/json would, by the same names: the plain ones on
// one line, and then each list of structs with a numbered line for each item. A value
// that has a String method, as a time.Duration does, is written by that.
func Of[T any](data T) string {
	return strings.Join(lines(reflect.ValueOf(data)), "\n")
}

func lines(v reflect.Value) (all []string) {
	v = behind(v)
	if isList(v) {
		for i := range v.Len() {
			item := lines(v.Index(i))
			all = append(all, fmt.Sprintf("%d. %s", i+1, item[0]))
			all = append(all, indented(item[1:])...)
		}
		return all
	}
	if v.Kind() != reflect.Struct || writesItself(v) {
		return []string{inline(v)}
	}
	var plain []string
	for _, f := range fields(v) {
		if isList(f.value) {
			all = append(all, f.name+":")
			all = append(all, indented(lines(f.value))...)
		} else {
			plain = append(plain, f.name+"="+inline(f.value))
		}
	}
	if len(plain) == 0 && len(all) > 0 {
		return all
	}
	return slices.Insert(all, 0, strings.Join(plain, " "))
}

func indented(lines []string) []string {
	for i := range lines {
		lines[i] = indent + lines[i]
	}
	return lines
}

// behind follows pointers and interfaces. Behind nil is the zero Value.
func behind(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

func isList(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Len() > 0 && behind(v.Index(0)).Kind() == reflect.Struct
}

func writesItself(v reflect.Value) bool {
	return v.Type().Implements(reflect.TypeFor[fmt.Stringer]()) || v.Type().Implements(reflect.TypeFor[json.Marshaler]())
}

func inline(v reflect.Value) string {
	v = behind(v)
	if !v.IsValid() {
		return "nil"
	}
	switch own := v.Interface().(type) {
	case fmt.Stringer:
		return own.String()
	case json.Marshaler:
		text, _ := own.MarshalJSON() // it was read from JSON
		return string(text)
	}
	var parts []string
	switch v.Kind() {
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			parts = append(parts, inline(v.Index(i)))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case reflect.Map:
		for key, item := range v.Seq2() {
			parts = append(parts, inline(key)+"="+inline(item))
		}
		slices.Sort(parts)
	case reflect.Struct:
		for _, f := range fields(v) {
			parts = append(parts, f.name+"="+inline(f.value))
		}
	default:
		return cmp.Or(fmt.Sprint(v), `""`)
	}
	return "(" + strings.Join(parts, " ") + ")"
}

type field struct {
	name  string
	value reflect.Value
}

func fields(v reflect.Value) (all []field) {
	for _, f := range reflect.VisibleFields(v.Type()) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		value, err := v.FieldByIndexErr(f.Index)
		isEmbedded := f.Anonymous && behind(value).Kind() == reflect.Struct // its own fields follow
		if err != nil || !f.IsExported() || isEmbedded || name == "-" || strings.Contains(options, "omit") && value.IsZero() {
			continue
		}
		all = append(all, field{cmp.Or(name, f.Name), value})
	}
	return all
}
