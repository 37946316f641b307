---- MODULE Quorum ----
\* In a quorum system any two quorums meet, and a quorum stays one when it gains a member.
QuorumSystem(members) ==
    {system \in SUBSET SUBSET members :
        /\ system # {}
        /\ \A quorum \in system :
            /\ \A other \in system : \E shared \in quorum : shared \in other
            /\ \A member \in members : quorum \cup {member} \in system}
====
