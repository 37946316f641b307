package model_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

func TestCutValue(t *testing.T) {
	for text, want := range map[string]string{
		"[b |-> -1..1,\n a |-> <<>>]":          "[a |-> <<>>, b |-> {-1, 0, 1}] | ",
		`(n2 :> "a\"\\" @@ n1 :> <<?, TRUE>>)`: `(n1 :> <<?, TRUE>> @@ n2 :> "a\"\\") | `,
		"[IN |-> (-1 :> Nat)] it's `no` TLA+":  "[IN |-> (-1 :> Nat)] |  it's `no` TLA+",
		"-2 .. -1\n5 states":                   "{-2, -1} | \n5 states",
		"3..1 2":                               "{} |  2",
		"{1,\n2 3}":                            `expected "}", found "3" | 3}`,
		`"open`:                                `this string is not closed on its line | "open`,
		"{1, ":                                 "expected an expression, found the end of the file | ",
		"{f(1)}":                               "expected a value | f(1)}",
		"(1 @@ 2)":                             "expected a point of a function, such as a :> 1 | 1 @@ 2)",
		"!!!":                                  `expected an expression, found "!" | !!!`,
		"-1..9223372036854775807":              "expected an interval of at most 1048576 integers | -1..9223372036854775807",
	} {
		value, rest, err := model.CutValue(text)
		got := fmt.Sprint(value, " | ", rest)
		if err != nil {
			got = fmt.Sprint(err, " | ", rest)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestCutValueReadsALargeFunction(t *testing.T) {
	pairs := make([]tla.Pair, 30_000)
	for i := range pairs {
		pairs[i] = tla.Pair{Key: tla.Int(i), Value: tla.Bool(true)}
	}
	want := tla.Function(pairs...)
	got, _, err := model.CutValue(want.String())
	if !got.Equal(want) {
		t.Errorf("got %d points, %v", got.Len(), err)
	}
}

func FuzzCutValue(f *testing.F) {
	f.Add(`[a |-> (n1 :> <<?, -1..2>> @@ n2 :> {"\n", TRUE})] rest`)
	f.Fuzz(func(t *testing.T, text string) {
		value, rest, err := model.CutValue(text)
		if !strings.HasSuffix(text, rest) {
			t.Fatalf("the rest is %q", rest)
		}
		if err != nil {
			return
		}
		again, _, err := model.CutValue(value.String())
		if err != nil || !again.Equal(value) {
			t.Errorf("%s was read back as %s, %v", value, again, err)
		}
	})
}

func TestEditConfig(t *testing.T) {
	const text = `CONSTANTS Lock = TRUE (* (* nested *) INVARIANT *) Name = "Lock = TRUE" Low = -1
INVARIANTS A \* CONSTANT
  B
INIT Init CHECK_DEADLOCK TRUE`
	const want = `CONSTANTS Lock = FALSE (* (* nested *) INVARIANT *) Name = "Lock = TRUE" Low = -1
INIT Init
`
	got, err := model.EditConfig(text, map[string]string{"Lock": "FALSE"}, "INVARIANTS", "CHECK_DEADLOCK")
	if got != want {
		t.Errorf("got %s, %v", got, err)
	}
}
