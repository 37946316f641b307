package itf_test

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

func value(t *rapid.T, depth int) tla.Value {
	names := rapid.SampledFrom([]string{"a", "b", "1", "", "#set", "é\"\n<", "true"})
	parts := func() []tla.Value {
		values := make([]tla.Value, rapid.IntRange(0, 3).Draw(t, "size"))
		for i := range values {
			values[i] = value(t, depth-1)
		}
		return values
	}
	switch rapid.IntRange(0, 4+min(depth, 1)*4).Draw(t, "kind") {
	case 0:
		return tla.Bool(rapid.Bool().Draw(t, "bool"))
	case 1:
		return tla.Int(rapid.Int64().Draw(t, "int"))
	case 2:
		return tla.String(names.Draw(t, "string"))
	case 3:
		return tla.ModelValue(rapid.SampledFrom([]string{"a", "n1"}).Draw(t, "name"))
	case 4:
		return tla.Symbolic("Seq(Nat)")
	case 5:
		return tla.Set(parts()...)
	case 6:
		return tla.Seq(parts()...)
	}
	var pairs []tla.Pair
	for _, key := range parts() {
		pairs = append(pairs, tla.Pair{Key: key, Value: value(t, depth-1)})
	}
	return tla.Function(pairs...)
}

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		action := tla.Action{Name: "Send", Args: []tla.Arg{{Name: "to", Value: value(t, 2)}, {Name: "from", Value: value(t, 0)}}}
		want := &itf.File{
			Meta: itf.Meta{System: "s", Spec: "S.tla", Config: "S.cfg", Property: "Safe", Off: []string{"A"}, Maskers: []string{"B"},
				Constants: map[string]tla.Value{"N": value(t, 2)}},
			Trace: &tla.Trace{Variables: []string{"y", "x"}, Loop: &tla.Loop{To: 1, Action: action}, Steps: []tla.Step{
				{State: tla.State{"x": value(t, 3), "y": value(t, 0)}},
				{Action: action, State: tla.State{"x": value(t, 3), "y": value(t, 0)}},
			}},
		}
		data := itf.Marshal(want)
		got, err := itf.Read(append([]byte("\ufeff"), bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))...))
		if err != nil {
			t.Fatal(err)
		}
		show := func(f *itf.File) string { return fmt.Sprint(f.Meta, f.Trace.Variables, f.Trace.Steps, *f.Trace.Loop) }
		if show(got) != show(want) || !reflect.DeepEqual(itf.Marshal(got), data) {
			t.Fatalf("got %s\nwant %s", show(got), show(want))
		}
	})
}

func TestPlainJSONMatchesItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := value(t, 3)
		j, err := itf.Parse(itf.AppendPlain(nil, v))
		if err != nil || !j.Matches(v) || !j.Value(v).Equal(v) || j.Matches(tla.Set(v, tla.Int(7))) {
			t.Fatalf("%s as %s: %v", v, j, err)
		}
	})
}

var (
	one, two, three = tla.Int(1), tla.Int(2), tla.Int(3)
	n1, n2          = tla.ModelValue("n1"), tla.ModelValue("n2")
)

func function(points ...tla.Value) tla.Value {
	var pairs []tla.Pair
	for i := 0; i < len(points); i += 2 {
		pairs = append(pairs, tla.Pair{Key: points[i], Value: points[i+1]})
	}
	return tla.Function(pairs...)
}

