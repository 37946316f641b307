package report_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/browser"
	"github.com/lockstep/lockstep/internal/report"
	"github.com/lockstep/lockstep/model/tla"
)

// manyTraces has 500 failures, each with 20 steps of 40 rows.
func manyTraces() *report.Report {
	trace := &tla.Trace{}
	for i := range 20 {
		state := tla.State{}
		for k := range 40 {
			state[fmt.Sprint("variable", k)] = tla.Record(map[string]tla.Value{"count": tla.Int((i + k) / 8)})
		}
		trace.Steps = append(trace.Steps, tla.Step{Action: tla.Action{Name: "Tick"}, State: state})
	}
	laidOut := report.NewTrace(trace, nil)
	r := &report.Report{}
	for i := range 500 {
		laidOut.Name = fmt.Sprint("trace", i)
		r.Checks = append(r.Checks, report.Check{Name: laidOut.Name, Result: verdict.Fail, Detail: "it failed", Trace: r.AddTrace(laidOut)})
	}
	return r
}

// largeValues has a set and a queue of 10,000 members, of which each step replaces one.
func largeValues(steps int) *report.Report {
	var numbers []tla.Value
	for i := range 10_000 + steps {
		numbers = append(numbers, tla.Int(i))
	}
	trace := &tla.Trace{}
	for i := range steps + 1 {
		members := numbers[i:][:10_000]
		trace.Steps = append(trace.Steps, tla.Step{Action: tla.Action{Name: "Slide"}, State: tla.State{"queue": tla.Seq(members...), "set": tla.Set(members...)}})
	}
	return behaviour(trace)
}

// The tests hold the page to drawing little. BenchmarkPage times it.

func onlyOneOfManyTracesIsDrawn(t *testing.T, b *browser.Browser) {
	p := b.Open(t, browser.Desktop, pageOf(t, manyTraces()), "#trace=/trace499&step=7")
	p.Click("#forward")
	p.Shows("option:checked, #position", ": trace499 | step 8 of 19")
	if got := p.Eval(`[choose.length, document.querySelectorAll(".step, .row").length]`); got != "500,60" {
		t.Errorf("traces, and rows drawn: %s", got)
	}
}

func aLargeValueIsDrawnByItsChange(t *testing.T, b *browser.Browser) {
	file := pageOf(t, largeValues(40))
	if info, err := os.Stat(file); err != nil || info.Size() > 3<<20 {
		t.Errorf("the page is too large: %+v, %v", info, err)
	}
	p := b.Open(t, browser.Desktop, file, "#at=traces")
	p.Shows(".edit", "− <<39>> | + <<10039>> | + {10039} | − {39}")
	if drawn := len(p.Text("#state")); drawn > 200 {
		t.Errorf("%d characters are drawn", drawn)
	}
	p.Click(".changed summary")
	p.Await(`document.querySelector(".changed pre")?.textContent.endsWith("10039>>")`)
}

// BenchmarkPage reports the processor time that Chromium takes to open a page, and to draw another step.
func BenchmarkPage(b *testing.B) {
	chromium := browser.Start(b)
	for name, r := range map[string]*report.Report{"500 traces": manyTraces(), "10,000 members": largeValues(200)} {
		file := pageOf(b, r)
		b.Run(name, func(b *testing.B) {
			var opening, stepping time.Duration
			for b.Loop() {
				p := chromium.Open(b, browser.Desktop, file, "#at=traces")
				p.Drawn()
				opened := p.Work()
				p.Click("#back")
				opening += opened
				stepping += p.Work() - opened
			}
			b.ReportMetric(1000*opening.Seconds()/float64(b.N), "ms/open")
			b.ReportMetric(1000*stepping.Seconds()/float64(b.N), "ms/step")
		})
	}
}
