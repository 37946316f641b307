package tla_test

import (
	"testing"

	"github.com/lockstep/lockstep/model/tla"
)

func TestOneValueHasOneForm(t *testing.T) {
	one, two := tla.Int(1), tla.Int(2)
	for want, values := range map[string][]tla.Value{
		`{1, 2}`:                {tla.Set(two, one, two), tla.Set(one, two)},
		`<<2, 1>>`:              {tla.Seq(two, one), tla.Function(tla.Pair{Key: two, Value: one}, tla.Pair{Key: one, Value: two})},
		`[a |-> 1]`:             {tla.Record(tla.State{"a": one}), tla.Function(tla.Pair{Key: tla.String("a"), Value: one})},
		`<<>>`:                  {tla.Seq(), tla.Record(nil)},
		`("a \"b\"" :> {TRUE})`: {tla.Record(tla.State{`a "b"`: tla.Set(tla.Bool(true))})},
	} {
		for _, v := range values {
			if v.String() != want || !v.Equal(values[0]) {
				t.Errorf("got %s, want %s", v, want)
			}
		}
	}
	if tla.String("a").Equal(tla.ModelValue("a")) || tla.Set().Equal(tla.Seq()) || !tla.Seq(one).At(two).IsZero() {
		t.Error("different values are confused")
	}
}
