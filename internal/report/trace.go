package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model/tla"
)

// MaxSteps is the number of steps that a report shows of one trace: those around the fault.
const MaxSteps = 500

// Trace is a run, laid out for display. Make one with NewTrace, fill in the names, and give it to [Report.AddTrace].
type Trace struct {
	ID       string   `json:"id,omitempty"` // by which checks refer to it
	System   string   `json:"system"`
	Name     string   `json:"name"`
	Result   string   `json:"result,omitempty"` // such as a replay's
	Property string   `json:"property,omitempty"`
	Detail   string   `json:"detail,omitempty"`
	File     string   `json:"file,omitempty"`
	Without  []string `json:"without,omitempty"` // the safeguards that the code lacks
	Repeat   string   `json:"repeat,omitempty"`  // a command that plays it again

	Lanes []string `json:"lanes"` // the nodes
	Steps []Step   `json:"steps"`
	Loop  *Loop    `json:"loop,omitempty"`
	// Midway says that steps came before the first one here.
	Midway bool `json:"midway,omitempty"`
	// Later is how many steps come after the last one here.
	Later int `json:"later,omitempty"`
}

// Loop closes a trace that ends in a cycle.
type Loop struct {
	To     int    `json:"to"`
	Action string `json:"action,omitempty"`
}

// Step is an action and the state after it.
type Step struct {
	Number  int    `json:"number"`
	Label   string `json:"label,omitempty"` // in place of the number, such as "line 7"
	Action  string `json:"action"`
	Lane    string `json:"lane,omitempty"`    // the node that acts; empty for the environment
	Affects []int  `json:"affects,omitempty"` // the other lanes that the action names or changes
	Note    string `json:"note,omitempty"`
	Skipped bool   `json:"skipped,omitempty"` // the code was not seen to take it
	Mark    Mark   `json:"mark,omitempty"`
	// OffTrace says that the code has left the trace, so its values and the model's have nothing to do with each other.
	OffTrace bool `json:"off_trace,omitempty"`
	// Afterwards says that this is no step of the trace, but what the code did when it was left alone.
	Afterwards bool  `json:"afterwards,omitempty"`
	Rows       []Row `json:"rows"`

	Mismatches []verdict.Mismatch `json:"mismatches,omitempty"`
	Why        string             `json:"why,omitempty"`   // the part of a property that is false after it
	Reads      []string           `json:"reads,omitempty"` // the parts of the state that this reads
}

// Mark says why a step is one to look at.
type Mark string

// The marks.
const (
	MarkWrong   Mark = "wrong"   // the code diverges, or a property breaks
	MarkAvoided Mark = "avoided" // the code does better than the counterexample
	MarkNotable Mark = "notable" // the code leaves the trace, which alone proves nothing
)

// Row is a variable, or one point of a variable that is a function.
type Row struct {
	Name    string `json:"name"`
	Model   string `json:"model"`
	Code    string `json:"code,omitempty"` // empty if it was not observed
	Differs bool   `json:"differs,omitempty"`
	// Unlike says that the two read differently, though the code fits the model.
	Unlike bool `json:"unlike,omitempty"`
}

// NewTrace lays out a behaviour of the model. observed[i], which may be missing or
// partial, is what the code showed after t.Steps[i].
func NewTrace(t *tla.Trace, observed []tla.State) Trace {
	return traceAround(len(t.Steps)-1, t, observed)
}

