package model_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model"
)

func TestProfileNamesWhatKeepsGrowing(t *testing.T) {
	const cut = `CONSTRAINT Shallow`
	for _, c := range []struct{ name, first, next, config, want string }{
		{"a counter", `0`, `x + 1`, cut, "x number 40"},
		{"a counter that falls", `0`, `x - 1`, cut, "x number -40"},
		{"a slow counter", `0`, `n \div 7`, cut, "x number 5"},
		{"a sequence", `<<>>`, `Append(x, TRUE)`, cut, "x items 40"},
		{"a string", `""`, `x \o "é"`, cut, "x characters 40"},
		{"a point", `<<[log |-> <<>>], 0>>`, `[x EXCEPT ![1].log = Append(@, "m")]`, cut, "x[1].log items 40"},
		{"a field of a member", `[sent |-> {}]`, `[sent |-> {[term |-> n]}]`, cut, "in x.sent number 39"},
		{"a value that doubles in size", `<<0>>`, `<<x, x>>`, cut, ""},
		{"a counter that has stopped", `0`, `IF x < 20 THEN x + 1 ELSE x`, cut, ""},
		{"a counter that wraps", `0`, `(x + 1) % 10`, cut, ""},
		{"a flag that is set late", `0`, `IF n = 39 THEN 1 ELSE x`, cut, ""},
		{"a counter in a complete search", `0`, `x + 1`, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			spec := fmt.Sprintf("VARIABLES n, x\nShallow == n <= 40\nInit == n = 0 /\\ x = %s\nNext == n <= 40 /\\ n' = n + 1 /\\ x' = (%s)", c.first, c.next)
			result := load(t, spec, behaviour+"CHECK_DEADLOCK FALSE "+c.config).Check(t.Context(), model.Options{Profile: true})
			if result.Verdict != model.OK {
				t.Fatal(result.Verdict, result.Err)
			}
			got := ""
			if g := result.Profile.Variables[1].Growth; g != nil {
				got = fmt.Sprint(g.Part, " ", g.Measure, " ", g.Latest.Size)
				if g.InSet {
					got = "in " + got
				}
			}
			if got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestProfileIsExactWithAnyNumberOfWorkers(t *testing.T) {
	m := load(t, `VARIABLES flag, x, set
Init == flag \in BOOLEAN /\ x = 0 /\ set = {}
Count == x < 99 /\ x' = x + 1 /\ UNCHANGED <<flag, set>>
Add(i) == x = 0 /\ i \notin set /\ set' = set \cup {i} /\ UNCHANGED <<flag, x>>
Flip == flag' = ~flag /\ UNCHANGED <<x, set>>
Next == Count \/ Flip \/ \E i \in 1..7 : Add(i)`, behaviour)
	want := &model.Profile{
		Initial: 2,
		Actions: []model.ActionProfile{
			{Name: "Count", Distinct: 2 * 128 * 99, Steps: 2 * 128 * 99},
			{Name: "Add", Distinct: 2 * 127, Steps: 2 * 7 * 64},
			{Name: "Flip", Steps: 2 * 128 * 100},
		},
		Variables: []model.VariableProfile{{Name: "set", Values: 128}, {Name: "x", Values: 100}, {Name: "flag", Values: 2}},
	}
	for _, workers := range []int{1, 3} {
		got := m.Check(t.Context(), model.Options{Profile: true, Workers: workers}).Profile
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%d workers: got %+v", workers, got)
		}
	}
}

func TestALimitSamplesALargeSearch(t *testing.T) {
	// Wide states reach the number of values at which sampling starts in little time.
	padding := make([]string, 1100)
	for i := range padding {
		padding[i] = fmt.Sprint("p", i)
	}
	all := strings.Join(padding, ", ")
	m := load(t, "VARIABLES x, y, "+all+`
Init == x = 0 /\ y \in 1..500 /\ `+strings.Join(padding, ` = 0 /\ `)+` = 0
Next == x' = x + 1 /\ UNCHANGED <<y, `+all+">>", behaviour)
	result := m.Check(t.Context(), model.Options{MaxMemory: 200 << 20, Workers: 1})
	if result.Verdict != model.Incomplete || !result.Profile.Sampled {
		t.Fatalf("%s after %d states, with no sample", result.Verdict, result.Distinct)
	}
	y, x := result.Profile.Variables[0], result.Profile.Variables[1]
	if y.Name != "y" || y.Values >= 500 || y.Growth != nil || x.Name != "x" || x.Growth == nil {
		t.Errorf("got %+v and %+v", y, x)
	}
}
