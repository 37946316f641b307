// Package itf reads and writes traces in the Informal Trace Format of Apalache and Quint,
// and reads values in ITF or plain JSON by what a spec has in their place.
package itf

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/model/tla"
)

// Version is the version of the #meta fields that Marshal writes.
const Version = 1

// File is a trace and what it is a trace of.
type File struct {
	Meta
	Trace *tla.Trace
}

// Meta is a trace's top #meta. Every field may be empty.
type Meta struct {
	Description string
	System      string
	Spec        string
	Config      string
	Constants   map[string]tla.Value
	Property    string   // the invariant or property that the trace breaks
	Off         []string // the safeguards that are switched off
	Maskers     []string // the safeguards that hide the fault unless they are off too
}

// Marshal writes f with a state on each line. Equal files give equal bytes, and Read gives f back.
func Marshal(f *File) []byte {
	e, modelValues := encoderFor(f)
	out := fmt.Appendf(nil, "{\n  \"#meta\": {\n    \"format\": \"ITF\",\n    \"version\": %d", Version)
	field := func(name string, value []byte) { out = fmt.Appendf(out, ",\n    %q: %s", name, value) }
	for _, text := range f.texts() {
		if *text.value != "" {
			field(text.name, AppendString(nil, *text.value))
		}
	}
	for _, list := range f.lists(&modelValues) {
		if len(*list.value) > 0 {
			field(list.name, marshalNames(*list.value))
		}
	}
	if len(f.Constants) > 0 {
		field("constants", append(e.fields([]byte("{"), slices.Sorted(maps.Keys(f.Constants)), f.Constants), '}'))
	}
	loop := f.Trace.Loop
	if loop != nil && loop.Action.Name != "" {
		field("loop", append(e.action([]byte("{"), loop.Action), '}'))
	}
	variables := f.Trace.Variables
	if len(variables) == 0 && len(f.Trace.Steps) > 0 {
		variables = slices.Sorted(maps.Keys(f.Trace.Steps[0].State))
	}
	out = fmt.Appendf(out, "\n  },\n  \"vars\": %s,\n", marshalNames(variables))
	if loop != nil {
		out = fmt.Appendf(out, "  \"loop\": %d,\n", loop.To)
	}
	out = appendList(out, `  "states": [`, "\n  ]\n}\n", len(f.Trace.Steps), func(out []byte, i int) []byte {
		step := f.Trace.Steps[i]
		out = fmt.Appendf(out, "\n    {\"#meta\":{\"index\":%d", i)
		if step.Action.Name != "" {
			out = e.action(append(out, ','), step.Action)
		}
		return append(e.fields(append(out, '}'), variables, step.State), '}')
	})
	return out
}

type metaField[T any] struct {
	name  string
	value *T
}

func (m *Meta) texts() []metaField[string] {
	return []metaField[string]{
		{"description", &m.Description}, {"system", &m.System}, {"spec", &m.Spec}, {"config", &m.Config}, {"property", &m.Property},
	}
}

func (m *Meta) lists(modelValues *[]string) []metaField[[]string] {
	return []metaField[[]string]{{"off", &m.Off}, {"maskers", &m.Maskers}, {"modelValues", modelValues}}
}

func marshalNames(names []string) []byte {
	out, _ := json.Marshal(append([]string{}, names...)) // strings always marshal
	return out
}

// fields continues an object that is already open.
func (e encoder) fields(out []byte, names []string, values map[string]tla.Value) []byte {
	for _, name := range names {
		if value := values[name]; !value.IsZero() {
			if out[len(out)-1] != '{' {
				out = append(out, ',')
			}
			out = e.value(append(AppendString(out, name), ':'), value)
		}
	}
	return out
}

func (e encoder) action(out []byte, action tla.Action) []byte {
	out = append(AppendString(append(out, `"action":`...), action.Name), `,"args":`...)
	return appendObject(out, len(action.Args),
		func(out []byte, i int) []byte { return AppendString(out, action.Args[i].Name) },
		func(out []byte, i int) []byte { return e.value(out, action.Args[i].Value) })
}

// encoderFor finds the model values that can be written as strings, since no string in f has their text.
func encoderFor(f *File) (encoder, []string) {
	e, names := encoder{strings: map[string]bool{}}, map[string]bool{}
	var visit func(tla.Value)
	visit = func(v tla.Value) {
		if v.Kind() == tla.KindString {
			e.strings[v.Text()] = true
		} else if v.Kind() == tla.KindModelValue {
			names[v.Text()] = true
		}
		for _, part := range slices.Concat(v.Members(), v.Items()) {
			visit(part)
		}
	}
	steps := append([]tla.Step{{State: f.Constants}}, f.Trace.Steps...)
	if f.Trace.Loop != nil {
		steps[0].Action = f.Trace.Loop.Action
	}
	for _, step := range steps {
		for _, value := range step.State {
			visit(value)
		}
		for _, arg := range step.Action.Args {
			visit(arg.Value)
		}
	}
	maps.DeleteFunc(names, func(name string, _ bool) bool { return e.strings[name] })
	return e, slices.Sorted(maps.Keys(names))
}