// traceAround is NewTrace for a behaviour whose key step may be far from its end.
func traceAround(key int, t *tla.Trace, observed []tla.State) Trace {
	nodes := findNodes(t)
	first := max(0, min(len(t.Steps)-MaxSteps, key-MaxSteps/2))
	end := min(len(t.Steps), first+MaxSteps)
	trace := Trace{Lanes: append([]string{}, lists.Map(nodes, laneName)...), Steps: []Step{}, Midway: first > 0, Later: len(t.Steps) - end}
	if t.Loop != nil {
		trace.Loop = &Loop{To: t.Loop.To, Action: t.Loop.Action.String()}
	}
	for i := first; i < end; i++ {
		step := Step{Number: i, Action: t.Steps[i].Action.String(), Rows: []Row{}}
		if i == 0 {
			step.Action = cmp.Or(step.Action, "Init")
		}
		if involved := nodesInvolved(nodes, t.Steps[max(i-1, 0)].State, t.Steps[i]); len(involved) > 0 {
			step.Lane = trace.Lanes[involved[0]]
			step.Affects = involved[1:]
		}
		trace.Steps = append(trace.Steps, step)
	}
	variables := t.Variables
	if len(variables) == 0 && len(t.Steps) > 0 {
		variables = slices.Sorted(maps.Keys(t.Steps[0].State))
	}
	for _, name := range variables {
		var history []diff.Difference
		for i := first; i < end; i++ {
			d := diff.Difference{Path: name, Old: t.Steps[i].State[name]}
			if i < len(observed) {
				d.New = observed[i][name]
			}
			history = append(history, d)
		}
		trace.addRows(history, nodes, true)
	}
	return trace
}

// addRows gives each step a row for a part of the state, or one for each of its points.
// history has the model's value and the code's at each step.
func (t *Trace) addRows(history []diff.Difference, nodes []tla.Value, isVariable bool) {
	if len(history) == 0 {
		return
	}
	if !readsBetterByPoint(history, nodes, isVariable) {
		for i, d := range history {
			row := Row{Name: d.Path, Model: show(d.Old), Code: show(d.New), Differs: !d.Old.IsZero() && d.Differs()}
			t.Steps[i].Rows = append(t.Steps[i].Rows, row)
		}
		return
	}
	points := lists.Map(history, diff.Difference.Points)
	for k := range points[0] {
		t.addRows(lists.Map(points, func(all []diff.Difference) diff.Difference { return all[k] }), nodes, false)
	}
}

// readsBetterByPoint reports whether a part is a small function. Its domain must stay the same, or a key could go unnoticed.
func readsBetterByPoint(history []diff.Difference, nodes []tla.Value, isVariable bool) bool {
	first := history[0].Old
	// A function on nodes numbered from 1 is a sequence too.
	byNode := slices.EqualFunc(first.Members(), nodes, tla.Value.Equal)
	isSmall := byNode || isVariable && first.Len() <= maxLanes && !first.IsSeq()
	keepsDomain := func(d diff.Difference) bool { return diff.SameDomain(d.Old, first) && d.Points() != nil }
	return isSmall && first.Len() > 0 && lists.All(history, keepsDomain)
}

func show(v tla.Value) string {
	if !diff.Known(v) {
		return ""
	}
	return v.String()
}

// step returns the step with a number. One that is not shown is a spare, to which changes do no harm.
func (t *Trace) step(number int) *Step {
	if i := slices.IndexFunc(t.Steps, func(s Step) bool { return s.Number == number }); i >= 0 {
		return &t.Steps[i]
	}
	return &Step{}
}

// explain marks the step after which a property is false. why may be nil.
func (t *Trace) explain(why *verdict.Explanation) {
	if why != nil {
		step := t.step(why.Step)
		step.Mark = MarkWrong
		step.Why = why.Text
		step.Reads = why.Reads
	}
}

// keyStep returns the step to show first: the first that is wrong, else the first with any mark, else the last.
func (t *Trace) keyStep() Step {
	if step, found := lists.Find(t.Steps, func(s Step) bool { return s.Mark == MarkWrong }); found {
		return step
	}
	if step, found := lists.Find(t.Steps, func(s Step) bool { return s.Mark != "" }); found {
		return step
	}
	if len(t.Steps) == 0 {
		return Step{}
	}
	return t.Steps[len(t.Steps)-1]
}

// digest is the same for two traces just if they are one run, whichever command played it.
func (t Trace) digest() string {
	t.ID = ""
	t.Repeat = ""
	data, _ := json.Marshal(t) // it is plain data
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}

// differingRows returns the rows in which the code differs from the model.
func (s Step) differingRows() []verdict.Mismatch {
	differing := lists.Where(s.Rows, func(row Row) bool { return row.Differs })
	return lists.Map(differing, func(row Row) verdict.Mismatch {
		return verdict.Mismatch{Path: row.Name, Expected: row.Model, Observed: row.Code}
	})
}
