---- MODULE Endless ----
\* Processes that are each one endless step need no pc.
EXTENDS Integers
(* --algorithm Endless {
  variable pool = 2;
  process (Taker \in {"a", "b"}) variable held \in BOOLEAN; {
    Swap: while (TRUE) {
      either { await ~held /\ pool > 0; held := TRUE; pool := pool - 1 }
      or     { await held /\ pool < 2; held := FALSE; pool := pool + 1 }
    }
  }
} *)
\* BEGIN TRANSLATION (chksum(pcal) \in STRING /\ chksum(tla) = "e338e252")
VARIABLES pool, held

vars == << pool, held >>

ProcSet == ({"a", "b"})

Init == (* Global variables *)
        /\ pool = 2
        (* Process Taker *)
        /\ held \in [{"a", "b"} -> BOOLEAN]

Taker(self) == \/ /\ ~held[self] /\ pool > 0
                  /\ held' = [held EXCEPT ![self] = TRUE]
                  /\ pool' = pool - 1
               \/ /\ held[self] /\ pool < 2
                  /\ held' = [held EXCEPT ![self] = FALSE]
                  /\ pool' = pool + 1

Next == (\E self \in {"a", "b"}: Taker(self))

Spec == Init /\ [][Next]_vars

\* END TRANSLATION
====
