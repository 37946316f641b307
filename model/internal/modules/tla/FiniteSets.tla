---- MODULE FiniteSets ----
IsFiniteSet(S) == BUILTIN
Cardinality(S) == BUILTIN
====
