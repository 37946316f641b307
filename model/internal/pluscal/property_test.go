package pluscal_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/model"
)

// state holds the global variables x and y, and the parameter n of the procedure that is running.
type state [3]int

var variables = []string{"x", "y", "n"}

// fragment is a statement in both syntaxes, with the states that it can end in. It knows nothing of steps or primes.
type fragment struct {
	braces, words string
	run           func(state) []state
}

func simple(text string, run func(state) []state) fragment {
	return fragment{braces: text + ";", words: text + ";", run: run}
}

// term is an expression with a value from 0 to 2.
type term struct {
	text  string
	value func(state) int
}

type generator struct {
	t     *rapid.T
	names int       // how many of the variables are in scope
	call  *fragment // the body of the procedure, if it can be called
}

func (g generator) pick(n int) int { return rapid.IntRange(0, n-1).Draw(g.t, "") }

func (g generator) term() term {
	a, b := g.pick(g.names), g.pick(g.names)
	offset := g.pick(3)
	text := fmt.Sprintf("(%s + 2 * %s + %d) %% 3", variables[a], variables[b], offset)
	return term{text, func(s state) int { return (s[a] + 2*s[b] + offset) % 3 }}
}

func after(states []state, f fragment) []state {
	ends := map[state]bool{}
	for _, s := range states {
		for _, end := range f.run(s) {
			ends[end] = true
		}
	}
	return slices.Collect(maps.Keys(ends))
}

func (g generator) block(depth int) fragment {
	first := g.statement(depth)
	if g.pick(2) == 0 {
		return first
	}
	second := g.statement(depth)
	run := func(s state) []state { return after(first.run(s), second) }
	return fragment{first.braces + "\n" + second.braces, first.words + "\n" + second.words, run}
}

func (g generator) statement(depth int) fragment {
	if depth == 0 || g.pick(2) == 0 {
		return g.simpleStatement()
	}
	test := g.term()
	one, other := g.block(depth-1), g.block(depth-1)
	switch g.pick(3) {
	case 0:
		return fragment{
			fmt.Sprintf("if (%s = 0) { %s } else { %s };", test.text, one.braces, other.braces),
			fmt.Sprintf("if %s = 0 then %s else %s end if;", test.text, one.words, other.words),
			func(s state) []state {
				if test.value(s) == 0 {
					return one.run(s)
				}
				return other.run(s)
			},
		}
	case 1:
		return fragment{
			fmt.Sprintf("either { %s } or { %s };", one.braces, other.braces),
			fmt.Sprintf("either %s or %s end either;", one.words, other.words),
			func(s state) []state { return append(one.run(s), other.run(s)...) },
		}
	}
	return loop(test, one)
}

func loop(test term, body fragment) fragment {
	run := func(start state) (ends []state) {
		seen := map[state]bool{}
		for queue := []state{start}; len(queue) > 0; queue = queue[1:] {
			switch s := queue[0]; {
			case seen[s]:
			case test.value(s) == 0:
				queue = append(queue, body.run(s)...)
			default:
				ends = append(ends, s)
			}
			seen[queue[0]] = true
		}
		return ends
	}
	return fragment{
		fmt.Sprintf("while (%s = 0) { %s };", test.text, body.braces),
		fmt.Sprintf("while %s = 0 do %s end while;", test.text, body.words),
		run,
	}
}

func (g generator) simpleStatement() fragment {
	target := g.pick(g.names)
	name := variables[target]
	e, second := g.term(), g.term()
	set := func(s state, value int) state {
		s[target] = value
		return s
	}
	switch kind := g.pick(6); {
	case kind == 0:
		return simple("y := "+e.text+" || x := "+second.text, func(s state) []state { return []state{{second.value(s), e.value(s), s[2]}} })
	case kind == 1:
		return simple("await "+e.text+" # 0", func(s state) []state { return slices.Repeat([]state{s}, min(e.value(s), 1)) })
	case kind == 2:
		return simple("Negate("+name+", "+e.text+")", func(s state) []state { return []state{set(s, (3-e.value(s))%3)} })
	case kind == 3:
		binding := fmt.Sprintf(`i \in {%s, %s}`, e.text, second.text)
		return fragment{
			fmt.Sprintf("with (%s) { %s := i };", binding, name),
			fmt.Sprintf("with %s do %s := i end with;", binding, name),
			func(s state) []state { return []state{set(s, e.value(s)), set(s, second.value(s))} },
		}
	case kind == 4 && g.call != nil:
		return simple("call P("+e.text+")", func(s state) []state { return g.call.run(state{s[0], s[1], e.value(s)}) })
	}
	return simple(name+" := "+e.text, func(s state) []state { return []state{set(s, e.value(s))} })
}

// printed returns the lines that an algorithm can print.
func printed(t *rapid.T, algorithm string) []string {
	text := "---- MODULE M ----\nEXTENDS Integers, Sequences, TLC\n(* PlusCal options (label)\n" + algorithm + " *)\n===="
	m, err := model.Load(model.Source{FS: fstest.MapFS{"M.tla": {Data: []byte(text)}}, Spec: "M.tla", ConfigText: "SPECIFICATION Spec"})
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	var out strings.Builder
	if result := m.Check(t.Context(), model.Options{Workers: 1, NoDeadlock: true, Output: &out}); result.Verdict != model.OK {
		t.Fatalf("%s: %v\n%s", result.Verdict, result.Err, text)
	}
	return slices.Compact(slices.Sorted(strings.Lines(out.String())))
}

// A sequential algorithm ends in the states that running it directly gives, in either syntax, and as a process too.
func TestTranslationKeepsTheMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		procedure := generator{t: t, names: 3}.block(1)
		body := generator{t: t, names: 2, call: &procedure}.block(2)
		var want []string
		for _, s := range after([]state{{0, 0}, {1, 0}, {2, 0}}, body) {
			want = append(want, fmt.Sprintf("<<%d, %d>>\n", s[0], s[1]))
		}
		slices.Sort(want)
		want = slices.Compact(want)
		for _, algorithm := range []string{
			fmt.Sprintf(`--algorithm M { variables x \in 0..2, y = 0; macro Negate(v, e) { v := (3 - e) %% 3 }
				procedure P(n = 0) { %s return } { %s print <<x, y>> } }`, procedure.braces, body.braces),
			fmt.Sprintf(`--algorithm M variables x \in 0..2, y = 0; macro Negate(v, e) begin v := (3 - e) %% 3 end macro;
				procedure P(n = 0) begin %s return end procedure;
				process Q \in {1} begin %s print <<x, y>> end process end algorithm`, procedure.words, body.words),
		} {
			if got := printed(t, algorithm); !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q, from\n%s", got, want, algorithm)
			}
		}
	})
}
