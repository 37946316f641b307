---- MODULE Formula ----
\* The variable one keeps a formula from being folded to a constant.
EXTENDS Integers, Sequences, FiniteSets, TLC
CONSTANT m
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
Inv == FORMULA
====
