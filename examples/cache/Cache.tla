------------------------------- MODULE Cache -------------------------------
(* A cache that makes room by evicting the key that was used least recently. *)
EXTENDS Naturals, Sequences, FiniteSets
CONSTANTS Keys, Values, Capacity
VARIABLES order,  \* the cached keys, the least recently used first
          stored  \* the value of each cached key

Without(k) == SelectSeq(order, LAMBDA other : other # k)
Members(s) == {s[i] : i \in DOMAIN s}

Init == order = <<>> /\ stored = <<>>

Put(k, v) == LET used == Append(Without(k), k)
                 kept == IF Len(used) > Capacity THEN Tail(used) ELSE used
             IN /\ order' = kept
                /\ stored' = [key \in Members(kept) |-> IF key = k THEN v ELSE stored[key]]

Get(k) == /\ order' = IF k \in DOMAIN stored THEN Append(Without(k), k) ELSE order
          /\ UNCHANGED stored

Delete(k) == /\ order' = Without(k)
             /\ stored' = [key \in DOMAIN stored \ {k} |-> stored[key]]

Next == \E k \in Keys : Get(k) \/ Delete(k) \/ \E v \in Values : Put(k, v)

Bounded == Cardinality(DOMAIN stored) <= Capacity /\ DOMAIN stored = Members(order)
=============================================================================
