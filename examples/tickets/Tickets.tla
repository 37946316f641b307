------------------------------ MODULE Tickets ------------------------------
EXTENDS Naturals
CONSTANTS Customers,
          CompareAndSwap  \* the safeguard: write only if the counter has not moved
VARIABLES counter, ticket, pc, last

Init == /\ counter = 0
        /\ ticket = [c \in Customers |-> 0]
        /\ pc = [c \in Customers |-> "read"]
        /\ last = [c \in Customers |-> 0]

Read(c) == /\ pc[c] = "read"
           /\ last' = [last EXCEPT ![c] = counter]
           /\ pc' = [pc EXCEPT ![c] = "write"]
           /\ UNCHANGED <<counter, ticket>>

Write(c) == /\ pc[c] = "write"
            /\ IF CompareAndSwap /\ counter # last[c]
               THEN pc' = [pc EXCEPT ![c] = "read"] /\ UNCHANGED <<counter, ticket>>
               ELSE /\ counter' = last[c] + 1
                    /\ ticket' = [ticket EXCEPT ![c] = last[c] + 1]
                    /\ pc' = [pc EXCEPT ![c] = "done"]
            /\ UNCHANGED last

Next == \E c \in Customers : Read(c) \/ Write(c)

Unique == \A c, d \in Customers : c # d /\ ticket[c] # 0 => ticket[c] # ticket[d]
=============================================================================
