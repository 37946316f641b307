package verdict_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/toy/toytest"
	"github.com/lockstep/lockstep/model/tla"
)

// failing returns a check whose trace changes five variables in each step, and diverges in its last.
func failing(name string, steps int) verdict.Check {
	trace := &tla.Trace{Variables: []string{"a", "b", "c", "d", "e"}}
	for i := range steps + 1 {
		state := tla.State{}
		for _, variable := range trace.Variables {
			state[variable] = tla.Int(i)
		}
		trace.Steps = append(trace.Steps, tla.Step{Action: tla.Action{Name: "Tick"}, State: state})
	}
	replay := behaviour.Describe(trace)
	replay.Result = verdict.Diverged
	replay.Steps[steps].Status = verdict.StepDiverged
	replay.Steps[steps].Mismatches = []verdict.Mismatch{{Path: "a", Expected: "1", Observed: "2"}}
	return verdict.Check{
		System: "clock", Stage: verdict.StageConformance, Name: name, Result: verdict.Fail, Replay: replay,
		Cause: name + " went wrong", Saved: []string{"out/" + name}, Repeat: "again " + name,
	}
}

func TestOneBugTakesAtMost100Lines(t *testing.T) {
	for _, steps := range []int{3, 30, 3000} {
		checks := verdict.Checks{{System: "clock", Name: "all", Result: verdict.Incomplete, Cause: "not known"}}
		for i := range 40 {
			checks = append(checks, failing(fmt.Sprint("long", i), steps+1))
		}
		short := failing("short", steps)
		short.Cause += strings.Repeat("\nand more", steps)
		checks = append(checks, short)
		review := &verdict.Review{Result: verdict.Fail, Breaks: checks[1:], Open: checks[:1]}
		for _, text := range []string{checks.Failures(), review.String()} {
			toytest.Contains(t, text, "clock/conformance/short\nstep", "! a: expected 1, observed 2", "short went wrong", "repeat: again short", "long0: long0 went wrong")
			if lines := strings.Count(text, "\n"); lines > 100 || strings.Count(text, "diverged") != 1 {
				t.Errorf("%d lines:\n%s", lines, text)
			}
		}
		if whole := short.Failure(); strings.Count(whole, "Tick") != steps || strings.Count(whole, "and more") != steps {
			t.Errorf("the saved failure is not whole:\n%s", whole)
		}
	}
}

func TestEachSystemShowsItsOwnFailure(t *testing.T) {
	other := failing("other", 5)
	other.System = "calendar"
	toytest.Contains(t, verdict.Checks{failing("one", 2), other}.Failures(), "repeat: again one", "repeat: again other")
}

func TestAListedCauseIsAWholeThoughtAndSafeToPrint(t *testing.T) {
	c := verdict.Check{Result: verdict.Fail, Cause: "no order explains this one:\n  lines 3-4   get \"a\x00\x1b[2J\"\nan order"}
	text := (&verdict.Review{Breaks: verdict.Checks{c}}).String()
	toytest.Contains(t, text, `: no order explains this one: lines 3-4 get "a\x00\x1b[2J"`+"\n")
	if strings.ContainsAny(text, "\x00\x1b") {
		t.Errorf("a control character was printed: %q", text)
	}
}

func TestTableKeepsWhatDiffersInLongValues(t *testing.T) {
	set := func(last int) tla.Value {
		members := []tla.Value{tla.Int(last)}
		for i := range 500 {
			members = append(members, tla.Int(i))
		}
		return tla.Set(members...)
	}
	c := failing("long", 2)
	c.Replay.Steps[1].Action = "Send(" + strings.Repeat("m", 120) + ")"
	c.Replay.Steps[2].Mismatches = behaviour.Mismatches([]diff.Difference{{Path: "msgs", Old: set(700), New: set(800)}})
	toytest.Contains(t, c.Replay.Table(), "! msgs: extra {800}; missing {700}\n", "\n   2  Tick    diverged  a: 1 -> 2\n", "mmm)\n              model     a: 0 -> 1\n")
}

func TestAReviewNamesEveryWeakeningWithin100Lines(t *testing.T) {
	var checks, undecided verdict.Checks
	for i := range 30 {
		checks = append(checks, failing(fmt.Sprint("check", i), 30))
		undecided = append(undecided, verdict.Check{Name: fmt.Sprint("slow", i), Result: verdict.Incomplete})
	}
	weakening := verdict.Check{Stage: verdict.StageJudge, Name: "Mutex", Result: verdict.Fail, Cause: "the property was dropped"}
	review := &verdict.Review{Fixes: checks, Breaks: append(checks[:30:30], weakening), Open: append(undecided, checks...)}
	text := review.String()
	toytest.Contains(t, text, "the property was dropped")
	if lines := strings.Count(text, "\n"); lines > 100 {
		t.Errorf("%d lines:\n%s", lines, text)
	}
}

func TestALongCauseKeepsItsPreemptionsAndItsDifference(t *testing.T) {
	steps := strings.Repeat("\n  goroutine 1  Mutex.Lock", 60)
	c := verdict.Check{Result: verdict.Fail}
	c.Cause = "step 1, Send(" + strings.Repeat("m", 900) + "): n: the code shows 2" + steps + "\n> goroutine 4  preempted" + steps
	toytest.Contains(t, c.ShortFailure(), "step 1, Send(m", "n: the code shows 2\n", "> goroutine 4  preempted\n")
	toytest.Contains(t, c.BriefCause(), "n: the code shows 2")
}
