//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/lockstep/lockstep/internal/browser"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/toytest"
)

// reader runs commands, and reads their pages.
type reader struct {
	*toyShell
	browser *browser.Browser
}

func TestPagesOfRealRunsInChromium(t *testing.T) {
	b := browser.Start(t)
	for name, test := range map[string]func(reader){
		"check":     checkShowsItsCounterexample,
		"liveness":  aLoopIsBlamedWhereItMissesItsGoal,
		"verify":    aFailureLeadsToItsStepAndItsCommand,
		"replay":    correctCodeEscapesALoopInGreen,
		"conform":   aDriversFailureCanBeRepeated,
		"validate":  aLongLogShowsItsLastLines,
		"linearize": thePictureMarksTheNamedOperation,
	} {
		t.Run(name, func(t *testing.T) { test(reader{newToyShell(t, "sound"), b}) })
	}
}

func (r reader) write(name, text string) {
	r.Helper()
	if err := os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600); err != nil {
		r.Fatal(err)
	}
}

func (r reader) open(screen browser.Screen, fragment string) browser.Page {
	r.Helper()
	return r.browser.Open(r.T, screen, filepath.Join(r.dir, "page/index.html"), fragment)
}

// repeat runs a command of a page's, which must fail with these words.
func (r reader) repeat(command string, words ...string) {
	r.Helper()
	args, err := shellquote.Split(command)
	if err != nil || len(args) == 0 || args[0] != "lockstep" {
		r.Fatalf("%q is no command: %v", command, err)
	}
	r.wait(r.startWith(args[1:]), 1, words...)
}

const doors = `---- MODULE Doors ----
EXTENDS Naturals
VARIABLES open, uses, noise
Init == open = [d \in {"a", "b"} |-> FALSE] /\ uses = [d \in {"a", "b"} |-> 0] /\ noise = 0
Push(d) == open' = [open EXCEPT ![d] = ~@] /\ uses' = [uses EXCEPT ![d] = @ + 1] /\ noise' = 1 - noise
Creak == noise' = 1 - noise /\ UNCHANGED <<open, uses>>
Next == Creak \/ \E d \in {"a", "b"} : Push(d)
Sound == \A d \in {"b"} : open[d] => uses[d] < 3
====`

func checkShowsItsCounterexample(r reader) {
	r.write("Doors.tla", doors)
	r.write("Doors.cfg", "INIT Init NEXT Next INVARIANT Sound")
	r.run(1, "check Doors.tla --report page --trace-out trace.json")
	p := r.open(browser.Desktop, "")
	p.Shows(".saved", "trace.json")
	r.repeat(p.Text(".problem .command"), "Sound is violated")
	p.Click(".problem a.open")
	p.Shoot("counterexample")
	p.Shows("#position", "step 3 of 3")
	p.Shows(".culprit .name", "open.b | uses.b")
	p.Shows(".changed:not(.read) .name", "noise")
	toytest.Contains(r.T, p.Text("#why"), "| uses[d] < 3", `for d = "b"`, "where uses[d] = 3")
}

func aLoopIsBlamedWhereItMissesItsGoal(r reader) {
	r.write("Ring.tla", "---- MODULE Ring ----\nEXTENDS Naturals\nVARIABLE n\nSpec == n = 0 /\\ [][n' = 1 + (n % 3)]_n /\\ WF_n(n' = 1 + (n % 3))\nCalm == <>[](n # 2)\n====")
	r.write("Ring.cfg", "SPECIFICATION Spec PROPERTY Calm")
	r.run(1, "check Ring.tla --report page", "does not hold after step 2")
	r.open(browser.Desktop, "").Shows(".step.wrong .index, .culprit .value", "2 | 1 → 2")
}

func aFailureLeadsToItsStepAndItsCommand(r reader) {
	r.code = "unlocked"
	out := r.run(1, "verify --report page")
	for name, screen := range browser.Screens {
		p := r.open(screen, "")
		p.Shoot(name)
		p.Sees(".problem .command", ".problem .saved")
	}
	p := r.open(browser.Desktop, "")
	toytest.Contains(r.T, out, strings.ReplaceAll(p.Text("#totals"), " ·", ","), "FAIL "+p.Text(".problem[open] b"))
	toytest.Contains(r.T, p.Text(".problem[open] .saved"), "out/toy/conformance/Counter/trace.itf.json")
	r.repeat(p.Text(".problem[open] .command"), "0 passed, 1 failed")
	p.Click(".problem a.open")
	p.Shows("#position, .mismatch .value", `step 2 of 2 | expected "waiting", the code shows "reading"`)
}

