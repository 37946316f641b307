---- MODULE Unlabelled ----
\* An algorithm with no process and no label gets the labels that it needs.
EXTENDS Integers, TLC
(* --algorithm Unlabelled
variables a = 6, b = 4;
begin
  while a # b do
    if a > b then a := a - b else b := b - a end if
  end while;
  a := a + 1;
  a := a + 1;
  print a
end algorithm *)
\* BEGIN TRANSLATION (chksum(pcal) \in STRING /\ chksum(tla) = "3b6f216d")
VARIABLES pc, a, b

vars == << pc, a, b >>

Init == (* Global variables *)
        /\ a = 6
        /\ b = 4
        /\ pc = "Lbl_1"

Lbl_1 == /\ pc = "Lbl_1"
         /\ IF a # b
               THEN /\ IF a > b
                          THEN /\ a' = a - b
                               /\ b' = b
                          ELSE /\ b' = b - a
                               /\ a' = a
                    /\ pc' = "Lbl_1"
               ELSE /\ a' = a + 1
                    /\ pc' = "Lbl_2"
                    /\ b' = b

Lbl_2 == /\ pc = "Lbl_2"
         /\ a' = a + 1
         /\ PrintT(a')
         /\ pc' = "Done"
         /\ b' = b

(* Allow infinite stuttering to prevent deadlock on termination. *)
Terminating == pc = "Done" /\ UNCHANGED vars

Next == Lbl_1 \/ Lbl_2
           \/ Terminating

Spec == Init /\ [][Next]_vars

Termination == <>(pc = "Done")

\* END TRANSLATION
====
