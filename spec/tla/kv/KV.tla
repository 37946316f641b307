--------------------------------- MODULE KV ---------------------------------
(***************************************************************************)
(* One key of a key-value store with get, put, append and delete.          *)
(* `lockstep linearize --model kv` checks histories against it: an         *)
(* action's `value` is the call's argument, and its `result` the answer.   *)
(***************************************************************************)
EXTENDS Naturals, Sequences, TLC

CONSTANTS
    null,
    Values  \* bounds Next alone: a history may hold any values

VARIABLE stored  \* null while the key is missing

\* No operation touches two keys, so a history is linearizable if each key's part is.
PerKey == TRUE

\* A history may mix numbers and strings, which cannot be compared with =.
Same(a, b) == ToString(a) = ToString(b)

Init == stored = null

Get(result) ==
    /\ Same(result, stored) \/ (stored = null /\ Same(result, ""))
    /\ UNCHANGED stored

\* A get whose answer was lost.
GetUnknown == UNCHANGED stored

Put(value) == stored' = value

\* Joins strings, or sequences. The name Append belongs to the module Sequences.
AppendOp(value) == stored' = IF stored = null THEN value ELSE stored \o value

Delete == stored' = null

Next ==
    \/ \E result \in Values \cup {null, ""} : Get(result)
    \/ \E value \in Values : Put(value) \/ AppendOp(value)
    \/ Delete

Spec == Init /\ [][Next]_stored

Short == stored = null \/ Len(stored) <= 2
=============================================================================
