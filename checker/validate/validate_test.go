package validate_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker/validate"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

const doors = `---- MODULE Doors ----
EXTENDS Naturals, FiniteSets
CONSTANT Names
VARIABLES open, count, clock
Init == open = {} /\ count = 0 /\ clock = 0
Open(d) == /\ d \notin open
           /\ open' = open \cup {d}
           /\ count' = count + 1
           /\ UNCHANGED clock
CloseAll(ds) == ds # {} /\ open' = open \ ds /\ UNCHANGED <<count, clock>>
Tick == clock' = clock + 1 /\ UNCHANGED <<open, count>>
Next == Tick \/ (\E d \in Names : Open(d)) \/ \E ds \in SUBSET open : CloseAll(ds)
NotAll == open # Names
NoC == Cardinality(open) # 1 \/ \A d \in open : d # CHOOSE e \in Names : TRUE
OneByOne == [][Cardinality(open \ open') <= 1]_open
====`

func load(t testing.TB, checks string) *model.Model {
	t.Helper()
	m, err := model.Load(model.Source{
		FS: fstest.MapFS{"Doors.tla": {Data: []byte(doors)}}, Spec: "Doors.tla",
		ConfigText: "CONSTANT Names = {a, b, c}\nINIT Init\nNEXT Next\n" + checks,
	})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestVerdicts(t *testing.T) {
	const openA, openB, openAny = `{"action":"Open","args":{"d":"a"}}` + "\n", `{"action":"Open","args":{"d":"b"}}` + "\n", `{"action":"Open"}` + "\n"
	ticks := validate.Options{Unlogged: []string{"Tick"}, MaxUnlogged: 3}
	for _, c := range []struct {
		name, checks, log string
		options           validate.Options
		want              []string // the verdict and line, then parts of the cause and notes
	}{
		{name: "arguments filled in", log: openAny + `{"state":{"open":["b","c"]}}` + "\n" + `{"action":"CloseAll","args":{"ds":["c","b"]}}`, want: []string{"conforms 3", "never shows count, clock"}},
		{name: "stuttering", log: `{"state":{"open":[],"count":0,"clock":0},"time":"noon"}`, want: []string{"conforms 1", "ignored: time"}},
		{name: "saved on Windows", log: "\ufeff\r\n" + strings.ReplaceAll(openA+"\n"+openA, "\n", "\r\n"), want: []string{"diverged 4"}},
		{name: "guard", log: openA + openA, want: []string{"diverged 2", "Open(a) cannot happen", "Doors.tla:6:", `d \notin open`, "Open(b)"}},
		{name: "value", log: `{"action":"Open","state":{"open":["a"],"count":2}}`, want: []string{"diverged 1", "count' = count + 1", "count: expected 1, observed 2"}},
		{name: "a named action does not stutter", log: `{"action":"Tick","state":{"clock":0}}`, want: []string{"diverged 1"}},
		{name: "arguments alone", log: openA + `{"args":{"d":"a"}}`, want: []string{"diverged 2"}},
		{name: "a value outside the model", log: `{"action":"Open","args":{"d":"z"}}`, want: []string{"diverged 1"}},
		{name: "a missing line", log: `{"action":"Open","state":{"clock":2}}`, want: []string{"diverged 1"}},
		{name: "unlogged", log: `{"action":"Open","state":{"clock":2}}`, options: ticks, want: []string{"conforms 1"}},
		{name: "unlogged past the limit", log: `{"action":"Open","state":{"clock":4}}`, options: ticks, want: []string{"incomplete 1", "up to 3 unlogged"}},
		{name: "unlogged and wrong", log: `{"action":"Tick","state":{"clock":2}}`, options: validate.Options{Unlogged: []string{"CloseAll"}}, want: []string{"diverged 1"}},
		{name: "invariant", checks: "INVARIANT NotAll", log: openAny + openAny + openAny + openA, want: []string{"invariant 3", "NotAll is violated"}},
		{name: "invariant in doubt", checks: "INVARIANT NoC", log: openAny, want: []string{"conforms 1", "cannot rule out that NoC"}},
		{name: "invariant shown later", checks: "INVARIANT NoC", log: openAny + `{"action":"Open","args":{"d":"b"},"state":{"open":["a","b"]}}`, want: []string{"invariant 2", "line 1: NoC"}},
		{name: "invariant between lines", checks: "INVARIANT NotAll", log: `{"action":"CloseAll","args":{"ds":["a","b","c"]}}`, options: validate.Options{Unlogged: []string{"Open"}}, want: []string{"invariant 1"}},
		{name: "action property", checks: "PROPERTY OneByOne", log: openA + openB + `{"state":{"open":[]}}`, want: []string{"invariant 3", "OneByOne"}},
		{name: "too many states", log: openAny, options: validate.Options{MaxStates: 2}, want: []string{"incomplete 1", "more than 2 states"}},
		{name: "empty", log: "\n\n", want: []string{"incomplete 0", "empty"}},
		{name: "says nothing", log: "{}\n{\"state\":{}}", want: []string{"incomplete 2", "nothing was checked"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, err := validate.Log(t.Context(), load(t, c.checks), strings.NewReader(c.log), c.options)
			if err != nil {
				t.Fatal(err)
			}
			got := fmt.Sprintln(r.Verdict, r.Line, r.Cause, r.Notes)
			for _, want := range c.want {
				if !strings.Contains(got, want) {
					t.Errorf("no %q in: %s", want, got)
				}
			}
		})
	}
}

func TestBadLines(t *testing.T) {
	m := load(t, "")
	for line, want := range map[string]string{
		`{"action":"Opne"}`:                    "the nearest is Open",
		`{"action":"Init"}`:                    "starts after Init",
		`{"action":7}`:                         "must be a string",
		`{"action":"Open","args":{"e":1}}`:     "no parameter of Open; the nearest is d",
		`{"action":"Open","args":["a"]}`:       "must be an object",
		`{"state":{"cuont":1}}`:                "the nearest is count",
		`{"state":{"count":0.5}}`:              "count: 0.5 is not",
		`{"action":"Tick","State":{"x":1}}`:    `the nearest is "state"`,
		`{"action":"Tick","count":7}`:          `"count" belongs in "state"`,
		`{"action":"Open","d":"b"}`:            `"d" belongs in "args"`,
		`{"action":"Tick","staet":{}}`:         `the nearest is "state"`,
		`{"action":"Tick","vars":{"count":7}}`: `"count", which stands in "vars", belongs in "state"`,
		`{"action":"Open","params":{"d":"b"}}`: `"d", which stands in "params", belongs in "args"`,
		`{"error":"lost"}`:                     "has none of",
		`{"action":"Ti`:                        "cut short",
		`[1]`:                                  "expected an object",
	} {
		_, err := validate.Log(t.Context(), m, strings.NewReader("{}\n"+line), validate.Options{})
		if got := fmt.Sprint(err); !strings.HasPrefix(got, "line 2: ") || !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestInterruptWhileWaitingForALine(t *testing.T) {
	reader, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(writer, `{"action":"Tick"}`+"\n")
		cancel()
	}()
	if r, err := validate.Log(ctx, load(t, ""), reader, validate.Options{}); err != nil || r.Verdict != validate.Incomplete {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestAnyPartOfAWalkConformsAndASpoiltOneDoesNot(t *testing.T) {
	m := load(t, "")
	x, err := m.NewMachine()
	if err != nil {
		t.Fatal(err)
	}
	initial, _ := x.Init()
	rapid.Check(t, func(r *rapid.T) {
		state, lines := initial[0], []string{}
		for range rapid.IntRange(0, 12).Draw(r, "length") {
			steps, _ := x.Next(state)
			step := rapid.SampledFrom(steps).Draw(r, "step")
			state = step.To
			var shown []string
			for i, name := range m.Variables() {
				if rapid.Bool().Draw(r, name) {
					shown = append(shown, fmt.Sprintf("%q:%s", name, itf.AppendPlain(nil, x.Value(x.Ref(state, i)))))
				}
			}
			action := rapid.SampledFrom([]string{"null", `"` + x.Action(step.Label).Name + `"`}).Draw(r, "action")
			lines = append(lines, `{"action":`+action+`,"state":{`+strings.Join(shown, ",")+"}}\n")
		}
		for last, want := range map[string]validate.Verdict{`{"action":"Tick"}`: validate.Conforms, `{"state":{"count":14}}`: validate.Diverged} {
			got, err := validate.Log(t.Context(), m, strings.NewReader(strings.Join(lines, "")+last), validate.Options{})
			if err != nil || got.Verdict != want || got.Line != len(lines)+1 {
				r.Fatalf("%s%s: %+v, %v", lines, last, got, err)
			}
		}
	})
}

// tickLog is a log in which every state is new. Its last line is wrong.
type tickLog struct {
	line, lines int
	each        func(line int)
}

func (l *tickLog) Read(p []byte) (int, error) {
	if l.line == l.lines {
		return 0, io.EOF
	}
	l.line++
	l.each(l.line)
	return copy(p, fmt.Sprintf(`{"action":"Tick","state":{"clock":%d}}`+"\n", l.line%l.lines)), nil
}

func TestMemoryStaysFlat(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads a long log")
	}
	const lines = 400_000
	var most [2]uint64 // in each half of the log
	log := &tickLog{lines: lines, each: func(line int) {
		if line%10_000 == 1 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			most[2*line/lines] = max(most[2*line/lines], stats.HeapAlloc)
		}
	}}
	r, err := validate.Log(t.Context(), load(t, ""), log, validate.Options{})
	if err != nil || r.Line != lines || r.Mismatches[0].Expected != fmt.Sprint(lines) || r.Trace.Steps[0].State["clock"].Int() != r.Lines[0] {
		t.Fatalf("%+v, %v", r, err)
	}
	if most[1] > most[0]*5/4 {
		t.Errorf("the heap grew from %d to %d bytes", most[0], most[1])
	}
}
