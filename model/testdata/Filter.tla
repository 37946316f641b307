---- MODULE Filter ----
\* Peterson's lock for N processes, which read each other's levels one at a time.
\* It guards a counter, whose Cycle scales the number of states.
EXTENDS Naturals
CONSTANTS N, Cycle
Procs == 1..N

(* --algorithm Filter {
  variables level = [p \in Procs |-> 0], last = [k \in 1..(N - 1) |-> 0], count = 0;
  fair process (P \in Procs) variables l = 0, unread = {}; {
    idle:- while (TRUE) {
      l := 1;
      climb: while (l < N) {
        level[self] := l;
        yield: last[l] := self; unread := Procs \ {self};
        look: while (unread # {} /\ last[l] = self) {
          with (other \in unread) {
            unread := IF level[other] < l THEN unread \ {other} ELSE Procs \ {self}
          }
        };
        l := l + 1; unread := {}
      };
      inside: count := (count + 1) % Cycle; level[self] := 0; l := 0
    }
  }
} *)
\* BEGIN TRANSLATION (chksum(pcal) \in STRING /\ chksum(tla) = "f2c82907")
VARIABLES pc, level, last, count, l, unread

vars == << pc, level, last, count, l, unread >>

ProcSet == (Procs)

Init == (* Global variables *)
        /\ level = [p \in Procs |-> 0]
        /\ last = [k \in 1..(N - 1) |-> 0]
        /\ count = 0
        (* Process P *)
        /\ l = [self \in Procs |-> 0]
        /\ unread = [self \in Procs |-> {}]
        /\ pc = [self \in ProcSet |-> "idle"]

idle(self) == /\ pc[self] = "idle"
              /\ l' = [l EXCEPT ![self] = 1]
              /\ pc' = [pc EXCEPT ![self] = "climb"]
              /\ UNCHANGED << level, last, count, unread >>

climb(self) == /\ pc[self] = "climb"
               /\ IF l[self] < N
                     THEN /\ level' = [level EXCEPT ![self] = l[self]]
                          /\ pc' = [pc EXCEPT ![self] = "yield"]
                     ELSE /\ pc' = [pc EXCEPT ![self] = "inside"]
                          /\ level' = level
               /\ UNCHANGED << last, count, l, unread >>

yield(self) == /\ pc[self] = "yield"
               /\ last' = [last EXCEPT ![l[self]] = self]
               /\ unread' = [unread EXCEPT ![self] = Procs \ {self}]
               /\ pc' = [pc EXCEPT ![self] = "look"]
               /\ UNCHANGED << level, count, l >>

look(self) == /\ pc[self] = "look"
              /\ IF unread[self] # {} /\ last[l[self]] = self
                    THEN /\ \E other \in unread[self]:
                              unread' = [unread EXCEPT ![self] = IF level[other] < l[self] THEN unread[self] \ {other} ELSE Procs \ {self}]
                         /\ pc' = [pc EXCEPT ![self] = "look"]
                         /\ l' = l
                    ELSE /\ l' = [l EXCEPT ![self] = l[self] + 1]
                         /\ unread' = [unread EXCEPT ![self] = {}]
                         /\ pc' = [pc EXCEPT ![self] = "climb"]
              /\ UNCHANGED << level, last, count >>

inside(self) == /\ pc[self] = "inside"
                /\ count' = (count + 1) % Cycle
                /\ level' = [level EXCEPT ![self] = 0]
                /\ l' = [l EXCEPT ![self] = 0]
                /\ pc' = [pc EXCEPT ![self] = "idle"]
                /\ UNCHANGED << last, unread >>

P(self) == idle(self) \/ climb(self) \/ yield(self) \/ look(self)
              \/ inside(self)

Next == (\E self \in Procs: P(self))

Spec == /\ Init /\ [][Next]_vars
        /\ \A self \in Procs : WF_vars((pc[self] # "idle") /\ P(self))

\* END TRANSLATION

Exclusion == \A p, q \in Procs : pc[p] = "inside" /\ pc[q] = "inside" => p = q
NoStarvation == \A p \in Procs : pc[p] = "climb" ~> pc[p] = "inside"
====
