---- MODULE Votes ----
\* An election, with a set of messages that name their senders and receivers.
EXTENDS Naturals, FiniteSets, TLC
CONSTANTS Node, None
VARIABLES role, votedFor, messages

Init == /\ role = [n \in Node |-> "follower"]
        /\ votedFor = [n \in Node |-> None]
        /\ messages = {}

Send(kind, from, to) == messages' = messages \cup {[kind |-> kind, from |-> from, to |-> to]}
Sent(kind, from, to) == [kind |-> kind, from |-> from, to |-> to] \in messages

Stand(n) == /\ votedFor[n] = None
            /\ Cardinality({m \in Node : role[m] # "follower"}) < 3
            /\ role' = [role EXCEPT ![n] = "candidate"]
            /\ votedFor' = [votedFor EXCEPT ![n] = n]
            /\ UNCHANGED messages

Ask(n, m) == /\ role[n] = "candidate"
             /\ votedFor[m] = None
             /\ ~Sent("ask", n, m)
             /\ Send("ask", n, m)
             /\ UNCHANGED <<role, votedFor>>

Vote(m, n) == /\ votedFor[m] = None
              /\ Sent("ask", n, m)
              /\ votedFor' = [votedFor EXCEPT ![m] = n]
              /\ Send("vote", m, n)
              /\ UNCHANGED role

Win(n) == /\ role[n] = "candidate"
          /\ 2 * (1 + Cardinality({m \in Node : Sent("vote", m, n)})) > Cardinality(Node)
          /\ role' = [role EXCEPT ![n] = "leader"]
          /\ UNCHANGED <<votedFor, messages>>

Next == \E n \in Node : Stand(n) \/ Win(n) \/ \E m \in Node : Ask(n, m) \/ Vote(m, n)
Safe == Cardinality({n \in Node : role[n] = "leader"}) <= 1
Symmetry == Permutations(Node)
====
