package model_test

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/model"
)

const definitions = `CONSTANT m
VARIABLE one
RECURSIVE Sum(_), First(_, _), Endless(_), Even(_), Odd(_)
Sum(S) == IF S = {} THEN 0 ELSE LET x == CHOOSE x \in S : TRUE IN x + Sum(S \ {x})
First(n, unused) == IF n = 0 THEN 0 ELSE First(n - 1, 1 \div (n - 1))
Endless(n) == Endless(n + 1)
Even(n) == n = 0 \/ Odd(n - 1)
Odd(n) == n # 0 /\ Even(n - 1)
fib[n \in Nat] == IF n < 2 THEN n ELSE fib[n - 1] + fib[n - 2]
Twice(F(_), x) == F(F(x))
Init == one = 1
Next == UNCHANGED one
`

// The variable one keeps each formula from being folded.
func checkFormula(t *testing.T, formula string) model.Result {
	t.Helper()
	return load(t, definitions+"Inv == "+formula, "CONSTANT m = m INIT Init NEXT Next INVARIANT Inv").Check(t.Context(), model.Options{})
}

func TestTrueFormulasHoldAndTheirNegationsDoNot(t *testing.T) {
	for formula := range strings.Lines(`(-7 * one) \div 2 = -4 /\ (-7 * one) % 2 = 1
2 ^ (40 * one) + one > 2 ^ 40 /\ {2 ^ 40, one, -(2 ^ 40)} = {-(2 ^ 40), 1, 2 ^ 40}
(CHOOSE x \in {2 ^ 40, one, -(2 ^ 40)} : TRUE) < 0
<<one, 2>> = [i \in 1..2 |-> i] /\ [a |-> one] = ("a" :> 1) /\ <<>> = [i \in {} |-> one]
(one..3) = {3, 2, 1} /\ {one..2} = {{1, 2}} /\ (2..one) = {}
SUBSET {one, 2} = {{}, {1}, {2}, {1, 2}} /\ UNION {{one}, 2..3} = 1..3
[{one} -> {}] = {} /\ [{} -> one..3] = {<<>>} /\ Seq({} \cap {one}) = {<<>>}
Cardinality([1..30 -> one..2]) = 2 ^ 30 /\ ~IsFiniteSet(Nat \ {one})
IsFiniteSet(Seq((one..30) \ (1..30))) /\ Seq((one..30) \cap (40..70)) = {<<>>} /\ ~IsFiniteSet(Seq((one..30) \cup (50..90)))
[i \in 1..30 |-> one] \in [1..30 -> Nat] /\ <<{one}>> \in Seq(SUBSET Int)
<<2>> \in [{1} -> {n \in Nat : n > one}] /\ <<1>> \notin [{1} -> {n \in Nat : n > one}]
[a |-> one, b |-> "x"] \in [b : STRING, a : Nat] /\ <<one, m>> \notin Nat \X Nat
m # one /\ m \notin Nat /\ m \notin {one}
<<Nat, Int>>[one] = Nat /\ 5 \in [s |-> Nat, n |-> one].s
[<<1, <<2, 3>> >> EXCEPT ![2][one] = @ + 1, ![1] = @ * 5, ![9] = 0] = <<5, <<3, 3>> >>
[[n \in Nat |-> n] EXCEPT ![one] = 7][1] = 7
[x, y \in 1..2, <<z>> \in {<<one>>} |-> x + y + z][2, 1, <<1>>] = 4
{x + y : <<x, y>> \in {one} \X (2..3)} = {3, 4}
(CHOOSE s \in SUBSET (one..3) : Cardinality(s) = 2) = {1, 2}
\E s \in SUBSET (one..25) : Cardinality(s) = 1
Sum(one..100) = 5050 /\ fib[80 * one] = 23416728348467685 /\ Even(1000 * one)
First(3 * one, 0) = 0
LET g[n \in 0..3] == IF n - 1 \in DOMAIN g THEN g[n - 1] + Cardinality(DOMAIN g) ELSE one IN g[3] = 13
LET RECURSIVE Add(_, _) Add(h, n) == IF n = 0 THEN 0 ELSE h[n] + Add(h, n - 1) IN Add(fib, 4 * one) = 7
Twice(LAMBDA x : x + one, 1) = 3
\A k \in 1..3 : LET g[n \in 0..k] == IF n = 0 THEN k * one ELSE g[n - 1] IN g[k] = k
SortSeq(<<3, one, 2>>, <) = <<1, 2, 3>> /\ SelectSeq(<<1, 2>>, LAMBDA x : x > one) = <<2>>
Len("ab" \o ToString(one)) = 3 /\ SubSeq(<<1, 2, 3>>, 3, one) = <<>> /\ Tail(<<one>>) = <<>>
((1 :> 2) @@ (one :> 3) @@ (2 :> 4)) = <<2, 4>> /\ Cardinality(Permutations(one..4)) = 24
(CASE one = 2 -> 0 [] one = 1 -> 5 [] OTHER -> 9) = 5
LET r == RandomElement(one..1000000) IN r = r
ENABLED (one' \in 1..3 /\ one' > 2) /\ ~ENABLED (one' = 1 /\ one' = 2) /\ ~ENABLED <<Next>>_one`) {
		if r := checkFormula(t, formula); r.Verdict != model.OK {
			t.Errorf("%s: %s %v", formula, r.Verdict, r.Err)
		}
		if r := checkFormula(t, "~("+strings.TrimSpace(formula)+")"); r.Verdict != model.Invariant {
			t.Errorf("negation of %s: %s %v", formula, r.Verdict, r.Err)
		}
	}
}

