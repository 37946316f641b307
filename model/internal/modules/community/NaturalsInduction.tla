---- MODULE NaturalsInduction ----
EXTENDS Integers

\* The function on numbers from least on that one round of a recursion makes of known.
LOCAL Unfolded(known, numbers, least, start, Step(_, _)) ==
    [number \in numbers |-> IF number = least THEN start ELSE Step(known[number - 1], number)]

NatInductiveDefConclusion(function, start, Step(_, _)) == function = Unfolded(function, Nat, 0, start, Step)
NatInductiveDefHypothesis(function, start, Step(_, _)) ==
    function = CHOOSE solution : NatInductiveDefConclusion(solution, start, Step)
FiniteNatInductiveDefConclusion(function, start, Step(_, _), least, greatest) ==
    function = Unfolded(function, least..greatest, least, start, Step)
FiniteNatInductiveDefHypothesis(function, start, Step(_, _), least, greatest) ==
    function = CHOOSE solution : FiniteNatInductiveDefConclusion(solution, start, Step, least, greatest)
====
