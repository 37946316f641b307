---- MODULE Relation ----
\* A relation is a function from pairs to Booleans. Each operator named ...Under takes an operator in its place.
EXTENDS Naturals, FiniteSets

IsReflexiveUnder(Rel(_, _), over) == \A a \in over : Rel(a, a)
IsIrreflexiveUnder(Rel(_, _), over) == ~\E a \in over : Rel(a, a)
IsSymmetricUnder(Rel(_, _), over) == \A a, b \in over : Rel(a, b) => Rel(b, a)
IsAntiSymmetricUnder(Rel(_, _), over) == ~\E a, b \in over : Rel(a, b) /\ Rel(b, a) /\ a # b
IsAsymmetricUnder(Rel(_, _), over) == ~\E a, b \in over : Rel(a, b) /\ Rel(b, a)
IsTransitiveUnder(Rel(_, _), over) == \A a, b \in over : Rel(a, b) => \A c \in over : Rel(b, c) => Rel(a, c)

LOCAL ComparesAll(Rel(_, _), over) == \A a, b \in over : a = b \/ Rel(a, b) \/ Rel(b, a)
IsStrictlyPartiallyOrderedUnder(Rel(_, _), over) == IsAsymmetricUnder(Rel, over) /\ IsTransitiveUnder(Rel, over)
IsPartiallyOrderedUnder(Rel(_, _), over) ==
    IsReflexiveUnder(Rel, over) /\ IsAntiSymmetricUnder(Rel, over) /\ IsTransitiveUnder(Rel, over)
IsStrictlyTotallyOrderedUnder(Rel(_, _), over) == IsStrictlyPartiallyOrderedUnder(Rel, over) /\ ComparesAll(Rel, over)
IsTotallyOrderedUnder(Rel(_, _), over) == IsPartiallyOrderedUnder(Rel, over) /\ ComparesAll(Rel, over)

IsReflexive(rel, over) == IsReflexiveUnder(LAMBDA a, b : rel[a, b], over)
IsIrreflexive(rel, over) == IsIrreflexiveUnder(LAMBDA a, b : rel[a, b], over)
IsSymmetric(rel, over) == IsSymmetricUnder(LAMBDA a, b : rel[a, b], over)
IsAntiSymmetric(rel, over) == IsAntiSymmetricUnder(LAMBDA a, b : rel[a, b], over)
IsAsymmetric(rel, over) == IsAsymmetricUnder(LAMBDA a, b : rel[a, b], over)
IsTransitive(rel, over) == IsTransitiveUnder(LAMBDA a, b : rel[a, b], over)
IsStrictlyPartiallyOrdered(rel, over) == IsStrictlyPartiallyOrderedUnder(LAMBDA a, b : rel[a, b], over)
IsPartiallyOrdered(rel, over) == IsPartiallyOrderedUnder(LAMBDA a, b : rel[a, b], over)
IsStrictlyTotallyOrdered(rel, over) == IsStrictlyTotallyOrderedUnder(LAMBDA a, b : rel[a, b], over)
IsTotallyOrdered(rel, over) == IsTotallyOrderedUnder(LAMBDA a, b : rel[a, b], over)

TransitiveClosure(rel, over) ==
    LET After(sources) == {b \in over : \E a \in sources : rel[a, b]}
        RECURSIVE Spread(_, _)
        Spread(reached, newest) ==
            IF newest = {} THEN reached
            ELSE LET further == After(newest) \ reached IN Spread(reached \cup further, further)
        reachedFrom == [start \in over |-> Spread({}, {start})]
    IN [from, to \in over |-> to \in reachedFrom[from]]
ReflexiveTransitiveClosure(rel, over) == TransitiveClosure([a, b \in over |-> a = b \/ rel[a, b]], over)
IsConnected(rel, over) == LET joined == ReflexiveTransitiveClosure(rel, over) IN \A pair \in over \X over : joined[pair]
====