func parse(t testing.TB, text string) itf.JSON {
	t.Helper()
	j, err := itf.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		value   tla.Value
		yes, no string
	}{
		{one, `1 1.0 {"#bigint":"1"} "1"`, `true "true" "01" "+1" "2" "" 1.5 null [1]`},
		{tla.Int(-1 << 63), `"-9223372036854775808"`, `"9223372036854775808"`},
		{tla.String("1"), `"1"`, `1`},
		{tla.Set(one, two, three), `["3","1",2]`, `["1",1,2] ["3","1","4"]`},
		{tla.Set(one, tla.String("1")), `["1",1] [1,"1"]`, `[1,1] ["1"]`},
		{tla.Set(tla.Seq(one), tla.Seq(two)), `[["2"],["1"]]`, `[["2"],[2]]`},
		{n1, `"n1" "ModelValue_n1"`, `"n2" null`},
		{tla.Set(), `[] null {"#set":[]}`, `{} [1] "" 0`},
		{tla.Seq(), `[] {} null {"#map":[]}`, `{"#set":[]}`},
		{tla.Set(one, two), `[1,2] [2,1] [2,1,2] {"#set":[2,1]}`, `[1] [1,1] [1,2,3] {"#tup":[1,2]} null`},
		{tla.Seq(one, two), `[1,2] {"2":2,"1":1} {"#tup":[1,2]}`, `[2,1] {"1":1,"01":1} {"#set":[1,2]} {"#map":[[1,1],[1,1]]}`},
		{function(tla.Int(0), n1, one, n2), `["n1","n2"] {"0":"n1","1":"n2"}`, `{"#tup":["n1","n2"]} {"":"n1","1":"n2"}`},
		{function(n1, one, n2, two), `{"n2":2,"n1":1} {"#map":[["n2",2],["n1",1]]}`, `{"n1":1} {"n1":2,"n2":1} [1,2]`},
		{tla.Set(tla.Seq(one, two), tla.Seq(two, one)), `[[2,1],[1,2]]`, `[[1,2],[1,2]]`},
	} {
		for want, texts := range map[bool]string{true: c.yes, false: c.no} {
			for text := range strings.FieldsSeq(texts) {
				if parse(t, text).Matches(c.value) != want {
					t.Errorf("%s matches %s: want %v", text, c.value, want)
				}
			}
		}
	}
}

func TestValueFollowsItsExample(t *testing.T) {
	like := function(n1, tla.Set(function(three, n1)), n2, tla.Set())
	got := parse(t, `{"n1":[{"2":"n2"}],"n2":[]}`).Value(like)
	if want := function(n1, tla.Set(function(two, n2)), n2, tla.Set()); !got.Equal(want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnotherToolsMetaIsItsOwnAffair(t *testing.T) {
	for _, meta := range []string{
		`{"format":"ITF","version":3}`, `{"version":3,"spec":"S.tla","property":"P"}`, `{"version":"0.47.2"}`, `{"system":"linux"}`,
		`{"version":1,"description":"d","config":{"depth":3}}`, `{"constants":[1.5],"off":true,"loop":{"action":1}}`, `"by hand"`,
	} {
		f, err := itf.Read([]byte(`{"#meta":` + meta + `,"loop":0,"states":[{"#meta":{"action":{"name":"A"},"args":[0.5]},"x":1}]}`))
		if err != nil || !reflect.DeepEqual(f.Meta, itf.Meta{}) || !f.Trace.Steps[0].State["x"].Equal(one) {
			t.Errorf("%s: got %+v, %v", meta, f, err)
		}
	}
}

func TestBadTraces(t *testing.T) {
	for text, want := range map[string]string{
		``:                   "cut short",
		`{"states":[{"x":1}`: "cut short",
		"{\n\"states\":[}":   "line 2, column 11",
		`{"#meta":{"version":2,"system":"s","spec":"S.tla"}}`:                                     "version 2",
		`{"#meta":{"version":2,"spec":"S.tla"},"states":[{},{"#meta":{"action":"A","args":{}}}]}`: "version 2",
		`[]`:                         "not an ITF trace",
		`{"states":[]}`:              "no states",
		`{"states":[1]}`:             "state 0: a state must be an object",
		`{"states":[{"x":1.5}]}`:     "state 0: x: 1.5 is not",
		`{"states":[{"x":1,"x":2}]}`: `"x" twice`,
		`{"states":[{}],"loop":1}`:   "numbered 0 to 0",
		`{"#meta":{"version":1,"system":"s","spec":"S.tla","off":"A"}}`: `"off" must be an array`,
		strings.Repeat("[", 400) + strings.Repeat("]", 400):             "limit of 300",
	} {
		if _, err := itf.Read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}
