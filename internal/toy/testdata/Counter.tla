------------------------------ MODULE Counter ------------------------------
(* Two workers each add one to a stored number, by a read and then a write. *)
EXTENDS Naturals, FiniteSets

CONSTANTS Workers, Locking, CompareAndSet, UnlockOnError

VARIABLES pc, seen, value, locked
vars == <<pc, seen, value, locked>>

In(states) == {w \in Workers : pc[w] \in states}

Init == /\ pc = [w \in Workers |-> "idle"]
        /\ seen = [w \in Workers |-> 0]
        /\ value = 0
        /\ locked = FALSE

Start(w) == /\ pc[w] = "idle"
            /\ pc' = [pc EXCEPT ![w] = IF locked THEN "waiting" ELSE "reading"]
            /\ locked' = Locking
            /\ UNCHANGED <<seen, value>>

(* The lock passes straight to a waiting worker. *)
Finish(w, how) ==
    /\ pc' = [v \in Workers |-> IF v = w THEN how ELSE IF pc[v] = "waiting" THEN "reading" ELSE pc[v]]
    /\ locked' = (In({"waiting"}) # {})

Read(w) == /\ pc[w] = "reading"
           /\ pc' = [pc EXCEPT ![w] = "writing"]
           /\ seen' = [seen EXCEPT ![w] = value]
           /\ UNCHANGED <<value, locked>>

Write(w) == /\ pc[w] = "writing"
            /\ IF CompareAndSet /\ value # seen[w]
                 THEN pc' = [pc EXCEPT ![w] = "reading"] /\ UNCHANGED <<value, locked>>
                 ELSE value' = seen[w] + 1 /\ Finish(w, "done")
            /\ UNCHANGED seen

Fail(w) == /\ pc[w] = "reading"
           /\ In({"failed"}) = {}
           /\ IF UnlockOnError THEN Finish(w, "failed")
                               ELSE pc' = [pc EXCEPT ![w] = "failed"] /\ UNCHANGED locked
           /\ UNCHANGED <<seen, value>>

Next == \E w \in Workers : Start(w) \/ Read(w) \/ Write(w) \/ Fail(w)

Spec == Init /\ [][Next]_vars /\ \A w \in Workers : WF_vars(Read(w)) /\ WF_vars(Write(w))

NoLostUpdate == value = Cardinality(In({"done"}))
Quiet == In({"waiting", "reading", "writing"}) = {}
Finishes == <>[]Quiet
=============================================================================
