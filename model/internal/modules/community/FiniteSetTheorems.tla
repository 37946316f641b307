---- MODULE FiniteSetTheorems ----
EXTENDS FiniteSets, Integers, Functions, WellFoundedInduction

FiniteSubsetsOf(members) == {subset \in SUBSET members : IsFiniteSet(subset)}
StrictSubsetOrdering(members) == OpToRel(LAMBDA part, whole : part # whole /\ part \subseteq whole, SUBSET members)
====
