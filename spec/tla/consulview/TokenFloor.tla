----------------------------- MODULE TokenFloor -----------------------------
(***************************************************************************)
(* How impl/consulview keeps fencing tokens rising when Consul goes back   *)
(* in time.  A snapshot restored onto new servers takes their index back   *)
(* with it, so ModifyIndex alone is no token.                              *)
(*                                                                         *)
(* A term's token is the greater of the key's ModifyIndex and its flags,   *)
(* which hold a floor.  Each view remembers the highest such value that it *)
(* has seen.  An operator may raise the flags too.                         *)
(*                                                                         *)
(* Left out, and why:                                                      *)
(*  - Sessions, leases, failed calls and late replies.  ConsulView.tla has *)
(*    those, and they change no number here.                               *)
(*  - The gap between a peek and its write.  The write checks the index,   *)
(*    so it either acts as one step or does nothing.                       *)
(*  - Snapshots that have the key.  One from before it goes back furthest. *)
(***************************************************************************)
EXTENDS Naturals

CONSTANTS
    Nodes,
    Stoppers,     \* the nodes that may stop; the others start once
    MaxStarts,    \* of each stopper
    MaxRestores,
    Floors        \* the floors that an operator may set, each once

\* The safeguards.
CONSTANTS
    RememberFloor,  \* A lock's token exceeds all that the view has seen, and not only the key as it is now.
    ShareFloor,     \* A view that finds the key below its floor writes the floor to it.
    HeedFloor,      \* A leader whose token is below the key's floor begins a new term.
    BreakTie        \* A key that another session holds must be above the view's floor, and not just at it.

VARIABLES
    \* Consul
    index,     \* of the last write
    key,       \* its holder, as a set of at most one node; its ModifyIndex, or 0 if it is missing; its flags
    \* each view
    starts,
    watch,     \* the call that its watch is making
    floor,     \* the highest token that the key has stood for, when the view saw it
    seenWith,  \* the session that held the key when the view first saw that, as a set of at most one
    token,     \* of its term, or 0
    \* bookkeeping
    informed,  \* the views whose watch has read the key since it last changed
    restores, raises, harms

vars == <<index, key, starts, watch, floor, seenWith, token, informed, restores, raises, harms>>

Max(a, b) == IF a > b THEN a ELSE b

Missing == [holder |-> {}, index |-> 0, flags |-> 0]

\* No term that the key has had, since the last restore, has a higher token.
Bound(k) == Max(k.index, k.flags)

Stopped == [at |-> "stopped"]
Reading == [at |-> "read"]
Locking == [at |-> "lock"]
Sharing(i, held, least) == [at |-> "share", index |-> i, held |-> held, least |-> least]

Init ==
    /\ index = 0 /\ key = Missing
    /\ starts = [n \in Nodes |-> 0]
    /\ watch = [n \in Nodes |-> Stopped]
    /\ floor = [n \in Nodes |-> 0]
    /\ seenWith = [n \in Nodes |-> {}]
    /\ token = [n \in Nodes |-> 0]
    /\ informed = {} /\ restores = 0 /\ raises = {} /\ harms = {}

Put(holder, flags) ==
    /\ index' = index + 1
    /\ key' = [holder |-> holder, index |-> index + 1, flags |-> flags]
    /\ informed' = {}

Known(n) == Max(floor[n], Bound(key))

\* A view has one session for each start.
Holding == {<<n, starts[n]>> : n \in key.holder}

\* The view sees the key as this step finds it, and then as it leaves it.
See(n) ==
    /\ floor' = [floor EXCEPT ![n] = Max(Known(n), Bound(key'))]
    /\ seenWith' = [seenWith EXCEPT ![n] = IF Bound(key') > Known(n) THEN Holding'
                                           ELSE IF Bound(key) > floor[n] THEN Holding ELSE @]

\* The lowest token with which the key's holder may lead, as far as n knows.
Least(n) == floor[n] + IF BreakTie /\ seenWith[n] # Holding THEN 1 ELSE 0

