---- MODULE Randomization ----
LOCAL INSTANCE Naturals
LOCAL INSTANCE FiniteSets

RandomSubset(size, S) == BUILTIN
RandomSetOfSubsets(count, meanSize, S) == BUILTIN
TestRandomSetOfSubsets(count, meanSize, S) == [try \in 1..5 |-> Cardinality(RandomSetOfSubsets(count, meanSize, S))]
====
