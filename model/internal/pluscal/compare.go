package pluscal

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// meaning is a translation in a form that is the same for all versions of the translator. It ignores
// layout, comments, parentheses and bullets, the order of declarations, how variables are said to stay
// unchanged, whether Terminating has a name, and the positions in the messages of assertions.
type meaning []item

// item is a declared name or a definition.
type item struct {
	name string
	form string
	at   source.Span
	// early is set if the name occurs before this place.
	early bool
}

// meaningOf parses the text between the markers.
func meaningOf(translation *source.File) (meaning, error) {
	file := asModule(translation)
	module, err := syntax.Parse(file)
	if err != nil {
		return nil, err
	}
	var m meaning
	var terminating *syntax.Expr
	var unused []item // a Terminating that no later definition has taken in
	for _, unit := range module.Units {
		w := formWriter{terminating: terminating}
		switch u := unit.(type) {
		case *syntax.Declaration:
			for _, p := range u.Names {
				m = append(m, item{name: u.Keyword + " " + p.Text, form: fmt.Sprint(p.Arity), at: p.Span})
			}
			continue
		case *syntax.Definition:
			if u.Name.Text == "Terminating" {
				terminating = u.Body
				w.unit(u)
				unused = []item{{name: u.Name.Text, form: w.String(), at: u.Name.Span}}
				continue
			}
		}
		name := w.unit(unit)
		m = append(m, item{name: name.Text, form: w.String(), at: name.Span})
		if w.terminating == nil {
			unused = nil
		}
	}
	m = append(m, unused...)
	return m, m.markEarly(file)
}

func (m meaning) markEarly(file *source.File) error {
	tokens, err := syntax.Scan(file, 0)
	first := map[string]int32{}
	for _, t := range slices.Backward(tokens) {
		first[t.Span.Text()] = t.Span.Start
	}
	for i, it := range m {
		start, found := first[it.at.Text()]
		m[i].early = found && start < it.at.Start
	}
	return err
}

// firstDifference names the first thing that a stored translation has otherwise than a fresh one, or returns "".
func firstDifference(stored, fresh meaning) string {
	storedForms, freshForms := stored.byName(), fresh.byName()
	for _, want := range fresh {
		got, found := storedForms[want.name]
		if !found {
			return "it lacks " + want.name
		}
		if got.form != freshForms[want.name].form {
			return fmt.Sprintf("%s differs, at line %d", want.name, lineOf(got.at))
		}
		if got.early && !freshForms[want.name].early {
			return fmt.Sprintf("%s comes after its first use, at line %d", want.name, lineOf(got.at))
		}
	}
	for _, got := range stored {
		if _, found := freshForms[got.name]; !found {
			return fmt.Sprintf("it adds %s, at line %d", got.name, lineOf(got.at))
		}
	}
	return ""
}

// byName joins the items that share a name, as assumptions may.
func (m meaning) byName() map[string]item {
	items := map[string]item{}
	for _, it := range m {
		it.form = items[it.name].form + it.form
		items[it.name] = it
	}
	return items
}

func lineOf(at source.Span) int {
	line, _ := at.Position()
	return line
}
