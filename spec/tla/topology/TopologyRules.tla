--------------------------- MODULE TopologyRules ---------------------------
(***************************************************************************)
(* What one node does with news. Module Topology connects the nodes.       *)
(*                                                                         *)
(* The rules are those of a design note for HornetQ (2010):                *)
(*                                                                         *)
(*  1. Discovery supplies only the first connection. Notifications travel  *)
(*     over ordinary connections.                                          *)
(*  2. A node answers every incoming connection with its topology.         *)
(*  3. On a cluster connection the caller announces itself. The target     *)
(*     records it and tells its listeners.                                 *)
(*  4. An announcement has distance 1. Passing news on adds 1.             *)
(*  5. A node told that another is up bridges to it, and passes that on.   *)
(*  6. News about oneself is dropped.                                      *)
(*  7. With direct connections only, a node bridges only at distance 1.    *)
(*  8. News whose distance exceeds the topology's size is discarded.       *)
(*                                                                         *)
(* With every added safeguard FALSE, this is the note's literal protocol.  *)
(***************************************************************************)
EXTENDS Naturals, Sequences, FiniteSets

CONSTANTS
    N,                  \* The number of nodes.
    Direct              \* The note's directConnections.

CONSTANTS               \* The note's safeguards.
    Reply,              \* Rule 2.
    Announce,           \* Rule 3.
    Increment,          \* Rule 4.
    Forward,            \* Rule 5.
    SelfDrop,           \* Rule 6.
    DirectFilter,       \* Rule 7.
    DistanceBound,      \* Rule 8.
    BridgeBack,         \* Implied: a node bridges to one that announces itself.
    BridgeOnDuplicate   \* Implied: news heard again still counts for bridging.

CONSTANTS               \* The added safeguards.
    Dedup,              \* News heard again is not passed on.
    NearestFirst,       \* A reply lists near nodes before far ones.
    Incarnation,        \* A counter orders the news of each node.
    Tombstone,          \* A node remembers who went down.
    ReplyTombstones,    \* A reply includes them.
    Refute,             \* A node overrules news that it is down.
    Reannounce,         \* It tells the nodes that it calls, too.
    Redial,             \* Seeds are dialled for as long as it takes.
    Reconcile,          \* A lost connection is replaced if it is still wanted.
    Rescan,             \* Every discovered node is dialled, not only the first.
    Withdraw,           \* What was known only through a lost connection goes down.
    Remind              \* A tombstone that overrules news is passed on again.

CONSTANTS               \* The added safeguards that make up the failure detector.
    Suspicion,          \* A member stays listed for a while after news that it is down.
    Farewell,           \* A member's own word that it has left is believed at once.
    StaleFarewell,      \* But not from memory: that word may be an earlier run's.
    SecondTry,          \* A bridge that ends accuses nobody, unless the next dial fails.
    Recheck,            \* A suspect is dialled until it is dropped.
    FirstHand,          \* A suspect to which a bridge is open is not dropped.
    Excuse,             \* Failed dials accuse a member only once.
    Rearm,              \* They do so again when the route of its refutation may have gone.
    Hush,               \* A node that has lost most members keeps their tombstones to itself.
    Dispute             \* But not one that has overruled a peer's news, unknown to that peer.

(* The note can be read in two ways: rule 8 "discards" news, and later it  *)
(* is only "not propagated". A model takes the second by overriding this.  *)
RecordsFarNews == FALSE

Nodes == 1..N
Least(S) == CHOOSE x \in S : \A y \in S : x <= y
Min(x, y) == IF x < y THEN x ELSE y

(* An entry is one piece of news. A view holds an entry for each node.     *)
Up(n, inc, dist) == [node |-> n, inc |-> inc, up |-> TRUE, left |-> FALSE, dist |-> dist]
Down(n, inc)     == [node |-> n, inc |-> inc, up |-> FALSE, left |-> FALSE, dist |-> 0]
Left(n, inc)     == [Down(n, inc) EXCEPT !.left = Farewell]
Unknown(n)       == Down(n, 0)

(* The higher incarnation is the newer. On a tie, left beats down, and     *)
(* down beats up.                                                          *)
Rank(e) == 3 * e.inc + (IF e.up THEN 0 ELSE IF e.left THEN 2 ELSE 1)
Farther(e) == IF e.up THEN [e EXCEPT !.dist = @ + 1] ELSE e

(* A farewell does not say which run of a node wrote it. So only the one   *)
(* that is on its way from the leaver travels as news. One that a node     *)
(* remembers is named in its replies, and is otherwise a plain tombstone.  *)
Retold(e) == IF StaleFarewell THEN [e EXCEPT !.left = FALSE] ELSE e

ShowsFault(e) == e.inc > 1 \/ (e.inc = 1 /\ ~e.up)

(***************************************************************************)
(* The only order promised within a message is that a reply has near nodes *)
(* first. Any other gives the same result, so a message is written here in *)
(* one form that stands for them all: by distance, and then by node.       *)
(***************************************************************************)
RECURSIVE Sorted(_)
Sorted(entries) ==
    IF Len(entries) <= 1 THEN entries
    ELSE LET Key(e) == e.dist * N + e.node
             first == Least({Key(entries[i]) : i \in DOMAIN entries})
         IN  SelectSeq(entries, LAMBDA e : Key(e) = first)
                 \o Sorted(SelectSeq(entries, LAMBDA e : Key(e) > first))

(* Rule 2: the entries with which a node in the local state s answers.     *)
Answer(s) ==
    LET entries == SelectSeq([m \in Nodes |-> Farther(s.view[m])],
                             LAMBDA e : e.up \/ (ReplyTombstones /\ e.inc > 0 /\ e.node \notin s.hushed))
    IN  IF ~Reply THEN <<>> ELSE IF NearestFirst THEN Sorted(entries) ELSE entries

-----------------------------------------------------------------------------
(***************************************************************************)
(* The rest maps the local state s of node n to the next one. It has n's   *)
(* rows of the variables view, via, newest, conn, suspects, excused, hushed *)
(* and disputes. It has in `out' the entries that n's listeners are about  *)
(* to be told, and `inReply' says that n is reading a reply.               *)
(***************************************************************************)
Dial(s, m) == IF s.conn[m] = "none" THEN [s EXCEPT !.conn[m] = "dialing"] ELSE s

(* Rule 7. *)
Wanted(e) == e.up /\ (Direct /\ DirectFilter => e.dist = 1)
Bridge(s, m) == IF Wanted(s.view[m]) THEN Dial(s, m) ELSE s

(* Rule 4. *)
Pass(s, e) == [s EXCEPT !.out = Append(@, IF Increment THEN Farther(e) ELSE e)]

(* In direct mode no bridge watches a far node, so its entry depends on    *)
(* the connection that it came over.                                       *)
Via(e, from) == IF Direct /\ e.dist > 1 THEN from ELSE 0

(* The suspects of a node or a client, once e has replaced its entry old.  *)
SuspectsAfter(before, old, e) ==
    IF Suspicion /\ (old.up \/ e.node \in before) /\ ~e.up /\ ~e.left
    THEN before \cup {e.node} ELSE before \ {e.node}

(* What an entry counts as, in a reply or else in news.                    *)
Heard(e, inReply) == IF inReply THEN Retold(e) ELSE e

Store(s, e, from) ==
    LET heard == Heard(e, s.inReply)
    IN  Pass([s EXCEPT !.view[e.node] = IF e.up \/ Tombstone THEN e ELSE Unknown(e.node),
                       !.via[e.node] = Via(e, from),
                       !.suspects = SuspectsAfter(@, s.view[e.node], heard),
                       !.excused = IF Rearm /\ heard.left THEN {} ELSE @,
                       !.hushed = @ \ {e.node},
                       !.disputes[e.node] = {},
                       !.newest[e.node] = IF Rank(e) > @ THEN Rank(e) ELSE @], heard)

(* A peer that says that a suspect is up will not say it again. Until it   *)
(* shows that it has heard the tombstone, it disputes it.                  *)
Noted(s, e, from) ==
    IF Dispute /\ e.node \in s.suspects /\ from > 0
    THEN [s EXCEPT !.disputes[e.node] = IF e.up THEN @ \cup {from} ELSE @ \ {from}]
    ELSE s

(* Node n learns e, from its connection to `from' or (0) by itself. If     *)
(* `bridging', it also considers a bridge.                                 *)
Learn(n, s, e, from, bridging) ==
    LET m == e.node
        old == IF m \in s.hushed THEN Unknown(m) ELSE s.view[m]
        \* The farewell itself can come after a reply that names it.
        confirmed == Heard(e, s.inReply).left /\ e = old /\ m \in s.suspects
        Then(t) == IF bridging THEN Bridge(t, m) ELSE t
    IN  IF m = n /\ SelfDrop
        THEN \* Rule 6, and its one exception.
             IF Refute /\ Rank(e) > Rank(old) THEN Store(s, Up(n, e.inc + 1, 0), 0) ELSE s
        ELSE IF Rank(e) > Rank(old) \/ confirmed \/ (~Incarnation /\ Rank(e) < Rank(old))
        THEN Then(Store(s, e, from))
        ELSE IF e.up /\ ~old.up
        THEN \* The others may have forgotten this tombstone, and then m could never refute it.
             IF Remind THEN Pass(s, Retold(old)) ELSE s
        ELSE IF e.up /\ Rank(e) = Rank(old)
        THEN LET echoed == IF Dedup THEN s ELSE Pass(s, e)
             IN  IF ~BridgeOnDuplicate THEN echoed
                 ELSE Then(IF e.dist < old.dist THEN [echoed EXCEPT !.view[m] = e, !.via[m] = Via(e, from)] ELSE echoed)
        ELSE s

(* Rule 3. *)
Announced(n, s, m, inc) == Learn(n, s, Up(m, inc, 1), 0, BridgeBack)

(***************************************************************************)
(* Rules 5 and 8, for the entries of a message from the i-th on. The size  *)
(* counts the node itself, the newcomer and tombstones. Rule 8 discards    *)
(* only until a fault shows: afterwards a near node's news may have come   *)
(* the long way round, and so stand behind a far one's in a reply. Then it *)
(* only cuts the distance down to the size that the whole message gives.   *)
(***************************************************************************)
RECURSIVE Notified(_, _, _, _, _)
Notified(n, s, from, entries, i) ==
    IF i > Len(entries) THEN (IF Forward THEN s ELSE [s EXCEPT !.out = <<>>])
    ELSE LET e == entries[i]
             SizeWith(J) == Cardinality({m \in Nodes : s.view[m].inc > 0} \cup {entries[j].node : j \in J})
             faulted == \/ \E j \in DOMAIN entries : ShowsFault(entries[j])
                        \/ \E m \in Nodes : ShowsFault(s.view[m])
             Take(news) == Learn(n, Noted(s, news, from), news, from, TRUE)
             next == IF ~DistanceBound \/ e.dist <= SizeWith({i}) THEN Take(e)
                     ELSE IF faulted THEN Take([e EXCEPT !.dist = Min(@, SizeWith(DOMAIN entries))])
                     ELSE IF RecordsFarNews THEN [Take(e) EXCEPT !.out = s.out]
                     ELSE s
         IN  Notified(n, next, from, entries, i + 1)

(* In a chain nobody else would tell n that these nodes have died. Those   *)
(* that another route still reaches will refute it.                        *)
RECURSIVE Withdrawn(_, _, _)
Withdrawn(n, s, lost) ==
    LET behind == {m \in Nodes : s.via[m] = lost}
        m == Least(behind)
    IN  IF ~Withdraw \/ behind = {} THEN s
        ELSE Withdrawn(n, Learn(n, s, Down(m, s.view[m].inc), 0, FALSE), lost)

(* Node n cannot connect to m. If m has refuted that already, the fault    *)
(* lies in the route from n, and saying it again would never end.          *)
Unreachable(n, s, m) ==
    LET listed == s.view[m].up \/ m \in s.suspects
        accused == IF s.view[m].up THEN Learn(n, s, Down(m, s.view[m].inc), 0, FALSE) ELSE s
    IN  IF ~listed \/ m \in s.excused THEN s
        ELSE [accused EXCEPT !.excused = IF Excuse THEN @ \cup {m} ELSE @]

(***************************************************************************)
(* Node n loses its connection to m, which was a bridge to the incarnation *)
(* `opened', or else (0) only a dial. A bridge that is closed or reset     *)
(* says little, as n may be the one that was away. One that falls silent   *)
(* counts as a failed dial.                                                *)
(***************************************************************************)
Lost(n, s, m, opened, silent, seed) ==
    LET closed == [s EXCEPT !.conn[m] = "none"]
        accused == IF opened = 0 \/ silent THEN Unreachable(n, closed, m)
                   ELSE IF SecondTry THEN closed
                   ELSE Learn(n, closed, Down(m, opened), 0, FALSE)
        t == Withdrawn(n, accused, m)
    IN  IF (Redial /\ seed) \/ (Recheck /\ m \in t.suspects) THEN Dial(t, m)
        ELSE IF Reconcile THEN Bridge(t, m) ELSE t
=============================================================================
