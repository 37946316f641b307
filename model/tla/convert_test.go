package tla_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model/tla"
)

type entry struct {
	Term uint8
	Data string `tla:"value,omitzero"`
}

type span struct {
	_        struct{} `tla:",tuple"`
	From, To int
}

type header struct{ ID tla.Name }

type letter struct {
	header
	Granted *bool `tla:",omitzero"`
	Local   int   `tla:"-"`
}

// colour is a number in Go, and a string in the spec.
type colour int

func (c *colour) MarshalTLA() (tla.Value, error) {
	if *c != 1 {
		return tla.Value{}, errors.New("no such colour")
	}
	return tla.String("red"), nil
}

func (c *colour) UnmarshalTLA(v tla.Value) error {
	if v.Text() != "red" {
		return errors.New("no such colour")
	}
	*c = 1
	return nil
}

func TestGoValuesConvertBothWays(t *testing.T) {
	type tagged struct {
		Set   []int        `tla:",set"`
		Bag   []int        `tla:",bag"`
		Flags map[int]bool `tla:",set"`
	}
	for want, from := range map[string]any{
		`TRUE`:                          true,
		`-3`:                            int8(-3),
		`"n1"`:                          "n1",
		`n1`:                            tla.Name("n1"),
		`<<>>`:                          []int(nil),
		`<<2, 1>>`:                      [2]int{2, 1},
		`<<1, 4>>`:                      span{From: 1, To: 4},
		`{<<1>>, <<2>>}`:                tla.SetOf[[]int]{{1}, {2}},
		`{n1}`:                          map[tla.Name]struct{}{"n1": {}},
		`(a :> 2 @@ b :> 1)`:            tla.BagOf[tla.Name]{"a", "a", "b"},
		`(n1 :> <<[term |-> 1]>>)`:      map[tla.Name][]entry{"n1": {{Term: 1}}},
		`[term |-> 0, value |-> "x"]`:   &entry{Data: "x"},
		`[id |-> m]`:                    letter{header: header{"m"}},
		`[granted |-> FALSE, id |-> m]`: letter{header: header{"m"}, Granted: new(false)},
		`[a |-> "red"]`:                 map[string]colour{"a": 1},
		`<<?, 1>>`:                      []tla.Value{{}, tla.Int(1)},

		`[bag |-> (5 :> 2), flags |-> {3}, set |-> {1, 2}]`: tagged{[]int{1, 2}, []int{5, 5}, map[int]bool{3: true}},
	} {
		v, err := tla.Marshal(from)
		if err != nil || v.String() != want {
			t.Errorf("%#v became %s (%v), want %s", from, v, err, want)
		}
		back := reflect.New(reflect.TypeOf(from))
		if err := tla.Unmarshal(v, back.Interface()); err != nil || !reflect.DeepEqual(back.Elem().Interface(), from) {
			t.Errorf("%s came back as %#v (%v), want %#v", v, back.Elem(), err, from)
		}
	}
}

func TestAFalseKeyIsNoMember(t *testing.T) {
	state, err := tla.MarshalState(struct {
		Up map[int]bool `tla:",set"`
	}{map[int]bool{1: false, 2: true}})
	if err != nil || state["up"].String() != "{2}" {
		t.Errorf("got %v, %v", state, err)
	}
}

