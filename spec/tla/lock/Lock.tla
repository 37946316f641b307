-------------------------------- MODULE Lock --------------------------------
(***************************************************************************)
(* A lock that is not re-entrant, with optional leases and fencing tokens. *)
(* `lockstep linearize --model lock` checks histories against it: an       *)
(* action's `value` is the call's argument, and its `result` the answer.   *)
(*                                                                         *)
(* A lease ends only where the history has a lapse. If it could end at any *)
(* time, no history would ever show two holders.                           *)
(***************************************************************************)
EXTENDS Integers, TLC

CONSTANTS
    null,
    Processes, Tokens  \* these bound Next alone

VARIABLES
    holder,   \* null while the lock is free
    granted,  \* the highest token that an acquire has returned, or null
    fence     \* the highest token with which the resource has accepted a write, or null

vars == <<holder, granted, fence>>

\* Each key of a history is a lock of its own.
PerKey == TRUE

\* A history may mix numbers and strings, which cannot be compared with =.
Same(a, b) == ToString(a) = ToString(b)

\* A call may name its owner, such as a session that outlives the process.
Owner(process, value) == IF value = null THEN process ELSE value

IsToken(token) == Assert(token \in Int, "a fencing token must be an integer")

TypeOK ==
    /\ holder \in Processes \cup {null}
    /\ {granted, fence} \subseteq Tokens \cup {null}

Init == holder = null /\ granted = null /\ fence = null

\* The result is the fencing token. Null, or the call's own value, means that there is none.
Acquire(process, value, result) ==
    /\ holder = null
    /\ holder' = Owner(process, value)
    /\ IF result = null \/ Same(result, value)
       THEN UNCHANGED granted
       ELSE /\ IsToken(result)
            /\ IF granted = null THEN TRUE ELSE result > granted
            /\ granted' = result
    /\ UNCHANGED fence

\* An acquire whose answer, and so whose token, was lost.
AcquireUnknown(process, value) == Acquire(process, value, null)

Release(process, value) ==
    /\ Same(holder, Owner(process, value))
    /\ holder' = null
    /\ UNCHANGED <<granted, fence>>

\* The owner's lease ends, whether or not it holds the lock.
Lapse(process, value) ==
    IF Same(holder, Owner(process, value)) THEN Release(process, value) ELSE UNCHANGED vars

\* Reads who holds the lock.
Holder(result) == Same(result, holder) /\ UNCHANGED vars

HolderUnknown == UNCHANGED vars

\* The resource accepts a write that carries the token `value`. A write that it refuses is recorded as `fail`.
Write(value) ==
    /\ IsToken(value)
    /\ IF fence = null THEN TRUE ELSE value >= fence
    /\ fence' = value
    /\ UNCHANGED <<holder, granted>>

Next ==
    \/ \E process \in Processes :
        \/ \E result \in Tokens \cup {null} : Acquire(process, null, result)
        \/ Release(process, null)
        \/ Lapse(process, null)
    \/ \E result \in Processes \cup {null} : Holder(result)
    \/ \E value \in Tokens : Write(value)

Spec == Init /\ [][Next]_vars

\* The lock passes from one owner to another only by way of being free.
NeverStolen == [][holder = null \/ holder' \in {holder, null}]_vars

\* The resource never accepts an older term's write after a newer term's.
FencedWrites == [][fence # null => fence' >= fence]_vars
=============================================================================
