package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/tla"
)

// nemesis is the process under which Jepsen logs the faults that it injects.
const nemesis = "nemesis"

var eventFields = []string{"process", "type", "f", "key", "value"}

// standIns are what other tools call the optional fields.
var standIns = map[string][]string{
	"key": {"k"},
	"value": {
		"v", "arg", "args", "argument", "arguments", "input",
		"result", "results", "res", "ret", "return", "retval", "output", "response", "answer",
	},
}

// entry is one map or object of a file.
type entry struct {
	line  int
	names []string                             // of all its fields
	field func(name string) (tla.Value, error) // gives Null for one that it lacks
}

// eventMaker turns a file's entries into events. They are much alike, so it does not redo its work for each.
type eventMaker struct {
	entry
	cleared map[string][]string // for each missing field, the last names among which none seemed to be meant for it
	texts   []string            // the first types and operation names, which later events share
}

func (e *eventMaker) make(next entry) (event Event, err error) {
	e.entry = next
	event = Event{Line: e.line, Value: Null}
	event.Process, err = e.required("process", tla.KindInt)
	if err != nil {
		return event, err
	}
	if event.Process.Text() == nemesis {
		return event, nil
	}
	kind, err := e.required("type", tla.KindString)
	if err != nil {
		return event, err
	}
	f, err := e.required("f", tla.KindString)
	if err != nil {
		return event, err
	}
	event.Type = Type(e.share(kind.Text()))
	event.F = e.share(f.Text())
	event.Key, err = e.optional("key")
	if err != nil {
		return event, err
	}
	if event.Type == Invoke || event.Type == OK { // the others may hold anything, such as an exception
		event.Value, err = e.optional("value")
		if err != nil {
			return event, err
		}
	}
	return event, event.Type.check()
}

// share saves memory, and the check compares shared strings without reading them.
func (e *eventMaker) share(text string) string {
	const most = 32
	if i := slices.Index(e.texts, text); i >= 0 {
		return e.texts[i]
	}
	if len(e.texts) < most {
		e.texts = append(e.texts, text)
	}
	return text
}

func (e *eventMaker) required(name string, wanted tla.Kind) (tla.Value, error) {
	if other := e.nearMiss(name); other != "" {
		return Null, fmt.Errorf("the field %q is missing, and %q is unknown: rename it", name, other)
	}
	value, err := e.read(name)
	switch {
	case err != nil || value.Kind() == wanted || value.Kind() == tla.KindString:
		return value, err
	case value.Equal(Null):
		return value, fmt.Errorf("the field %q is missing", name)
	}
	return value, fmt.Errorf("the field %q must be %s, not %s", name, wanted, brief(value.String()))
}

// optional refuses a field under another name, which would else read as null and go unchecked.
func (e *eventMaker) optional(name string) (tla.Value, error) {
	if other := e.nearMiss(name); other != "" {
		return Null, fmt.Errorf("the field %q is missing, and %q is unknown: rename it, or if it means something else, add a null %[1]q", name, other)
	}
	return e.read(name)
}

// nearMiss returns the field that seems to be meant for one that the entry lacks, or "".
func (e *eventMaker) nearMiss(name string) string {
	if slices.Contains(e.names, name) || slices.Equal(e.names, e.cleared[name]) {
		return ""
	}
	for _, other := range e.names {
		if suggest.NearMiss(other, name) || slices.Contains(standIns[name], strings.ToLower(other)) {
			return other
		}
	}
	e.cleared[name] = slices.Clone(e.names)
	return ""
}

func (e *eventMaker) read(name string) (tla.Value, error) {
	value, err := e.field(name)
	if err != nil {
		return value, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}
