package history

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/tla"
)

// nemesis is the process under which Jepsen logs the faults that it injects.
const nemesis = "nemesis"

var eventFields = []string{"process", "type", "f", "key", "value"}

// entry is one map or object of a file.
type entry struct {
	line  int
	names []string                             // of all its fields
	field func(name string) (tla.Value, error) // gives Null for one that it lacks
}

func (e entry) event() (event Event, err error) {
	event = Event{Line: e.line, Value: Null}
	if event.Process, err = e.required("process", tla.KindInt); err != nil || event.Process.Text() == nemesis {
		return event, err
	}
	kind, err := e.required("type", tla.KindString)
	if err != nil {
		return event, err
	}
	f, err := e.required("f", tla.KindString)
	if err != nil {
		return event, err
	}
	event.Type, event.F = Type(kind.Text()), f.Text()
	if event.Key, err = e.optional("key"); err != nil {
		return event, err
	}
	if event.Type == Invoke || event.Type == OK { // the others may hold anything, such as an exception
		if event.Value, err = e.optional("value"); err != nil {
			return event, err
		}
	}
	return event, event.Type.check()
}

func (e entry) required(name string, wanted tla.Kind) (tla.Value, error) {
	value, err := e.optional(name)
	switch {
	case err != nil || value.Kind() == wanted || value.Kind() == tla.KindString:
		return value, err
	case value.Equal(Null):
		return value, fmt.Errorf("the field %q is missing", name)
	}
	return value, fmt.Errorf("the field %q must be %s, not %s", name, wanted, brief(value.String()))
}

// optional refuses a misspelt field, which would else read as null and go unchecked.
func (e entry) optional(name string) (tla.Value, error) {
	if !slices.Contains(e.names, name) {
		for _, other := range e.names {
			if suggest.NearMiss(other, name) {
				return Null, fmt.Errorf("the field %q is missing, and %q is unknown: rename it, or if it means something else, add a null %[1]q", name, other)
			}
		}
	}
	value, err := e.field(name)
	if err != nil {
		return value, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}
