package history

import (
	_ "embed"
	"errors"
	"html/template"
	"io"
	"slices"

	"github.com/lockstep/lockstep/internal/theme"
)

// How many operations a picture shows: of those that the best order ends with, and of those that it leaves out.
const (
	picturedInOrder = 30
	picturedOthers  = 30
)

//go:embed picture.html
var pictureHTML string

// picture is a violation as its page shows it: a column for each process, with time going down.
type picture struct {
	Style       template.CSS
	Explanation string
	Faulty      bar
	State       string // before the faulty operation
	Processes   []string
	Bars        []bar
	Partial     bool // some earlier operations are left out
}

// bar is one operation.
type bar struct {
	Lines, Process, Deed string
	Role                 string // "faulty", "ordered" or "other"
	Place                int    // in the best order, among those that are shown, from 1
	State                string // after it, if it has a place
	Open                 bool   // it never completes
	Column, Top, Bottom  int    // lines of the page's grid
}

// WriteHTML writes one page that draws the operations around a violation, and marks
// the one that the explanation names. Do not call it concurrently on one result.
func (r Result) WriteHTML(w io.Writer) error {
	if r.failed == nil {
		return errors.New("only a violation has an HTML view")
	}
	page, err := template.New("picture").Parse(pictureHTML)
	if err != nil {
		return err
	}
	p := r.failed.picture()
	p.Explanation = r.Explanation
	return page.Execute(w, p)
}

func (s *search) picture() picture {
	best := s.lastOfBestOrder(picturedInOrder)
	others := s.leftOutOfBestOrder()
	values := s.abridger()
	ordered := s.lastOfEach(best)
	hasEarlier := len(best) < len(s.furthest)-1
	p := picture{
		Style:   template.CSS(theme.CSS),
		State:   s.stepper.describe(s.furthest.end().states, values),
		Partial: len(others) > picturedOthers || hasEarlier,
	}
	shown := slices.Concat(ordered, others[:min(len(others), picturedOthers)])
	shown = append(shown, s.blamed())
	slices.SortFunc(shown, func(a, b *operation) int { return a.start - b.start })
	moments := momentsOf(shown)
	columns := map[identity]int{}
	const firstRow = 2 // below the heads
	for _, op := range shown {
		process := identify(op.call.Process)
		if columns[process] == 0 {
			p.Processes = append(p.Processes, op.process())
			columns[process] = len(p.Processes)
		}
		b := bar{Lines: op.lines(), Process: op.process(), Deed: op.deed(values), Role: "other", Open: !op.certain, Column: columns[process]}
		b.Top = firstRow + slices.Index(moments, op.start)
		b.Bottom = firstRow + slices.Index(moments, op.end) + 1
		if b.Open {
			b.Bottom = firstRow + len(moments)
			delete(columns, process) // its next call needs another column
		}
		if place := slices.Index(ordered, op); place >= 0 {
			b.Role = "ordered"
			b.Place = place + 1
			b.State = s.stepper.describe(best[place].states, values)
		}
		if op == s.blamed() {
			b.Role = "faulty"
			p.Faulty = b
		}
		p.Bars = append(p.Bars, b)
	}
	return p
}

// momentsOf lists the calls and completions of some operations in order, so that those of others take no room.
func momentsOf(operations []*operation) (moments []int) {
	for _, op := range operations {
		moments = append(moments, op.start)
		if op.certain {
			moments = append(moments, op.end)
		}
	}
	slices.Sort(moments)
	return moments
}
