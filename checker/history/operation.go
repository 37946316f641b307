package history

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/tla"
)

// operation is a call with its completion.
type operation struct {
	call, completion *Event // completion is nil if there is none
	start, end       int    // their indexes in the history
	certain, failed  bool   // it is known to have happened, or known not to have
	hasResult        bool   // its action takes the result; set once it belongs to a search
}

// lineOf falls back on the line that WriteJSON gives the event.
func lineOf(event *Event, index int) int {
	if event.Line > 0 {
		return event.Line
	}
	return index + 1
}

func (o *operation) firstLine() int { return lineOf(o.call, o.start) }
func (o *operation) lastLine() int  { return lineOf(o.completion, o.end) }

func (t Type) check() error {
	if t == Invoke || t == OK || t == Fail || t == Info {
		return nil
	}
	known := []string{string(Invoke), string(OK), string(Fail), string(Info)}
	return fmt.Errorf("the type %q is not invoke, ok, fail or info%s", brief(string(t)), suggest.Hint(string(t), known))
}

// identity stands for a value as a map key.
type identity struct {
	kind   tla.Kind
	number int
	text   string
}

func identify(v tla.Value) identity {
	v = orNull(v)
	if v.Kind() >= tla.KindSet {
		return identity{kind: v.Kind(), text: v.String()}
	}
	return identity{v.Kind(), v.Int(), v.Text()}
}

// valueMap has a T for each value, which starts as the zero T. It is quick
// for what most processes and keys are: small numbers, or null.
type valueMap[T any] struct {
	small  [256]T
	null   T
	others map[identity]*T
}

func (m *valueMap[T]) at(v *tla.Value) *T {
	switch {
	case v.Kind() == tla.KindInt && uint(v.Int()) < uint(len(m.small)):
		return &m.small[v.Int()]
	case isNull(v):
		return &m.null
	case m.others == nil:
		m.others = map[identity]*T{}
	}
	id := identify(*v)
	found := m.others[id]
	if found == nil {
		found = new(T)
		m.others[id] = found
	}
	return found
}

// operations pairs calls with completions, in the order of the calls.
func (h History) operations() ([]operation, error) {
	all := make([]operation, 0, len(h)/2+1)
	var running valueMap[int] // how many calls there were up to each process's open one, or 0
	for i := range h {
		event := &h[i]
		calls := running.at(&event.Process)
		index, busy := *calls-1, *calls > 0
		err := event.Type.check()
		switch {
		case err != nil:
		case event.Type == Invoke && busy:
			err = fmt.Errorf("process %s makes a call before its call at line %d has completed", event.Process, all[index].firstLine())
		case event.Type == Invoke:
			all = append(all, operation{call: event, start: i})
			*calls = len(all)
		case !busy:
			err = fmt.Errorf("process %s completes an operation that it has not invoked", event.Process)
		default:
			*calls = 0
			err = all[index].complete(event, i)
		}
		if err != nil {
			return nil, lineError(lineOf(event, i), err)
		}
	}
	return all, nil
}

func (o *operation) complete(event *Event, index int) error {
	o.completion = event
	o.end = index
	o.certain = event.Type == OK
	o.failed = event.Type == Fail
	if event.F != o.call.F {
		return fmt.Errorf("process %s completes %q, but called %q at line %d", event.Process, event.F, o.call.F, o.firstLine())
	}
	if !isNull(&event.Key) && !event.Key.Equal(o.call.Key) {
		return fmt.Errorf("process %s completes on the key %s, but called on %s at line %d", event.Process, event.Key, orNull(o.call.Key), o.firstLine())
	}
	return nil
}
