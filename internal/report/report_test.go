package report_test

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/model/tla"
)

const markup = "</script><img src=x>|`` @all ]]>"

// locking is a replay whose last step differs from its trace.
func locking(result verdict.Outcome, last verdict.StepStatus) *verdict.Replay {
	state := func(a, b string) map[string]string {
		return map[string]string{"pc": `(n1 :> "` + a + `" @@ n2 :> "` + b + `")`, "text": `"` + markup + `"`}
	}
	by := func(node string) []verdict.Argument { return []verdict.Argument{{Name: "n", Value: node}} }
	return &verdict.Replay{System: "lock", Result: result, Step: 2, Variables: []string{"pc", "text"}, Steps: []verdict.ReplayStep{
		{Action: "Init", Status: verdict.StepFollowed, Model: state("idle", "idle")},
		{Action: "Take(n1)", Args: by("n1"), Status: verdict.StepFollowed, Model: state("held", "idle")},
		{
			Action: "Take(n2)", Args: by("n2"), Status: last, Model: state("idle", "held"),
			Code:       map[string]string{"pc": `(n1 :> "held" @@ n2 :> ?)`},
			Mismatches: []verdict.Mismatch{{Path: "pc[n1]", Expected: `"idle"`, Observed: `"held"`}},
		},
	}}
}

func sample() *report.Report {
	r := report.FromChecks(&verdict.Report{Result: verdict.Fail, Checks: []verdict.Check{
		{System: "lock", Stage: verdict.StageModel, Name: "small", Result: verdict.Pass,
			Coverage: []verdict.ActionCount{{Action: "Take", Steps: 4}, {Action: "Drop"}}},
		{System: "lock", Stage: verdict.StageHistories, Name: "slow", Result: verdict.Incomplete, Cause: "timed out"},
		{System: "lock", Stage: verdict.StageConformance, Name: markup, Result: verdict.Fail, Cause: "```\n" + markup + "\x1b",
			Replay: locking(verdict.Diverged, verdict.StepDiverged)},
	}})
	r.Safeguards = []report.Safeguard{{System: "lock", Name: markup, Property: "Mutex", Without: "reproduced", With: "prevented", Result: verdict.Pass}}
	return r
}

