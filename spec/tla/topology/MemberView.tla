----------------------------- MODULE MemberView -----------------------------
(***************************************************************************)
(* What the user of one node or client sees, as a sequential object for    *)
(* the linearizability check. Events change the members one at a time, in  *)
(* the order in which the watcher got them, and every read returns the     *)
(* members as some prefix of the events left them.                         *)
(***************************************************************************)
EXTENDS Naturals

VARIABLES members, events

(* Nothing is promised across nodes, so each is checked on its own.        *)
PerKey == TRUE

Init == members = {} /\ events = 0

Event(value) ==
    /\ value.number = events + 1
    /\ value.up # (value.id \in members)
    /\ members' = IF value.up THEN members \cup {value.id} ELSE members \ {value.id}
    /\ events' = value.number

Read(result) == result = members /\ UNCHANGED <<members, events>>
=============================================================================
