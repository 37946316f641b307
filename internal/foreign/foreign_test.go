package foreign_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/foreign"
	"github.com/lockstep/lockstep/model"
)

func relay(t testing.TB) *model.Model {
	t.Helper()
	m, err := model.Load(model.Source{Spec: "testdata/Relay.tla"})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// fit returns the property and the actions of a trace, or the error.
func fit(m *model.Model, text string) string {
	read, err := foreign.Read([]byte(text))
	if err != nil {
		return err.Error()
	}
	trace, err := read.Fit(context.Background(), m, foreign.MaxSearch)
	if err != nil {
		return err.Error()
	}
	summary := read.Property + ":"
	for _, step := range trace.Steps[1:] {
		summary += " " + step.Action.String()
	}
	if trace.Loop != nil {
		summary += fmt.Sprintf(" [%s to %d]", trace.Loop.Action, trace.Loop.To)
	}
	return summary
}

func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestOutputCopiedFromATerminal(t *testing.T) {
	m, plain := relay(t), sample(t, "inv.out")
	copied := strings.NewReplacer("State 2", "\x1b[1;31mState\u00a02", "/\\ ", "\x1b[0m/\\\u00a0").Replace(plain)
	if got, want := fit(m, copied), fit(m, plain); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

const twoPasses = " Pass(n1, n2) Pass(n2, n1)"

// The samples are the tools' own output. TLC's is plain, under -difftrace (diff), under -tool
// (stutter), from -dumpTrace json, and from the distributed server of release 1.7.4.
func TestSamples(t *testing.T) {
	m := relay(t)
	for name, want := range map[string]string{
		"inv.out":        "SomeoneIsFresh:" + twoPasses + " Rest",
		"diff.out":       "SomeoneIsFresh:" + twoPasses + " Rest",
		"loop.out":       "Settles:" + twoPasses + " Pass(n1, n2) [Pass(n2, n1) to 2]",
		"stutter.out":    "Settles:" + twoPasses + " [ to 2]",
		"server.out":     ": Pass(n2, n1) Pass(n1, n2) Rest",
		"quint.itf.json": ":" + twoPasses,
		"inv.json":       ":" + twoPasses + " Rest",
		"loop.json":      ":" + twoPasses + " Pass(n1, n2) [Pass(n2, n1) to 2]",
		"stutter.json":   ":" + twoPasses + " [ to 2]",
	} {
		clean := sample(t, name)
		for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", " \n\n\t")} {
			if got := fit(m, text); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}

func TestOtherShapes(t *testing.T) {
	m := relay(t)
	const n1, n2 = `{"holder":"n1"}`, `{"holder":"n2"}`
	for text, want := range map[string]string{
		`{"states":[{"holder":"ModelValue_n2","Nodes":{"#set":[]}},{"runs":{"#map":[["n1",{"#bigint":"0"}],["n2",{"#bigint":"1"}]]}}]}`:  ": Pass(n2, n1)",
		`{"states":[{"relay::holder":"n1","mbt::actionTaken":"init"},{"relay::holder":"n2"},{"holder":"n2","mbt::actionTaken":"rest"}]}`: ": Pass(n1, n2) Rest",
		`{"states":[` + n1 + `,` + n1 + `,` + n2 + `]}`:                                                                                ": Pass(n1, n2)",
		`{"states":[` + n1 + `,` + n2 + `,` + n1 + `,{"holder":"n2","__InLoop":true},{"holder":"n1","__InLoop":true}]}`:                ":" + twoPasses + " Pass(n1, n2) [Pass(n2, n1) to 2]",
		`{"loop":2,"states":[` + strings.Join([]string{n1, n2, n1, n2, n1}, ",") + `]}`:                                                ":" + twoPasses + " Pass(n1, n2) [Pass(n2, n1) to 2]",
		"Error: Invariant Safe is violated by the initial state:\nholder = n1\n":                                                       "Safe:",
		"State 1: <Initial predicate>\nholder = n1\n\nState 2: <Action line 1, col 1 to line 2, col 2 of module Relay>\nholder = n2\n": ": Pass(n1, n2)",
	} {
		if got := fit(m, text); got != want {
			t.Errorf("%s:\ngot %s, want %s", text, got, want)
		}
	}
}

func TestBadTraces(t *testing.T) {
	m, good := relay(t), sample(t, "inv.out")
	for text, want := range map[string]string{
		strings.Replace(sample(t, "server.out"), "n1 :> 1", "n1 :> 2", 1): "step 0 (TLC's state 1) has a state",
		"":                                                      "not a trace",
		"No error has been found.":                              "not a trace",
		good[:strings.Index(good, "marks")]:                     "cut short",
		`{"counterexample":{"state":[]}}`:                       "no states",
		`{"state":[[2,{}]]}`:                                    "item 1",
		`{"states":[{}]}`:                                       "none of the variables",
		`{"states":[{"holdr":"n1"}]}`:                           "the nearest is holder",
		`{"states":[{"holder":"n3"}]}`:                          "holder is n3, where the nearest state has n1",
		"State 1:\nx = " + strings.Repeat("{", 2000):            "nested more than",
		strings.Replace(good, "State 3", "State 5", 1):          "expected state 3",
		strings.Replace(good, "n1 :> 1", "n1 :> 2", 1):          "step 1 (TLC's state 2) has a state that Relay cannot reach",
		`{"loop":0,"states":[{"holder":"n1"},{"holder":"n2"}]}`: "back to step 0",
	} {
		if got := fit(m, text); !strings.Contains(got, want) {
			t.Errorf("%.60q: got %s, want %s", text, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample(f, "loop.out"))
	f.Add(sample(f, "stutter.json"))
	f.Fuzz(func(t *testing.T, text string) {
		if trace, err := foreign.Read([]byte(text)); err == nil {
			trace.Variables()
		} else if err.Error() == "" {
			t.Error("the error gives no cause")
		}
	})
}
