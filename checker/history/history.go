// Package history records what concurrent clients asked and were told, in
// Jepsen's terms, and checks whether that is linearizable: whether a sequential
// TLA+ spec could have given the same answers, with each operation taking
// effect at one instant between its call and its completion.
package history

import "github.com/lockstep/lockstep/model/tla"

// Type says whether an event starts an operation, or how it ends one.
type Type string

// The types of event.
const (
	Invoke Type = "invoke"
	OK     Type = "ok"   // the operation happened
	Fail   Type = "fail" // the operation did not happen
	Info   Type = "info" // the operation may happen at any time after its call, or never
)

// Null is JSON's null and EDN's nil: the model value null. In an Event, the zero Value means the same.
var Null = tla.ModelValue("null")

// Event is the call or the completion of an operation.
type Event struct {
	Process tla.Value // runs one operation at a time
	Type    Type
	F       string // the operation's name, such as "read"
	Key     tla.Value
	Value   tla.Value // a call's argument, or a completion's result
	Line    int       // in the file that it was read from; 0 if there is none
}

// History lists events in the order in which they happened.
// A call that nothing completes counts as Info.
type History []Event

func orNull(v tla.Value) tla.Value {
	if v.IsZero() {
		return Null
	}
	return v
}

// isNull takes a pointer, since it is asked of every event and a Value is large.
func isNull(v *tla.Value) bool {
	return v.IsZero() || v.Kind() == tla.KindModelValue && v.Text() == Null.Text()
}
