---- MODULE Clients ----
\* Clients with a few fields each, which share a lock. No client names another.
EXTENDS Naturals, TLC
CONSTANTS Node, None
VARIABLES client, holder

Init == /\ client = [c \in Node |-> [phase |-> "idle", tries |-> 0, cached |-> FALSE]]
        /\ holder = None

Ask(c) == /\ client[c].phase = "idle"
          /\ client' = [client EXCEPT ![c].phase = "waiting"]
          /\ UNCHANGED holder

Retry(c) == /\ client[c].phase = "waiting"
            /\ client[c].tries < 2
            /\ client' = [client EXCEPT ![c].phase = "idle", ![c].tries = @ + 1]
            /\ UNCHANGED holder

Enter(c) == /\ client[c].phase = "waiting"
            /\ holder = None
            /\ holder' = c
            /\ client' = [client EXCEPT ![c].phase = "inside", ![c].cached = TRUE]

Leave(c) == /\ holder = c
            /\ holder' = None
            /\ client' = [client EXCEPT ![c].phase = "idle", ![c].tries = 0]

Next == \E c \in Node : Ask(c) \/ Retry(c) \/ Enter(c) \/ Leave(c)
Safe == \A c \in Node : client[c].phase = "inside" <=> holder = c
Symmetry == Permutations(Node)
====
