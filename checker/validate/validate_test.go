package validate_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker/validate"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/textcase"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

func doors(t *testing.T) *model.Model {
	t.Helper()
	m, err := model.Load(model.Source{Spec: "../../testdata/logs/lib/Doors.tla"})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestCases(t *testing.T) {
	textcase.Run(t, "../../testdata/logs", func(t *testing.T, c textcase.Case) (result, text string) {
		spec := c.Settings["spec"]
		config, err := fs.ReadFile(c.Files, strings.TrimSuffix(spec, ".tla")+".cfg")
		if err != nil {
			t.Fatal(err)
		}
		m, err := model.Load(model.Source{FS: c.Files, Spec: spec, ConfigText: string(config) + c.Settings["checks"]})
		if err != nil {
			t.Fatal(err)
		}
		options := validate.Options{Unlogged: strings.Fields(c.Settings["unlogged"])}
		options.MaxUnlogged, _ = strconv.Atoi(c.Settings["max-unlogged"])
		options.MaxStates, _ = strconv.Atoi(c.Settings["max-states"])
		r, err := validate.Log(t.Context(), m, strings.NewReader(c.Input), options)
		if err != nil {
			return "error", err.Error()
		}
		return fmt.Sprint(r.Verdict, " ", r.Line), fmt.Sprintln(r.Cause, r.Notes)
	})
}

func TestOnlyConformsIsAPass(t *testing.T) {
	for v, want := range map[validate.Verdict]verdict.Result{
		validate.Conforms:   verdict.Pass,
		validate.Diverged:   verdict.Fail,
		validate.Invariant:  verdict.Fail,
		validate.Incomplete: verdict.Incomplete,
		"":                  verdict.Incomplete,
	} {
		if got := v.Result(); got != want {
			t.Errorf("%q gives %s, want %s", v, got, want)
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
	if r, err := validate.Log(ctx, doors(t), reader, validate.Options{}); err != nil || r.Verdict != validate.Incomplete {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestAnyPartOfAWalkConformsAndASpoiltOneDoesNot(t *testing.T) {
	m := doors(t)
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
	r, err := validate.Log(t.Context(), doors(t), log, validate.Options{})
	if err != nil || r.Line != lines || r.Mismatches[0].Expected != fmt.Sprint(lines) || r.Trace.Steps[0].State["clock"].Int() != r.Lines[0] {
		t.Fatalf("%+v, %v", r, err)
	}
	if most[1] > most[0]*5/4 {
		t.Errorf("the heap grew from %d to %d bytes", most[0], most[1])
	}
}
