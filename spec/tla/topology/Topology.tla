------------------------------ MODULE Topology ------------------------------
(***************************************************************************)
(* Cluster topology propagation: nodes that each know at most a few others *)
(* learn the membership, and open bridges. Clients follow without joining. *)
(*                                                                         *)
(* A connection has a caller a and a target b, and is FIFO both ways. The  *)
(* caller listens to the target's news.                                    *)
(*                                                                         *)
(* Left out, and why that is harmless:                                     *)
(*  - Time. Heartbeats and backoff only decide when Notice and Connect     *)
(*    happen, and here they happen at any time.                            *)
(*  - The hello in flight. Its only effect is at the target, so Connect is *)
(*    the moment at which the target reads it.                             *)
(*  - The target's end of a broken connection, which only stops it sending.*)
(*  - Messages that arrive after their sender's crash. They could as well  *)
(*    have arrived just before it.                                         *)
(*  - Addresses. A node keeps its own; the histories try reused ones.      *)
(***************************************************************************)
EXTENDS TopologyRules

CONSTANTS
    C,              \* The number of clients.
    Shapes,         \* The possible values of `shape'.
    Faults,         \* A subset of {"cut", "crash", "leave", "split", "expire"}.
    MaxFaults       \* How many cuts, crashes, leaves and splits there may be.

Clients == (N + 1)..(N + C)
Callers == 1..(N + C)

VARIABLES
    shape,      \* Fixed: shape.seeds[a] are a's seeds, and a hears the beacons of shape.hears[a].
    running,    \* The nodes and clients that are running.
    apart,      \* The nodes that a partition keeps from the rest.
    view,       \* view[a][m]: a's entry for m. view[n][n] holds n's own incarnation.
    via,        \* via[n][m]: the connection that n's entry for m depends on, or 0.
    conn,       \* conn[a][b]: "none", "dialing", "open", or "broken" before a has noticed.
    bridge,     \* bridge[a][b]: the incarnation in b's reply, or 0 until a has read one.
    inbox,      \* inbox[a][b]: messages on their way to a. Only a reply has reply > 0.
    outbox,     \* outbox[a][b]: incarnations that a has announced, on their way to b.
    newest,     \* History: newest[n][m] is the highest rank that n has accepted for m.
    ignored,    \* History: the <<a, b>> for which a has heard b's beacon, and not dialled.
    faults      \* How many faults there have been.

vars == <<shape, running, apart, view, via, conn, bridge, inbox, outbox, newest, ignored, faults>>

Entries == [node : Nodes, inc : Nat, up : BOOLEAN, dist : Nat]

TypeOK ==
    /\ running \subseteq Callers
    /\ apart \subseteq Nodes
    /\ \A a \in Callers, b \in Nodes :
        /\ view[a][b] \in Entries
        /\ conn[a][b] \in {"none", "dialing", "open", "broken"}
        /\ bridge[a][b] > 0 \/ inbox[a][b] # <<>> => conn[a][b] \in {"open", "broken"}
        /\ outbox[a][b] # <<>> => conn[a][b] = "open"

Each(x) == [m \in Nodes |-> x]
Blank == [m \in Nodes |-> Unknown(m)]
Listed(a) == {m \in Nodes : view[a][m].up}
Reaches(a, b) == a \in running /\ b \in running /\ (a \in apart <=> b \in apart)

(* Nothing survives a restart, not even the incarnation.                   *)
FirstView(a) == [m \in Nodes |-> IF m = a THEN Up(a, 1, 0) ELSE Unknown(m)]
FirstDials(a) ==
    [b \in Nodes |-> IF b \in shape.seeds[a] /\ (a \in Clients => b = Least(shape.seeds[a]))
                     THEN "dialing" ELSE "none"]

Init ==
    /\ shape \in Shapes
    /\ running = Callers
    /\ apart = {}
    /\ view = [a \in Callers |-> FirstView(a)]
    /\ via = Each(Each(0))
    /\ conn = [a \in Callers |-> FirstDials(a)]
    /\ bridge = [a \in Callers |-> Each(0)]
    /\ inbox = [a \in Callers |-> Each(<<>>)]
    /\ outbox = [a \in Callers |-> Each(<<>>)]
    /\ newest = Each(Each(0))
    /\ ignored = {}
    /\ faults = 0

-----------------------------------------------------------------------------
(* A model may override these two to explore fewer schedules.              *)
Turn(a, b) == TRUE      \* May Deliver(a, b) happen now? Other steps ask for Turn(0, 0).
MayFail == TRUE

Local(n) == [view |-> view[n], via |-> via[n], newest |-> newest[n], conn |-> conn[n], out |-> <<>>]

(* Node n takes on the local state s, and sends what that calls for. The   *)
(* rest of the step has left the other arguments for conn, inbox and outbox.*)
Become(n, s, conns, inboxes, outboxes) ==
    /\ view' = [view EXCEPT ![n] = s.view]
    /\ via' = [via EXCEPT ![n] = s.via]
    /\ newest' = [newest EXCEPT ![n] = s.newest]
    /\ conn' = [conns EXCEPT ![n] = s.conn]
    /\ inbox' = IF s.out = <<>> THEN inboxes
                ELSE [a \in Callers |-> IF conn[a][n] = "open"
                                        THEN [inboxes[a] EXCEPT ![n] = Append(@, [reply |-> 0, entries |-> s.out])]
                                        ELSE inboxes[a]]
    /\ outbox' = IF Reannounce /\ s.view[n].inc > view[n][n].inc
                 THEN [outboxes EXCEPT ![n] = [b \in Nodes |-> IF conn[n][b] = "open"
                                                               THEN Append(@[b], s.view[n].inc) ELSE @[b]]]
                 ELSE outboxes

(* Rules 2 and 3: a's dial succeeds, and b answers its hello.              *)
Connect(a, b) ==
    /\ conn[a][b] = "dialing" /\ a # b /\ Reaches(a, b)
    /\ Turn(0, 0)
    /\ LET s == IF a \in Nodes /\ Announce THEN Announced(b, Local(b), a, view[a][a].inc) ELSE Local(b)
           reply == [reply |-> view[b][b].inc, entries |-> Answer(s.view)]
       IN  Become(b, s, [conn EXCEPT ![a][b] = "open"], [inbox EXCEPT ![a][b] = <<reply>>], outbox)
    /\ UNCHANGED <<shape, running, apart, bridge, ignored, faults>>

(* A client copies its contact. A reply replaces all that it knew.         *)
RECURSIVE Mirror(_, _)
Mirror(v, entries) ==
    IF entries = <<>> THEN v
    ELSE LET e == Head(entries)
         IN  Mirror([v EXCEPT ![e.node] = IF e.up THEN e ELSE Unknown(e.node)], Tail(entries))

(* a reads the next message from b.                                        *)
Deliver(a, b) ==
    /\ inbox[a][b] # <<>>
    /\ Turn(a, b)
    /\ LET message == Head(inbox[a][b])
           rest == [inbox EXCEPT ![a][b] = Tail(@)]
       IN  /\ bridge' = IF message.reply > 0 THEN [bridge EXCEPT ![a][b] = message.reply] ELSE bridge
           /\ IF a \in Nodes
              THEN Become(a, Notified(a, Local(a), b, message.entries, 1), conn, rest, outbox)
              ELSE /\ view' = [view EXCEPT ![a] = Mirror(IF message.reply > 0 THEN Blank ELSE @, message.entries)]
                   /\ inbox' = rest
                   /\ UNCHANGED <<via, conn, outbox, newest>>
    /\ UNCHANGED <<shape, running, apart, ignored, faults>>

(* b reads a's announcement of a new incarnation.                          *)
DeliverAnnounce(a, b) ==
    /\ outbox[a][b] # <<>>
    /\ Turn(0, 0)
    /\ Become(b, Announced(b, Local(b), a, Head(outbox[a][b])), conn, inbox, [outbox EXCEPT ![a][b] = Tail(@)])
    /\ UNCHANGED <<shape, running, apart, bridge, ignored, faults>>

(* A client goes round the nodes that it knows of.                         *)
Contacts(c) == shape.seeds[c] \cup Listed(c)
NextContact(c, b) == LET later == {m \in Contacts(c) : m > b}
                     IN  Least(IF later = {} THEN Contacts(c) ELSE later)

Lose(a, b) ==
    /\ Turn(0, 0)
    /\ bridge' = [bridge EXCEPT ![a][b] = 0]
    /\ IF a \in Nodes
       THEN Become(a, Lost(a, Local(a), b, bridge[a][b], b \in shape.seeds[a]), conn, inbox, outbox)
       ELSE /\ conn' = [conn EXCEPT ![a] = [Each("none") EXCEPT ![NextContact(a, b)] = "dialing"]]
            /\ UNCHANGED <<view, via, inbox, outbox, newest>>
    /\ UNCHANGED <<shape, running, apart, ignored, faults>>

DialFails(a, b) == conn[a][b] = "dialing" /\ ~Reaches(a, b) /\ Lose(a, b)

(* a has read all that arrived, and finds the connection broken.           *)
Notice(a, b) == conn[a][b] = "broken" /\ inbox[a][b] = <<>> /\ Lose(a, b)

(* Rule 1: node a hears b's beacon.                                        *)
Audible(a, b) == b \in shape.hears[a] /\ conn[a][b] = "none" /\ Reaches(a, b)
Curious(a) == Rescan \/ (shape.seeds[a] = {} /\ conn[a] = Each("none"))
Discover(a, b) ==
    /\ Audible(a, b)
    /\ Turn(0, 0)
    /\ conn' = IF Curious(a) THEN [conn EXCEPT ![a][b] = "dialing"] ELSE conn
    /\ ignored' = IF Curious(a) THEN ignored ELSE ignored \cup {<<a, b>>}
    /\ UNCHANGED <<shape, running, apart, view, via, bridge, inbox, outbox, newest, faults>>

-----------------------------------------------------------------------------
(* Nothing is in flight, and every dial is one that fails to no effect.    *)
Still ==
    \A a \in running, b \in Nodes :
        /\ inbox[a][b] = <<>> /\ outbox[a][b] = <<>> /\ conn[a][b] # "broken"
        /\ conn[a][b] = "dialing" =>
             IF a \in Nodes THEN b \in shape.seeds[a] /\ ~Reaches(a, b) /\ ~view[a][b].up
             ELSE \A m \in Contacts(a) \cup {b} : ~Reaches(a, m)

(* Besides, every beacon has had its chance.                               *)
Quiet == Still /\ \A a \in Nodes : \A b \in shape.hears[a] : Audible(a, b) => <<a, b>> \in ignored /\ ~Curious(a)

Fault(kind) == kind \in Faults /\ faults < MaxFaults /\ MayFail /\ Turn(0, 0) /\ faults' = faults + 1

(* The open connections for which Hit holds break, and lose what they carry.*)
Break(Hit(_, _)) ==
    LET Broken(a, b) == conn[a][b] = "open" /\ Hit(a, b)
    IN  /\ conn' = [a \in Callers |-> [b \in Nodes |-> IF Broken(a, b) THEN "broken" ELSE conn[a][b]]]
        /\ inbox' = [a \in Callers |-> [b \in Nodes |-> IF Broken(a, b) THEN <<>> ELSE inbox[a][b]]]
        /\ outbox' = [a \in Callers |-> [b \in Nodes |-> IF Broken(a, b) THEN <<>> ELSE outbox[a][b]]]
        /\ UNCHANGED <<shape, running, view, via, bridge, newest, ignored>>

Cut(a, b) ==
    /\ conn[a][b] = "open"
    /\ Fault("cut")
    /\ Break(LAMBDA x, y : x = a /\ y = b)
    /\ UNCHANGED apart

(* A partition, which may last for ever. Node 1 and the clients stay.      *)
Split(side) ==
    /\ apart = {}
    /\ Fault("split")
    /\ Break(LAMBDA a, b : (a \in side) # (b \in side))
    /\ apart' = side

Heal ==
    /\ apart # {}
    /\ Turn(0, 0)
    /\ apart' = {}
    /\ UNCHANGED <<shape, running, view, via, conn, bridge, inbox, outbox, newest, ignored, faults>>

(* Node n ends. Last gives what a listener still reads, from its inbox.    *)
Stop(n, Last(_)) ==
    /\ running' = running \ {n}
    /\ view' = [view EXCEPT ![n] = Blank]
    /\ via' = [via EXCEPT ![n] = Each(0)]
    /\ newest' = [newest EXCEPT ![n] = Each(0)]
    /\ bridge' = [bridge EXCEPT ![n] = Each(0)]
    /\ conn' = [a \in Callers |-> IF a = n THEN Each("none")
                                  ELSE [conn[a] EXCEPT ![n] = IF @ = "open" THEN "broken" ELSE @]]
    /\ inbox' = [a \in Callers |-> IF a = n THEN Each(<<>>)
                                   ELSE [inbox[a] EXCEPT ![n] = IF conn[a][n] = "open" THEN Last(@) ELSE @]]
    /\ outbox' = [a \in Callers |-> IF a = n THEN Each(<<>>) ELSE [outbox[a] EXCEPT ![n] = <<>>]]
    /\ UNCHANGED <<shape, apart, ignored>>

Crash(n) == n \in running /\ Fault("crash") /\ Stop(n, LAMBDA queue : <<>>)

Leave(n) ==
    /\ n \in running
    /\ Fault("leave")
    /\ Stop(n, LAMBDA queue : Append(queue, [reply |-> 0, entries |-> <<Down(n, view[n][n].inc)>>]))

Restart(n) ==
    /\ n \notin running
    /\ Turn(0, 0)
    /\ running' = running \cup {n}
    /\ view' = [view EXCEPT ![n] = FirstView(n)]
    /\ conn' = [conn EXCEPT ![n] = FirstDials(n)]
    /\ UNCHANGED <<shape, apart, via, bridge, inbox, outbox, newest, ignored, faults>>

(* Tombstones are kept far longer than news travels, so they expire only   *)
(* when the cluster is still. Not all nodes forget at the same moment:     *)
(* node 1 stands for those that do so last.                                *)
Expire(who) ==
    /\ "expire" \in Faults
    /\ \E n \in who, m \in Nodes : view[n][m].inc > 0 /\ ~view[n][m].up
    /\ Still
    /\ view' = [a \in Callers |-> [m \in Nodes |-> IF a \in who /\ ~view[a][m].up THEN Unknown(m) ELSE view[a][m]]]
    /\ newest' = [n \in Nodes |-> [m \in Nodes |-> IF n \in who /\ ~view[n][m].up THEN 0 ELSE newest[n][m]]]
    /\ UNCHANGED <<shape, running, apart, via, conn, bridge, inbox, outbox, ignored, faults>>

-----------------------------------------------------------------------------
System(callers) ==
    \E a \in callers, b \in Nodes :
        Connect(a, b) \/ Deliver(a, b) \/ DeliverAnnounce(a, b) \/ DialFails(a, b) \/ Notice(a, b) \/ Discover(a, b)

Next ==
    \/ \E a \in Callers, b \in Nodes :
        \/ Connect(a, b) \/ Deliver(a, b) \/ DeliverAnnounce(a, b)
        \/ DialFails(a, b) \/ Notice(a, b) \/ Discover(a, b)
        \/ Cut(a, b)
    \/ \E n \in Nodes : Crash(n) \/ Leave(n) \/ Restart(n)
    \/ \E side \in (SUBSET (2..N)) \ {{}} : Split(side)
    \/ Heal
    \/ \E who \in {Nodes, Nodes \ {1}} : Expire(who)

(* A client can go round dead nodes for ever, so each has its own fairness.*)
Spec ==
    /\ Init /\ [][Next]_vars
    /\ WF_vars(System(Nodes))
    /\ \A c \in Clients : WF_vars(System({c}))

-----------------------------------------------------------------------------
Live == running \cap Nodes
Neighbours(a, b) ==
    \/ b \in shape.seeds[a] \cup shape.hears[a]
    \/ a \in shape.seeds[b] \cup shape.hears[b]
Connected(a, b) == conn[a][b] = "open" \/ conn[b][a] = "open"

(* The nodes that S is joined to by connections, and, if `hinted', also by *)
(* the seeds and beacons that ought to lead to one.                        *)
RECURSIVE Closure(_, _)
Closure(S, hinted) ==
    LET more == {b \in Live \ S : \E a \in S : Reaches(a, b) /\ (Connected(a, b) \/ (hinted /\ Neighbours(a, b)))}
    IN  IF more = {} THEN S ELSE Closure(S \cup more, hinted)

Group(n) == Closure({n}, TRUE)

NoSelfBridge == \A n \in Nodes : conn[n][n] = "none"

DirectOnly == Direct => \A a, b \in Nodes : conn[a][b] # "none" => Neighbours(a, b)

BoundedDistance ==
    \A a \in Nodes, b \in Nodes :
        /\ view[a][b].dist <= N + 1
        /\ \A i \in DOMAIN inbox[a][b] :
               LET entries == inbox[a][b][i].entries IN \A j \in DOMAIN entries : entries[j].dist <= N + 1

NoRegress == \A n, m \in Nodes : view[n][m].inc > 0 => Rank(view[n][m]) >= newest[n][m]

Complete == Quiet => \A n \in Live : Group(n) \subseteq Listed(n)

(* No dead node is listed, nor one that has been cut off.                  *)
Accurate == Quiet => \A n \in Live : Listed(n) \subseteq Group(n)

Bridged ==
    Quiet => \A n \in Live :
        {m \in Nodes : bridge[n][m] > 0} = {m \in Group(n) \ {n} : Direct => Neighbours(n, m)}

(* Nodes that can find each other are one cluster.                         *)
OneCluster == Quiet => \A n \in Live : Closure({n}, FALSE) = Group(n)

ClientsFollow ==
    Quiet => \A c \in Clients, n \in Nodes : conn[c][n] = "open" => bridge[c][n] > 0 /\ Listed(c) = Listed(n)

Terminates == <>[]Quiet
=============================================================================
