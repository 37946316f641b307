---- MODULE WellFoundedInduction ----
\* An order is a set of pairs <<lesser, greater>>.
EXTENDS NaturalsInduction

OpToRel(Less(_, _), over) == {pair \in over \X over : Less(pair[1], pair[2])}
SetLessThan(bound, order, over) == {lesser \in over : <<lesser, bound>> \in order}
IsTransitivelyClosedOn(order, over) ==
    \A top \in over : \A middle \in SetLessThan(top, order, over) : SetLessThan(middle, order, over) \subseteq SetLessThan(top, order, over)
IsWellFoundedOn(order, over) == \A chain \in [Nat -> over] : \E at \in Nat : <<chain[at + 1], chain[at]>> \notin order

TransitiveClosureOn(order, over) ==
    LET given == (over \X over) \cap order
        closures == {wider \in SUBSET (over \X over) : given \subseteq wider /\ IsTransitivelyClosedOn(wider, over)}
    IN {pair \in over \X over : \A closure \in closures : pair \in closure}
PreImage(Map(_), over, order) == OpToRel(LAMBDA a, b : <<Map(a), Map(b)>> \in order, over)
LexPairOrdering(major, minor, firsts, seconds) ==
    OpToRel(LAMBDA a, b : <<a[1], b[1]>> \in major \/ (a[1] = b[1] /\ <<a[2], b[2]>> \in minor), firsts \X seconds)
LexProductOrdering(order, over, size) ==
    LET Less(a, b) == \E at \in 1..size : <<a[at], b[at]>> \in order /\ \A before \in 1..(at - 1) : a[before] = b[before]
    IN OpToRel(Less, [1..size -> over])

\* Step(function, key) is what a recursive definition gives for key.
WFDefOn(order, over, Step(_, _)) ==
    \A one, other : \A key \in over :
        \/ Step(one, key) = Step(other, key)
        \/ \E lesser \in SetLessThan(key, order, over) : one[lesser] # other[lesser]
WFInductiveDefines(function, over, Step(_, _)) == function = [key \in over |-> Step(function, key)]
OpDefinesFcn(function, over, Step(_, _)) == function = CHOOSE solution : WFInductiveDefines(solution, over, Step)
WFInductiveUnique(over, Step(_, _)) ==
    ~\E one, other : one # other /\ WFInductiveDefines(one, over, Step) /\ WFInductiveDefines(other, over, Step)
====