TryLock(n) ==
    /\ IF key.holder \subseteq {n}
         THEN /\ Put({n}, 1 + IF RememberFloor THEN Known(n) ELSE Bound(key))
              /\ token' = [token EXCEPT ![n] = Bound(key')]
              /\ harms' = IF Bound(key') <= Known(n) THEN harms \cup {"low token"} ELSE harms
         ELSE UNCHANGED <<index, key, informed, token, harms>>
    /\ See(n)
    /\ watch' = [watch EXCEPT ![n] = Reading]
    /\ UNCHANGED <<restores, raises>>

Start(n) ==
    /\ watch[n] = Stopped /\ starts[n] < (IF n \in Stoppers THEN MaxStarts ELSE 1)
    /\ starts' = [starts EXCEPT ![n] = @ + 1]
    /\ TryLock(n)

Lock(n) == watch[n] = Locking /\ UNCHANGED starts /\ TryLock(n)

\* A release overwrites the flags, so it writes the floor back.
Stop(n) ==
    /\ n \in Stoppers /\ watch[n] # Stopped
    /\ UNCHANGED <<starts, restores, raises, harms>>
    /\ IF key.holder = {n}
         THEN Put({}, Known(n)) /\ See(n)
         ELSE informed' = informed \ {n} /\ UNCHANGED <<index, key, floor, seenWith>>
    /\ watch' = [watch EXCEPT ![n] = Stopped]
    /\ token' = [token EXCEPT ![n] = 0]

Read(n) ==
    /\ watch[n] = Reading
    /\ LET leads == key.holder = {n} /\ token[n] > 0 /\ (HeedFloor => token[n] >= key.flags)
           next  == IF key.holder \subseteq {n} /\ ~leads THEN Locking
                    ELSE IF ShareFloor /\ Bound(key) < Least(n) THEN Sharing(key.index, Holding, Least(n))
                    ELSE Reading
       IN  /\ token' = [token EXCEPT ![n] = IF leads THEN @ ELSE 0]
           /\ watch' = [watch EXCEPT ![n] = next]
           /\ informed' = IF next = Reading THEN informed \cup {n} ELSE informed
    /\ UNCHANGED <<index, key, starts, restores, raises, harms>>
    /\ See(n)

\* A restore gives out indexes again, so the write checks the session too: it carries the holder's ID.
Share(n) ==
    /\ watch[n].at = "share"
    /\ UNCHANGED <<starts, token, restores, raises, harms>>
    /\ IF key.index = watch[n].index /\ Holding = watch[n].held
         THEN /\ Put(key.holder, watch[n].least)
              /\ floor' = [floor EXCEPT ![n] = Max(@, Bound(key'))]
              /\ seenWith' = [seenWith EXCEPT ![n] = IF Bound(key') > floor[n] THEN Holding ELSE @]
         ELSE UNCHANGED <<index, key, informed, floor, seenWith>>
    /\ watch' = [watch EXCEPT ![n] = Reading]

RaiseFloor(to) ==
    /\ to \notin raises
    /\ raises' = raises \cup {to}
    /\ IF key.flags < to THEN Put(key.holder, Max(to, Bound(key))) ELSE UNCHANGED <<index, key, informed>>
    /\ UNCHANGED <<starts, watch, floor, seenWith, token, restores, harms>>

Restore ==
    /\ key # Missing /\ restores < MaxRestores
    /\ restores' = restores + 1
    /\ index' = 0 /\ key' = Missing /\ informed' = {}
    /\ UNCHANGED <<starts, watch, floor, seenWith, token, raises, harms>>

Next ==
    \/ \E n \in Nodes : Start(n) \/ Stop(n) \/ Read(n) \/ Lock(n) \/ Share(n)
    \/ \E to \in Floors : RaiseFloor(to)
    \/ Restore

Spec == Init /\ [][Next]_vars

-----------------------------------------------------------------------------
\* Each token exceeds all that its view has seen, the key's floor included.
TokensRise == "low token" \notin harms

\* A view waits for the key to change only if a rival would inherit its floor from it.
FloorIsKept == \A n \in informed : Bound(key) >= floor[n]

\* A leader that has read the key is not below its floor.
LeaderAboveFloor == \A n \in informed : token[n] > 0 => token[n] >= key.flags

\* Once both have read the key, a leader's token exceeds all that a follower saw of other sessions.
NoTokenTwice ==
    \A n, leader \in informed : token[leader] > 0 /\ seenWith[n] # Holding => token[leader] > floor[n]
=============================================================================
