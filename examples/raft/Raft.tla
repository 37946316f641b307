-------------------------------- MODULE Raft --------------------------------
(* Raft's elections and log replication among a fixed set of nodes, on a     *)
(* network that loses, repeats and reorders messages.                        *)
(*                                                                           *)
(* The actions are as small as the protocol's rules. One call into the       *)
(* library may take several of them, and its driver says which.              *)
(*                                                                           *)
(* Left out:                                                                 *)
(* - Timers and heartbeats. A node may campaign at any time.                 *)
(* - Flow control. A leader may send any part of its log at any time.        *)
(* - The wait for the disk. A node saves its state before it sends anything, *)
(*   so a crash in between looks like a lost message.                        *)
(* - Snapshots, pre-votes, reads and changes of membership.                  *)
EXTENDS Naturals, Sequences, FiniteSets, Bags, TLC

CONSTANTS Nodes,       \* positive integers, as the library's identifiers are
          Values,      \* the strings that clients propose
          MaxTerm,
          MaxLog,      \* clients propose nothing to a leader with so long a log
          MaxInFlight  \* for the constraint FewInFlight

None == 0   \* no node
Empty == "" \* the value of the entry with which a leader opens its term

VARIABLES
    \* Kept through a restart:
    term,    \* the latest term that a node has heard of
    vote,    \* whom it voted for in that term
    log,     \* its entries, each [term, value]
    commit,  \* how many of them it knows to be committed
    \* Lost in a restart:
    role,
    leader,  \* whom it knows to lead its term
    ballots, \* the answers that it has had as a candidate, by voter
    match,   \* as a leader, how many entries each node is known to share with it
    \* The bag of messages on their way:
    net

saved == <<term, vote, log, commit>>
volatile == <<role, leader, ballots, match>>
vars == <<saved, volatile, net>>

Min(a, b) == IF a < b THEN a ELSE b
Max(a, b) == IF a < b THEN b ELSE a
IsQuorum(nodes) == 2 * Cardinality(nodes) > Cardinality(Nodes)
TermAt(n, i) == IF i = 0 THEN 0 ELSE log[n][i].term
LastTerm(n) == TermAt(n, Len(log[n]))
Voters(n, granted) == {v \in DOMAIN ballots[n] : ballots[n][v] = granted}
NoMatch == [n \in Nodes |-> 0]

\* As on the wire, every message has every field.
Message(type, from, to, fields) ==
    fields @@ [type |-> type, from |-> from, to |-> to, term |-> term[from],
               index |-> 0, logTerm |-> 0, entries |-> <<>>, commit |-> 0, reject |-> FALSE]

Send(messages) == net' = net (+) SetToBag(messages)
Discard(m) == net' = net (-) SetToBag({m})
Reply(m, type, fields) ==
    net' = (net (-) SetToBag({m})) (+) SetToBag({Message(type, m.to, m.from, fields)})

IsCurrent(m, type) == m.type = type /\ m.term = term[m.to]

\* A node takes a role, and forgets what it knew in its last one.
Become(n, newRole, newLeader) ==
    /\ role' = [role EXCEPT ![n] = newRole]
    /\ leader' = [leader EXCEPT ![n] = newLeader]
    /\ ballots' = [ballots EXCEPT ![n] = IF newRole = "candidate" THEN n :> TRUE ELSE <<>>]
    /\ match' = [match EXCEPT ![n] = NoMatch]

Init ==
    /\ term = [n \in Nodes |-> 0]
    /\ vote = [n \in Nodes |-> None]
    /\ log = [n \in Nodes |-> <<>>]
    /\ commit = [n \in Nodes |-> 0]
    /\ role = [n \in Nodes |-> "follower"]
    /\ leader = [n \in Nodes |-> None]
    /\ ballots = [n \in Nodes |-> <<>>]
    /\ match = [n \in Nodes |-> NoMatch]
    /\ net = EmptyBag

-----------------------------------------------------------------------------
\* Terms

\* A message from a later term makes its receiver a follower. It is still to be handled.
UpdateTerm(m) ==
    /\ m.term > term[m.to]
    /\ term' = [term EXCEPT ![m.to] = m.term]
    /\ vote' = [vote EXCEPT ![m.to] = None]
    /\ Become(m.to, "follower", None)
    /\ UNCHANGED <<log, commit, net>>

IgnoreStale(m) ==
    /\ m.term < term[m.to]
    /\ Discard(m)
    /\ UNCHANGED <<saved, volatile>>

-----------------------------------------------------------------------------
\* Elections

Campaign(n) ==
    LET request == [term |-> term[n] + 1, index |-> Len(log[n]), logTerm |-> LastTerm(n)]
    IN  /\ role[n] # "leader"
        /\ term[n] < MaxTerm
        /\ term' = [term EXCEPT ![n] = @ + 1]
        /\ vote' = [vote EXCEPT ![n] = n]
        /\ Become(n, "candidate", None)
        /\ Send({Message("VoteRequest", n, to, request) : to \in Nodes \ {n}})
        /\ UNCHANGED <<log, commit>>

\* A node has one vote in a term, and gives it only to a log that is as up to date as its own.
HandleVoteRequest(m) ==
    LET n == m.to
        free == vote[n] = m.from \/ (vote[n] = None /\ leader[n] = None)
        upToDate == \/ m.logTerm > LastTerm(n)
                    \/ m.logTerm = LastTerm(n) /\ m.index >= Len(log[n])
        grant == free /\ upToDate
    IN  /\ IsCurrent(m, "VoteRequest")
        /\ vote' = [vote EXCEPT ![n] = IF grant THEN m.from ELSE @]
        /\ Reply(m, "VoteResponse", [reject |-> ~grant])
        /\ UNCHANGED <<term, log, commit, volatile>>

\* Of a voter's answers, the first counts.
HandleVoteResponse(m) ==
    /\ IsCurrent(m, "VoteResponse")
    /\ ballots' = [ballots EXCEPT ![m.to] = IF role[m.to] = "candidate" THEN @ @@ (m.from :> ~m.reject) ELSE @]
    /\ Discard(m)
    /\ UNCHANGED <<saved, role, leader, match>>

BecomeLeader(n) ==
    /\ role[n] = "candidate"
    /\ IsQuorum(Voters(n, TRUE))
    /\ Become(n, "leader", n)
    /\ UNCHANGED <<saved, net>>

\* So many have refused a candidate that it cannot win.
Concede(n) ==
    /\ role[n] = "candidate"
    /\ ~IsQuorum(Nodes \ Voters(n, FALSE))
    /\ Become(n, "follower", None)
    /\ UNCHANGED <<saved, net>>

-----------------------------------------------------------------------------
\* Replication

\* A leader's first entry is its own, and empty. Clients propose the others.
Propose(n, value) ==
    /\ role[n] = "leader"
    /\ IF LastTerm(n) < term[n] THEN value = Empty ELSE value # Empty /\ Len(log[n]) < MaxLog
    /\ log' = [log EXCEPT ![n] = Append(@, [term |-> term[n], value |-> value])]
    /\ UNCHANGED <<term, vote, commit, volatile, net>>

\* The leader sends the count entries that follow an index.
SendAppend(n, to, index, count) ==
    /\ role[n] = "leader"
    /\ Send({Message("AppendRequest", n, to,
                     [index |-> index, logTerm |-> TermAt(n, index),
                      entries |-> SubSeq(log[n], index + 1, index + count), commit |-> commit[n]])})
    /\ UNCHANGED <<saved, volatile>>

\* A late message must not cut off what came after it, so only a conflict shortens a log.
Merged(n, m) ==
    LET has(i) == m.index + i <= Len(log[n]) /\ TermAt(n, m.index + i) = m.entries[i].term
    IN  IF \A i \in DOMAIN m.entries : has(i) THEN log[n] ELSE SubSeq(log[n], 1, m.index) \o m.entries

HandleAppendRequest(m) ==
    LET n == m.to
        last == m.index + Len(m.entries)
    IN  /\ IsCurrent(m, "AppendRequest")
        /\ Become(n, "follower", m.from)
        /\ IF m.index < commit[n]
           THEN \* The leader is behind with its news: tell it where to go on.
                /\ Reply(m, "AppendResponse", [index |-> commit[n]])
                /\ UNCHANGED <<log, commit>>
           ELSE IF m.index <= Len(log[n]) /\ TermAt(n, m.index) = m.logTerm
           THEN /\ log' = [log EXCEPT ![n] = Merged(n, m)]
                /\ commit' = [commit EXCEPT ![n] = Max(@, Min(m.commit, last))]
                /\ Reply(m, "AppendResponse", [index |-> last])
           ELSE /\ Reply(m, "AppendResponse", [index |-> m.index, reject |-> TRUE])
                /\ UNCHANGED <<log, commit>>
        /\ UNCHANGED <<term, vote>>

HandleAppendResponse(m) ==
    /\ IsCurrent(m, "AppendResponse")
    /\ match' = [match EXCEPT ![m.to][m.from] = IF role[m.to] = "leader" /\ ~m.reject THEN Max(@, m.index) ELSE @]
    /\ Discard(m)
    /\ UNCHANGED <<saved, role, leader, ballots>>

\* A leader counts replicas only for an entry of its own term: an earlier one may still be overwritten.
Commit(n, index) ==
    /\ role[n] = "leader"
    /\ index > commit[n]
    /\ IsQuorum({n} \cup {f \in Nodes : match[n][f] >= index})
    /\ TermAt(n, index) = term[n]
    /\ commit' = [commit EXCEPT ![n] = index]
    /\ UNCHANGED <<term, vote, log, volatile, net>>

-----------------------------------------------------------------------------
\* Faults

Restart(n) ==
    /\ Become(n, "follower", None)
    /\ UNCHANGED <<saved, net>>

Lose == \E m \in DOMAIN net : Discard(m) /\ UNCHANGED <<saved, volatile>>

Repeat == \E m \in DOMAIN net : net[m] = 1 /\ Send({m}) /\ UNCHANGED <<saved, volatile>>

-----------------------------------------------------------------------------
Next ==
    \/ \E n \in Nodes :
        \/ Campaign(n)
        \/ BecomeLeader(n)
        \/ Concede(n)
        \/ \E value \in Values \cup {Empty} : Propose(n, value)
        \/ \E to \in Nodes \ {n}, index \in 0..Len(log[n]) :
               \E count \in 0..(Len(log[n]) - index) : SendAppend(n, to, index, count)
        \/ \E index \in DOMAIN log[n] : Commit(n, index)
        \/ Restart(n)
    \/ \E m \in DOMAIN net :
        \/ UpdateTerm(m)
        \/ IgnoreStale(m)
        \/ HandleVoteRequest(m)
        \/ HandleVoteResponse(m)
        \/ HandleAppendRequest(m)
        \/ HandleAppendResponse(m)
    \/ Lose
    \/ Repeat

Spec == Init /\ [][Next]_vars

FewInFlight == BagCardinality(net) <= MaxInFlight

\* For random walks, which would otherwise seldom leave a leader in peace until it commits.
Patient == BagCardinality(net) > 1 => ~\E n \in Nodes : Campaign(n) \/ Restart(n)

-----------------------------------------------------------------------------
\* Properties

Prefix(n, length) == SubSeq(log[n], 1, length)

OneLeaderPerTerm ==
    \A a, b \in Nodes : role[a] = "leader" /\ role[b] = "leader" /\ term[a] = term[b] => a = b

\* Two logs that share an entry share all before it.
LogMatching ==
    \A a, b \in Nodes : \A i \in DOMAIN log[a] \cap DOMAIN log[b] :
        TermAt(a, i) = TermAt(b, i) => Prefix(a, i) = Prefix(b, i)

\* A leader has all that is committed at a node whose term is no later than its own.
LeaderComplete ==
    \A l, n \in Nodes : role[l] = "leader" /\ term[l] >= term[n] =>
        commit[n] <= Len(log[l]) /\ Prefix(l, commit[n]) = Prefix(n, commit[n])

CommitsAgree ==
    \A a, b \in Nodes : commit[a] <= commit[b] => Prefix(a, commit[a]) = Prefix(b, commit[a])
=============================================================================
