package history

import (
	"slices"
	"sync"

	"github.com/lockstep/lockstep/model/tla"
)

// Recorder collects a history from concurrent clients. It reads no clock, so it
// works on fake time too. The zero Recorder is ready for use.
type Recorder struct {
	mutex  sync.Mutex
	events History
}

// Call is an operation that has started. End it once, after the real call has returned.
type Call struct {
	recorder *Recorder
	start    Event
}

// Invoke records a call. Do so before the real call starts. A process must end
// one call before it makes the next. Key and value may be Null.
func (r *Recorder) Invoke(process int, f string, key, value tla.Value) Call {
	start := Event{Process: tla.Int(process), Type: Invoke, F: f, Key: orNull(key), Value: orNull(value)}
	r.add(start)
	return Call{r, start}
}

// History returns a copy of the events so far.
func (r *Recorder) History() History {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.events)
}

func (r *Recorder) add(event Event) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.events = append(r.events, event)
}

// OK records that the operation happened, with its result or Null.
func (c Call) OK(result tla.Value) { c.end(OK, result) }

// Fail records that the operation certainly had no effect.
func (c Call) Fail() { c.end(Fail, c.start.Value) }

// Info records that the outcome is unknown: the operation may still take effect.
func (c Call) Info() { c.end(Info, c.start.Value) }

func (c Call) end(outcome Type, value tla.Value) {
	event := c.start
	event.Type = outcome
	event.Value = orNull(value)
	c.recorder.add(event)
}
