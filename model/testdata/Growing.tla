------------------------------ MODULE Growing ------------------------------
\* A value that gains an entry at each of N steps, beside a table that each step updates.
\* Shape says which kind of value it is. Time and memory should grow about as N does.
EXTENDS Integers, Sequences, FiniteSets, TLC
CONSTANTS N, Shape, Keys
VARIABLES n, log, table

Servers == {"a", "b", "c"}
Entries == [key : 1..Keys, value : Nat]
Scattered(i) == (i * 7919) % 1000003
Entry(i) == [key |-> (Scattered(i) % Keys) + 1, value |-> i]

Empty ==
    CASE Shape = "set" -> {}
      [] Shape = "servers" -> [s \in Servers |-> [term |-> 0, entries |-> <<>>]]
      [] OTHER -> <<>>

\* One server takes an entry, and another copies what it lacks.
Replicated(entry) ==
    LET leader == Append(log["a"].entries, entry)
        follower == IF n % 3 = 0 THEN "b" ELSE "c"
        lacking == SubSeq(leader, Len(log[follower].entries) + 1, Len(leader))
    IN [log EXCEPT !["a"].entries = leader, ![follower].entries = @ \o lacking]

With(entry) ==
    CASE Shape = "append" -> Append(log, entry)
      [] Shape = "prepend" -> <<entry>> \o log
      [] Shape = "queue" -> Tail(log \o <<entry, entry>>)
      [] Shape = "truncate" -> SubSeq(log, 1, Len(log) - 1) \o <<entry, entry>>
      [] Shape = "rewrite" -> [Append(log, entry) EXCEPT ![(Scattered(n) % (n + 1)) + 1].value = n]
      [] Shape = "servers" -> Replicated(entry)
      [] Shape = "set" -> IF entry \in log THEN log ELSE log \cup {entry}
      [] Shape = "function" -> (Scattered(n) :> entry) @@ log

Init == n = 0 /\ log = Empty /\ table = [k \in 1..Keys |-> 0]

Write(i) ==
    /\ n < N
    /\ n' = i
    /\ log' = With(Entry(i))
    /\ table' = [table EXCEPT ![Entry(i).key] = i]

Next == Write(n + 1)

TypeOK ==
    /\ table \in [1..Keys -> Nat]
    /\ CASE Shape = "set" -> log \subseteq Entries /\ Cardinality(log) = n
         [] Shape = "function" -> log \in [DOMAIN log -> Entries] /\ Cardinality(DOMAIN log) = n
         [] Shape = "servers" -> log \in [Servers -> [term : Nat, entries : Seq(Entries)]]
         [] OTHER -> log \in Seq(Entries) /\ Len(log) >= n
=============================================================================
