package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/internal/eval"
	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// Explanation points at the part of a formula that a failure comes down to. Its String is for people.
type Explanation struct {
	Place Place  `json:"place"`
	Text  string `json:"text"`
	Is    Truth  `json:"is"`
	// Step indexes the state of the trace that unprimed variables are read in. It is -1 without a trace.
	Step int `json:"step"`
	// Action is the action that was being tried when evaluation failed, if one was.
	Action *Call `json:"action,omitempty"`

	Bound   []Binding `json:"bound,omitempty"`   // by the quantifiers around it, in its own definition
	Values  []Binding `json:"values,omitempty"`  // of its parts, each named by its text
	Detail  string    `json:"detail,omitempty"`  // which part of a value keeps that out of a set
	Reads   []string  `json:"reads,omitempty"`   // the parts of the state, such as pc[n1], that it and the conditions around it read
	Changes []Change  `json:"changes,omitempty"` // what the step does to the v of [A]_v or UNCHANGED v
	Calls   []Call    `json:"calls,omitempty"`   // that lead to it, innermost first
	// Nearest explains those alternatives of a false disjunction or \E that have the
	// fewest false conjuncts. Their Calls end where those of this one begin.
	Nearest []*Explanation `json:"nearest,omitempty"`
	// Missed explains why the goal that a temporal formula waits for is false in a state of the loop. Its Calls end as those of Nearest do.
	Missed *Explanation `json:"missed,omitempty"`
}

// Truth is what is wrong with a part of a formula.
type Truth string

// The ways to be wrong.
const (
	False  Truth = "false"
	True   Truth = "true"   // and it stands under a negation
	Failed Truth = "failed" // evaluating it is the error
	// Unexplained marks a bug in Lockstep, which Detail describes. No part of a formula is named.
	Unexplained Truth = "unexplained"
)

// Binding is a name with its value. In JSON the value is TLA+ text.
type Binding tla.Arg

// MarshalJSON implements json.Marshaler.
func (b Binding) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{"name": b.Name, "value": b.Value.String()})
}

// Change is the value of an expression before and after a step. In JSON the values are TLA+ text.
type Change struct {
	Name     string
	From, To tla.Value
}

// MarshalJSON implements json.Marshaler.
func (c Change) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]string{"name": c.Name, "from": c.From.String(), "to": c.To.String()})
}

// Call is a use of a definition.
type Call struct {
	Name string    `json:"name"`
	Args []Binding `json:"args,omitempty"` // less those that have no value
	// Place is that of the use, or of the definition if it is the configuration that names it.
	Place Place     `json:"place,omitzero"`
	Bound []Binding `json:"bound,omitempty"` // by the quantifiers around the use
}

// patience is how long an explanation may take. Tests raise it.
var patience = 5 * time.Second

// Explain says which part of a formula a result's violation or error comes down to. It reads only Verdict,
// Violated, Err and Trace, so the trace need not come from Check. It returns nil if it has nothing to add.
//
// It evaluates parts of the spec again, but none that prints, draws a random value, or uses files or registers.
// Where one of those is in the way, or after five seconds, it settles for a larger part. What it does say is so.
func (m *Model) Explain(ctx context.Context, r Result) (explanation *Explanation) {
	if r.Verdict == OK || r.Verdict == Incomplete || r.Verdict == Deadlock {
		return nil
	}
	defer func() {
		switch thrown := recover().(type) {
		case nil, value.Halt: // a limit leaves nothing to add
		default:
			// A verdict may have taken hours, so a bug in explaining it is shown beside it, and does not take its place.
			explanation = &Explanation{Is: Unexplained, Step: -1, Detail: fmt.Sprint(thrown)}
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	budget := flat.NewBudget(memoryLimit(0))
	defer budget.StopWith(ctx)()
	x, err := eval.NewExplainer(m.analysis, budget, r.Trace)
	switch {
	case err != nil:
		return nil
	case r.Verdict == Invariant:
		return explanationOf(x.Invariant(r.Violated))
	case r.Verdict == Property:
		return explanationOf(x.Property(r.Violated))
	case r.Verdict == Assumption:
		return explanationOf(x.Assumption(r.Violated))
	case r.Err == nil:
		return nil
	}
	return explanationOf(x.Fault(r.Err))
}

// WithCalls adds to an error of [Machine.Next] in a state the calls that lead to it, if they can be found.
func (m *Model) WithCalls(ctx context.Context, err error, from tla.State) error {
	if _, isPlaced := errors.AsType[*source.Error](err); !isPlaced {
		return err
	}
	trace := &tla.Trace{Variables: m.Variables(), Steps: []tla.Step{{State: from}}}
	why := m.Explain(ctx, Result{Verdict: Error, Err: err, Trace: trace})
	if why == nil {
		return err
	}
	return fmt.Errorf("%w\n%s", err, strings.TrimSpace(why.String()))
}

func explanationOf(f *eval.Finding) *Explanation {
	if f == nil {
		return nil
	}
	e := &Explanation{
		Place: placeOf(f.Span), Text: dedented(f.Span), Is: False, Step: f.Step,
		Bound: bindings(f.Bound), Values: bindings(f.Values), Detail: f.Detail, Reads: lists.Distinct(f.Reads),
	}
	if f.Value.IsZero() {
		e.Is = Failed
	} else if f.Value.Bool() {
		e.Is = True
	}
	if f.Primed {
		e.Text = "(" + strings.ReplaceAll(e.Text, "\n", "\n ") + ")'"
	}
	if f.Action != nil {
		e.Action = &Call{Name: f.Action.Name, Args: bindings(f.Action.Args)}
	}
	for _, change := range f.Changes {
		e.Changes = append(e.Changes, Change(change))
	}
	for _, c := range f.Calls {
		e.Calls = append(e.Calls, Call{Name: c.Name, Args: bindings(c.Args), Place: placeOf(c.Span), Bound: bindings(c.Bound)})
	}
	e.Missed = explanationOf(f.Missed)
	e.Nearest = lists.Map(f.Nearest, explanationOf)
	return e
}

func bindings(args []tla.Arg) []Binding {
	return lists.Map(args, func(arg tla.Arg) Binding { return Binding(arg) })
}

// dedented returns a span's text with its lines moved left together, as far as they all can be.
func dedented(span source.Span) string {
	if span.File == nil {
		return ""
	}
	before := span.File.Text[:span.Start]
	before = before[strings.LastIndexAny(before, "\r\n")+1:]
	blank := func(r rune) rune {
		if unicode.IsSpace(r) {
			return r
		}
		return ' '
	}
	lines := strings.FieldsFunc(strings.Map(blank, before)+span.Text(), func(r rune) bool { return r == '\n' || r == '\r' })
	margin := len(before)
	for _, line := range lines {
		if text := strings.TrimLeft(line, " \t"); text != "" {
			margin = min(margin, len(line)-len(text))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(margin, len(line)):]
	}
	return strings.Join(lines, "\n")
}
