--------------------------------- MODULE KV ---------------------------------
(***************************************************************************)
(* One key of a key-value store with get, put, append, delete, and the     *)
(* atomic swap and create.                                                 *)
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

\* Puts a value, and answers with the one that it replaced.
Swap(value, result) == Same(result, stored) /\ stored' = value
SwapUnknown(value) == stored' = value

\* Puts a value only if the key is missing, and answers whether it did.
CreateUnknown(value) == stored' = IF Same(stored, null) THEN value ELSE stored
Create(value, result) == Same(result, Same(stored, null)) /\ CreateUnknown(value)

Next ==
    \/ \E result \in Values \cup {null, ""} : Get(result)
    \/ \E value \in Values : Put(value) \/ AppendOp(value)
    \/ \E value \in Values, result \in Values \cup {null} : Swap(value, result)
    \/ \E value \in Values, result \in BOOLEAN : Create(value, result)
    \/ Delete

Spec == Init /\ [][Next]_stored

Short == stored = null \/ Len(stored) <= 2
=============================================================================
