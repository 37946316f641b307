package report

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/plural"
)

// Limits that keep the page quick, whatever the size of a value. report.json has everything.
const (
	shownEdits = 30
	editWidth  = 400
	// A trace keeps its long values whole until they have taken wholeBudget bytes.
	longValue   = 2000
	wholeBudget = 2 << 20
)

// traceView is a trace as the page's script reads it. The comparing is done here, so that a step only has to be drawn.
type traceView struct {
	Trace
	Key    int        `json:"key"`    // the number of the step to show first
	Values []rowView  `json:"values"` // each distinct row once, since most last for many steps
	Steps  []stepView `json:"steps"`
}

type rowView struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Cut   bool   `json:"cut,omitempty"`
	// Seen is "same", "partly" or "differs" if the value is the model's, and the code showed it.
	Seen string `json:"seen,omitempty"`
}

type stepView struct {
	Step
	Rows       []int              `json:"rows"`               // indexes of Values
	Changes    map[int][]editView `json:"changes,omitempty"`  // by the same index
	Reads      []int              `json:"reads,omitempty"`    // by the property that breaks here
	Culprits   []int              `json:"culprits,omitempty"` // those in which the step changes the very part that is read
	Mismatches []mismatchView     `json:"mismatches,omitempty"`
}

type mismatchView struct {
	Name  string     `json:"name"`
	Edits []editView `json:"edits"`
}

type editView struct {
	Kind diff.Kind `json:"kind,omitempty"` // without one, Path says how many more there are
	Path string    `json:"path,omitempty"` // from the row's own
	Old  string    `json:"old,omitempty"`
	New  string    `json:"new,omitempty"`
	At   int       `json:"at,omitempty"`
}

type viewer struct {
	traceView
	values  parser
	indexes map[rowView]int
}

func viewOf(t Trace) traceView {
	v := viewer{traceView: traceView{Trace: t, Key: t.keyStep().Number}, values: parser{}, indexes: map[rowView]int{}}
	var model, code map[string]string // as last shown, by row
	for _, step := range t.Steps {
		before := model
		if step.OffTrace {
			before = code
		}
		v.Steps = append(v.Steps, v.step(step, before))
		model = valuesByName(step, func(row Row) string { return row.Model })
		if observed := valuesByName(step, func(row Row) string { return row.Code }); len(observed) > 0 {
			code = observed
		}
	}
	v.cutLongValues()
	return v.traceView
}

func valuesByName(step Step, value func(Row) string) map[string]string {
	values := map[string]string{}
	for _, row := range step.Rows {
		if value(row) != "" {
			values[row.Name] = value(row)
		}
	}
	return values
}

func (v *viewer) step(step Step, before map[string]string) stepView {
	view := stepView{Step: step, Rows: []int{}, Changes: map[int][]editView{}}
	for _, row := range step.Rows {
		shown := rowViewOf(row, step)
		if shown.Value == "" {
			continue
		}
		i := v.index(shown)
		view.Rows = append(view.Rows, i)
		if old, known := before[row.Name]; known && old != shown.Value {
			view.Changes[i] = v.edits(old, shown.Value)
		}
		if step.reads(row.Name) {
			view.Reads = append(view.Reads, i)
		}
		if slices.ContainsFunc(view.Changes[i], func(e editView) bool { return e.Kind != "" && step.reads(row.Name+e.Path) }) {
			view.Culprits = append(view.Culprits, i)
		}
	}
	for _, m := range step.Mismatches[:min(len(step.Mismatches), shownEdits)] {
		view.Mismatches = append(view.Mismatches, mismatchView{m.Path, v.edits(m.Expected, m.Observed)})
	}
	if more := len(step.Mismatches) - shownEdits; more > 0 {
		view.Mismatches = append(view.Mismatches, mismatchView{Edits: []editView{andMore(more)}})
	}
	return view
}

// rowViewOf shows the model's value for as long as the code follows the trace, and then the code's.
func rowViewOf(row Row, step Step) rowView {
	switch {
	case step.OffTrace:
		return rowView{Name: row.Name, Value: row.Code}
	case row.Code == "" || row.Unlike || step.Skipped:
		return rowView{Name: row.Name, Value: row.Model}
	case row.Differs:
		return rowView{Name: row.Name, Value: row.Model, Seen: "differs"}
	case row.Code != row.Model:
		return rowView{Name: row.Name, Value: row.Model, Seen: "partly"}
	}
	return rowView{Name: row.Name, Value: row.Model, Seen: "same"}
}

func (v *viewer) index(row rowView) int {
	if _, known := v.indexes[row]; !known {
		v.indexes[row] = len(v.Values)
		v.Values = append(v.Values, row)
	}
	return v.indexes[row]
}

// reads reports whether the property that breaks at a step reads any of a part of the state.
func (s Step) reads(part string) bool {
	return slices.ContainsFunc(s.Reads, func(path string) bool { return isWithin(path, part) || isWithin(part, path) })
}

// isWithin reports whether a path leads to another part of the state, or into it.
func isWithin(path, part string) bool {
	rest, found := strings.CutPrefix(path, part)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (v *viewer) edits(before, after string) (views []editView) {
	edits := diff.Difference{Old: v.values.parse(before), New: v.values.parse(after)}.Edits()
	for _, e := range edits[:min(len(edits), shownEdits)] {
		view := editView{Kind: e.Kind, Path: e.Path, At: e.At}
		view.Old, view.New = e.Texts(editWidth)
		views = append(views, view)
	}
	if more := len(edits) - shownEdits; more > 0 {
		views = append(views, andMore(more))
	}
	return views
}

func andMore(n int) editView { return editView{Path: "and " + plural.Number(n) + " more"} }

// cutLongValues spends the budget on the key step first, and then from the last step back.
func (v *viewer) cutLongValues() {
	order := slices.Clone(v.Steps)
	if key := slices.IndexFunc(order, func(s stepView) bool { return s.Number == v.Key }); key >= 0 {
		order = append(order, order[key])
	}
	spent := 0
	decided := map[int]bool{}
	for _, step := range slices.Backward(order) {
		for _, i := range step.Rows {
			row := &v.Values[i]
			if decided[i] || len(row.Value) <= longValue {
				continue
			}
			decided[i] = true
			if spent > wholeBudget {
				row.Value = clip.To(row.Value, longValue)
				row.Cut = true
			}
			spent += len(row.Value)
		}
	}
}
