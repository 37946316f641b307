---- MODULE Procedures ----
\* Calls, tail calls, recursion, and names that two routines share.
EXTENDS Integers, Sequences, TLC
(* --algorithm Procedures
variables total = 0;

procedure Add(n = 0)
variable twice = 2 * n;
begin
  Start: total := total + twice;
         return;
end procedure;

procedure Down(n = 0)
begin
  Start: if n = 0 then
           return;
         elsif n = 1 then
           call Add(n);
           return;
         else
           call Add(n);
  Again:   call Down(n - 1);
           return;
         end if;
end procedure;

fair process Worker \in 1..2
variable mine = self + 1;
begin
  Start: call Down(mine);
         goto Check;
  Check: assert total > 0;
end process;
end algorithm; *)
\* BEGIN TRANSLATION (chksum(pcal) \in STRING /\ chksum(tla) = "c457e8e7")
\* Label Start of procedure Add at line 10 col 10 changed to Start_
\* Label Start of procedure Down at line 16 col 10 changed to Start_D
\* Parameter n of procedure Add at line 7 col 15 changed to n_
VARIABLES pc, total, stack, n_, twice, n, mine

vars == << pc, total, stack, n_, twice, n, mine >>

ProcSet == (1..2)

Init == (* Global variables *)
        /\ total = 0
        (* Procedure Add *)
        /\ n_ = [self \in ProcSet |-> 0]
        /\ twice = [self \in ProcSet |-> 2 * n_[self]]
        (* Procedure Down *)
        /\ n = [self \in ProcSet |-> 0]
        (* Process Worker *)
        /\ mine = [self \in 1..2 |-> self + 1]
        /\ stack = [self \in ProcSet |-> << >>]
        /\ pc = [self \in ProcSet |-> "Start"]

Start_(self) == /\ pc[self] = "Start_"
                /\ total' = total + twice[self]
                /\ pc' = [pc EXCEPT ![self] = Head(stack[self]).pc]
                /\ twice' = [twice EXCEPT ![self] = Head(stack[self]).twice]
                /\ n_' = [n_ EXCEPT ![self] = Head(stack[self]).n_]
                /\ stack' = [stack EXCEPT ![self] = Tail(stack[self])]
                /\ UNCHANGED << n, mine >>

Add(self) == Start_(self)

Start_D(self) == /\ pc[self] = "Start_D"
                 /\ IF n[self] = 0
                       THEN /\ pc' = [pc EXCEPT ![self] = Head(stack[self]).pc]
                            /\ n' = [n EXCEPT ![self] = Head(stack[self]).n]
                            /\ stack' = [stack EXCEPT ![self] = Tail(stack[self])]
                            /\ UNCHANGED << n_, twice >>
                       ELSE /\ IF n[self] = 1
                                  THEN /\ /\ n_' = [n_ EXCEPT ![self] = n[self]]
                                          /\ stack' = [stack EXCEPT ![self] = << [ procedure |->  "Add",
                                                                                   pc        |->  Head(stack[self]).pc,
                                                                                   twice     |->  twice[self],
                                                                                   n_        |->  n_[self] ] >>
                                                                              \o Tail(stack[self])]
                                       /\ twice' = [twice EXCEPT ![self] = 2 * n_'[self]]
                                       /\ pc' = [pc EXCEPT ![self] = "Start_"]
                                  ELSE /\ /\ n_' = [n_ EXCEPT ![self] = n[self]]
                                          /\ stack' = [stack EXCEPT ![self] = << [ procedure |->  "Add",
                                                                                   pc        |->  "Again",
                                                                                   twice     |->  twice[self],
                                                                                   n_        |->  n_[self] ] >>
                                                                              \o stack[self]]
                                       /\ twice' = [twice EXCEPT ![self] = 2 * n_'[self]]
                                       /\ pc' = [pc EXCEPT ![self] = "Start_"]
                            /\ n' = n
                 /\ UNCHANGED << total, mine >>

Again(self) == /\ pc[self] = "Again"
               /\ n' = [n EXCEPT ![self] = n[self] - 1]
               /\ pc' = [pc EXCEPT ![self] = "Start_D"]
               /\ UNCHANGED << total, stack, n_, twice, mine >>

Down(self) == Start_D(self) \/ Again(self)

Start(self) == /\ pc[self] = "Start"
               /\ /\ n' = [n EXCEPT ![self] = mine[self]]
                  /\ stack' = [stack EXCEPT ![self] = << [ procedure |->  "Down",
                                                           pc        |->  "Check",
                                                           n         |->  n[self] ] >>
                                                      \o stack[self]]
               /\ pc' = [pc EXCEPT ![self] = "Start_D"]
               /\ UNCHANGED << total, n_, twice, mine >>

Check(self) == /\ pc[self] = "Check"
               /\ Assert(total > 0,
                         "Failure of assertion at line 33, column 10.")
               /\ pc' = [pc EXCEPT ![self] = "Done"]
               /\ UNCHANGED << total, stack, n_, twice, n, mine >>

Worker(self) == Start(self) \/ Check(self)

(* Allow infinite stuttering to prevent deadlock on termination. *)
Terminating == /\ \A self \in ProcSet: pc[self] = "Done"
               /\ UNCHANGED vars

Next == (\E self \in ProcSet: Add(self) \/ Down(self))
           \/ (\E self \in 1..2: Worker(self))
           \/ Terminating

Spec == /\ Init /\ [][Next]_vars
        /\ \A self \in 1..2 : WF_vars(Worker(self)) /\ WF_vars(Down(self)) /\ WF_vars(Add(self))

Termination == <>(\A self \in ProcSet: pc[self] = "Done")

\* END TRANSLATION
====