func TestUndefinedFormulasAreErrorsAtTheirPlace(t *testing.T) {
	for _, c := range []struct{ formula, place, cause string }{
		{`<<5>>[one + 1] = 5`, "14:8", "2 is not in the domain of <<5>>"},
		{`TRUE /\ one = "a"`, "14:16", `cannot compare 1 with "a"`},
		{`"a" \notin {one}`, "14:8", "cannot compare"},
		{`one /\ TRUE`, "14:8", "expected a Boolean, but found 1"},
		{`2 ^ (63 * one) > 0`, "14:8", "overflows"},
		{`5 \div (one - 1) = 0`, "14:8", "undefined"},
		{`Head(Tail(<<one>>)) = 0`, "14:8", "no Head"},
		{`(CHOOSE x \in {one} : x > 1) = 1`, "14:9", "CHOOSE found no member"},
		{`CASE one = 2 -> TRUE`, "14:8", "no OTHER"},
		{`\A n \in Nat : n >= one - 1`, "14:8", "infinite set Nat"},
		{`\A s \in SUBSET (one..60) : TRUE`, "14:8", "the limit is"},
		{`\E x : x = one`, "14:8", "unbounded"},
		{`Endless(one)`, "7:15", "recursion goes deeper"},
		{`<<Nat>> # <<Nat \cup {one}>>`, "14:8", "cannot tell whether"},
		{`Nat \notin {Nat \cup {one}, {}}`, "14:8", "cannot tell whether"},
		{`Cardinality({Nat, Nat \cup {one}}) = 2`, "14:8", "cannot tell whether"},
		{`\E <<a, b>> \in {<<one, 2, 3>>} : a = 1`, "14:8", "does not fit a tuple of 2 names"},
		{`[<<a, b>> \in {<<one, 2, 3>>} |-> a] # <<>>`, "14:8", "does not fit a tuple of 2 names"},
		{`[c \in {1}, <<a>> \in {<<one, 2>>} |-> a][1, <<1, 2>>] = 1`, "14:8", "does not fit a tuple of 1 names"},
		{`<<1, 2, 3>> \in {<<a, b>> \in Seq(Nat) : a = one}`, "14:24", "does not fit a tuple of 2 names"},
		{`<< <<1, 2, 3>> >> \in Seq({<<a, b>> \in Seq(Nat) : a = one})`, "14:34", "does not fit a tuple of 2 names"},
		{`{Nat} \ {Nat \cup {one}} # {}`, "14:8", "cannot tell whether"},
		{`IsFiniteSet(Seq({n \in Nat : n < one - 1}))`, "14:8", "cannot tell whether"},
	} {
		r := checkFormula(t, c.formula)
		if r.Verdict != model.Error || !strings.Contains(r.Err.Error(), "M.tla:"+c.place+": ") || !strings.Contains(r.Err.Error(), c.cause) {
			t.Errorf("%s: got %s %v, want %q at %s", c.formula, r.Verdict, r.Err, c.cause, c.place)
		} else if len(r.Trace.Steps) != 1 {
			t.Errorf("%s: the trace to the error has %d states", c.formula, len(r.Trace.Steps))
		}
	}
}
