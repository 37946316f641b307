---- MODULE Fairness ----
\* Each kind of fairness, and an option that covers the process with none.
\* PlusCal options (wf)
EXTENDS Integers, Sequences
(* --fair algorithm Fairness {
  variables lock = 0, turn \in {1} \cup {2};
  define { Free == lock = 0 }
  procedure Release() { Idle:- skip; Drop:+ lock := 0; return }
  fair process (Client \in 1..2) {
    Think:- while (TRUE) {
      Take:+ await Free; lock := self;
      call Release()
    }
  }
  fair+ process (Clock = 3) { Tick: turn := 3 - turn; goto Tick }
  process (Guest = 4) { Visit: either { goto Done } or { skip }; Leave: skip }
} *)
\* BEGIN TRANSLATION (chksum(pcal) \in STRING /\ chksum(tla) = "4fed53c6")
VARIABLES pc, lock, turn, stack

(* define statement *)
Free == lock = 0

vars == << pc, lock, turn, stack >>

ProcSet == (1..2) \cup {3} \cup {4}

Init == (* Global variables *)
        /\ lock = 0
        /\ turn \in ({1} \cup {2})
        /\ stack = [self \in ProcSet |-> << >>]
        /\ pc = [self \in ProcSet |-> CASE self \in 1..2 -> "Think"
                                        [] self = 3 -> "Tick"
                                        [] self = 4 -> "Visit"]

Idle(self) == /\ pc[self] = "Idle"
              /\ TRUE
              /\ pc' = [pc EXCEPT ![self] = "Drop"]
              /\ UNCHANGED << lock, turn, stack >>

Drop(self) == /\ pc[self] = "Drop"
              /\ lock' = 0
              /\ pc' = [pc EXCEPT ![self] = Head(stack[self]).pc]
              /\ stack' = [stack EXCEPT ![self] = Tail(stack[self])]
              /\ turn' = turn

Release(self) == Idle(self) \/ Drop(self)

Think(self) == /\ pc[self] = "Think"
               /\ pc' = [pc EXCEPT ![self] = "Take"]
               /\ UNCHANGED << lock, turn, stack >>

Take(self) == /\ pc[self] = "Take"
              /\ Free
              /\ lock' = self
              /\ stack' = [stack EXCEPT ![self] = << [ procedure |->  "Release",
                                                       pc        |->  "Think" ] >>
                                                  \o stack[self]]
              /\ pc' = [pc EXCEPT ![self] = "Idle"]
              /\ turn' = turn

Client(self) == Think(self) \/ Take(self)

Tick == /\ pc[3] = "Tick"
        /\ turn' = 3 - turn
        /\ pc' = [pc EXCEPT ![3] = "Tick"]
        /\ UNCHANGED << lock, stack >>

Clock == Tick

Visit == /\ pc[4] = "Visit"
         /\ \/ /\ pc' = [pc EXCEPT ![4] = "Done"]
            \/ /\ TRUE
               /\ pc' = [pc EXCEPT ![4] = "Leave"]
         /\ UNCHANGED << lock, turn, stack >>

Leave == /\ pc[4] = "Leave"
         /\ TRUE
         /\ pc' = [pc EXCEPT ![4] = "Done"]
         /\ UNCHANGED << lock, turn, stack >>

Guest == Visit \/ Leave

(* Allow infinite stuttering to prevent deadlock on termination. *)
Terminating == /\ \A self \in ProcSet: pc[self] = "Done"
               /\ UNCHANGED vars

Next == Clock \/ Guest
           \/ (\E self \in ProcSet: Release(self))
           \/ (\E self \in 1..2: Client(self))
           \/ Terminating

Spec == /\ Init /\ [][Next]_vars
        /\ WF_vars(Next)
        /\ \A self \in 1..2 : /\ WF_vars((pc[self] # "Think") /\ Client(self))
                              /\ SF_vars(Take(self))
                              /\ WF_vars((pc[self] # "Idle") /\ Release(self))
                              /\ SF_vars(Drop(self))
        /\ SF_vars(Clock)
        /\ WF_vars(Guest)

Termination == <>(\A self \in ProcSet: pc[self] = "Done")

\* END TRANSLATION
====
