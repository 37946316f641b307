package tlatext

import (
	"fmt"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"[b |-> -1..1,\n a |-> <<>>]":          "[a |-> <<>>, b |-> {-1, 0, 1}]",
		`(n2 :> "a\"\\" @@ n1 :> <<?, TRUE>>)`: `(n1 :> <<?, TRUE>> @@ n2 :> "a\"\\")`,
		"{1,\n2 3}":                            `line 2: expected }, found "3}"`,
		`"open`:                                "cut short",
		"1 2":                                  "expected the end",
		"0..9223372036854775807":               "an interval of at most",
	} {
		value, err := Parse(text)
		if got := fmt.Sprint(err); err == nil && value.String() != want || err != nil && !strings.Contains(got, want) {
			t.Errorf("%s: got %s, %v; want %s", text, value, err, want)
		}
	}
}