func correctCodeEscapesALoopInGreen(r reader) {
	r.run(0, "replay "+toy.Dir+"/traces/UnlockOnError.itf.json --report page")
	p := r.open(browser.Desktop, "")
	p.Click(".step:last-child")
	p.Shoot("escape")
	p.Shows(".step.avoided:last-child .event", "(left alone)")
	p.Shows(".step.wrong", "")
	toytest.Contains(r.T, p.Text(".changed ins"), `"done"`)
	toytest.Contains(r.T, p.Text(".legend"), "green the code avoids the counterexample")
	if note, pass := p.Style("#note", "color"), p.Style("h1 .badge", "color"); note != pass {
		r.Errorf("the step is %s, and a pass %s", note, pass)
	}
}

func aDriversFailureCanBeRepeated(r reader) {
	r.write("Count.tla", "---- MODULE Count ----\nEXTENDS Naturals\nVARIABLE n\nAdd == n < 3 /\\ n' = n + 1\nClear == n = 3 /\\ n' = 0\nInit == n = 0\nNext == Add \\/ Clear\n====")
	r.write("Count.cfg", "INIT Init NEXT Next")
	r.write("driver.sh", `while read -r request; do case $request in *Add*) n=$((2 * n + 1)) ;; *) n=0 ;; esac; echo "{\"state\":{\"n\":$n}}"; done`)
	r.wait(r.startWith([]string{"conform", "Count.tla", "--driver", "sh driver.sh", "--report", "page"}), 1)
	p := r.open(browser.Desktop, "")
	p.Shows("#coverage td", "Add | at least 2 | Clear | unknown")
	p.Shows(".saved, #file", "out/Count.itf.json | out/Count.itf.json")
	r.repeat(p.Text(".problem .command"), "the code shows 3")
	r.repeat(p.Text("#repeat"), "the code shows 3")
}

func aLongLogShowsItsLastLines(r reader) {
	r.write("Doors.tla", doors)
	r.write("Doors.cfg", "INIT Init NEXT Next")
	pushes := strings.Repeat(`{"action":"Push","args":{"d":"a"}}`+"\n"+`{"action":"Push","args":{"d":"b"}}`+"\n", 30)
	r.write("good.jsonl", pushes)
	r.write("bad.jsonl", pushes+`{"action":"Push","args":{"d":"a"},"state":{"noise":7}}`)
	r.run(0, "validate Doors.tla good.jsonl --unlogged Creak --report page")
	r.open(browser.Desktop, "").Shows("#coverage td", "Creak | unknown | Push | 60")
	r.run(0, "validate Doors.tla good.jsonl --report page")
	r.open(browser.Desktop, "").Shows("#coverage td", "Creak | never | Push | 60")

	r.run(1, "validate Doors.tla bad.jsonl --report page")
	p := r.open(browser.Desktop, "#at=traces")
	p.Shoot("log")
	p.Shows(".remark, #position", "line 61 | Earlier steps are not shown.")
	p.Shows(".remark + .step :is(.index, .event)", `line 32 | Push("b")`)
	if event, lane := p.Style(".remark + .step .event", "grid-column"), p.Style(".head:nth-child(2)", "grid-column"); event != lane {
		r.Errorf("the first step is in the column %s, and its node in %s", event, lane)
	}
}

func thePictureMarksTheNamedOperation(r reader) {
	event := func(process, kind, f, value string) string {
		return `{"process":` + process + `,"type":"` + kind + `","f":"` + f + `","value":` + value + "}\n"
	}
	write := func(process, value string) string {
		return event(process, "invoke", "write", value) + event(process, "ok", "write", value)
	}
	readOne := func(process string) string {
		return event(process, "invoke", "read", "null") + event(process, "ok", "read", "1")
	}
	const markup = `"</div><img src=x>"`
	r.write("h.jsonl", strings.Repeat(write("7", "1")+readOne("3"), 30)+
		event("5", "invoke", "write", "4")+write("7", markup)+readOne("9")+readOne("3"))
	r.run(1, "linearize --model register h.jsonl --html page", "explains this one:\n    lines 124-125     process 9: read -> 1")
	for name, screen := range browser.Screens {
		p := r.browser.Open(r.T, screen, filepath.Join(r.dir, "page/h.jsonl.html"), "")
		p.Await(`document.activeElement.id === "faulty"`)
		p.Shoot(name)
		p.Sees("#named", "#faulty")
		p.Shows("#named", "lines 124-125, process 9: read -> 1")
		p.Shows("#time .faulty :is(.deed, small)", "read -> 1 | lines 124-125")
		p.Shows(".head:nth-child("+p.Style("#faulty", "grid-column-start")+")", "process 9")
		p.Shows(":nth-last-child(2).ordered .state", "content = "+markup)
		p.Eval(`time.scrollTo(0, 0)`)
		p.Click(`a[href="#faulty"]`)
		p.Sees("#faulty")
	}
}
