---- MODULE SequencesExtTheorems ----
EXTENDS Sequences, SequencesExt, Functions, Integers, WellFoundedInduction

LOCAL Determine(Precedes(_, _), members, Step(_, _)) ==
    WFDefOn(OpToRel(Precedes, Seq(members)), Seq(members), Step)
StrictPrefixesDetermineDef(members, Step(_, _)) == Determine(IsStrictPrefix, members, Step)
StrictSuffixesDetermineDef(members, Step(_, _)) == Determine(IsStrictSuffix, members, Step)

\* The function on sequences that one round of a recursion makes of known.
LOCAL Unfolded(known, members, start, Step(_, _), Shorter(_)) ==
    [items \in Seq(members) |-> IF Len(items) = 0 THEN start ELSE Step(known[Shorter(items)], items)]
TailInductiveDefConclusion(function, members, start, Step(_, _)) == function = Unfolded(function, members, start, Step, Tail)
TailInductiveDefHypothesis(function, members, start, Step(_, _)) ==
    function = CHOOSE solution : TailInductiveDefConclusion(solution, members, start, Step)
FrontInductiveDefConclusion(function, members, start, Step(_, _)) == function = Unfolded(function, members, start, Step, Front)
FrontInductiveDefHypothesis(function, members, start, Step(_, _)) ==
    function = CHOOSE solution : FrontInductiveDefConclusion(solution, members, start, Step)
====
