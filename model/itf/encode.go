package itf

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/model/tla"
)

// AppendPlain appends v as the JSON that a program finds easiest to read: an array for a
// set or a sequence, a string for a model value, an object for a function. Only a function
// whose keys are not all strings, model values, integers or Booleans needs ITF's #map.
func AppendPlain(out []byte, v tla.Value) []byte { return encoder{plain: true}.value(out, v) }

// AppendString appends text as a JSON string.
func AppendString(out []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		quoted, _ := json.Marshal(text) // a string always marshals
		return append(out, quoted...)
	}
	return append(append(append(out, '"'), text...), '"')
}

type encoder struct {
	plain   bool
	strings map[string]bool // a model value with one of these names cannot be written as a string
}

func (e encoder) value(out []byte, v tla.Value) []byte {
	member := func(out []byte, i int) []byte { return e.value(out, v.Members()[i]) }
	image := func(out []byte, i int) []byte { return e.value(out, v.Items()[i]) }
	switch kind := v.Kind(); {
	case kind == tla.KindNone:
		return append(out, "null"...)
	case kind == tla.KindBool:
		return strconv.AppendBool(out, v.Bool())
	case kind == tla.KindInt && e.plain:
		return strconv.AppendInt(out, int64(v.Int()), 10)
	case kind == tla.KindInt:
		return append(strconv.AppendInt(append(out, `{"#bigint":"`...), int64(v.Int()), 10), `"}`...)
	case kind == tla.KindSymbolic:
		return appendOpaque(out, v.Text())
	case kind == tla.KindModelValue && e.strings[v.Text()]:
		return appendOpaque(out, modelValuePrefix+v.Text())
	case kind == tla.KindString || kind == tla.KindModelValue:
		return AppendString(out, v.Text())
	case kind == tla.KindSet && e.plain:
		return appendList(out, "[", "]", v.Len(), member)
	case kind == tla.KindSet:
		return appendList(out, `{"#set":[`, "]}", v.Len(), member)
	case v.IsSeq():
		return appendList(out, "[", "]", v.Len(), image)
	case e.fitsObject(v):
		return appendObject(out, v.Len(), func(out []byte, i int) []byte { return appendKey(out, v.Members()[i]) }, image)
	default:
		return appendMap(out, v.Len(), member, image)
	}
}

func (e encoder) fitsObject(f tla.Value) bool {
	kind := f.Members()[0].Kind()
	odd := func(key tla.Value) bool { return key.Kind() != kind || strings.HasPrefix(key.Text(), "#") }
	return (kind == tla.KindString || e.plain && kind < tla.KindString) && !slices.ContainsFunc(f.Members(), odd)
}

func appendKey(out []byte, key tla.Value) []byte {
	if key.Kind() == tla.KindInt || key.Kind() == tla.KindBool {
		return append(AppendPlain(append(out, '"'), key), '"')
	}
	return AppendString(out, key.Text())
}

func appendOpaque(out []byte, text string) []byte {
	return append(AppendString(append(out, `{"#unserializable":`...), text), '}')
}

type appender func(out []byte, i int) []byte

func appendList(out []byte, opening, closing string, n int, item appender) []byte {
	out = append(out, opening...)
	for i := range n {
		if i > 0 {
			out = append(out, ',')
		}
		out = item(out, i)
	}
	return append(out, closing...)
}

func appendObject(out []byte, n int, key, item appender) []byte {
	return appendList(out, "{", "}", n, func(out []byte, i int) []byte { return item(append(key(out, i), ':'), i) })
}

func appendMap(out []byte, n int, key, item appender) []byte {
	return appendList(out, `{"#map":[`, "]}", n, func(out []byte, i int) []byte {
		return append(item(append(key(append(out, '['), i), ','), i), ']')
	})
}
