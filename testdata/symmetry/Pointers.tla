---- MODULE Pointers ----
\* Each node points at any node, so the states have trees, rings and equal components.
EXTENDS TLC
CONSTANTS Node, None
VARIABLE next

Init == next = [n \in Node |-> None]
Next == \E m \in Node, n \in Node \cup {None} : next' = [next EXCEPT ![m] = n]
Safe == next \in [Node -> Node \cup {None}]
Symmetry == Permutations(Node)
====
