------------------------------ MODULE Register ------------------------------
(***************************************************************************)
(* A register with read, write and compare-and-set, which starts as null.  *)
(* `lockstep linearize --model register` checks histories against it: an   *)
(* action's `value` is the call's argument, and its `result` the answer.   *)
(***************************************************************************)
EXTENDS Sequences, TLC

CONSTANTS
    null,
    Values  \* bounds Next alone: a history may hold any values

VARIABLE content

\* Each key of a history is a register of its own.
PerKey == TRUE

\* A history may mix numbers and strings, which cannot be compared with =.
Same(a, b) == ToString(a) = ToString(b)

TypeOK == content \in Values \cup {null}

Init == content = null

Read(result) == Same(result, content) /\ UNCHANGED content

\* A read whose answer was lost.
ReadUnknown == UNCHANGED content

Write(value) == content' = value

\* The value is <<expected, new>>. A compare-and-set that misses is recorded as `fail`.
Cas(value) ==
    /\ Assert(Len(value) = 2, "the value of a cas must be [expected, new]")
    /\ Same(value[1], content)
    /\ content' = value[2]

Next ==
    \/ \E result \in Values \cup {null} : Read(result)
    \/ \E value \in Values : Write(value)
    \/ \E value \in (Values \cup {null}) \X Values : Cas(value)

Spec == Init /\ [][Next]_content
=============================================================================
