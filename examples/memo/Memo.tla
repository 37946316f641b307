-------------------------------- MODULE Memo --------------------------------
(* Readers calculate outside the lock, while the input may change.          *)
EXTENDS Naturals
CONSTANTS Readers, Inputs,
          Recheck  \* the safeguard: store a result only if its input is still current
VARIABLES input, result,
          calculating,  \* the readers that are between their two locks
          seen          \* the input that each of them has read

Init == /\ input = 0
        /\ result = 0
        /\ calculating = {}
        /\ seen = [r \in Readers |-> 0]

Set(value) == /\ input' = value
              /\ result' = 0
              /\ UNCHANGED <<calculating, seen>>

Look(r) == /\ r \notin calculating
           /\ IF result = 0
              THEN /\ calculating' = calculating \cup {r}
                   /\ seen' = [seen EXCEPT ![r] = input]
              ELSE UNCHANGED <<calculating, seen>>
           /\ UNCHANGED <<input, result>>

Store(r) == /\ r \in calculating
            /\ calculating' = calculating \ {r}
            /\ result' = IF Recheck /\ seen[r] # input THEN result ELSE seen[r] + 10
            /\ UNCHANGED <<input, seen>>

Next == \/ \E value \in Inputs : Set(value)
        \/ \E r \in Readers : Look(r) \/ Store(r)

Fresh == result \in {0, input + 10}
=============================================================================
