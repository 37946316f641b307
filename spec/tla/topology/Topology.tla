------------------------------ MODULE Topology ------------------------------
(***************************************************************************)
(* Cluster topology propagation: nodes that each know at most a few others *)
(* learn the membership, and open bridges. Clients follow without joining. *)
(*                                                                         *)
(* A connection has a caller a and a target b, and is FIFO both ways. The  *)
(* caller listens to the target's news.                                    *)
(*                                                                         *)
(* News that a member is down only makes it a suspect. It hears that news  *)
(* like anybody, and refutes it. Each node drops the suspects that remain  *)
(* by its own clock (Convict), and tells nobody.                           *)
(*                                                                         *)
(* THE TIMING THAT IS ASSUMED (Timely): the grace period outlasts the news.*)
(* Before it ends, the nodes that run have noticed their broken            *)
(* connections, made the dials that can succeed, and read what was sent.   *)
(* Only NoFalseDown, and the bounds on refutations, rest on that.          *)
(*                                                                         *)
(* Left out, and why that is harmless:                                     *)
(*  - All other time. Pings, batching and backoff only decide when Notice, *)
(*    Silence, Deliver and Connect happen, and here that is at any time.   *)
(*  - Shared sockets. In a large cluster the connections between two nodes *)
(*    break together, which here is two cuts.                              *)
(*  - The copy of a farewell that goes to the nodes that the leaver calls. *)
(*    Here it is always lost, and in the histories it is not.              *)
(*  - Metadata, which travels in the entries. The histories change it.     *)
(*  - Two running nodes with one ID. The library's tests try that.         *)
(*  - The hello in flight. Its only effect is at the target, so Connect is *)
(*    the moment at which the target reads it.                             *)
(*  - The delay before the target of a broken connection notices it. It    *)
(*    sends nothing for that, so here it notices at once.                  *)
(*  - Messages that arrive after their sender's crash. They could as well  *)
(*    have arrived just before it.                                         *)
(*  - Addresses. A node keeps its own; the histories try reused ones.      *)
(***************************************************************************)
EXTENDS TopologyRules

CONSTANTS
    C,              \* The number of clients.
    Shapes,         \* The possible values of `shape'.
    Faults,         \* Some of "cut", "crash", "leave", "split", "pause", "block" and "sever",
                    \* and of "silence" and "expire", which let those happen.
    MaxFaults       \* How many of the first seven there may be.

Clients == (N + 1)..(N + C)
Callers == 1..(N + C)

VARIABLES
    shape,      \* Fixed: shape.seeds[a] are a's seeds, and a hears the beacons of shape.hears[a].
    running,    \* The nodes and clients that are running.
    apart,      \* The nodes that a partition keeps from the rest.
    paused,     \* The nodes that run, but take no step and answer nobody.
    blocked,    \* The <<a, b>> for which a cannot connect to b.
    suspects,   \* suspects[a]: the nodes that a still lists, although its entry is down.
    excused,    \* excused[n]: the nodes that n's failed dials have accused already.
    hushed,     \* hushed[n]: the nodes whose tombstones n keeps to itself.
    disputes,   \* disputes[n][m]: the peers whose last word to n was that the suspect m is up.
    view,       \* view[a][m]: a's entry for m. view[n][n] holds n's own incarnation.
    via,        \* via[n][m]: the connection that n's entry for m depends on, or 0.
    conn,       \* conn[a][b]: "none", "dialing", "open", or "broken" before a has noticed.
    bridge,     \* bridge[a][b]: the incarnation in b's reply, or 0 until a has read one.
    inbox,      \* inbox[a][b]: messages on their way to a. Only a reply has reply > 0.
    outbox,     \* outbox[a][b]: incarnations that a has announced, on their way to b.
    newest,     \* History: newest[n][m] is the highest rank that n has accepted for m.
    ignored,    \* History: the <<a, b>> for which a has heard b's beacon, and not dialled.
    faults      \* How many faults there have been.

world == <<shape, running, apart, paused, blocked>>
doubts == <<suspects, excused, hushed, disputes>>
vars == <<world, doubts, view, via, conn, bridge, inbox, outbox, newest, ignored, faults>>

Entries == [node : Nodes, inc : Nat, up : BOOLEAN, left : BOOLEAN, dist : Nat]

TypeOK ==
    /\ running \subseteq Callers
    /\ apart \subseteq Nodes
    /\ paused \subseteq running
    /\ blocked \subseteq Nodes \X Nodes
    /\ \A a \in Callers, b \in Nodes :
        /\ view[a][b] \in Entries
        /\ b \in suspects[a] => ~view[a][b].up
        /\ conn[a][b] \in {"none", "dialing", "open", "broken"}
        /\ bridge[a][b] > 0 \/ inbox[a][b] # <<>> => conn[a][b] \in {"open", "broken"}
        /\ outbox[a][b] # <<>> => conn[a][b] = "open"

Each(x) == [m \in Nodes |-> x]
Blank == [m \in Nodes |-> Unknown(m)]
Trusted(a) == {m \in Nodes : view[a][m].up}

(* The members that a's user sees.                                         *)
Listed(a) == Trusted(a) \cup suspects[a]

Awake == running \ paused
Reaches(a, b) == a \in Awake /\ b \in Awake /\ (a \in apart <=> b \in apart) /\ <<a, b>> \notin blocked

(* Nothing survives a restart, not even the incarnation.                   *)
FirstView(a) == [m \in Nodes |-> IF m = a THEN Up(a, 1, 0) ELSE Unknown(m)]
FirstDials(a) ==
    [b \in Nodes |-> IF b \in shape.seeds[a] /\ (a \in Clients => b = Least(shape.seeds[a]))
                     THEN "dialing" ELSE "none"]

Init ==
    /\ shape \in Shapes
    /\ running = Callers
    /\ apart = {}
    /\ paused = {}
    /\ blocked = {}
    /\ suspects = [a \in Callers |-> {}]
    /\ excused = Each({})
    /\ hushed = Each({})
    /\ disputes = Each(Each({}))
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
(* A model may override these to explore fewer schedules.              *)
Turn(a, b) == TRUE      \* May Deliver(a, b) happen now? Other steps ask for Turn(0, 0).
MayFail == TRUE
MayHeal == TRUE

Local(n) == [view |-> view[n], via |-> via[n], newest |-> newest[n], conn |-> conn[n],
             suspects |-> suspects[n], excused |-> excused[n], hushed |-> hushed[n],
             disputes |-> disputes[n], out |-> <<>>, inReply |-> FALSE]

(* Node n takes on the local state s, and sends what that calls for. The   *)
(* rest of the step has left the other arguments for conn, inbox and outbox.*)
Become(n, s, conns, inboxes, outboxes) ==
    /\ view' = [view EXCEPT ![n] = s.view]
    /\ via' = [via EXCEPT ![n] = s.via]
    /\ newest' = [newest EXCEPT ![n] = s.newest]
    /\ suspects' = [suspects EXCEPT ![n] = s.suspects]
    /\ excused' = [excused EXCEPT ![n] = s.excused]
    /\ hushed' = [hushed EXCEPT ![n] = s.hushed]
    /\ disputes' = [disputes EXCEPT ![n] = s.disputes]
    /\ conn' = [conns EXCEPT ![n] = s.conn]
    /\ inbox' = IF s.out = <<>> THEN inboxes
                ELSE [a \in Callers |-> IF conn[a][n] = "open"
                                        THEN [inboxes[a] EXCEPT ![n] = Append(@, [reply |-> 0, entries |-> Sorted(s.out)])]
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
           reply == [reply |-> view[b][b].inc, entries |-> Answer(s)]
       IN  Become(b, s, [conn EXCEPT ![a][b] = "open"], [inbox EXCEPT ![a][b] = <<reply>>], outbox)
    /\ UNCHANGED <<world, bridge, ignored, faults>>

(* A client copies its contact. It keeps no tombstones, only suspects.     *)
RECURSIVE Mirror(_, _, _)
Mirror(s, entries, inReply) ==
    IF entries = <<>> THEN s
    ELSE LET e == Heard(Head(entries), inReply)
         IN  Mirror([view |-> [s.view EXCEPT ![e.node] = IF e.up THEN e ELSE Unknown(e.node)],
                     suspects |-> SuspectsAfter(s.suspects, s.view[e.node], e)], Tail(entries), inReply)

(* A reply replaces all that a client knew.                                *)
Copied(c, message) ==
    Mirror([view |-> view[c], suspects |-> suspects[c]],
           IF message.reply > 0 THEN [m \in 1..N |-> Unknown(m)] \o message.entries ELSE message.entries,
           message.reply > 0)

(* a reads the next message from b.                                        *)
Deliver(a, b) ==
    /\ inbox[a][b] # <<>> /\ a \notin paused
    /\ Turn(a, b)
    /\ LET message == Head(inbox[a][b])
           rest == [inbox EXCEPT ![a][b] = Tail(@)]
       IN  /\ bridge' = IF message.reply > 0 THEN [bridge EXCEPT ![a][b] = message.reply] ELSE bridge
           /\ IF a \in Nodes
              THEN LET s == [Local(a) EXCEPT !.excused = @ \ {b}, !.inReply = message.reply > 0]
                   IN  Become(a, Notified(a, s, b, message.entries, 1), conn, rest, outbox)
              ELSE /\ view' = [view EXCEPT ![a] = Copied(a, message).view]
                   /\ suspects' = [suspects EXCEPT ![a] = Copied(a, message).suspects]
                   /\ inbox' = rest
                   /\ UNCHANGED <<excused, hushed, disputes, via, conn, outbox, newest>>
    /\ UNCHANGED <<world, ignored, faults>>

(* b reads a's announcement of a new incarnation.                          *)
DeliverAnnounce(a, b) ==
    /\ outbox[a][b] # <<>>
    /\ Turn(0, 0)
    /\ Become(b, Announced(b, Local(b), a, Head(outbox[a][b])), conn, inbox, [outbox EXCEPT ![a][b] = Tail(@)])
    /\ UNCHANGED <<world, bridge, ignored, faults>>

(* A client goes round the nodes that it knows of, in order of address.    *)
Contacts(c) == shape.seeds[c] \cup Listed(c)
NextContact(c, b) == LET later == {m \in Contacts(c) : m > b}
                     IN  Least(IF later = {} THEN Contacts(c) ELSE later)

Lose(a, b, silent) ==
    /\ a \notin paused
    /\ Turn(0, 0)
    /\ bridge' = [bridge EXCEPT ![a][b] = 0]
    /\ IF a \in Nodes
       THEN Become(a, Lost(a, Local(a), b, bridge[a][b], silent, b \in shape.seeds[a]), conn, inbox, outbox)
       ELSE /\ conn' = [conn EXCEPT ![a] = [Each("none") EXCEPT ![NextContact(a, b)] = "dialing"]]
            /\ UNCHANGED <<doubts, view, via, inbox, outbox, newest>>
    /\ UNCHANGED <<world, ignored, faults>>

DialFails(a, b) == conn[a][b] = "dialing" /\ ~Reaches(a, b) /\ Lose(a, b, FALSE)

(* a has read all that arrived, and finds the connection closed or reset.  *)
Notice(a, b) == conn[a][b] = "broken" /\ inbox[a][b] = <<>> /\ Lose(a, b, FALSE)

(* Or, while b is out of reach, it gives up waiting for an answer.         *)
Silence(a, b) ==
    /\ conn[a][b] = "broken" /\ inbox[a][b] = <<>> /\ bridge[a][b] > 0
    /\ "silence" \in Faults /\ a \in Nodes /\ ~Reaches(a, b)
    /\ Lose(a, b, TRUE)

(* Rule 1: node a hears b's beacon.                                        *)
Audible(a, b) == b \in shape.hears[a] /\ conn[a][b] = "none" /\ Reaches(a, b) /\ Reaches(b, a)
Curious(a) == Rescan \/ (shape.seeds[a] = {} /\ conn[a] = Each("none"))
Discover(a, b) ==
    /\ Audible(a, b)
    /\ Turn(0, 0)
    /\ conn' = IF Curious(a) THEN [conn EXCEPT ![a][b] = "dialing"] ELSE conn
    /\ ignored' = IF Curious(a) THEN ignored ELSE ignored \cup {<<a, b>>}
    /\ UNCHANGED <<world, doubts, view, via, bridge, inbox, outbox, newest, faults>>

-----------------------------------------------------------------------------
(* Node n's dial to m will fail, and be made again, to no effect.          *)
Futile(n, m) ==
    /\ ~Reaches(n, m)
    /\ IF view[n][m].up THEN m \in excused[n] /\ (m \in shape.seeds[n] \/ Wanted(view[n][m]))
       ELSE m \in shape.seeds[n] \/ (Recheck /\ m \in suspects[n])

(* Nothing is in flight, and every dial is futile.                         *)
Still ==
    \A a \in Awake, b \in Nodes :
        /\ inbox[a][b] = <<>> /\ outbox[a][b] = <<>> /\ conn[a][b] # "broken"
        /\ conn[a][b] = "dialing" =>
             IF a \in Nodes THEN Futile(a, b) ELSE \A m \in Contacts(a) \cup {b} : ~Reaches(a, m)

(* Besides, every beacon has had its chance.                               *)
Settled == Still /\ \A a \in Nodes : \A b \in shape.hears[a] : Audible(a, b) => <<a, b>> \in ignored /\ ~Curious(a)

(* The suspects that a drops when their grace is over.                     *)
Doomed(a) == {m \in suspects[a] : ~(FirstHand /\ a \in Nodes /\ bridge[a][m] > 0)}
NobodyDoomed == \A a \in Callers : Doomed(a) = {}

Quiet == Settled /\ NobodyDoomed

(* The timing that is assumed: see the top.                                *)
Timely == Settled

LostMost(n) == Cardinality(suspects[n] \cup hushed[n]) > Cardinality(Trusted(n))

(* Only its tombstone can bring back a member whose news it has overruled.  *)
Undisputed(n) == {m \in Doomed(n) : disputes[n][m] = {}}

(* The grace period ends. No node tells another, so their order is of no   *)
(* account, and all take one step.                                         *)
Convict ==
    /\ ~NobodyDoomed
    /\ Timely /\ Turn(0, 0)
    /\ suspects' = [a \in Callers |-> suspects[a] \ Doomed(a)]
    /\ excused' = [n \in Nodes |-> IF Rearm /\ Doomed(n) # {} THEN {} ELSE excused[n]]
    /\ hushed' = [n \in Nodes |-> IF Hush /\ LostMost(n) THEN hushed[n] \cup Undisputed(n) ELSE hushed[n]]
    /\ disputes' = [n \in Nodes |-> [m \in Nodes |-> IF m \in Doomed(n) THEN {} ELSE disputes[n][m]]]
    /\ newest' = [n \in Nodes |-> [m \in Nodes |-> IF m \in hushed'[n] THEN 0 ELSE newest[n][m]]]
    /\ UNCHANGED <<world, view, via, conn, bridge, inbox, outbox, ignored, faults>>

-----------------------------------------------------------------------------
Fault(kind) == kind \in Faults /\ faults < MaxFaults /\ MayFail /\ Turn(0, 0) /\ faults' = faults + 1

(* What n still excuses, once the open connections for which Hit holds end.*)
StillExcused(n, Hit(_, _)) == {a \in excused[n] : ~(Rearm /\ conn[a][n] = "open" /\ Hit(a, n))}

(* The open connections for which Hit holds break, and lose what they carry.*)
Break(Hit(_, _)) ==
    LET Broken(a, b) == conn[a][b] = "open" /\ Hit(a, b)
    IN  /\ conn' = [a \in Callers |-> [b \in Nodes |-> IF Broken(a, b) THEN "broken" ELSE conn[a][b]]]
        /\ inbox' = [a \in Callers |-> [b \in Nodes |-> IF Broken(a, b) THEN <<>> ELSE inbox[a][b]]]
        /\ outbox' = [a \in Callers |-> [b \in Nodes |-> IF Broken(a, b) THEN <<>> ELSE outbox[a][b]]]
        /\ excused' = [n \in Nodes |-> StillExcused(n, Hit)]
        /\ UNCHANGED <<shape, running, suspects, hushed, disputes, view, via, bridge, newest, ignored>>

Cut(a, b) ==
    /\ conn[a][b] = "open"
    /\ Fault("cut")
    /\ Break(LAMBDA x, y : x = a /\ y = b)
    /\ UNCHANGED <<apart, paused, blocked>>

(* A partition, which may last for ever. Node 1 and the clients stay.      *)
Split(side) ==
    /\ apart = {}
    /\ Fault("split")
    /\ Break(LAMBDA a, b : (a \in side) # (b \in side))
    /\ apart' = side
    /\ UNCHANGED <<paused, blocked>>

Bar(pairs) ==
    /\ Break(LAMBDA a, b : <<a, b>> \in pairs)
    /\ blocked' = blocked \cup pairs
    /\ UNCHANGED <<apart, paused>>

(* A one-way cut: a cannot connect to b, which can still connect to a.     *)
Block(a, b) == a # b /\ Reaches(a, b) /\ Fault("block") /\ Bar({<<a, b>>})

(* A partial cut: neither can connect to the other, and the rest can.      *)
Sever(a, b) == a < b /\ Reaches(a, b) /\ Fault("sever") /\ Bar({<<a, b>>, <<b, a>>})

Heal ==
    /\ apart # {} \/ blocked # {}
    /\ MayHeal /\ Turn(0, 0)
    /\ apart' = {}
    /\ blocked' = {}
    /\ UNCHANGED <<shape, running, paused, doubts, view, via, conn, bridge, inbox, outbox, newest, ignored, faults>>

(* Node n stops for so long that the others give up its connections. Its   *)
(* clock stops too, so it is paused only while it times no suspect.        *)
Pause(n) ==
    /\ n \in Awake /\ suspects[n] = {}
    /\ Fault("pause")
    /\ Break(LAMBDA a, b : a = n \/ b = n)
    /\ paused' = paused \cup {n}
    /\ UNCHANGED <<apart, blocked>>

Resume(n) ==
    /\ n \in paused
    /\ MayHeal /\ Turn(0, 0)
    /\ paused' = paused \ {n}
    /\ UNCHANGED <<shape, running, apart, blocked, doubts, view, via, conn, bridge, inbox, outbox, newest, ignored, faults>>

(* Node n ends. Last gives what a listener still reads, from its inbox.    *)
Stop(n, Last(_)) ==
    /\ running' = running \ {n}
    /\ view' = [view EXCEPT ![n] = Blank]
    /\ via' = [via EXCEPT ![n] = Each(0)]
    /\ newest' = [newest EXCEPT ![n] = Each(0)]
    /\ suspects' = [suspects EXCEPT ![n] = {}]
    /\ excused' = [m \in Nodes |-> IF m = n THEN {} ELSE StillExcused(m, LAMBDA a, b : a = n)]
    /\ hushed' = [hushed EXCEPT ![n] = {}]
    /\ disputes' = [disputes EXCEPT ![n] = Each({})]
    /\ bridge' = [bridge EXCEPT ![n] = Each(0)]
    /\ conn' = [a \in Callers |-> IF a = n THEN Each("none")
                                  ELSE [conn[a] EXCEPT ![n] = IF @ = "open" THEN "broken" ELSE @]]
    /\ inbox' = [a \in Callers |-> IF a = n THEN Each(<<>>)
                                   ELSE [inbox[a] EXCEPT ![n] = IF conn[a][n] = "open" THEN Last(@) ELSE @]]
    /\ outbox' = [a \in Callers |-> IF a = n THEN Each(<<>>) ELSE [outbox[a] EXCEPT ![n] = <<>>]]
    /\ UNCHANGED <<shape, apart, paused, blocked, ignored>>

Crash(n) == n \in Awake /\ Fault("crash") /\ Stop(n, LAMBDA queue : <<>>)

Leave(n) ==
    /\ n \in Awake
    /\ Fault("leave")
    /\ Stop(n, LAMBDA queue : Append(queue, [reply |-> 0, entries |-> <<Left(n, view[n][n].inc)>>]))

Restart(n) ==
    /\ n \notin running
    /\ Turn(0, 0)
    /\ running' = running \cup {n}
    /\ view' = [view EXCEPT ![n] = FirstView(n)]
    /\ conn' = [conn EXCEPT ![n] = FirstDials(n)]
    /\ UNCHANGED <<shape, apart, paused, blocked, doubts, via, bridge, inbox, outbox, newest, ignored, faults>>

(* Tombstones are kept far longer than news travels or a suspect waits, so *)
(* they expire only when the cluster is still. Not all nodes forget at the *)
(* same moment: node 1 stands for those that do so last.                   *)
Expire(who) ==
    LET Spent(a, m) == a \in who /\ m \notin Listed(a)
    IN  /\ "expire" \in Faults
        /\ \E n \in who, m \in Nodes : view[n][m].inc > 0 /\ Spent(n, m)
        /\ Still /\ NobodyDoomed
        /\ view' = [a \in Callers |-> [m \in Nodes |-> IF Spent(a, m) THEN Unknown(m) ELSE view[a][m]]]
        /\ newest' = [n \in Nodes |-> [m \in Nodes |-> IF Spent(n, m) THEN 0 ELSE newest[n][m]]]
        /\ hushed' = [n \in Nodes |-> IF n \in who THEN {} ELSE hushed[n]]
        /\ UNCHANGED <<world, suspects, excused, disputes, via, conn, bridge, inbox, outbox, ignored, faults>>

-----------------------------------------------------------------------------
System(callers) ==
    \E a \in callers, b \in Nodes :
        \/ Connect(a, b) \/ Deliver(a, b) \/ DeliverAnnounce(a, b)
        \/ DialFails(a, b) \/ Notice(a, b) \/ Discover(a, b)

Next ==
    \/ \E a \in Callers, b \in Nodes :
        \/ Connect(a, b) \/ Deliver(a, b) \/ DeliverAnnounce(a, b)
        \/ DialFails(a, b) \/ Notice(a, b) \/ Silence(a, b) \/ Discover(a, b)
        \/ Cut(a, b)
    \/ Convict
    \/ \E a, b \in Nodes : Block(a, b) \/ Sever(a, b)
    \/ \E n \in Nodes : Crash(n) \/ Leave(n) \/ Restart(n) \/ Pause(n) \/ Resume(n)
    \/ \E side \in (SUBSET (2..N)) \ {{}} : Split(side)
    \/ Heal
    \/ \E who \in {Nodes, Nodes \ {1}} : Expire(who)

(* A client can go round dead nodes for ever, so each has its own fairness.*)
Spec ==
    /\ Init /\ [][Next]_vars
    /\ WF_vars(System(Nodes) \/ Convict)
    /\ \A c \in Clients : WF_vars(System({c}))

-----------------------------------------------------------------------------
Live == Awake \cap Nodes
Neighbours(a, b) ==
    \/ b \in shape.seeds[a] \cup shape.hears[a]
    \/ a \in shape.seeds[b] \cup shape.hears[b]
Connected(a, b) == conn[a][b] = "open" \/ conn[b][a] = "open"
Mutual(a, b) == Reaches(a, b) /\ Reaches(b, a)

(* a has a connection to b, or a seed or a beacon that ought to lead to one.*)
Calls(a, b) ==
    /\ Reaches(a, b)
    /\ conn[a][b] = "open" \/ b \in shape.seeds[a] \/ (b \in shape.hears[a] /\ Reaches(b, a))

(* A symmetric cluster also allows a route to every member.                *)
MayCall(a, b) == Calls(a, b) \/ (~Direct /\ Reaches(a, b) /\ b \in Listed(a))

(* The live nodes that a set of <<a, b>> leads to from S.                  *)
RECURSIVE Closure(_, _)
Closure(S, edges) ==
    LET more == {b \in Live \ S : \E a \in S : <<a, b>> \in edges}
    IN  IF more = {} THEN S ELSE Closure(S \cup more, edges)

Edges(Joins(_, _)) == {e \in Live \X Live : Joins(e[1], e[2])}

(* The nodes whose news gets to n, and that n's news gets to. A node that  *)
(* is called calls back, if it can.                                        *)
Circle(n, Leads(_, _)) ==
    LET listens == Edges(LAMBDA a, b : Leads(a, b) \/ (Leads(b, a) /\ Reaches(a, b)))
    IN  Closure({n}, listens) \cap Closure({n}, {<<e[2], e[1]>> : e \in listens})

Group(n) == Circle(n, Calls)

(* With one-way cuts, n may also hear of nodes beyond its group.           *)
Vicinity(n) == Closure({n}, Edges(LAMBDA a, b : Calls(a, b) \/ Calls(b, a)))

(* The nodes that run, and that n's group reaches as the mode allows.      *)
Healthy(n) == IF n \in Live THEN Circle(n, MayCall) ELSE {}

NoSelfBridge == \A n \in Nodes : conn[n][n] = "none"

DirectOnly == Direct => \A a, b \in Nodes : conn[a][b] # "none" => Neighbours(a, b)

BoundedDistance ==
    \A a \in Nodes, b \in Nodes :
        /\ view[a][b].dist <= N + 1
        /\ \A i \in DOMAIN inbox[a][b] :
               LET entries == inbox[a][b][i].entries IN \A j \in DOMAIN entries : entries[j].dist <= N + 1

NoRegress == \A n, m \in Nodes : view[n][m].inc > 0 => Rank(view[n][m]) >= newest[n][m]

Complete == Quiet => \A n \in Live : Group(n) \subseteq Trusted(n)

(* No dead or paused node is listed, nor one that has been cut off.        *)
Accurate == Quiet => \A n \in Live : Listed(n) \subseteq Vicinity(n)

(* Each node has the latest news of its group, and a client of its contact's.*)
Sources(a) == IF a \in Nodes THEN Group(a) ELSE UNION {Group(n) : n \in {n \in Live : conn[a][n] = "open"}}
Current == Quiet => \A a \in Awake : \A m \in Sources(a) \cap Trusted(a) : view[a][m].inc = view[m][m].inc

(* The nodes that are at most d connections away from n.                   *)
RECURSIVE Within(_, _)
Within(n, d) ==
    IF d = 0 THEN {n}
    ELSE LET near == Within(n, d - 1) IN near \cup {b \in Live : \E a \in near : Connected(a, b)}

(* A distance is that of some route, and a bridge is the shortest. In a    *)
(* symmetric cluster only a failed link leaves a distance above 1. Nothing *)
(* is withdrawn there, so if a link of the relay fails too, the distance   *)
(* stays at 2 although the shortest route now has three connections.       *)
TrueDistance ==
    Quiet => \A n \in Live : \A m \in Group(n) \cap Trusted(n) :
        /\ Direct \/ view[n][m].dist <= 1 => m \in Within(n, view[n][m].dist)
        /\ bridge[n][m] > 0 => view[n][m].dist = 1

Bridged ==
    Quiet => \A n \in Live :
        LET bridges == {m \in Nodes : bridge[n][m] > 0}
        IN  /\ {m \in Group(n) \ {n} : Mutual(n, m) /\ (Direct => Neighbours(n, m))} \subseteq bridges
            /\ bridges \subseteq {m \in Vicinity(n) \ {n} : (Reaches(n, m) \/ Reaches(m, n)) /\ (Direct => Neighbours(n, m))}

(* Nodes that can find each other are one cluster.                         *)
OneCluster == Quiet => \A n \in Live : Group(n) \subseteq Closure({n}, Edges(Connected))

ClientsFollow ==
    Quiet => \A c \in Clients, n \in Nodes : conn[c][n] = "open" =>
        /\ Reaches(c, n)
        /\ {m \in Nodes : bridge[c][m] > 0} = {n}
        /\ Listed(c) = Trusted(n)

Terminates == <>[]Quiet

ReportsDown(n, m) == m \in Listed(n) /\ m \notin Listed(n)' /\ n \in running'

(* Node n does so, and not on reading that m has left. A farewell can be   *)
(* on its way while m restarts.                                            *)
Drops(n, m) == ReportsDown(n, m) /\ ~(view'[n][m].left /\ inbox'[n] # inbox[n])

(* No healthy node is ever reported down.                                  *)
NoFalseDown == [][\A n, m \in Nodes : Drops(n, m) => m \notin Healthy(n)]_vars

(* Whatever the timing, nor is one to which a bridge is open.              *)
BridgedStaysUp == [][\A n, m \in Nodes : Drops(n, m) => bridge'[n][m] = 0]_vars
=============================================================================