func TestAGoValueThatDoesNotFitIsNamedByItsPath(t *testing.T) {
	type loop struct{ Next *loop }
	endless := &loop{}
	endless.Next = endless
	type misspelt struct {
		A int `tla:",sett"`
	}
	type twice struct {
		A int
		B int `tla:"a"`
	}
	type noList struct {
		A int `tla:",set"`
	}
	const unknown = `a key, or a member of a set or bag, cannot hold the zero Value ("cannot tell")`
	for want, from := range map[string]any{
		`nil has no TLA+ value`:                                       nil,
		`log[n1][2]: nil has no TLA+ value`:                           struct{ Log map[tla.Name][]*int }{map[tla.Name][]*int{"n1": {new(1), nil}}},
		`a.b: float64 has no TLA+ value`:                              map[string]map[string]float64{"a": {"b": 1, "c": 2}},
		`[1]: 18446744073709551615 is too large for a TLA+ integer`:   []uint64{math.MaxUint64},
		`id: an empty tla.Name is no model value`:                     letter{},
		`[1]: no such colour`:                                         []colour{7},
		`at: time.Time has no exported field to convert`:              struct{ At time.Time }{},
		`two keys of the map are both 1`:                              map[any]int{int8(1): 1, int16(1): 2},
		`a key: float64 has no TLA+ value`:                            map[float64]int{1: 1},
		`[1]: ` + unknown:                                             tla.SetOf[[]tla.Value]{{{}}},
		`the value contains itself, or is nested more than 1000 deep`: endless,
		`tla_test.twice has two fields named a`:                       twice{},

		`tla_test.noList: field A: int cannot hold a set or a bag as its tag says`:                          noList{},
		`tla_test.misspelt: field A: its tag has the option "sett", which is none of set, bag and omitzero`: misspelt{},
	} {
		_, err := tla.Marshal(from)
		if _, typed := errors.AsType[*tla.ConversionError](err); !typed || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestATLAValueThatDoesNotFitIsNamedByItsPath(t *testing.T) {
	n1 := tla.ModelValue("n1")
	at := func(key, v tla.Value) tla.Value { return tla.Function(tla.Pair{Key: key, Value: v}) }
	term := func(v tla.Value) tla.Value { return tla.Record(tla.State{"term": v}) }
	for _, c := range []struct {
		from tla.Value
		into any
		want string
	}{
		{at(n1, tla.Seq(term(tla.Int(256)))), new(map[tla.Name][]entry), `[n1][1].term: uint8 cannot hold 256`},
		{term(tla.Int(-1)), new(entry), `term: uint8 cannot hold -1`},
		{term(tla.String("1")), new(entry), `term: uint8 needs an integer, but "1" is a string`},
		{tla.Seq(), new(entry), `term: it is missing`},
		{tla.Int(1), new(entry), `tla_test.entry needs a record, but 1 is an integer`},
		{n1, new(string), `string needs a string, but n1 is a model value; use tla.Name`},
		{tla.String("n1"), new(tla.Name), `tla.Name needs a model value, but "n1" is a string`},
		{tla.Set(), new([]int), `[]int needs a sequence, but {} is a set; use tla.SetOf`},
		{tla.Symbolic("Nat"), new(tla.SetOf[int]), `tla.SetOf[int] needs a set, but Nat is an infinite set`},
		{tla.Seq(n1), new([2]tla.Name), `[2]tla.Name needs 2 items, not 1`},
		{tla.Seq(n1), new(span), `tla_test.span needs a tuple of 2, but <<n1>> is a function`},
		{at(n1, tla.Int(0)), new(tla.BagOf[tla.Name]), `[n1]: a bag needs a count above 0, not 0`},
		{at(n1, tla.Int(1<<40)), new(tla.BagOf[tla.Name]), `the bag has more than 1048576 items`},
		{at(n1, n1), new(map[int]int), `a key: int needs an integer, but n1 is a model value`},
		{at(n1, n1), new(map[any]tla.Name), `map[interface {}]tla.Name cannot have a tla.Value in a key`},
		{tla.Seq(n1), new([]colour), `[1]: no such colour`},
		{tla.Value{}, new(bool), `bool needs a Boolean, but ? is nothing`},
		{n1, entry{}, `want a pointer that is not nil, got tla_test.entry`},
	} {
		err := tla.Unmarshal(c.from, c.into)
		if _, typed := errors.AsType[*tla.ConversionError](err); !typed || err.Error() != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestAFailedConversionChangesNothing(t *testing.T) {
	kept := span{From: 1, To: 2}
	err := tla.Unmarshal(tla.Seq(tla.Int(5), tla.Bool(true)), &kept)
	if err == nil || kept.From != 1 {
		t.Errorf("got %v, %v", kept, err)
	}
}

func TestAnyValueSurvivesTheRoundTrip(t *testing.T) {
	type state struct {
		Logs    map[int16][]entry
		Spans   tla.SetOf[[2]bool]
		Letters tla.BagOf[int8]
		Seen    map[string]struct{}
	}
	rapid.Check(t, func(t *rapid.T) {
		first, err := tla.MarshalState(rapid.Make[state]().Draw(t, "state"))
		if err != nil {
			t.Fatal(err)
		}
		var back state
		if err := tla.UnmarshalState(first, &back); err != nil {
			t.Fatal(err)
		}
		second, err := tla.MarshalState(back)
		if err != nil || !tla.Record(first).Equal(tla.Record(second)) {
			t.Fatalf("%v became %v (%v)", first, second, err)
		}
	})
}

func ExampleMarshalState() {
	type entry struct{ Term int }
	state, err := tla.MarshalState(struct {
		Log   map[tla.Name][]entry
		Alive tla.SetOf[tla.Name] `tla:"up"`
	}{
		Log:   map[tla.Name][]entry{"n1": {{Term: 1}}, "n2": nil},
		Alive: tla.SetOf[tla.Name]{"n2", "n1"},
	})
	fmt.Println(state["log"], state["up"], err)
	// Output: (n1 :> <<[term |-> 1]>> @@ n2 :> <<>>) {n1, n2} <nil>
}

func ExampleUnmarshalState() {
	var constants struct{ Nodes tla.SetOf[tla.Name] }
	err := tla.UnmarshalState(tla.State{"Nodes": tla.Set(tla.ModelValue("n1")), "MaxTerm": tla.Int(2)}, &constants)
	fmt.Println(constants.Nodes, err)
	// Output: [n1] <nil>
}

func ExampleAction_Unmarshal() {
	type put struct {
		N     tla.Name
		Value int
	}
	action, _ := tla.MarshalAction("Put", put{"n1", 300})
	fmt.Println(action)

	var args struct{ Value uint8 }
	fmt.Println(action.Unmarshal(&args))
	// Output:
	// Put(n1, 300)
	// the arguments of Put: value: uint8 cannot hold 300
}
