---- MODULE Bags ----
\* A bag maps each of its elements to the number of copies, which is above zero.
EXTENDS TLC
LOCAL INSTANCE Naturals

RECURSIVE TotalOver(_, _)
LOCAL TotalOver(counts, keys) ==
    IF keys = {} THEN 0
    ELSE LET k == CHOOSE key \in keys : TRUE IN counts[k] + TotalOver(counts, keys \ {k})

EmptyBag == <<>>
IsABag(bag) == \A e \in DOMAIN bag : bag[e] \in Nat /\ bag[e] > 0
BagToSet(bag) == DOMAIN bag
SetToBag(set) == [e \in set |-> 1]
BagIn(e, bag) == e \in DOMAIN bag
CopiesIn(e, bag) == IF e \in DOMAIN bag THEN bag[e] ELSE 0
BagCardinality(bag) == TotalOver(bag, DOMAIN bag)

a (+) b == [e \in DOMAIN a \cup DOMAIN b |-> CopiesIn(e, a) + CopiesIn(e, b)]
a (-) b == [e \in {kept \in DOMAIN a : a[kept] > CopiesIn(kept, b)} |-> a[e] - CopiesIn(e, b)]
a \sqsubseteq b == \A e \in DOMAIN a : a[e] <= CopiesIn(e, b)

BagUnion(bags) ==
    [e \in UNION {DOMAIN bag : bag \in bags} |-> TotalOver([bag \in bags |-> CopiesIn(e, bag)], bags)]
BagOfAll(Image(_), bag) ==
    [e \in {Image(x) : x \in DOMAIN bag} |-> TotalOver(bag, {x \in DOMAIN bag : Image(x) = e})]

RECURSIVE PartsOver(_, _)
LOCAL PartsOver(bag, keys) ==
    IF keys = {} THEN {EmptyBag}
    ELSE LET k == CHOOSE key \in keys : TRUE
             rest == PartsOver(bag, keys \ {k})
         IN rest \cup {(k :> n) @@ part : n \in 1..bag[k], part \in rest}
SubBag(bag) == PartsOver(bag, DOMAIN bag)
====
