package syntax

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model/internal/source"
)

func parseText(text string) (*Module, error) { return Parse(&source.File{Path: "M.tla", Text: text}) }
func wrap(units string) string               { return "---- MODULE M ----\n" + units + "\n====" }

var kindNames = strings.Fields(`use number string unsupported and or product if case let lambda label forall exists hide
	choose set filter map tuple record recordset function functionset apply except box angle wf sf`)

// show writes an expression in prefix form.
func show(e *Expr) string {
	words := []string{kindNames[e.Kind]}
	switch e.Kind {
	case Number:
		return fmt.Sprint(e.Int)
	case String:
		return fmt.Sprintf("%q", e.Name.Text)
	case Use:
		words[0] = e.Name.Text
	}
	for _, b := range e.Bounds {
		for _, name := range b.Names {
			words = append(words, name.Text)
		}
		if b.Set != nil {
			words = append(words, "in", show(b.Set))
		}
	}
	for _, field := range e.Fields {
		words = append(words, field.Text)
	}
	all := func(list []*Expr) {
		for _, item := range list {
			words = append(words, show(item))
		}
	}
	all(e.Args)
	for _, u := range e.Updates {
		all(append(u.Path, u.Value))
	}
	for _, s := range e.Selectors {
		words = append(words, "!"+s.Text)
		all(s.Args)
	}
	if len(words) == 1 {
		return words[0]
	}
	return "(" + strings.Join(words, " ") + ")"
}

var expressions = [][2]string{
	{`a + b * c - d`, `(+ a (- (* b c) d))`},
	{`a - b - c`, `(- (- a b) c)`},
	{`-7 \div 2`, `(-. (\div 7 2))`},
	{`-a + b`, `(+ (-. a) b)`},
	{`~a = b /\ c => d`, `(=> (/\ (~ (= a b)) c) d)`},
	{`DOMAIN f \cup SUBSET S`, `(\cup (DOMAIN f) (SUBSET S))`},
	{`A \X B \times C`, `(product A B C)`},
	{`(A \X B) \X C`, `(product (product A B) C)`},
	{`f[a, b].c'[d]^+`, `(^+ (apply (' (apply (apply f (tuple a b)) "c")) d))`},
	{`1..2 \union S`, `(\cup (.. 1 2) S)`},
	{`S\T`, `(\ S T)`},
	{`x\in S`, `(\in x S)`},
	{`s\o t \circ u`, `(\o (\o s t) u)`},
	{`<<\b101, \o17, \hFf, 2nd, 1.5>>`, `(tuple 5 15 255 2nd unsupported)`},
	{`"a\"\\\n(*"`, `"a\"\\\n(*"`},
	{`a (* b (* c *) *) + \* d` + "\n e", `(+ a e)`},
	{`∀ x ∈ ℕ : ¬(x ≤ 1) ∧ ⟨x⟩ ≠ y`, `(forall x in Nat (/\ (~ (<= x 1)) (# (tuple x) y)))`},
	{`{x \in S : p}`, `(filter x in S p)`},
	{`{(x \in S) : x \in T}`, `(map x in T (\in x S))`},
	{`{<<x, y>> \in S : p}`, `(filter x y in S p)`},
	{`{x \in S, y}`, `(set (\in x S) y)`},
	{`[x, y \in S, <<z>> \in T |-> e]`, `(function x y in S z in T e)`},
	{`[x \in S]_v`, `(box (\in x S) v)`},
	{`[a |-> 1, NEW |-> 2]`, `(record a NEW 1 2)`},
	{`[[a : S] -> T]`, `(functionset (recordset a S) T)`},
	{`[f EXCEPT ![a].b = @ + 1, ![c, d] = 2]`, `(except f a "b" (+ @ 1) (tuple c d) 2)`},
	{`[][A]_<<x>> /\ <><<A>>_x /\ WF_v(A(1)) /\ SF_I!v(i)(A)`, `(/\ (/\ (/\ ([] (box A (tuple x))) (<> (angle A x))) (wf (A 1) v)) (sf A (I !v i)))`},
	{`IF a THEN b ELSE c + 1`, `(if a b (+ c 1))`},
	{`CASE a -> b [] OTHER -> c`, `(case a b c)`},
	{`F(+, LAMBDA x, y : x, -1, \cup)`, `(F + (lambda x y x) (-. 1) \cup)`},
	{`I(a)!Op!2!(b)!<<!lab`, `(I a !Op !2 ! b !<< !lab)`},
	{`lab(x) :: a + b`, `(label (+ a b) x)`},
	{"/\\ a\n/\\ \\/ b\n   \\/ c => d\n/\\ e", `(and a (or b (=> c d)) e)`},
	{" /\\ a\n /\\ b\n => c", `(=> (and a b) c)`},
	{"/\\ \\E x \\in S : a\n/\\ b", `(and (exists x in S a) b)`},
	{"/\\ IF a THEN b ELSE c\n  /\\ d\n/\\ e", `(and (if a b (/\ c d)) e)`},
	{"CASE a -> /\\ CASE b -> c\n  [] d -> e", `(case a (and (case b c)) d e)`},
	{"\t/\\ a \\/ b\n        /\\ c", `(and (\/ a b) c)`},
	{"∧ ∨ a\n  ∨ b\n∧ c", `(and (or a b) c)`},
}

