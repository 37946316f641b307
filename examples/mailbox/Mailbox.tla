------------------------------ MODULE Mailbox ------------------------------
(* Senders put numbered letters into one bounded mailbox, and a reader takes *)
(* them out in order. The counters only grow, so no state ever comes twice.  *)
EXTENDS Naturals, Sequences
CONSTANTS Senders, Capacity
VARIABLES sent,      \* how many letters each sender has sent
          box,       \* the letters that wait
          latest,    \* the number of each sender's letter that was read last
          delivered  \* how many letters have been read

Init == /\ sent = [s \in Senders |-> 0]
        /\ box = <<>>
        /\ latest = [s \in Senders |-> 0]
        /\ delivered = 0

Send(s) == /\ Len(box) < Capacity
           /\ sent' = [sent EXCEPT ![s] = @ + 1]
           /\ box' = Append(box, [from |-> s, number |-> sent[s] + 1])
           /\ UNCHANGED <<latest, delivered>>

Deliver == /\ box # <<>>
           /\ latest' = [latest EXCEPT ![Head(box).from] = Head(box).number]
           /\ box' = Tail(box)
           /\ delivered' = delivered + 1
           /\ UNCHANGED sent

Next == Deliver \/ \E s \in Senders : Send(s)

NothingLost == \A s \in Senders : sent[s] = latest[s] + Len(SelectSeq(box, LAMBDA l : l.from = s))
=============================================================================