func write(t testing.TB, r *report.Report) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "report")
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func read(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestLanesAndRows(t *testing.T) {
	trace := sample().Traces[0]
	last := trace.Steps[2]
	if !slices.Equal(trace.Lanes, []string{"n1", "n2"}) || last.Lane != "n2" || !slices.Equal(last.Affects, []int{0}) {
		t.Errorf("lanes %v, last step %+v", trace.Lanes, last)
	}
	want := []report.Row{{Name: "pc[n1]", Model: `"idle"`, Code: `"held"`, Differs: true}, {Name: "pc[n2]", Model: `"held"`}}
	if !slices.Equal(last.Rows[:2], want) {
		t.Errorf("rows %+v", last.Rows)
	}
}

func TestNumberedNodesGetRowsOfTheirOwn(t *testing.T) {
	view := func(last int) tla.State {
		return tla.State{"view": tla.Seq(tla.Seq(tla.Int(0), tla.Int(0)), tla.Seq(tla.Int(0), tla.Int(last)))}
	}
	learn := tla.Action{Name: "Learn", Args: []tla.Arg{{Name: "n", Value: tla.Int(2)}}}
	step := report.NewTrace(&tla.Trace{Steps: []tla.Step{{State: view(0)}, {Action: learn, State: view(7)}}}, nil).Steps[1]
	if step.Lane != "2" || len(step.Rows) != 4 || step.Rows[3] != (report.Row{Name: "view[2][2]", Model: "7"}) {
		t.Errorf("%+v", step)
	}
}

func TestJUnitShowsIncompleteAsAnError(t *testing.T) {
	var suites struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
			Error   string `xml:"error"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal([]byte(read(t, write(t, sample()), report.JUnitFile)), &suites); err != nil {
		t.Fatal(err)
	}
	if suites.Tests != 4 || suites.Failures != 1 || suites.Errors != 1 || suites.Cases[1].Error != "timed out" ||
		suites.Cases[2].Name != markup || !strings.Contains(suites.Cases[2].Failure, markup) {
		t.Errorf("%+v", suites)
	}
}

func TestMarkdownKeepsTextInCode(t *testing.T) {
	got := read(t, write(t, sample()), report.MarkdownFile)
	for _, want := range []string{
		"## Lockstep: fail\n\n2 passed, 1 failed, 1 incomplete.",
		"\n````\n```\n" + markup + "\\x1b\n````\n",
		"| ``` </script><img src=x>\\|`` @all ]]> ``` | `Mutex` |",
		"Never taken in `lock`: `Drop`",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestMerge(t *testing.T) {
	passing := write(t, &report.Report{Checks: []report.Check{{Name: "a", Result: verdict.Pass}}})
	for want, dirs := range map[verdict.Result][]string{
		verdict.Pass:       {passing, passing},
		verdict.Fail:       {passing, write(t, sample())},
		verdict.Incomplete: {passing, write(t, &report.Report{})},
	} {
		if merged, err := report.Read(dirs...); err != nil || merged.Result() != want {
			t.Errorf("want %s, got %+v, %v", want, merged, err)
		}
	}
}

func TestBadShards(t *testing.T) {
	if _, err := report.Read(t.TempDir()); err == nil {
		t.Error("a folder with no report was accepted")
	}
	for text, want := range map[string]string{`{"version":2}`: "version 2", `{"version":1,"checks":[`: "not a whole report", `{}`: "no version"} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, report.DataFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := report.Read(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestMergeListsASharedTraceOnce(t *testing.T) {
	other := report.OfChecks(verdict.Check{System: "lock", Stage: verdict.StageConformance, Name: markup, Result: verdict.Fail, Replay: locking(verdict.Diverged, verdict.StepLeft)})
	merged, err := report.Read(write(t, sample()), write(t, sample()), write(t, other))
	if err != nil || len(merged.Traces) != 2 || merged.Traces[0].Name != merged.Traces[1].Name {
		t.Errorf("want two traces with one name, got %+v, %v", merged, err)
	}
}

func TestACountIsNeverOnlyIfNothingWasMissed(t *testing.T) {
	never := verdict.Check{System: "lock", Stage: verdict.StageConformance, Name: "Tour", Result: verdict.Pass, Coverage: []verdict.ActionCount{{Action: "Drop"}}}
	with := func(count verdict.ActionCount) verdict.Check {
		other := never
		other.Coverage = []verdict.ActionCount{count}
		return other
	}
	for name, c := range map[string]struct {
		other verdict.Check
		want  bool
	}{
		"counted in full":       {never, true},
		"cut short":             {with(verdict.ActionCount{Action: "Drop", Partial: true}), false},
		"internal":              {with(verdict.ActionCount{Action: "Drop", Unseen: true}), false},
		"a crash, with no rows": {verdict.Check{System: "lock", Stage: verdict.StageConformance, Result: verdict.Fail}, false},
	} {
		dir := write(t, report.OfChecks(never, c.other))
		inPage := strings.Contains(read(t, dir, report.PageFile), ">never<")
		if inSummary := strings.Contains(read(t, dir, report.MarkdownFile), "Never taken"); inPage != c.want || inSummary != c.want {
			t.Errorf("%s: never on the page %t, in the summary %t", name, inPage, inSummary)
		}
	}
}

func TestAReviewIsCountedAsTheTerminalCountsIt(t *testing.T) {
	review := &verdict.Review{
		Result: verdict.Fail, Passed: 40,
		Fixes: verdict.Checks{{Name: "a", Result: verdict.Pass}}, Breaks: verdict.Checks{{Name: "b", Result: verdict.Fail}},
	}
	if got := read(t, write(t, report.FromReview(review)), report.MarkdownFile); !strings.Contains(got, "40 passed, 1 failed, 0 incomplete") {
		t.Error(got)
	}
}
