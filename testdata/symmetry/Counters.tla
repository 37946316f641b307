---- MODULE Counters ----
\* A counter for each node. Steps could hardly be cheaper, so the symmetry's share is at its largest.
EXTENDS Naturals, TLC
CONSTANTS Node, None
VARIABLE count

Init == count = [n \in Node |-> 0]
Next == \E n \in Node : count' = [count EXCEPT ![n] = (@ + 1) % 10]
Safe == TRUE
Symmetry == Permutations(Node)
====
