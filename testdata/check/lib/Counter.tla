---- MODULE Counter ----
EXTENDS Integers, Sequences, FiniteSets, TLC
VARIABLE x
Init == x = 0
Add(n) == x + n <= 6 /\ x' = x + n
Reset == x = 6 /\ x' = 0
Never == x = 7 /\ x' = 0
Next == (\E n \in {1, 2} : Add(n)) \/ Reset \/ Never
Spec == Init /\ [][Next]_x
Fair == Spec /\ WF_x(Next)
====
