package history

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/textcase"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func builtin(t testing.TB, name string) *Spec {
	t.Helper()
	s, err := Builtin(name)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func load(t *testing.T, files fs.FS, name string) *Spec {
	t.Helper()
	stem, isOwn := strings.CutSuffix(name, ".tla")
	if !isOwn {
		return builtin(t, name)
	}
	_, err := fs.Stat(files, stem+".cfg")
	s, err := Load(t.Context(), model.Source{FS: files, Spec: name, NoConfig: err != nil})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func check(t rapid.TB, s *Spec, h History, o Options) Result {
	t.Helper()
	result, err := s.Check(context.Background(), h, o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// script reads events such as "0 invoke write 1", with an EDN value and more fields
// optional, parted by "|". The type "does" stands for an invoke and its ok.
func script(t *testing.T, text string) History {
	t.Helper()
	var edn strings.Builder
	for event := range strings.SplitSeq(text, "|") {
		words := append(strings.SplitN(strings.TrimSpace(event), " ", 4), "nil")
		types := []string{words[1]}
		if words[1] == "does" {
			types = []string{"invoke", "ok"}
		}
		for _, kind := range types {
			fmt.Fprintf(&edn, "{:process %s :type :%s :f :%s :value %s}\n", words[0], kind, words[2], words[3])
		}
	}
	h, err := Read(strings.NewReader(edn.String()))
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestCases(t *testing.T) {
	textcase.Run(t, "../../testdata/histories", func(t *testing.T, c textcase.Case) (result, text string) {
		h, err := Read(strings.NewReader(c.Input))
		if err != nil {
			return "error", err.Error()
		}
		if c.Settings["model"] == "" {
			return "read", fmt.Sprintf("%s; the last is at line %d", summary(h), h[len(h)-1].Line)
		}
		r, err := load(t, c.Files, c.Settings["model"]).Check(t.Context(), h, Options{})
		if err != nil {
			return "error", err.Error()
		}
		return string(r.Verdict), r.Explanation
	})
}

func TestOnlyLinearizableIsAPass(t *testing.T) {
	for v, want := range map[Verdict]verdict.Result{
		Linearizable: verdict.Pass,
		Violation:    verdict.Fail,
		Incomplete:   verdict.Incomplete,
		"":           verdict.Incomplete,
	} {
		if got := v.Result(); got != want {
			t.Errorf("%q gives %s, want %s", v, got, want)
		}
	}
}

func TestAgreesWithPlainPorcupine(t *testing.T) {
	specs := map[string]*Spec{"register": builtin(t, "register"), "kv": builtin(t, "kv")}
	seen := map[Verdict]int{}
	rapid.Check(t, func(t *rapid.T) {
		w := workload{
			spec:       rapid.SampledFrom([]string{"register", "kv"}).Draw(t, "spec"),
			operations: 24 - rapid.IntRange(0, 20).Draw(t, "fewer"),
			clients:    rapid.IntRange(1, 4).Draw(t, "clients"),
			keys:       rapid.IntRange(1, 2).Draw(t, "keys"),
			lost:       rapid.SampledFrom([]float64{0.3, 0.1, 0}).Draw(t, "lost"),
			lies:       rapid.SampledFrom([]float64{0.3, 0}).Draw(t, "lies"),
		}
		h := w.record(rapid.Uint64().Draw(t, "seed"))
		got := check(t, specs[w.spec], h, Options{})
		want := peerCheck(h)
		if got.Verdict == Incomplete || want == Incomplete {
			t.Skip("nothing completed, or the peer gave up")
		}
		if seen[want]++; got.Verdict != want {
			t.Fatalf("got %s, want %s for %s", got.Verdict, want, summary(h))
		}
		if got.Verdict == Violation {
			if w.keys == 1 && peerCheck(h[:got.Line-1]) == Violation {
				t.Fatalf("blamed line %d, but the fault is earlier in %s", got.Line, summary(h))
			}
			if err := got.WriteHTML(io.Discard); err != nil {
				t.Fatal(err)
			}
		}
	})
	if seen[Linearizable] == 0 || seen[Violation] == 0 {
		t.Errorf("the verdicts were one-sided: %v", seen)
	}
}

func TestLongHistoryWithOneLateLie(t *testing.T) {
	s := builtin(t, "kv")
	h := workload{spec: "kv", operations: 4000, clients: 4, keys: 3, lost: 0.002}.record(1)
	if got := check(t, s, h, Options{}); got.Verdict != Linearizable {
		t.Fatalf("got %+v", got)
	}
	lie := len(h) - 1
	for h[lie].Type != OK || h[lie].F != "get" {
		lie--
	}
	h[lie].Value = tla.String("never written")
	if got := check(t, s, h, Options{}); got.Verdict != Violation || got.Line != lie+1 {
		t.Errorf("got %+v, want a violation at line %d", got, lie+1)
	}
}

func TestExplanationNamesTheOperations(t *testing.T) {
	h := script(t, `0 does put "a" :key 1 | 0 does put "b" :key 1 | 0 does put "c" :key 2 | 2 invoke put "d" :key 1 | 1 invoke get nil :key 1 | 1 ok get "a"`)
	const want = `no order of the operations on the key 1 explains this one:
  lines 8-9         process 1: get [1] -> "a"
an order that gets as far as any ends with:
  lines 1-2         process 0: put [1] "a"
  lines 3-4         process 0: put [1] "b"
the state before it is then stored = "b"
these may also come before it, but do not help:
  lines 7-          process 2: put [1] "d" (outcome unknown)`
	if got := check(t, builtin(t, "kv"), h, Options{}); got.Explanation != want || got.Line != 9 {
		t.Errorf("line %d:\n%s", got.Line, got.Explanation)
	}
}

func TestAnExplanationShowsWhereValuesDiffer(t *testing.T) {
	long := func(middle string) string { return strings.Repeat("x", 200) + middle + strings.Repeat("x", 200) }
	for steps, differences := range map[string][]string{
		fmt.Sprintf(`0 does write %q | 1 does read %q`, long("A"), long("B")):    {"xAx", "xBx"},
		fmt.Sprintf(`0 does write %q | 1 does cas [%q,1]`, long("A"), long("B")): {"xAx", "xBx"},
		`0 does write "a\u0001" | 1 does read "a\u0002"`:                         {`a\x01`, `a\x02`},
	} {
		result := check(t, builtin(t, "register"), script(t, steps), Options{})
		var page strings.Builder
		if err := result.WriteHTML(&page); err != nil {
			t.Fatal(err)
		}
		picture, _, _ := strings.Cut(page.String(), "<pre>")
		for _, want := range differences {
			if !strings.Contains(result.Explanation, want) || !strings.Contains(picture, want) {
				t.Errorf("this or its picture lacks %s:\n%s", want, result.Explanation)
			}
		}
	}
}

func TestViewKeepsTextAsText(t *testing.T) {
	h := script(t, `0 does write "</script><img src=x>" | 0 does read "\u001b[2J"`)
	result := check(t, builtin(t, "register"), h, Options{})
	var page strings.Builder
	if err := result.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(page.String(), "<img") || strings.Contains(result.Explanation, "\x1b") {
		t.Error("a value reached the page or the terminal unescaped")
	}
	if want := "content = &#34;&lt;/script&gt;&lt;img"; !strings.Contains(page.String(), want) {
		t.Errorf("the page lacks %s", want)
	}
}

// tangle has appends that are all concurrent, and a get that fits none of their orders.
func tangle(r *Recorder, key tla.Value) {
	var calls []Call
	for process := range 30 {
		calls = append(calls, r.Invoke(process, "append", key, tla.String(fmt.Sprint(process))))
	}
	for _, call := range calls {
		call.OK(Null)
	}
	r.Invoke(0, "get", key, Null).OK(tla.String("?"))
}

func TestLimitsEndInIncomplete(t *testing.T) {
	var r Recorder
	tangle(&r, tla.Int(1))
	tangle(&r, tla.Int(2))
	s := builtin(t, "kv")

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if got, err := s.Check(ctx, r.History(), Options{}); err != nil || got.Verdict != Incomplete || !strings.Contains(got.Explanation, "deadline") {
		t.Errorf("out of time: got %+v, %v", got, err)
	}
	if got := check(t, s, r.History(), Options{MaxMemory: 16 << 20}); got.Verdict != Incomplete || !strings.Contains(got.Explanation, "memory limit of 16 MiB was reached\nno order had been found that gets past line") {
		t.Errorf("out of memory: got %+v", got)
	}
}

func TestLongFileIsReadWholeAndWithinTheLimit(t *testing.T) {
	var text bytes.Buffer
	h := workload{spec: "kv", operations: 3000, clients: 2, keys: 1}.record(1)
	path := filepath.Join(t.TempDir(), "long.jsonl")
	if err := errors.Join(h.WriteJSON(&text), os.WriteFile(path, text.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadFile(path); err != nil || summary(got) != summary(h) {
		t.Errorf("read %d events of %d: %v", len(got), len(h), err)
	}
	got, err := builtin(t, "kv").CheckFile(t.Context(), path, Options{MaxMemory: 1 << 20})
	if want := "stopped early: the memory limit of 1.0 MiB was reached"; err != nil || got.Verdict != Incomplete || got.Explanation != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestHardKeyDoesNotHideAViolation(t *testing.T) {
	var r Recorder
	tangle(&r, tla.Int(1))
	r.Invoke(0, "get", tla.Int(2), Null).OK(tla.String("?"))
	if got := check(t, builtin(t, "kv"), r.History(), Options{}); got.Verdict != Violation || got.Line != len(r.History()) {
		t.Errorf("got %+v", got)
	}
}

func TestBuiltinSpecsHoldTheirOwnProperties(t *testing.T) {
	for name, states := range map[string]int{"register": 3, "kv": 7, "lock": 48} {
		if got := builtin(t, name).model.Check(t.Context(), model.Options{}); got.Verdict != model.OK || got.Distinct != states {
			t.Errorf("%s: got %s in %d states: %v", name, got.Verdict, got.Distinct, got.Err)
		}
	}
}

func TestTimeLimitEndsALongEvaluation(t *testing.T) {
	source := func(init string) model.Source {
		text := "---- MODULE M ----\nEXTENDS Integers\nVARIABLE x\nInit == " + init + `
Quick == x' = x
Slow == ~(\E a, b, c \in 1..10000 : a + b + c < x) /\ x' = x
====`
		return model.Source{FS: fstest.MapFS{"M.tla": {Data: []byte(text)}}, Spec: "M.tla", NoConfig: true}
	}
	soon := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	if _, err := Load(soon(), source(`x = 0 /\ ~\E a, b, c \in 1..10000 : a + b + c < x`)); err == nil {
		t.Error("an endless Init was loaded")
	}
	s, err := Load(t.Context(), source("x = 0"))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := s.Check(soon(), script(t, "0 does slow"), Options{}); err != nil || got.Verdict != Incomplete || !strings.Contains(got.Explanation, "deadline") {
		t.Errorf("got %+v, %v", got, err)
	}
	if got := check(t, s, script(t, "0 does quick"), Options{}); got.Verdict != Linearizable {
		t.Errorf("the next history: got %+v", got)
	}
}
