---- MODULE FiniteSetsExt ----
EXTENDS Integers, FiniteSets, Folds, Functions

FoldSet(Combine(_, _), start, members) == BUILTIN
ReduceSet(Combine(_, _), members, start) == FoldSet(Combine, start, members)
SumSet(numbers) == FoldSet(+, 0, numbers)
ProductSet(numbers) == FoldSet(LAMBDA number, product : number * product, 1, numbers)
MapThenSumSet(Map(_), members) == FoldSet(LAMBDA member, total : Map(member) + total, 0, members)

FlattenSet(sets) == UNION sets
SymDiff(left, right) == (left \cup right) \ (left \cap right)
Quantify(members, Holds(_)) == Cardinality({member \in members : Holds(member)})
kSubset(size, members) == BUILTIN
Max(numbers) == BUILTIN
Min(numbers) == BUILTIN

\* The sets that come of picking one member from each of the given sets.
Choices(sets) ==
    LET Extend(options, picks) == {picked \cup {option} : picked \in picks, option \in options}
    IN FoldSet(Extend, {{}}, sets)

\* An error unless exactly one member passes.
ChooseUnique(members, Holds(_)) ==
    LET passing == {member \in members : Holds(member)}
    IN CHOOSE member \in passing : passing = {member}
====
