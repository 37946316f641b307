package report_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker/audit"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/browser"
	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/model/tla"
)

func pageOf(t testing.TB, r *report.Report) string {
	t.Helper()
	return filepath.Join(write(t, r), report.PageFile)
}

// The pages of real runs are tested with their commands.
func TestPageInChromium(t *testing.T) {
	b := browser.Start(t)
	for name, test := range map[string]func(*testing.T, *browser.Browser){
		"text stays text":       textStaysText,
		"changed parts":         onlyTheChangedPartIsMarked,
		"culprit":               onlyAChangeToWhatIsReadIsBlamed,
		"unseen characters":     valuesThatDifferNeverLookAlike,
		"early fault":           anEarlyFaultOfALongTraceIsShown,
		"namesakes":             eachShardsFailureHasItsOwnCard,
		"address":               theAddressHoldsTheView,
		"links":                 rowsAndCardsLeadToTheirTraces,
		"screens":               itFitsEveryScreen,
		"many traces":           onlyOneOfManyTracesIsDrawn,
		"large values":          aLargeValueIsDrawnByItsChange,
		"the first release too": releasedReportsOpenAndMerge,
	} {
		t.Run(name, func(t *testing.T) { test(t, b) })
	}
}

func textStaysText(t *testing.T, b *browser.Browser) {
	r := sample()
	r.MadeBy(markup)
	p := b.Open(t, browser.Desktop, pageOf(t, r), "")
	p.Click(".problem a.open")
	p.Shows(".head", "n1 | n2")
	p.Shows("#position", "step 2 of 2")
	p.Shows(".mismatch > :is(.name, .value)", `pc[n1] | expected "idle", the code shows "held"`)
	p.Shows(".row:last-child .value", `"`+markup+`"`)
	p.Shows("#audit b, #repeat", markup+" | "+markup)
	p.Shows("img", "")
	p.Click("#back")
	p.Shows(".current .event", "Take(n1)")
	p.Press("ArrowLeft")
	p.Shows("#action", "Init")
	p.Click(".step:last-child")
	p.Shows("#position", "step 2 of 2")
}

// behaviour returns a report with one trace.
func behaviour(trace *tla.Trace) *report.Report {
	r := &report.Report{}
	r.Checks = []report.Check{{Name: "only", Result: verdict.Fail, Trace: r.AddTrace(report.NewTrace(trace, nil))}}
	return r
}

func onlyTheChangedPartIsMarked(t *testing.T, b *browser.Browser) {
	x, y := tla.ModelValue("x"), tla.ModelValue("y")
	message := func(term int) tla.Value { return tla.Record(map[string]tla.Value{"term": tla.Int(term), "to": x}) }
	p := b.Open(t, browser.Desktop, pageOf(t, behaviour(&tla.Trace{Steps: []tla.Step{
		{State: tla.State{
			"cache": tla.Function(tla.Pair{Key: x, Value: tla.Int(1)}, tla.Pair{Key: y, Value: tla.Int(2)}),
			"log":   tla.Seq(message(1), message(1)),
			"set":   tla.Set(x),
		}},
		{State: tla.State{"cache": tla.Function(tla.Pair{Key: x, Value: tla.Int(1)}), "log": tla.Seq(message(1), message(2)), "set": tla.Set(x, y)}},
	}})), "")
	p.Shows(".changed :is(.name, .edit)", "cache | − (y :> 2) | log | [2].term: 1 → 2 | set | + {y}")
	p.Shows(".changed del", "(y :> 2) | 1")
	p.Shows(".changed ins", "2 | {y}")
	p.Click(".changed summary")
	p.Await(`document.querySelector(".changed pre")`)
	p.Shows(".changed pre", "(x :> 1)")
}

func onlyAChangeToWhatIsReadIsBlamed(t *testing.T, b *browser.Browser) {
	replay := &verdict.Replay{
		Result: verdict.Reproduced, Step: 1, Variables: []string{"a", "ab", "b"},
		Why: &verdict.Explanation{Step: 1, Text: "this is false", Reads: []string{"a[1]", "b[2]"}},
		Steps: []verdict.ReplayStep{
			{Action: "Init", Model: map[string]string{"a": "<<0, 0>>", "ab": "0", "b": "<<0, 0>>"}},
			{Action: "Go", Model: map[string]string{"a": "<<0, 1>>", "ab": "1", "b": "<<0, 1>>"}},
		},
	}
	p := b.Open(t, browser.Desktop, pageOf(t, report.OfChecks(replay.Check("some", "trace"))), "")
	p.Shows(".culprit .name", "b")
	p.Shows(".read .name", "b | a")
	p.Shows("#why", "this is false")
}

