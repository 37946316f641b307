---- MODULE Folds ----
\* Pick takes the members one by one. The one that it takes last is the first to be combined with start.
MapThenFoldSet(Combine(_, _), start, Map(_), Pick(_), members) ==
    LET RECURSIVE Over(_)
        Over(remaining) ==
            IF remaining = {} THEN start
            ELSE LET picked == Pick(remaining) IN Combine(Map(picked), Over(remaining \ {picked}))
    IN Over(members)
====
