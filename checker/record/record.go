// Package record writes the logs that `lockstep validate` checks. It needs only the
// standard library, so a production program can import it.
package record

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
)

// Values are arguments or variables, by their names in the spec. Each is written as
// encoding/json would: a slice for a set or a sequence, a map or a struct for a function.
type Values map[string]any

// Log writes a line for each step. It is safe for concurrent use. A nil *Log records nothing.
type Log struct {
	mu  sync.Mutex
	out io.Writer
	err error
}

// New returns a log that makes one call of w.Write for each step, so a crash loses none.
func New(w io.Writer) *Log { return &Log{out: w} }

// Step records an action, and the variables after it. Any part may be left out.
// Call it while holding the lock that makes the step atomic: the order of the lines must be that of the steps.
func (l *Log) Step(action string, args, state Values) {
	if l == nil {
		return
	}
	line, err := json.Marshal(struct {
		Action string `json:"action,omitempty"`
		Args   Values `json:"args,omitempty"`
		State  Values `json:"state,omitempty"`
	}{action, args, state})

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		return
	}
	if err != nil {
		// A log that merely stopped here would pass, so it ends with a line that validate refuses.
		line, _ = json.Marshal(map[string]string{"error": err.Error()})
	}
	_, writeErr := l.out.Write(append(line, '\n'))
	if writeErr != nil {
		err = writeErr
	}
	if err != nil {
		l.err = fmt.Errorf("recording %s: %w", action, err)
	}
}

// Err returns the first failure to record a step. The log ends there.
func (l *Log) Err() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}
