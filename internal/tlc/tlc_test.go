package tlc

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model"
)

func TestParse(t *testing.T) {
	const counts = "Progress(3): 9 states generated, 4 distinct states found\n1,146 states generated, 1,288 distinct states found, 0 states left on queue.\n"
	const trace = "State 1: <Initial predicate>\nx = 0\n\nState 2: <Next line 5, col 9>\nx = 1\n\nState 3: Stuttering\n"
	for output, want := range map[string]Result{
		"Model checking completed. No error has been found.\r\n":                                          {Verdict: model.OK},
		"Error: Invariant Safe is violated.\n" + trace:                                                    {Verdict: model.Invariant, Violated: "Safe", TraceLength: 2},
		"Error: Invariant Safe is violated by the initial state:\n":                                       {Verdict: model.Invariant, Violated: "Safe", TraceLength: 1},
		"Error: Action property Grows is violated.\n" + trace:                                             {Verdict: model.Property, Violated: "Grows", TraceLength: 2},
		"Error: Temporal properties were violated.\n" + trace:                                             {Verdict: model.Property, TraceLength: 2},
		"Error: Temporal property Ends was violated.\n" + trace:                                           {Verdict: model.Property, Violated: "Ends", TraceLength: 2},
		"Error: Deadlock reached.\n" + trace:                                                              {Verdict: model.Deadlock, TraceLength: 2},
		"Error: Assumption line 3, col 8 of module M is false.\n":                                         {Verdict: model.Assumption},
		"Error: The first argument of Assert evaluated to FALSE; x\n":                                     {Verdict: model.Assertion},
		"Model checking completed. No error has been found.\nError: Evaluating postcondition P failed.\n": {Verdict: model.Error},
	} {
		got, err := Parse([]byte(output + counts))
		got.Message, want.Distinct = "", 1288
		if err != nil || got != want {
			t.Errorf("%q: got %+v, %v; want %+v", output, got, err, want)
		}
	}
}

func TestOutputWithoutVerdictIsAnError(t *testing.T) {
	for output, want := range map[string]string{"": "printed nothing", "sh: java: not found\n": "java: not found"} {
		if _, err := Parse([]byte(output)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", output, err, want)
		}
	}
}