func TestExpressions(t *testing.T) {
	for _, c := range expressions {
		for _, newline := range []string{"\n", "\r\n"} {
			m, err := parseText(strings.ReplaceAll(wrap("E ==\n"+c[0]), "\n", newline))
			if err != nil {
				t.Errorf("%s: %v", c[0], err)
			} else if got := show(m.Units[0].(*Definition).Body); got != c[1] {
				t.Errorf("%s:\n got %s\nwant %s", c[0], got, c[1])
			}
		}
	}
}

const everyUnit = `Notes "above the header (* are skipped.
---- MODULE M ----
EXTENDS A, B
CONSTANTS C, F(_, _), _ ++ _, -. _
VARIABLES x, y
RECURSIVE R(_)
a (+) b == a
a ^* == a
LOCAL f[n \in Nat] == LET RECURSIVE G(_) G(k) == k  J == INSTANCE A IN n
I(p) == INSTANCE A WITH x <- p, + <- -
----
---- MODULE Inner ----
====
ASSUME Positive == C > 0
THEOREM T == ASSUME NEW n \in Nat, STATE s, ASSUME p PROVE q PROVE n = n
<1> DEFINE d == 1  e(z) == 2
<1>a. SUFFICES ASSUME NEW z PROVE z
  PROOF BY ONLY <1>a, MODULE A DEFS +, I(1)!Op
<1>2 CASE n = 0 OBVIOUS
<1>3. PICK k \in Nat : k = n
  <+> TAKE u, v
  <*> WITNESS 1, 2
  <*> QED OMITTED
<1> QED BY DEF d
USE T
Last == 1
====
So is "this.`

func TestUnits(t *testing.T) {
	m, err := parseText(everyUnit)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, unit := range m.Units {
		switch u := unit.(type) {
		case *Declaration:
			for _, p := range u.Names {
				got = append(got, fmt.Sprintf("%s/%d", p.Text, p.Arity))
			}
		case *Definition:
			got = append(got, fmt.Sprintf("%s/%d==", u.Name.Text, len(u.Params)))
		case *Instance:
			got = append(got, u.Name.Text+":"+u.With[1].Name.Text+"<-"+show(u.With[1].Value))
		case *Fact:
			got = append(got, fmt.Sprint(u.Name.Text, ":", u.Assumption))
		case *Module:
			got = append(got, u.Name.Text)
		}
	}
	const want = "C/0 F/2 ++/2 -./1 x/0 y/0 R/1 (+)/2== ^*/1== f/0== I:+<-- Inner Positive:true T:false Last/0=="
	if strings.Join(got, " ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, " "), want)
	}
}

// In each text, ‸ marks where the error must point.
func TestErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"‸Init == 1", "no module here"},
		{"---- MODULE M ----\nA == 1\n‸", "never closed"},
		{wrap(`A == a /\ b ‸\/ c`), `\/ after /\ is ambiguous`},
		{wrap(`A == a = b ‸= c`), "ambiguous"},
		{wrap(`A == a * ‸lab :: b + c`), "label changes"},
		{wrap(`A == 1 ‸(* (* *)`), "comment is never closed"},
		{wrap("A == ‸\"a\nB == \"b\""), "string is not closed"},
		{wrap(`A == "a‸\q"`), "unknown escape"},
		{wrap(`A == "é" ‸; 1`), "unexpected character ';'"},
		{wrap(`A == ‸9223372036854775808`), "64 bits"},
		{wrap(`A ‸= 1`), `expected "==", found "="`},
		{wrap("A == IF a THEN b\n‸B == 1"), `expected "ELSE", found "B"`},
		{wrap("A == /\\ a =\n     ‸/\\ b"), "a list item ends"},
		{wrap(`A == [a |-> 1, ‸a |-> 2]`), "given twice"},
		{wrap(`A == {x : x ‸}`), `expected "\in"`},
		{wrap(`A == CHOOSE x, ‸y : TRUE`), "binds one name"},
		{wrap("A == LET b == 1 ‸b"), `expected "IN"`},
		{wrap("A == 1\n‸EXTENDS B"), "straight after"},
		{wrap("A == " + strings.Repeat("(", MaxNesting-1) + "‸((1"), "levels deep"},
		{wrap("A == 1" + strings.Repeat("+1", MaxChain) + "+‸1"), "in a row"},
	} {
		_, err := parseText(strings.Replace(c[0], "‸", "", 1))
		fault, ok := errors.AsType[*source.Error](err)
		if !ok || !strings.Contains(fault.Message, c[1]) || int(fault.Span.Start) != strings.Index(c[0], "‸") {
			t.Errorf("%.80s: want %q, got %v", c[0], c[1], err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyUnit)
	for _, c := range expressions {
		f.Add(wrap("E ==\n" + c[0]))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseText(text); err != nil && !strings.HasPrefix(err.Error(), "M.tla:") {
			t.Errorf("an error without a place: %v", err)
		}
	})
}
