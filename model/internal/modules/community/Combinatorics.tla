---- MODULE Combinatorics ----
EXTENDS Naturals

factorial[number \in Nat] == IF number < 2 THEN 1 ELSE factorial[number - 1] * number
choose(total, taken) == BUILTIN
====
