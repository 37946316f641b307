---- MODULE Doors ----
EXTENDS Naturals, FiniteSets
CONSTANT Names
VARIABLES open, count, clock
Init == open = {} /\ count = 0 /\ clock = 0
Open(d) == /\ d \notin open
           /\ open' = open \cup {d}
           /\ count' = count + 1
           /\ UNCHANGED clock
CloseAll(ds) == ds # {} /\ open' = open \ ds /\ UNCHANGED <<count, clock>>
Tick == clock' = clock + 1 /\ UNCHANGED <<open, count>>
Next == Tick \/ (\E d \in Names : Open(d)) \/ \E ds \in SUBSET open : CloseAll(ds)
NotAll == open # Names
NoC == Cardinality(open) # 1 \/ \A d \in open : d # CHOOSE e \in Names : TRUE
OneByOne == [][Cardinality(open \ open') <= 1]_open
====
