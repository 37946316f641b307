----------------------------- MODULE MCTopology -----------------------------
(* Shapes of cluster, and ways to explore fewer schedules, for the models. *)
EXTENDS Topology, TLC

(* Nodes have the given seeds and hear the given beacons. Clients know 1.  *)
Shape(Seeds(_), Hears(_)) ==
    [seeds |-> [a \in Callers |-> IF a \in Nodes THEN Seeds(a) \ {0, a} ELSE {1}],
     hears |-> [a \in Callers |-> IF a \in Nodes THEN Hears(a) \ {a} ELSE {}]]

Nobody(n) == {}
Everybody(n) == Nodes

(* The note's example: all dial node 1.                                    *)
Star == {Shape(LAMBDA n : {1}, Nobody)}
Chain == {Shape(LAMBDA n : {n - 1}, Nobody)}
Ring == {Shape(LAMBDA n : {IF n = 1 THEN N ELSE n - 1}, Nobody)}

(* TLC evaluates every constant definition, whether the model uses it or   *)
(* not. Written as a filter of [Nodes -> Nodes], this set would be sifted  *)
(* anew for each map in AnySeeds: 6^12 tests with six nodes.               *)
Renamings == Permutations(Nodes)

(* Every way for each node to know at most one other, up to renaming: 7    *)
(* for three nodes, and 19 for four.                                       *)
AnySeeds ==
    LET Maps == [Nodes -> Nodes]
        \* Renaming f's nodes by p gives a map that comes earlier in dictionary order.
        Precedes(p, f) ==
            LET g == [n \in Nodes |-> p[f[CHOOSE m \in Nodes : p[m] = n]]]
            IN  \E n \in Nodes : g[n] < f[n] /\ \A m \in 1..(n - 1) : g[m] = f[m]
    IN  {Shape(LAMBDA n : {f[n]}, Nobody) : f \in {f \in Maps : \A p \in Renamings : ~Precedes(p, f)}}

(* A chain in every numbering. Without NearestFirst a reply is in order of *)
(* node, so this tries its entries in every order.                         *)
AnyChain ==
    {Shape(LAMBDA n : {m \in Nodes : place[m] = place[n] - 1}, Nobody) : place \in Renamings}

StarWithBeacons == {Shape(LAMBDA n : {1}, Everybody)}

(* 1 and 2 dial each other, and so do 3 and 4. Node 3 hears node 1.        *)
Pairs == {Shape(LAMBDA n : {IF n % 2 = 0 THEN n - 1 ELSE n + 1}, LAMBDA n : IF n = 3 THEN {1} ELSE {})}

(* A chain whose last node has no seed, and hears the one before it.       *)
ChainWithBeacon == {Shape(LAMBDA n : IF n = N THEN {} ELSE {n - 1}, LAMBDA n : IF n = N THEN {n - 1} ELSE {})}

-----------------------------------------------------------------------------
(***************************************************************************)
(* Most notifications tell their reader nothing, and since views only move *)
(* forwards, reading one later could at most cause another such echo. So   *)
(* reading the echoes first, in a fixed order, hides no outcome.           *)
(* With Dedup off, echoes do have effects, and this is only a sample.      *)
(***************************************************************************)
Echo(a, b) ==
    /\ inbox[a][b] # <<>> /\ a \notin paused
    /\ LET message == Head(inbox[a][b])
       IN  /\ message.reply = 0
           /\ \A i \in DOMAIN message.entries :
                LET e == message.entries[i]
                    old == view[a][e.node]
                IN  /\ e.up => old.up
                    /\ e.node \notin hushed[a]
                    /\ e.left => e.node \notin suspects[a]
                    /\ Rank(e) < Rank(old) \/ (Rank(e) = Rank(old) /\ e.dist >= old.dist)

EchoesFirst(a, b) ==
    IF a \in Nodes /\ Echo(a, b)
    THEN \A x \in 1..a, y \in Nodes : x < a \/ y < b => ~Echo(x, y)
    ELSE \A x, y \in Nodes : ~Echo(x, y)

(* Only a sample of the schedules: messages are read at once, in a fixed   *)
(* order, and the other steps happen in any order between them.            *)
InOrder(a, b) == \A x \in Callers, y \in Nodes : a = 0 \/ x < a \/ (x = a /\ y < b) => inbox[x][y] = <<>> \/ x \in paused

(* As a constraint, this ends a run once all nodes know and call each other.*)
Forming == \E a, b \in Nodes : a # b /\ (~view[a][b].up \/ conn[a][b] = "none")

(* As a constraint, this leaves only faults between node 2 and the rest.   *)
OnlySpokeHurt == apart \subseteq {2} /\ blocked \subseteq {<<1, 2>>}

(***************************************************************************)
(* A suspect stays listed and dialled, so when a partition heals or a node *)
(* restarts, every accusation meets every refutation, in every order. With *)
(* EchoesFirst, three models are still growing fast at 2.7 to 4.2 million  *)
(* states. Each is searched in two parts instead:                          *)
(*                                                                         *)
(*  - A partition of three: DeepSplit has every schedule, if it heals      *)
(*    after its verdicts. TourSymmetric heals it at any time, InOrder.     *)
(*  - Two faults among three: DeepTwoFaults has every schedule, if a       *)
(*    restart waits. DeepThreeFaults restarts at any time, InOrder.        *)
(*  - A chain of four: DeepLongChainOutages has every schedule, without    *)
(*    partitions. DeepLongChainFaults has those too, InOrder.              *)
(***************************************************************************)

(* The first fault waits until the cluster has formed.                     *)
OnceFormed == faults > 0 \/ Still

(* Every fault waits until the one before has been dealt with.             *)
OneAtATime == Still

(* As an action constraint: a restart waits until the crash has been noticed.*)
RestartsWhenStill == running' \subseteq running \/ Still

(* A cut or a pause lasts until everybody has drawn their conclusions.     *)
AfterVerdicts == Quiet

Always == TRUE

-----------------------------------------------------------------------------
(* Properties of models that have only certain faults.                     *)

(* With pauses, or one node cut off: no other node ever has to refute.     *)
Undisturbed == Cardinality({n \in Nodes : view[n][n].inc > 1}) <= faults

(* With one-way and partial cuts: a cut that lasts is not refuted for ever.*)
FewRefutations == \A n \in Nodes : view[n][n].inc <= 1 + 2 * faults

(* In a tree: there is no shorter route than a distance says.              *)
ShortestDistance ==
    Quiet => \A n \in Live : \A m \in (Group(n) \cap Trusted(n)) \ {n} : m \notin Within(n, view[n][m].dist - 1)

(* If news is read at once: no farewell takes a later run of its node down.*)
NoFalseFarewell == [][\A n, m \in Nodes : ReportsDown(n, m) => m \notin Healthy(n)]_vars

(* With leaves: nobody waits for a grace period.                           *)
LeavesAtOnce == Still => \A n \in Live : Listed(n) \subseteq running
=============================================================================
