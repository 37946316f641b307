---- MODULE Relay ----
\* Nodes pass a baton. The variables hold one value of each shape that tools write differently.
EXTENDS Integers, Sequences, TLC
CONSTANT Nodes
VARIABLES holder, runs, seen, last

vars == <<holder, runs, seen, last>>

Init == /\ holder \in Nodes
        /\ runs = [n \in Nodes |-> 0]
        /\ seen = {}
        /\ last = <<>>

Pass(from, to) == /\ holder = from /\ from # to
                  /\ holder' = to
                  /\ runs' = [runs EXCEPT ![from] = 1]
                  /\ seen' = seen \cup {[from |-> from, to |-> to, note |-> "say \"go\", then run", marks |-> -1..1]}
                  /\ last' = <<(<<from, to>> :> TRUE), (0 :> "a" @@ 1 :> "b"), 2..4>>

Rest == last # <<>> /\ last' = <<>> /\ UNCHANGED <<holder, runs, seen>>

Next == Rest \/ \E from, to \in Nodes : Pass(from, to)
Spec == Init /\ [][Next]_vars
FairSpec == Spec /\ WF_vars(Next)

SomeoneIsFresh == last # <<>> \/ \E n \in Nodes : runs[n] = 0
Settles == <>[](last = <<>>)
====
