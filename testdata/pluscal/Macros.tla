---- MODULE Macros ----
\* Nested macros, arguments that are assigned, fields that share a name, and bullets that a prime moves.
EXTENDS Integers, TLC
(* --algorithm Macros {
  variables cell = [n |-> 0, cell |-> 0], count = 0, flag;
  macro Set(place, n) { place := n * 2 }
  macro Bump(record, n) {
    Set(record.n, record.n + n);
    assert record # [n |-> n]
  }
  {
    One: Bump(cell, 1);
         count := cell.cell;
         await count = 0 /\ \/ cell.n = 2
                            \/ cell.n = 3;
    Two: with (i \in 1..2, j = i + 1) { cell.n := i || count := j || cell.cell := count };
         flag := count = 2
                 \/ count = 3
  }
} *)
\* BEGIN TRANSLATION (chksum(pcal) \in STRING /\ chksum(tla) = "fa078c75")
CONSTANT defaultInitValue
VARIABLES pc, cell, count, flag

vars == << pc, cell, count, flag >>

Init == (* Global variables *)
        /\ cell = [n |-> 0, cell |-> 0]
        /\ count = 0
        /\ flag = defaultInitValue
        /\ pc = "One"

One == /\ pc = "One"
       /\ cell' = [cell EXCEPT !.n = (cell.n + 1) * 2]
       /\ Assert(cell' # [n |-> 1],
                 "Failure of assertion at line 9, column 5 of macro called at line 12, column 10.")
       /\ count' = cell'.cell
       /\ count' = 0 /\ \/ cell'.n = 2
                        \/ cell'.n = 3
       /\ pc' = "Two"
       /\ flag' = flag

Two == /\ pc = "Two"
       /\ \E i \in 1..2:
            LET j == i + 1 IN
              /\ cell' = [cell EXCEPT !.n = i,
                                      !.cell = count]
              /\ count' = j
       /\ flag' = (count' = 2
                   \/ count' = 3)
       /\ pc' = "Done"

(* Allow infinite stuttering to prevent deadlock on termination. *)
Terminating == pc = "Done" /\ UNCHANGED vars

Next == One \/ Two
           \/ Terminating

Spec == Init /\ [][Next]_vars

Termination == <>(pc = "Done")

\* END TRANSLATION
====
