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
\* BEGIN TRANSLATION
\* END TRANSLATION

Exclusion == \A p, q \in Procs : pc[p] = "inside" /\ pc[q] = "inside" => p = q
NoStarvation == \A p \in Procs : pc[p] = "climb" ~> pc[p] = "inside"
====
