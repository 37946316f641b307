------------------------------ MODULE Recovery ------------------------------
(***************************************************************************)
(* The synced map in a harsher world than that of SyncedMap.tla: a store   *)
(* that goes back in time, a client that dies partway through a write, and *)
(* a callback that stalls.  It also has the writes that depend on the      *)
(* stored value, Update and Create.                                        *)
(*                                                                         *)
(* A store that goes back gives out revisions again, so a commit is known  *)
(* by its position: a revision and a stamp.  The stamp is the database's   *)
(* clock, raised if need be above that of the commit before.  A position   *)
(* also names the server that told of it, which a failover changes, and so *)
(* does a restore that makes new tables.                                   *)
(*                                                                         *)
(* A commit is one step because the server takes the family's lock, reads  *)
(* and writes with a fresh snapshot, and commits, all for one message of   *)
(* the client's.  Cut is the exception, when ServerCommits is off.         *)
(*                                                                         *)
(* Left out:                                                               *)
(*  - What SyncedMap.tla covers: deletes, expiry, starts and failed calls. *)
(*  - The bus's heartbeat, which notices a restore of its own tables.      *)
(*    Nothing here relies on it.                                           *)
(*  - Edits by hand, the only thing that an overtaken snapshot could add.  *)
(*  - The merging of OnApply's events, which leaves their sum the same.    *)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANTS Replicas, Keys

(* Bounds.  They limit only the environment. *)
CONSTANTS
    Writers,  \* the replicas that write
    Fragile,  \* the replicas that lose their listener, reconcile and stall
    Events,   \* which of the things below may happen
    MaxWrites, MaxRewinds, MaxFaults

CONSTANTS
    ServerCommits,   \* from lock to commit, the server never waits for the client
    CommitChain,     \* a delta applies only on top of the commit that it names
    StampOrder,      \* of two commits, the one with the later stamp is the newer
    ServerOrder,     \* what a new server says is newer than what the old one said, whatever their clocks
    FollowRewind,    \* a snapshot that lacks what the cache had before it began is taken
    LostWriteCheck,  \* hydrate when the deltas pass an own write without bringing it
    OrderedLoss,     \* the news of a loss stays behind the deltas that came before it
    HookApart,       \* OnApply runs on a goroutine of its own
    CompareOnUpdate  \* an Update commits only if the value is still the one that it read

(* These safeguards of SyncedMap.tla are built in here, so this spec says    *)
(* nothing about a design that lacks them.                                   *)
CONSTANTS AtomicPublish, CommitBeforeApply
ASSUME WritesAsInSyncedMap == AtomicPublish /\ CommitBeforeApply

ASSUME Roles == Writers \cup Fragile \subseteq Replicas
ASSUME Known == Events \subseteq {"restore", "new tables", "failover", "slow clock",
                                  "disconnect", "reconcile", "cut", "stall", "update"}

VARIABLES
    store,      \* the rows, and the position of the last commit
    locked,     \* a dead client holds the family's lock
    backup,     \* what a dump or a lagging standby has
    slowClock,  \* the database's clock is behind where it was before the last rewind
    listening,  \* listening[r] says whether r's listener is connected
    queue,      \* queue[r] holds what r's bus has yet to hand to its map
    map,        \* map[r] is r's memory: see EmptyMap
    call,       \* call[r] is r's write that has not returned
    stalled,    \* stalled[r] says whether r's OnApply blocks
    waiting,    \* waiting[r] says whether a write or the bus waits for r's OnApply
    told,       \* told[r] is what the calls of r's OnApply add up to
    healthy,    \* healthy[r] says whether r's health check passes
    spent,      \* how much of each bound is used
    owed,       \* history: the replicas that have been given a sign since the last rewind
    mine,       \* history: mine[r][k] is r's last write of k that returned since that rewind
    overwritten \* history: an Update or Create replaced a value that it had not seen

database == <<store, locked, backup, slowClock>>
link     == <<listening, queue>>
hook     == <<stalled, waiting>>
history  == <<owed, mine, overwritten>>
vars     == <<database, link, map, call, hook, told, healthy, spent, history>>

-----------------------------------------------------------------------------
(* The nth write stores the value n. *)
Missing == 0
Nothing == [k \in Keys |-> Missing]
Origin  == [revision |-> 0, stamp |-> 0, server |-> 0]
Empty   == [rows |-> Nothing, at |-> Origin]
NoCall  == [state |-> "none"]
NoOwn   == [at |-> Origin, recent |-> FALSE]
Loss    == [kind |-> "loss"]

EmptyMap ==
    [cache     |-> Nothing,
     at        |-> Origin,                 \* the cache has every change up to here
     ahead     |-> [k \in Keys |-> NoOwn], \* own writes beyond that; recent if since the hydrate began
     held      |-> <<>>,                   \* deltas that do not follow from the cache
     wanted    |-> FALSE,                  \* a hydrate is due
     doubt     |-> FALSE,                  \* because the cache may be wrong
     repairing |-> FALSE,                  \* the hydrate under way is for such a doubt
     hydrate   |-> "idle",                 \* or its query is "asked", or "answered"
     began     |-> Origin,                 \* where the cache was when that began
     passed    |-> {},                     \* where it has been since, that place included
     snapshot  |-> Empty]                  \* the answer on its way

Unknown == MaxRewinds + 1  \* no server has this number
SameServer(p, q) == p.server = q.server \/ Unknown \in {p.server, q.server}

(* Along one history, revisions and stamps rise together. *)
Covers(p, q)   == q.revision <= p.revision /\ q.stamp <= p.stamp
Precedes(p, q) == p.revision < q.revision /\ p.stamp < q.stamp /\ SameServer(p, q)
Older(p, q)    == IF StampOrder THEN p.stamp < q.stamp ELSE p.revision < q.revision

(* known was heard before p and q, so its server is the earlier of two. *)
Before(p, q, known) ==
    IF SameServer(p, q) \/ known.server \notin {p.server, q.server} THEN Older(p, q)
    ELSE p.server = known.server

(* When the cache changes servers, an own write from a third may be earlier or later. *)
Carried(p, from, to) == IF SameServer(from, to) \/ SameServer(p, to) THEN p ELSE [p EXCEPT !.server = Unknown]

(* What a replica does in memory, as functions from one map[r] to the next. *)
Resume(m) ==
    IF m.hydrate = "idle" /\ (m.wanted \/ m.held # <<>>)
    THEN [m EXCEPT !.hydrate = "asked", !.began = m.at, !.passed = {m.at},
                   !.repairing = m.doubt \/ m.held # <<>>,
                   !.wanted = FALSE, !.doubt = FALSE, !.held = <<>>,
                   !.ahead = [k \in Keys |-> [m.ahead[k] EXCEPT !.recent = FALSE]]]
    ELSE m

Doubt(m) == [m EXCEPT !.wanted = TRUE, !.doubt = TRUE]

CheckOwn(m) ==
    IF LostWriteCheck /\ \E k \in Keys : m.ahead[k] # NoOwn /\ ~Precedes(m.at, m.ahead[k].at)
    THEN Doubt(m) ELSE m

Receive(m, delta) ==
    LET stale   == IF CommitChain THEN Covers(m.at, delta.at) /\ SameServer(m.at, delta.at)
                   ELSE delta.at.revision <= m.at.revision
        follows == IF CommitChain THEN delta.previous = m.at ELSE delta.previous.revision = m.at.revision
        moved   == [m EXCEPT !.at = delta.at, !.passed = IF m.hydrate = "idle" THEN {} ELSE @ \cup {delta.at}]
    IN  IF stale THEN m
        ELSE IF ~follows THEN [m EXCEPT !.held = Append(@, delta)]
        ELSE IF m.ahead[delta.key] # NoOwn /\ Before(delta.at, m.ahead[delta.key].at, m.at)
             THEN CheckOwn(moved)
        ELSE CheckOwn([moved EXCEPT !.cache[delta.key] = delta.value, !.ahead[delta.key] = NoOwn])

RECURSIVE ReceiveAll(_, _)
ReceiveAll(m, deltas) ==
    IF deltas = <<>> THEN m ELSE ReceiveAll(Receive(m, Head(deltas)), Tail(deltas))

(* A write that returned before the hydrate began is in the snapshot, or lost. *)
Replace(m, snapshot) ==
    LET own == {k \in Keys : m.ahead[k].recent /\ Before(snapshot.at, m.ahead[k].at, m.at)}
    IN  CheckOwn([m EXCEPT !.cache = [k \in Keys |-> IF k \in own THEN m.cache[k] ELSE snapshot.rows[k]],
                           !.ahead = [k \in Keys |-> IF k \in own THEN [m.ahead[k] EXCEPT !.at = Carried(@, m.at, snapshot.at)]
                                                     ELSE NoOwn],
                           !.at    = snapshot.at])

(* So if the cache has passed the snapshot without meeting such a write, it is lost. *)
(* A snapshot that went another way than the cache is of no use, so the map asks again. *)
Discard(m) ==
    IF LostWriteCheck /\ \E k \in Keys : m.ahead[k] # NoOwn /\ ~m.ahead[k].recent THEN Doubt(m)
    ELSE [m EXCEPT !.wanted = @ \/ (Covers(m.snapshot.at, m.began) /\ m.snapshot.at \notin m.passed)]

(* After a rewind new deltas may have looked stale, so the map loads again. *)
Load(m) ==
    LET loaded == IF FollowRewind /\ ~Covers(m.snapshot.at, m.began) THEN Doubt(Replace(m, m.snapshot))
                  ELSE IF Before(m.snapshot.at, m.at, m.at) THEN Discard(m)
                  ELSE Replace(m, m.snapshot)
    IN  ReceiveAll([loaded EXCEPT !.held = <<>>, !.hydrate = "idle", !.repairing = FALSE,
                                  !.began = Origin, !.passed = {}, !.snapshot = Empty], m.held)

(* Whatever the clock says, a write is newer than what the cache had before it. *)
Overlay(m, w) ==
    LET shown == [m EXCEPT !.cache[w.key] = w.value,
                           !.ahead[w.key] = [at |-> Carried(w.at, w.known, m.at), recent |-> TRUE]]
    IN  IF ~Before(m.at, w.at, w.known) /\ ~(StampOrder /\ m.at = w.known) THEN m
        ELSE IF Precedes(m.at, w.at) THEN shown
        ELSE Doubt(shown)

(* Parts of actions. *)
Remember(r, m) == map' = [map EXCEPT ![r] = Resume(m)]

(* The same, on a goroutine that would call OnApply itself without HookApart. *)
Apply(r, m) ==
    /\ Remember(r, m)
    /\ waiting' = [waiting EXCEPT ![r] = ~HookApart /\ stalled[r] /\ m.cache # map[r].cache]
    /\ UNCHANGED stalled

Current(r) ==
    /\ listening[r]
    /\ \A i \in 1..Len(queue[r]) : queue[r][i] # Loss
    /\ ~map[r].doubt /\ ~map[r].repairing /\ map[r].held = <<>>

(* Every action ends with this. *)
Report ==
    /\ told' = [r \in Replicas |-> IF stalled'[r] THEN told[r] ELSE map'[r].cache]
    /\ healthy' = [r \in Replicas |-> Current(r)']

(* The bus has the first item in hand.  It tells of a run of losses once. *)
WithLoss(items) ==
    IF ~OrderedLoss /\ items # <<>> THEN <<Head(items), Loss>> \o SelectSeq(Tail(items), LAMBDA item : item # Loss)
    ELSE IF Len(items) > 1 /\ items[Len(items)] = Loss THEN items
    ELSE Append(items, Loss)

Fault(event) == event \in Events /\ spent.faults < MaxFaults
SpendFault   == spent' = [spent EXCEPT !.faults = @ + 1]
CanCommit    == ~locked /\ spent.writes < MaxWrites
Idle(r)      == r \in Writers /\ call[r] = NoCall /\ ~waiting[r]

(* A right clock has moved far between two writes.  A slow one counts for nothing. *)
NextPosition ==
    [revision |-> store.at.revision + 1,
     stamp    |-> IF slowClock THEN store.at.stamp + 1 ELSE 100 * (spent.writes + 1),
     server   |-> store.at.server]

Commit(k) ==
    LET delta == [kind |-> "delta", previous |-> store.at, at |-> NextPosition, key |-> k, value |-> spent.writes + 1]
    IN  /\ store' = [rows |-> [store.rows EXCEPT ![k] = delta.value], at |-> delta.at]
        /\ queue' = [r \in Replicas |-> IF listening[r] THEN Append(queue[r], delta) ELSE queue[r]]
        /\ owed' = Replicas
        /\ UNCHANGED <<locked, backup, slowClock, listening, map, hook, mine>>

Write(r, k) ==
    /\ Commit(k)
    /\ call' = [call EXCEPT ![r] = [state |-> "committed", key |-> k, value |-> spent.writes + 1,
                                    at |-> NextPosition, known |-> map[r].at, rewound |-> FALSE]]
    /\ spent' = [spent EXCEPT !.writes = @ + 1]

Read(r, k) ==
    /\ call' = [call EXCEPT ![r] = [state |-> "deciding", key |-> k, old |-> store.rows[k]]]
    /\ UNCHANGED <<database, link, map, hook, spent, history>>

Replying(r) == call[r].state = "committed"

Rewind(event) ==
    /\ event \in Events /\ spent.rewinds < MaxRewinds /\ ~slowClock /\ ~locked
    /\ backup # store
    /\ store' = [backup EXCEPT !.at.server = store.at.server + (IF ServerOrder /\ event # "restore" THEN 1 ELSE 0)]
    /\ mine' = [r \in Replicas |-> Nothing]
    /\ spent' = [spent EXCEPT !.rewinds = @ + 1]
    /\ UNCHANGED <<locked, backup, queue, map, hook, overwritten>>

MarkReplies == call' = [r \in Replicas |-> IF Replying(r) THEN [call[r] EXCEPT !.rewound = TRUE] ELSE call[r]]

-----------------------------------------------------------------------------
(* The replicas start in step, on an empty table that has been backed up. *)
Init ==
    /\ store = Empty
    /\ locked = FALSE
    /\ backup = Empty
    /\ slowClock = FALSE
    /\ listening = [r \in Replicas |-> TRUE]
    /\ queue = [r \in Replicas |-> <<>>]
    /\ map = [r \in Replicas |-> EmptyMap]
    /\ call = [r \in Replicas |-> NoCall]
    /\ stalled = [r \in Replicas |-> FALSE]
    /\ waiting = [r \in Replicas |-> FALSE]
    /\ told = [r \in Replicas |-> Nothing]
    /\ healthy = [r \in Replicas |-> TRUE]
    /\ spent = [writes |-> 0, rewinds |-> 0, faults |-> 0]
    /\ owed = Replicas
    /\ mine = [r \in Replicas |-> Nothing]
    /\ overwritten = FALSE

(* A client calls Set, and the database commits it. *)
Set(r, k) == Idle(r) /\ CanCommit /\ Write(r, k) /\ UNCHANGED overwritten /\ Report

(* A client calls Update, which reads the key and calls its function. *)
BeginUpdate(r, k) == "update" \in Events /\ Idle(r) /\ CanCommit /\ Read(r, k) /\ Report

(* The function returns.  Its result commits, or Update reads and calls it again. *)
EndUpdate(r) ==
    /\ call[r].state = "deciding" /\ CanCommit
    /\ LET k       == call[r].key
           changed == store.rows[k] # call[r].old
       IN  IF CompareOnUpdate /\ changed THEN Read(r, k)
           ELSE Write(r, k) /\ overwritten' = (overwritten \/ changed)
    /\ Report

(* A client calls Create, which commits, or returns because the key exists. *)
Create(r, k) ==
    /\ "update" \in Events /\ Idle(r) /\ CanCommit
    /\ IF CompareOnUpdate /\ store.rows[k] # Missing
       THEN UNCHANGED <<database, link, map, call, hook, spent, history>>
       ELSE Write(r, k) /\ overwritten' = (overwritten \/ store.rows[k] # Missing)
    /\ Report

(* A commit's reply arrives, and the call returns. *)
Ack(r) ==
    /\ Replying(r) /\ ~waiting[r]
    /\ Apply(r, Overlay(map[r], call[r]))
    /\ call' = [call EXCEPT ![r] = NoCall]
    /\ mine' = IF call[r].rewound THEN mine ELSE [mine EXCEPT ![r][call[r].key] = call[r].value]
    /\ UNCHANGED <<database, link, spent, owed, overwritten>>
    /\ Report

(* The bus hands the map a delta. *)
Deliver(r) ==
    /\ queue[r] # <<>> /\ Head(queue[r]) # Loss /\ ~waiting[r]
    /\ Apply(r, Receive(map[r], Head(queue[r])))
    /\ queue' = [queue EXCEPT ![r] = Tail(@)]
    /\ UNCHANGED <<database, listening, call, spent, history>>
    /\ Report

(* The bus tells the map that deltas may have been lost. *)
TellLoss(r) ==
    /\ queue[r] # <<>> /\ Head(queue[r]) = Loss /\ ~waiting[r]
    /\ Remember(r, Doubt(map[r]))
    /\ queue' = [queue EXCEPT ![r] = Tail(@)]
    /\ UNCHANGED <<database, listening, call, hook, spent, history>>
    /\ Report

(* The database answers a hydrate's query. *)
Query(r) ==
    /\ map[r].hydrate = "asked"
    /\ map' = [map EXCEPT ![r].hydrate = "answered", ![r].snapshot = store]
    /\ UNCHANGED <<database, link, call, hook, spent, history>>
    /\ Report

(* The answer arrives. *)
Install(r) ==
    /\ map[r].hydrate = "answered"
    /\ Remember(r, Load(map[r]))
    /\ UNCHANGED <<database, link, call, hook, spent, history>>
    /\ Report

(* The bus dials and listens again. *)
Reconnect(r) ==
    /\ ~listening[r]
    /\ listening' = [listening EXCEPT ![r] = TRUE]
    /\ queue' = [queue EXCEPT ![r] = WithLoss(@)]
    /\ owed' = IF Replying(r) THEN owed ELSE owed \cup {r}
    /\ UNCHANGED <<database, map, call, hook, spent, mine, overwritten>>
    /\ Report

(* The periodic, precautionary hydrate.  No property may rely on it. *)
Reconcile(r) ==
    /\ r \in Fragile /\ Fault("reconcile") /\ SpendFault
    /\ Remember(r, [map[r] EXCEPT !.wanted = TRUE])
    /\ UNCHANGED <<database, link, call, hook, history>>
    /\ Report

(* The listener's session ends.  The bus keeps what it has already heard. *)
Disconnect(r) ==
    /\ r \in Fragile /\ listening[r] /\ Fault("disconnect") /\ SpendFault
    /\ listening' = [listening EXCEPT ![r] = FALSE]
    /\ UNCHANGED <<database, queue, map, call, hook, history>>
    /\ Report

(* A client's link dies, unnoticed by the server, which has all of a Set but *)
(* the last message.  A cut before the lock is taken changes nothing.        *)
Cut(r, k) ==
    /\ Idle(r) /\ CanCommit /\ Fault("cut")
    /\ spent' = [spent EXCEPT !.writes = @ + 1, !.faults = @ + 1]
    /\ IF ServerCommits THEN Commit(k)
       ELSE locked' = TRUE /\ UNCHANGED <<store, backup, slowClock, link, map, hook, owed, mine>>
    /\ UNCHANGED <<call, overwritten>>
    /\ Report

(* From now on OnApply blocks. *)
Stall(r) ==
    /\ r \in Fragile /\ ~stalled[r] /\ Fault("stall") /\ SpendFault
    /\ stalled' = [stalled EXCEPT ![r] = TRUE]
    /\ UNCHANGED <<database, link, map, call, waiting, history>>
    /\ Report

Unstall(r) ==
    /\ stalled[r]
    /\ stalled' = [stalled EXCEPT ![r] = FALSE]
    /\ waiting' = [waiting EXCEPT ![r] = FALSE]
    /\ UNCHANGED <<database, link, map, call, spent, history>>
    /\ Report

(* A dump is taken, or the standby catches up. *)
Backup ==
    /\ spent.rewinds < MaxRewinds /\ backup # store
    /\ backup' = store
    /\ UNCHANGED <<store, locked, slowClock, link, map, call, hook, spent, history>>
    /\ Report

(* The rows are copied back under the running replicas, and nothing tells them. *)
Restore ==
    /\ Rewind("restore") /\ MarkReplies
    /\ owed' = {}
    /\ UNCHANGED <<slowClock, listening>>
    /\ Report

(* The same, as pg_restore does it.  The clock may have been set back too. *)
RestoreToNewTables(slow) ==
    /\ Rewind("new tables") /\ MarkReplies
    /\ owed' = {}
    /\ slowClock' = slow
    /\ UNCHANGED listening
    /\ Report

(* The standby takes over, and every listener's session ends.  A reply of    *)
(* the old primary's may still arrive, and then only a write sets it right.  *)
Failover ==
    /\ Rewind("failover") /\ MarkReplies
    /\ listening' = [r \in Replicas |-> FALSE]
    /\ owed' = {r \in Replicas : ~Replying(r)}
    /\ UNCHANGED slowClock
    /\ Report

(* The same, to a standby whose clock is far behind, with no reply on its way. *)
FailoverToSlowClock ==
    /\ Rewind("slow clock") /\ \A r \in Replicas : ~Replying(r)
    /\ listening' = [r \in Replicas |-> FALSE]
    /\ owed' = Replicas
    /\ slowClock' = TRUE
    /\ UNCHANGED call
    /\ Report

System(r) == Ack(r) \/ Deliver(r) \/ TellLoss(r) \/ Query(r) \/ Install(r) \/ Reconnect(r)

Next ==
    \/ \E r \in Replicas :
          \/ \E k \in Keys : Set(r, k) \/ BeginUpdate(r, k) \/ Create(r, k) \/ Cut(r, k)
          \/ EndUpdate(r) \/ Ack(r) \/ Deliver(r) \/ TellLoss(r) \/ Query(r) \/ Install(r) \/ Reconnect(r)
          \/ Reconcile(r) \/ Disconnect(r) \/ Stall(r) \/ Unstall(r)
    \/ \E slow \in BOOLEAN : RestoreToNewTables(slow)
    \/ Backup \/ Restore \/ Failover \/ FailoverToSlowClock

Spec == Init /\ [][Next]_vars
FairSpec == Spec /\ \A r \in Replicas : WF_vars(System(r))

-----------------------------------------------------------------------------
AtRest(r) == listening[r] /\ queue[r] = <<>> /\ map[r].hydrate = "idle" /\ ~Replying(r)

(* After a rewind and the next write or reconnect, a replica that has        *)
(* nothing left to do equals the table.                                      *)
Recovered == \A r \in owed : AtRest(r) => map[r].cache = store.rows

(* After a rewind too, a replica reads its own write or a later one as soon  *)
(* as the call returns.  The exception is a slow clock after a second     *)
(* change of server, since the replica may have heard from neither before.   *)
OwnWritesShow == ~(slowClock /\ store.at.server > 1) => \A r \in Replicas, k \in Keys : map[r].cache[k] >= mine[r][k]

(* No dead client keeps the others from writing. *)
NeverLockedOut == ~locked

(* Neither a write nor the bus waits for OnApply. *)
NobodyWaitsForHook == \A r \in Replicas : ~waiting[r]

(* Update and Create replace only the value that they saw. *)
NoLostUpdate == ~overwritten

(* Under FairSpec the replicas come to rest: no hydrate repeats for ever. *)
ComesToRest == <>[](\A r \in Replicas : AtRest(r) /\ healthy[r])
=============================================================================
