---- MODULE Cube ----
\* A model of N^3 states, for timing a search on disk at any size.
EXTENDS Naturals
CONSTANT N
VARIABLES x, y, z
Init == x = 0 /\ y = 0 /\ z = 0
Next == \/ x' = (x + 1) % N /\ UNCHANGED <<y, z>>
        \/ x = 0 /\ y' = (y + 1) % N /\ UNCHANGED <<x, z>>
        \/ x = 0 /\ z' = (z + 1) % N /\ UNCHANGED <<x, y>>
Inv == x + y + z < 3 * N
====
