package scaffold

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

func TestTypesFitEveryValue(t *testing.T) {
	nodes := typist{domains: []tla.Value{tla.Set(tla.String("n1"), tla.String("n2"))}}
	for written, want := range map[string]string{
		`1; 2`:                          "int",
		`1; None`:                       "tla.Value",
		`{}; {a}`:                       "tla.SetOf[tla.Name]",
		`<<>>`:                          "tla.Value",
		`<<>>; <<TRUE>>`:                "[]bool",
		`<<1, "a">>`:                    "[]tla.Value",
		`<<5>>; (0 :> 5)`:               "map[int]int",
		`(a :> <<>>); (a :> <<1>>)`:     "map[tla.Name][]int",
		`[n1 |-> 0, n2 |-> 1]`:          "map[string]int",
		`("a b" :> 1)`:                  "map[string]int",
		`(<<1, 2>> :> 1)`:               "tla.Value",
		`(a :> 1 @@ 2 :> 1)`:            "tla.Value",
		`[to |-> a]; [to |-> a, n|->1]`: "tla.Value",
		`[a_b |-> 1, aB |-> "x"]`:       "struct { AB string `tla:\"aB\"` AB_ int `tla:\"a_b\"` }",
	} {
		var values []tla.Value
		for text := range strings.SplitSeq(written, "; ") {
			value, _, err := model.CutValue(text)
			if err != nil {
				t.Fatal(text, err)
			}
			values = append(values, value)
		}
		if got := strings.Join(strings.Fields(nodes.typeOf(values)), " "); got != want {
			t.Errorf("%s: got %s, want %s", written, got, want)
		}
	}
}

func TestNamesBecomeIdentifiers(t *testing.T) {
	for name, want := range map[string]string{"voted_for": "VotedFor", "2pc": "X2pc", "_": "X", "I!Send": "ISend", "my-lib.v2": "MyLibV2"} {
		if got := goName(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}
