package itf

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/model/tla"
)

// Read reads an ITF trace. One from another tool may have no action names, and
// strings in place of model values; package foreign fits those to a model.
func Read(data []byte) (*File, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	document, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return document.File()
}

// File reads j as a whole ITF trace. ITF leaves the content of #meta to each tool,
// so in another tool's trace what does not have Lockstep's form is passed over.
func (j JSON) File() (*File, error) {
	meta := j.Field("#meta")
	version, _ := meta.Field("version").Int()
	f, r := &File{}, reader{own: j.isOwn(), modelValues: map[string]bool{}}
	if r.own && version > Version {
		return nil, fmt.Errorf("the trace has format version %d, and this lockstep reads up to %d: install a newer one", version, Version)
	}
	if version == Version {
		if err := r.meta(meta, &f.Meta); err != nil && r.own {
			return nil, fmt.Errorf("#meta: %w", err)
		} else if err != nil {
			f.Meta = Meta{}
		}
	}
	states, ok := j.Field("states").Items()
	if !ok {
		return nil, errors.New(`not an ITF trace: it has no array "states"`)
	}
	if len(states) == 0 {
		return nil, errors.New("the trace has no states")
	}
	variables, err := readNames(j, "vars")
	if err != nil {
		return nil, err
	}
	f.Trace = &tla.Trace{Variables: variables, Steps: make([]tla.Step, len(states))}
	for i, state := range states {
		if f.Trace.Steps[i], err = r.step(state); err != nil {
			return nil, fmt.Errorf("state %d: %w", i, err)
		}
	}
	if loop := j.Field("loop"); !loop.IsNull() {
		to, ok := loop.Int()
		if !ok || to < 0 || to >= len(states) {
			return nil, fmt.Errorf(`"loop" is %s, but the states are numbered 0 to %d`, loop, len(states)-1)
		}
		f.Trace.Loop = &tla.Loop{To: to}
		if f.Trace.Loop.Action, err = r.action(meta.Field("loop")); err != nil {
			return nil, fmt.Errorf("#meta: loop: %w", err)
		}
	}
	return f, nil
}

// isOwn reports whether Lockstep wrote a trace. Any tool may use one of these fields, but hardly all.
func (j JSON) isOwn() bool {
	meta := j.Field("#meta")
	states, _ := j.Field("states").Items()
	hasAction := func(state JSON) bool { return state.Field("#meta").Field("args").IsObject() }
	return meta.Field("version").form == formInt && meta.Field("spec").form == formString &&
		(meta.Field("system").form == formString || slices.ContainsFunc(states, hasAction))
}

type reader struct {
	own         bool
	modelValues map[string]bool // those that the trace writes as strings
}

func (r reader) meta(meta JSON, into *Meta) (err error) {
	for _, text := range into.texts() {
		if *text.value, err = readText(meta, text.name); err != nil {
			return err
		}
	}
	var modelValues []string
	for _, list := range into.lists(&modelValues) {
		if *list.value, err = readNames(meta, list.name); err != nil {
			return err
		}
	}
	for _, name := range modelValues {
		r.modelValues[name] = true
	}
	constants, err := r.values(meta.Field("constants"), `"constants"`)
	if len(constants) > 0 {
		into.Constants = byName(constants)
	}
	return err
}

func (r reader) step(state JSON) (tla.Step, error) {
	values, err := r.values(state, "a state")
	if err != nil {
		return tla.Step{}, err
	}
	action, err := r.action(state.Field("#meta"))
	return tla.Step{Action: action, State: byName(values)}, err
}

func (r reader) action(meta JSON) (action tla.Action, err error) {
	if action.Name, err = readText(meta, "action"); err == nil {
		action.Args, err = r.values(meta.Field("args"), `"args"`)
	}
	if err != nil && !r.own {
		return tla.Action{}, nil
	}
	return action, err
}

func (r reader) values(object JSON, what string) (values []tla.Arg, err error) {
	if !object.IsObject() && !object.IsZero() {
		return nil, fmt.Errorf("%s must be an object", what)
	}
	for name, value := range object.Fields() {
		if name == "#meta" {
			continue
		}
		if err := value.Check(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		values = append(values, tla.Arg{Name: name, Value: value.exact(r.modelValues)})
	}
	return values, nil
}

func byName(values []tla.Arg) map[string]tla.Value {
	named := make(map[string]tla.Value, len(values))
	for _, value := range values {
		named[value.Name] = value.Value
	}
	return named
}

func readText(object JSON, field string) (string, error) {
	text, ok := object.Field(field).Text()
	if !ok && !object.Field(field).IsNull() {
		return "", fmt.Errorf("%q must be a string", field)
	}
	return text, nil
}

func readNames(object JSON, field string) (names []string, err error) {
	items, ok := object.Field(field).Items()
	if !ok && !object.Field(field).IsNull() || slices.ContainsFunc(items, func(j JSON) bool { return j.form != formString }) {
		return nil, fmt.Errorf("%q must be an array of strings", field)
	}
	for _, item := range items {
		names = append(names, item.text)
	}
	return names, nil
}
