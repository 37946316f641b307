---- MODULE BagsExt ----
LOCAL INSTANCE Bags
LOCAL INSTANCE Integers
LOCAL INSTANCE Folds

LOCAL Copies(bag, item) == IF item \in DOMAIN bag THEN bag[item] ELSE 0
LOCAL WithCopies(bag, item, count) ==
    LET items == IF count = 0 THEN DOMAIN bag \ {item} ELSE DOMAIN bag \cup {item}
    IN [other \in items |-> IF other = item THEN count ELSE bag[other]]

BagAdd(bag, item) == WithCopies(bag, item, Copies(bag, item) + 1)
BagRemove(bag, item) == IF item \in DOMAIN bag THEN WithCopies(bag, item, bag[item] - 1) ELSE bag
BagRemoveAll(bag, item) == WithCopies(bag, item, 0)

\* As in TLC, the copies of each item are folded first, each time from start, and Pick is not asked.
MapThenFoldBag(Combine(_, _), start, Map(_), Pick(_), bag) ==
    LET RECURSIVE Repeated(_, _)
        Repeated(item, count) == Combine(IF count = 1 THEN start ELSE Repeated(item, count - 1), Map(item))
        AllCopies(item) == Repeated(item, bag[item])
        First(items) == CHOOSE item \in items : TRUE
    IN MapThenFoldSet(Combine, start, AllCopies, First, DOMAIN bag)

FoldBag(Combine(_, _), start, bag) == BUILTIN
SumBag(bag) == FoldBag(+, 0, bag)
ProductBag(bag) == FoldBag(LAMBDA product, item : product * item, 1, bag)
====
