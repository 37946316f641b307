---- MODULE VectorClocks ----
EXTENDS Naturals, Sequences, Functions

\* No entry's clock is covered by that of an entry before it. A node that a clock leaves out counts as 0.
IsCausalOrder(entries, ClockOf(_)) ==
    LET Time(entry, host) == IF host \in DOMAIN ClockOf(entry) THEN ClockOf(entry)[host] ELSE 0
        IsAhead(entry, other) ==
            \E host \in DOMAIN ClockOf(entry) \cup DOMAIN ClockOf(other) : Time(entry, host) > Time(other, host)
    IN \A later \in 1..Len(entries) : \A earlier \in 1..(later - 1) : IsAhead(entries[later], entries[earlier])

CausalOrder(entries, ClockOf(_), HostOf(_), HostsIn(_)) == BUILTIN
====
