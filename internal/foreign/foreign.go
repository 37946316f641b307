// Package foreign reads other tools' counterexamples, and fits them to a model:
// TLC's output and its JSON dump, and ITF from Apalache or Quint.
package foreign

import (
	"bytes"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// someProperty is what a trace breaks if TLC does not say which property.
const someProperty = "a property"

// Trace is a behaviour as another tool wrote it. Its values and actions mean something only to a model: see Fit.
type Trace struct {
	Property string // what the tool said was violated, if it did

	steps []step
	loop  *loop

	fromTLC      bool // which counts states from 1
	mayLackStart bool // it may be only the end of a behaviour
	hidesFault   bool // it is a counterexample, in a format that does not say of what
}

type step struct {
	hint  hint
	state map[string]itf.JSON
}

type loop struct {
	to   int
	hint hint
}

// hint is what the tool says of a step's action. Tools name actions in their own ways,
// so it only chooses among the model's steps that lead to the same state.
type hint struct {
	name string
	args []itf.JSON
}

// Read reads a trace in any of the formats.
func Read(data []byte) (*Trace, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	t, err := read(text)
	if err == nil && len(t.steps) == 0 {
		return nil, errors.New("the trace has no states")
	}
	return t, err
}

// TLC's output is often copied from a terminal or a web page.
var (
	colourCode   = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	asTLCPrinted = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")
)

func read(text []byte) (*Trace, error) {
	if !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		return readTLCText(asTLCPrinted.Replace(string(colourCode.ReplaceAll(text, nil))))
	}
	document, err := itf.Parse(text)
	switch {
	case err != nil:
		return nil, err
	case !document.Field("counterexample").IsZero():
		return readTLCJSON(document.Field("counterexample"))
	case !document.Field("state").IsZero():
		return readTLCJSON(document)
	default:
		return readITF(document)
	}
}

// MayBeDeadlock reports whether the tool may have written the trace because m deadlocks at its end.
func (t *Trace) MayBeDeadlock(m *model.Model) bool {
	return t.Property == graph.Deadlock || t.hidesFault && m.Configuration().CheckDeadlock
}

// WithoutLoop returns the trace as a finite one.
func (t *Trace) WithoutLoop() *Trace {
	finite := *t
	finite.loop = nil
	return &finite
}

// Variables returns the names in the first state, sorted.
func (t *Trace) Variables() []string { return slices.Sorted(maps.Keys(t.steps[0].state)) }

// loosen forgets what one tool knows of a value and another may not, such as which strings are model values.
func loosen(v tla.Value) (itf.JSON, error) { return itf.Parse(itf.AppendPlain(nil, v)) }