func valuesThatDifferNeverLookAlike(t *testing.T, b *browser.Browser) {
	const expected, observed = `"a b"`, "\"a  b\u00a0\u200b\x01\""
	replay := &verdict.Replay{Result: verdict.Diverged, Cause: observed, Steps: []verdict.ReplayStep{{
		Action: "Init", Status: verdict.StepDiverged,
		Model:      map[string]string{"part": "<<1, 2>>", "whole": "<<1, 2>>"},
		Code:       map[string]string{"part": "<<1, ?>>", "whole": "<<1, 2>>"},
		Mismatches: []verdict.Mismatch{{Path: "s", Expected: expected, Observed: observed}},
	}}}
	dir := write(t, report.OfChecks(replay.Check("some", "trace")))
	p := b.Open(t, browser.Desktop, filepath.Join(dir, report.PageFile), "")
	const shown = `a  b\u00a0\u200b\x01`
	for place, text := range map[string]string{
		"the step": p.Eval(`document.querySelector(".mismatch ins").innerText`),
		"the card": p.Eval(`document.querySelector(".problem pre").innerText`),
		"Markdown": read(t, dir, report.MarkdownFile),
		"JUnit":    read(t, dir, report.JUnitFile),
	} {
		if !strings.Contains(text, shown) {
			t.Errorf("%s has %q", place, text)
		}
	}
	p.Shows(".row:not(.mismatch) :is(.name, .seen)", "part | ≈ | whole | ✓")
}

func anEarlyFaultOfALongTraceIsShown(t *testing.T, b *browser.Browser) {
	replay := &verdict.Replay{Result: verdict.Diverged, Step: 3, Steps: make([]verdict.ReplayStep, report.MaxSteps+101)}
	replay.Steps[3].Status = verdict.StepDiverged
	p := b.Open(t, browser.Desktop, pageOf(t, report.OfChecks(replay.Check("some", "trace"))), "")
	p.Shows(".problem a.open, #position, .remark", "Open it at step 3 | step 3 of 600 | Later steps are not shown.")
}

func eachShardsFailureHasItsOwnCard(t *testing.T, b *browser.Browser) {
	shard := func(cause string) verdict.Check {
		return verdict.Check{Name: "same", Result: verdict.Fail, Cause: cause}
	}
	p := b.Open(t, browser.Desktop, pageOf(t, report.OfChecks(shard("one seed"), shard("another seed"))), "")
	p.Click("#checks tr:last-child .detail a")
	p.Await(`document.querySelector("#others .problem").open`)
}

// audited has a masked safeguard with two claims, and one that fails.
func audited() *report.Report {
	row := func(name, property string, with verdict.Outcome, maskers ...string) audit.Safeguard {
		s := audit.Safeguard{System: "lock", Name: name, Property: property, Maskers: maskers, Without: verdict.Reproduced, With: with, Result: with.Result()}
		s.Replays = []*verdict.Replay{locking(s.Without, verdict.StepFollowed), locking(with, verdict.StepLeft)}
		for _, replay := range s.Replays {
			replay.Trace = name + "-" + property + ".itf.json"
			replay.Off = append([]string{name}, maskers...)
			replay.Without = maskers
		}
		s.Replays[0].Without = s.Replays[0].Off
		return s
	}
	masked := row("Lease", "Mutex", verdict.Prevented, "Fence")
	masked.Also = []audit.Safeguard{row("Lease", "Fresh", verdict.Prevented)}
	return report.FromTable(&audit.Table{Safeguards: []audit.Safeguard{masked, row("Fence", "Mutex", verdict.Diverged)}})
}

func rowsAndCardsLeadToTheirTraces(t *testing.T, b *browser.Browser) {
	r := audited()
	r.Add(sample())
	p := b.Open(t, browser.Desktop, pageOf(t, r), "")
	for _, c := range [][2]string{
		{"#audit tr:nth-child(2) td:nth-child(3) a", "lock: Lease-Mutex without Lease, Fence (reproduced)"},
		{"#audit tr:nth-child(2) td:nth-child(4) a", "lock: Lease-Mutex with Lease (Fence taken out) (prevented)"},
		{"#checks b a", "lock: conformance/" + markup + " (diverged)"},
	} {
		p.Click(c[0])
		p.Shows("option:checked", c[1])
		p.Sees("#action")
	}
	p.Shows(".changed .seen", "≠ | ")
	p = b.Open(t, browser.Desktop, pageOf(t, audited()), "#trace=lock/Lease-Fresh+without+Lease")
	p.Shows(".changed .seen", " | ") // the code fits, but did not show these very values
	p = b.Open(t, browser.Desktop, pageOf(t, audited()), "#trace=lock/Lease-Fresh&at=problems")
	p.Shows("#totals", "1 passed · 1 failed · 0 incomplete")
	p.Click(".problem a.open")
	p.Shows("option:checked", "lock: Fence-Mutex (diverged)")
}

