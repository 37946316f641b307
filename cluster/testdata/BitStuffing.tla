---------------------------- MODULE BitStuffing ----------------------------
(* HDLC's bit stuffing, for every message of up to Bits bits. After five   *)
(* ones the sender adds a zero, so that data never looks like the flag     *)
(* that ends a frame, and the receiver drops that zero. A message is kept  *)
(* as a number whose first binary digit is a 1 that is not part of it.     *)
(* Each further bit doubles the states. This is the cluster's benchmark.   *)
EXTENDS Naturals, Sequences
CONSTANT Bits
VARIABLES sent, sentOnes, wire, got, gotOnes

Capacity == 2
Run(ones, bit) == IF bit = 1 THEN ones + 1 ELSE 0

Init == sent = 1 /\ sentOnes = 0 /\ wire = <<>> /\ got = 1 /\ gotOnes = 0

Put(bit) == /\ wire' = Append(wire, bit)
            /\ sentOnes' = Run(sentOnes, bit)
            /\ UNCHANGED <<got, gotOnes>>

Send == /\ Len(wire) < Capacity /\ sentOnes < 5 /\ sent < 2^Bits
        /\ \E bit \in {0, 1} : sent' = 2 * sent + bit /\ Put(bit)

Stuff == sentOnes = 5 /\ Len(wire) < Capacity /\ Put(0) /\ UNCHANGED sent

Receive == /\ wire # <<>>
           /\ wire' = Tail(wire)
           /\ gotOnes' = Run(gotOnes, Head(wire))
           /\ got' = IF gotOnes = 5 THEN got ELSE 2 * got + Head(wire)
           /\ UNCHANGED <<sent, sentOnes>>

Next == Send \/ Stuff \/ Receive

NoFalseFlag == gotOnes < 6
Delivered == wire = <<>> => got = sent
=============================================================================
