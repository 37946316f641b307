package foreign_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/internal/textcase"
	"github.com/lockstep/lockstep/model"
)

const cases = "../../testdata/traces"

// fit returns what a trace is said to break, and its actions.
func fit(t *testing.T, m *model.Model, text string) (property, steps string, err error) {
	read, err := foreign.Read([]byte(text))
	if err != nil {
		return "", "", err
	}
	trace, err := read.Fit(t.Context(), m, foreign.MaxSearch)
	if err != nil {
		return "", "", err
	}
	var actions []string
	for _, step := range trace.Steps[1:] {
		actions = append(actions, step.Action.String())
	}
	if trace.Loop != nil {
		actions = append(actions, fmt.Sprintf("[%s to %d]", trace.Loop.Action, trace.Loop.To))
	}
	return read.Property, strings.Join(actions, " "), nil
}

func TestCases(t *testing.T) {
	fromTerminal := strings.NewReplacer("State 2", "\x1b[1;31mState\u00a02", `/\ `, "\x1b[0m/\\\u00a0")
	textcase.Run(t, cases, func(t *testing.T, c textcase.Case) (result, text string) {
		m, err := model.Load(model.Source{FS: c.Files, Spec: c.Settings["spec"]})
		if err != nil {
			t.Fatal(err)
		}
		spaced := strings.ReplaceAll(c.Input, "\n", " \n\n\t")
		for _, input := range []string{c.Input, spaced, fromTerminal.Replace(c.Input)} {
			property, steps, err := fit(t, m, input)
			if err != nil {
				return "error", err.Error()
			}
			if property != c.Settings["property"] || steps != c.Settings["steps"] {
				t.Errorf("it breaks %q, with the steps %s", property, steps)
			}
		}
		return "fits", ""
	})
}

func FuzzRead(f *testing.F) {
	samples, err := txtar.ParseFile(cases + "/samples.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for _, sample := range samples.Files {
		text := string(sample.Data)
		for strings.HasPrefix(text, "# ") {
			_, text, _ = strings.Cut(text, "\n")
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		trace, err := foreign.Read([]byte(text))
		if err == nil {
			trace.Variables()
		} else if err.Error() == "" {
			t.Error("the error gives no cause")
		}
	})
}