func theAddressHoldsTheView(t *testing.T, b *browser.Browser) {
	r := sample()
	twin := r.Traces[0]
	twin.ID = ""
	twin.Result = "prevented"
	r.AddTrace(twin)
	file := pageOf(t, r)
	p := b.Open(t, browser.Desktop, file, "")
	p.Click("#back")
	p.Await(`location.hash.endsWith("&step=1")`)
	first := p.Eval("location.hash")

	p.Click("nav a[href*=coverage]")
	p.Await(`location.hash.includes("trace=")`)
	if got := p.Eval("location.hash"); got != first+"&at=coverage" {
		t.Errorf("the header took the address from %s to %s", first, got)
	}
	p.Eval(`(choose.selectedIndex = 1, choose.onchange())`)
	second := p.Eval("location.hash")
	p.Eval("location.hash = '" + first + "'")
	p.Await(`document.getElementById("position").textContent === "step 1 of 2"`)
	p.Shows("#result", "diverged")

	p = b.Open(t, browser.Desktop, file, second)
	p.Shows("#result, #position", "prevented | step 2 of 2")
	p = b.Open(t, browser.Desktop, file, "#at=lock/histories/slow")
	p.Sees(`[id="lock/histories/slow"] pre`)
	p = b.Open(t, browser.Desktop, file, "#trace=gone&step=x&at=%")
	p.Shows("#result, #position", "diverged | step 2 of 2")
}

func itFitsEveryScreen(t *testing.T, b *browser.Browser) {
	nodes := []tla.Value{tla.ModelValue("first"), tla.ModelValue("second"), tla.ModelValue("third")}
	trace := &tla.Trace{}
	for i := range 30 {
		var views []tla.Pair
		for k, node := range nodes {
			views = append(views, tla.Pair{Key: node, Value: tla.String(strings.Repeat("a long view ", 1+(i+2-k)/3%2))})
		}
		action := tla.Action{Name: "Reconsider", Args: []tla.Arg{{Name: "n", Value: nodes[(i+2)%3]}}}
		trace.Steps = append(trace.Steps, tla.Step{Action: action, State: tla.State{"view": tla.Function(views...)}})
	}
	r := behaviour(trace)
	r.Add(audited())
	r.Add(sample())
	r.MadeBy("lockstep verify " + strings.Repeat("a-long-argument ", 12))
	file := pageOf(t, r)
	for name, screen := range browser.Screens {
		p := b.Open(t, screen, file, "")
		p.Shoot(name + "-top")
		if got := p.Eval("document.documentElement.scrollWidth <= document.documentElement.clientWidth && innerWidth"); got == "false" {
			t.Errorf("%s: the page is wider than the screen", name)
		}
		if isDark := p.Style("body", "background-color") == "rgb(15, 19, 25)"; isDark != (screen.Scheme == "dark") {
			t.Errorf("%s: the page is dark: %t", name, isDark)
		}
		p.Click("nav a[href*=audit]")
		p.Shoot(name + "-tables")
		p.Sees("#audit td:nth-child(4) a")
		p.Click(`#checks a[href^="#trace=/&"]`)
		p.Click("#back")
		p.Click("#back")
		p.Shoot(name + "-trace")
		p.Shows("#action", "Reconsider(third)")
		p.Sees("#back", "#forward", ".current .event", ".head:nth-child(3)", ".changed .value")
		if p.Eval(`document.querySelector(".changed .value").offsetWidth > 300`) != "true" {
			t.Errorf("%s: a value has too little room", name)
		}
	}
}

func releasedReportsOpenAndMerge(t *testing.T, b *browser.Browser) {
	const released = "testdata/released/"
	merged, err := report.Read(released+"audit", released+"conform", released+"validate", write(t, sample()))
	if err != nil || len(merged.Traces) != 9 {
		t.Fatalf("%+v, %v", merged, err)
	}
	p := b.Open(t, browser.Desktop, pageOf(t, merged), "#at=Count/conformance/every+transition")
	p.Shows("#totals", "5 passed · 3 failed · 1 incomplete")
	p.Shows("#coverage table:first-child td", "Add | unknown | at least 1 | Clear | unknown | unknown")
	p.Click(`[id="Count/conformance/every transition"] a.open`)
	p.Shows(".mismatch .value, #position", "step 3 of 3 | expected 3, the code shows 9")
	p.Click("#audit tr:nth-child(2) td:nth-child(4) a")
	p.Shows("#result, .step.avoided .event", "prevented | Start(b)")
}
