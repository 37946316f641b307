package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/model/tla"
)

// MaxSteps is the number of steps that a report shows of one trace: the last ones, where the fault is.
const MaxSteps = 500

// Trace is a run, laid out for display. Make one with NewTrace, then fill in the names.
type Trace struct {
	System   string `json:"system"`
	Name     string `json:"name"`
	Result   string `json:"result,omitempty"` // such as a replay's
	Property string `json:"property,omitempty"`
	Detail   string `json:"detail,omitempty"`

	Lanes []string `json:"lanes"` // the nodes
	Steps []Step   `json:"steps"`
	Loop  *Loop    `json:"loop,omitempty"`
}

// Loop closes a trace that ends in a cycle.
type Loop struct {
	To     int    `json:"to"`
	Action string `json:"action,omitempty"`
}

// Step is an action and the state after it.
type Step struct {
	Number  int    `json:"number"`
	Action  string `json:"action"`
	Lane    string `json:"lane,omitempty"`    // the node that acts; empty for the environment
	Affects []int  `json:"affects,omitempty"` // the other lanes that the action names or changes
	Note    string `json:"note,omitempty"`
	Skipped bool   `json:"skipped,omitempty"` // the code did not take it
	Rows    []Row  `json:"rows"`
}

// Row is a variable, or one point of a variable that is a function.
type Row struct {
	Name    string `json:"name"`
	Model   string `json:"model"`
	Code    string `json:"code,omitempty"` // empty if it was not observed
	Differs bool   `json:"differs,omitempty"`
}

// NewTrace lays out a behaviour of the model. observed[i], which may be missing or
// partial, is what the code showed after t.Steps[i]. Use Note to remark on a step.
func NewTrace(t *tla.Trace, observed []tla.State) Trace {
	nodes := findNodes(t)
	trace := Trace{Lanes: make([]string, len(nodes)), Steps: []Step{}}
	for i, node := range nodes {
		trace.Lanes[i] = laneName(node)
	}
	if t.Loop != nil {
		trace.Loop = &Loop{To: t.Loop.To, Action: t.Loop.Action.String()}
	}
	for i := max(0, len(t.Steps)-MaxSteps); i < len(t.Steps); i++ {
		var code tla.State
		if i < len(observed) {
			code = observed[i]
		}
		step := Step{Number: i, Action: t.Steps[i].Action.String(), Rows: rows(t.Variables, nodes, t.Steps[i].State, code)}
		if i == 0 {
			step.Action = cmp.Or(step.Action, "Init")
		} else if involved := nodesInvolved(nodes, t.Steps[i-1].State, t.Steps[i]); len(involved) > 0 {
			step.Lane = trace.Lanes[involved[0]]
			step.Affects = involved[1:]
		}
		trace.Steps = append(trace.Steps, step)
	}
	return trace
}

// Note marks a step as one to look at, such as where the code left the counterexample.
func (t *Trace) Note(step int, text string) {
	if i := slices.IndexFunc(t.Steps, func(s Step) bool { return s.Number == step }); i >= 0 {
		t.Steps[i].Note = text
	}
}

// rows has a row for each variable, or for each point of one that is a small function.
func rows(variables []string, nodes []tla.Value, model, code tla.State) []Row {
	if len(variables) == 0 {
		variables = slices.Sorted(maps.Keys(model))
	}
	all := []Row{}
	var add func(d diff.Difference, isVariable bool)
	add = func(d diff.Difference, isVariable bool) {
		// A function on nodes numbered from 1 is a sequence too, but is better read point by point.
		byNode := slices.EqualFunc(d.Old.Members(), nodes, tla.Value.Equal)
		var points []diff.Difference
		if byNode || isVariable && d.Old.Len() <= maxLanes && !d.Old.IsSeq() {
			points = d.Points()
		}
		if points == nil {
			all = append(all, Row{Name: d.Path, Model: show(d.Old), Code: show(d.New), Differs: !d.Old.IsZero() && d.Differs()})
		}
		for _, point := range points {
			add(point, false)
		}
	}
	for _, name := range variables {
		add(diff.Difference{Path: name, Old: model[name], New: code[name]}, true)
	}
	return all
}

func show(v tla.Value) string {
	if v.IsZero() {
		return ""
	}
	return v.String()
}
