---- MODULE SequencesExt ----
EXTENDS Sequences, Naturals, FiniteSets, FiniteSetsExt, Folds, Functions, Bags, TLC

LOCAL Take(items, count) == SubSeq(items, 1, count)
LOCAL Drop(items, count) == SubSeq(items, count + 1, Len(items))
LOCAL Positions(items) == [at \in 1..Len(items) |-> at]

\* Folds. FoldLeft gives Combine the result so far and then an item, and the others the item first.
FoldSeq(Combine(_, _), start, items) == BUILTIN
FoldLeft(Combine(_, _), start, items) == BUILTIN
FoldRight(Combine(_, _), items, start) == BUILTIN
FoldLeftDomain(Combine(_, _), start, items) == FoldLeft(Combine, start, Positions(items))
FoldRightDomain(Combine(_, _), items, start) == FoldRight(Combine, Positions(items), start)

\* Between sequences, sets and bags.
ToSet(items) == {items[at] : at \in DOMAIN items}
ToBag(items) == [item \in ToSet(items) |-> Cardinality({at \in DOMAIN items : items[at] = item})]
SetToSeq(members) == BUILTIN
SetToSeqs(members) == BUILTIN
SetToSortSeq(members, Before(_, _)) == SortSeq(SetToSeq(members), Before)
SetToAllKPermutations(members) == UNION {SetToSeqs(subset) : subset \in SUBSET members}
TupleOf(members, size) == [1..size -> members]
SeqOf(members, longest) == UNION {TupleOf(members, size) : size \in 0..longest}
BoundedSeq(members, longest) == SeqOf(members, longest)

\* Searching. A position of 0 means that no item passes.
Contains(items, item) == BUILTIN
IsSorted(items, Before(_, _)) ==
    \A earlier \in 1..Len(items) : \A later \in (earlier + 1)..Len(items) : Before(items[earlier], items[later])
SelectInSeq(items, Passes(_)) == BUILTIN
SelectInSubSeq(items, first, final, Passes(_)) == BUILTIN
SelectLastInSeq(items, Passes(_)) == BUILTIN
SelectLastInSubSeq(items, first, final, Passes(_)) == BUILTIN

\* Single items.
Cons(item, items) == <<item>> \o items
Snoc(item, items) == Append(items, item)
Front(items) == Take(items, Len(items) - 1)
Last(items) == items[Len(items)]
InsertAt(items, at, item) == Append(Take(items, at - 1), item) \o Drop(items, at - 1)
ReplaceAt(items, at, item) == [items EXCEPT ![at] = item]
ReplaceAll(items, unwanted, wanted) == [at \in 1..Len(items) |-> IF items[at] # unwanted THEN items[at] ELSE wanted]
RemoveAt(items, at) == Take(items, at - 1) \o Drop(items, at)
Remove(items, unwanted) == SelectSeq(items, LAMBDA item : item # unwanted)
RemoveFirstMatch(items, Passes(_)) ==
    LET found == SelectInSeq(items, Passes) IN IF found = 0 THEN items ELSE RemoveAt(items, found)
RemoveFirst(items, unwanted) == RemoveFirstMatch(items, LAMBDA item : item = unwanted)

\* Whole sequences.
Reverse(items) == LET beyond == Len(items) + 1 IN [at \in 1..Len(items) |-> items[beyond - at]]
FlattenSeq(parts) == IF Len(parts) = 0 THEN parts ELSE FoldLeft(\o, Head(parts), Tail(parts))
Zip(left, right) == [at \in (1..Len(left)) \cap (1..Len(right)) |-> <<left[at], right[at]>>]
\* As in TLC, each item comes in a sequence of its own, and the lengths must be equal.
Interleave(left, right) ==
    CASE Len(left) = Len(right) ->
        IF Len(left) = 0 THEN << <<>>, <<>> >>
        ELSE [at \in 1..(2 * Len(left)) |-> IF at % 2 = 1 THEN <<left[(at + 1) \div 2]>> ELSE <<right[at \div 2]>>]
\* The position that a number comes to, counting round and round from 1 to size.
SeqMod(number, size) == ((number - 1) % size) + 1

\* Prefixes and suffixes.
IsPrefix(part, whole) == Len(part) <= Len(whole) /\ part = Take(whole, Len(part))
IsSuffix(part, whole) == Len(part) <= Len(whole) /\ part = Drop(whole, Len(whole) - Len(part))
IsStrictPrefix(part, whole) == Len(part) < Len(whole) /\ IsPrefix(part, whole)
IsStrictSuffix(part, whole) == Len(part) < Len(whole) /\ IsSuffix(part, whole)
Prefixes(items) == {Take(items, count) : count \in 0..Len(items)}
Suffixes(items) == {Drop(items, count) : count \in 0..Len(items)}
LongestCommonPrefix(sequences) == BUILTIN
CommonPrefixes(sequences) == IF sequences = {} THEN {} ELSE Prefixes(LongestCommonPrefix(sequences))

\* Subsequences. Only those of AllSubSeqs may have gaps.
SubSeqs(items) == UNION {Prefixes(suffix) : suffix \in Suffixes(items)}
AllSubSeqs(items) == FoldLeft(LAMBDA parts, item : parts \cup {Append(part, item) : part \in parts}, {<<>>}, items)
IndexFirstSubSeq(part, whole) == Min({at \in 1..(Len(whole) + 1) : IsPrefix(part, Drop(whole, at - 1))})
ReplaceSubSeqAt(at, wanted, unwanted, whole) == Take(whole, at - 1) \o wanted \o Drop(whole, (at - 1) + Len(unwanted))
ReplaceFirstSubSeq(wanted, unwanted, whole) == BUILTIN
ReplaceAllSubSeqs(wanted, unwanted, whole) == BUILTIN
====
