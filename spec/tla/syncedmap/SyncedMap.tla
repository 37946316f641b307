------------------------------ MODULE SyncedMap ------------------------------
(***************************************************************************)
(* A map that a PostgreSQL table holds and every replica caches.  Each     *)
(* change takes the next revision and is announced as a delta, on a bus    *)
(* that loses whatever is sent while a listener is down.  A replica that   *)
(* may have missed a delta hydrates: it reloads its cache from the table.  *)
(*                                                                         *)
(* Every action ends where the code meets the database: at a query, its    *)
(* reply, a notification or a dial.  What the code does between two such   *)
(* points happens under one lock, so it is one step.                       *)
(*                                                                         *)
(* Left out:                                                               *)
(*  - Overlapping writes on one replica, and so group commit.  A group is  *)
(*    a run of consecutive revisions in one delta, as a sweep is here.     *)
(*  - Tenants.  A child map is a replica with fewer keys.                  *)
(*  - Spill rows.  One is read, or its delta is lost, which is Lose.       *)
(*  - The pause before a retry, as any step may be slow.                   *)
(*  - Rewinds, dead clients, OnApply and Update, which Recovery.tla has.   *)
(***************************************************************************)
EXTENDS Naturals, Sequences, FiniteSets

CONSTANTS
    Replicas,
    Keys,
    TTLs,            \* the lifetimes that a write may ask for; 0 is none
    RetentionTicks,  \* the lifetime of a row that has none of its own
    FastClocks       \* the replicas whose clocks are a tick ahead of the database's

(* Bounds.  They limit only the environment. *)
CONSTANTS
    Writers,         \* the replicas that write and sweep
    Fragile,         \* the replicas that suffer faults and reconcile
    MaxWrites, MaxFaults, MaxReconciles, MaxTicks

(* The safeguards of the original design. *)
CONSTANTS
    DurableStore,          \* a hydrate has a table to load
    RehydrateOnReconnect,  \* hydrate after listening again
    ErrorIsNotEmpty,       \* a failed hydrate keeps the cache
    DatabaseClock,         \* expiry ignores the replicas' clocks
    OneDeadRule,           \* listing negates the predicate that purging uses
    Retention              \* rows without an expiry age too

(* The safeguards that it lacks. *)
CONSTANTS
    AtomicPublish,      \* the row and its delta share a transaction
    CommitBeforeApply,  \* cache a write only once it is committed
    ListenFirst,        \* subscribe before the first hydrate
    RetryHydrate,       \* repeat a failed hydrate
    LossSignal,         \* hydrate after dropping a delta
    AnnouncedSweep,     \* a sweep takes revisions and sends a delta
    DropStaleSnapshot,  \* a snapshot that is behind the cache undoes no delta
    GapCheck,           \* hold a delta that skips a revision, and hydrate
    DropStaleDelta,     \* ignore a delta that the cache already covers
    OwnWriteOverlay,    \* show own writes until the cache catches up
    RebirthOnDeadRow    \* rewriting an over-age row restarts its retention

ASSUME Roles == Writers \cup Fragile \cup FastClocks \subseteq Replicas
ASSUME Lifetimes == TTLs \subseteq Nat /\ RetentionTicks > 0

VARIABLES
    now,        \* the database's clock
    table,      \* table[k] is the row of key k
    revision,   \* the family's counter row
    verdict,    \* verdict[r] is what r would list, and how many rows it would purge
    phase,      \* phase[r] is "down", "starting" or "up"
    listening,  \* listening[r] says whether r's listener is connected
    inbox,      \* inbox[r] holds the deltas on their way to r, in commit order
    map,        \* map[r] is r's memory: see EmptyMap
    write,      \* write[r] is r's committed write whose reply is on its way
    spent,      \* how much of each bound is used
    past,       \* history: past[k] lists the values that k has had
    floor,      \* history: floor[r][k] is the earliest place in past[k] that r's reads fit
    acked,      \* history: acked[r][k] is the place in past[k] of r's last returned write
    lapses      \* history: the promises about lifetimes that have been broken

database == <<now, table, revision, verdict, past, lapses>>
link     == <<listening, inbox>>
memory   == <<map, floor>>
vars     == <<database, link, memory, phase, write, acked, spent>>

-----------------------------------------------------------------------------
(* The nth write stores the value n. *)
Missing == 0
Nothing == [k \in Keys |-> Missing]
Oldest  == [k \in Keys |-> 1]
NoRow   == [value |-> Missing, created |-> 0, expires |-> 0]
NoWrite == [pending |-> FALSE]

NoSnapshot == [rows |-> Nothing, revision |-> 0]
EmptyMap ==
    [cache    |-> Nothing,
     applied  |-> 0,                    \* the cache has every change up to here
     ahead    |-> [k \in Keys |-> 0],   \* the revision of an own write beyond that
     held     |-> <<>>,                 \* deltas that arrived beyond a gap
     suspect  |-> FALSE,                \* a delta may be lost since the last hydrate began
     hydrate  |-> "idle",               \* or its query is "asked", or "answered"
     snapshot |-> NoSnapshot]           \* the answer on its way

(* Rows and their lifetimes. *)
Stored(rows)    == {k \in Keys : rows[k].value # Missing}
OverAge(row, t) == row.created + RetentionTicks <= t
Overdue(row, t) == IF row.expires # 0 THEN row.expires <= t ELSE OverAge(row, t)
Dead(row, t)    == Overdue(row, t) /\ (row.expires # 0 \/ Retention)
Hidden(row, t)  == Dead(row, t) /\ (row.expires # 0 \/ OneDeadRule)

Clock(r, t) == IF ~DatabaseClock /\ r \in FastClocks THEN t + 1 ELSE t
Listed(r, rows, t)    == {k \in Stored(rows) : ~Hidden(rows[k], Clock(r, t))}
Purgeable(r, rows, t) == {k \in Stored(rows) : Dead(rows[k], Clock(r, t))}
Verdicts(rows, t) ==
    [r \in Replicas |-> [listed    |-> Listed(r, rows, t),
                         purgeable |-> Cardinality(Purgeable(r, rows, t))]]

(* What a replica does in memory, as functions from one map[r] to the next. *)
Resume(m) ==
    IF m.hydrate = "idle" /\ (m.suspect \/ m.held # <<>>)
    THEN [m EXCEPT !.hydrate = "asked", !.suspect = FALSE]
    ELSE m

Suspect(m) == Resume([m EXCEPT !.suspect = TRUE])
EndHydrate(m) == [m EXCEPT !.hydrate = "idle", !.snapshot = NoSnapshot]

Receive(m, delta) ==
    LET taken == {k \in delta.keys : delta.last >= m.ahead[k]}
    IN  IF DropStaleDelta /\ delta.last <= m.applied THEN m
        ELSE IF GapCheck /\ delta.first > m.applied + 1 THEN [m EXCEPT !.held = Append(@, delta)]
        ELSE [m EXCEPT !.cache   = [k \in Keys |-> IF k \in taken THEN delta.value ELSE m.cache[k]],
                       !.ahead   = [k \in Keys |-> IF k \in taken THEN 0 ELSE m.ahead[k]],
                       !.applied = delta.last]

RECURSIVE ReceiveAll(_, _)
ReceiveAll(m, deltas) ==
    IF deltas = <<>> THEN m ELSE ReceiveAll(Receive(m, Head(deltas)), Tail(deltas))

Replace(m, snapshot) ==
    LET own == {k \in Keys : m.ahead[k] > snapshot.revision}
    IN  [m EXCEPT !.cache   = [k \in Keys |-> IF k \in own \/ ~DurableStore THEN m.cache[k] ELSE snapshot.rows[k]],
                  !.ahead   = [k \in Keys |-> IF k \in own THEN m.ahead[k] ELSE 0],
                  !.applied = snapshot.revision]

Load(m, snapshot) ==
    LET loaded == IF DropStaleSnapshot /\ snapshot.revision < m.applied THEN m ELSE Replace(m, snapshot)
    IN  Resume(EndHydrate(ReceiveAll([loaded EXCEPT !.held = <<>>], m.held)))

Overlay(m, w) ==
    IF OwnWriteOverlay /\ w.revision > m.applied /\ w.revision > m.ahead[w.key]
    THEN [m EXCEPT !.cache[w.key] = w.value, !.ahead[w.key] = w.revision]
    ELSE m

BeforeWrite(m, k, v) == IF CommitBeforeApply THEN m ELSE [m EXCEPT !.cache[k] = v]

(* Parts of actions. *)
PlacesIn(values, v, from) == {i \in from..Len(values) : values[i] = v}
Earliest(values, v, from) ==
    LET places == PlacesIn(values, v, from)
    IN  IF places = {} THEN from ELSE CHOOSE i \in places : \A j \in places : i <= j

RememberGiven(history, r, m) ==
    /\ map' = [map EXCEPT ![r] = m]
    /\ floor' = IF m.cache = map[r].cache THEN floor
                ELSE [floor EXCEPT ![r] = [k \in Keys |-> Earliest(history[k], m.cache[k], floor[r][k])]]
Remember(r, m) == RememberGiven(past, r, m)

Delta(first, keys, v) ==
    [first |-> first, last |-> first + Cardinality(keys) - 1, keys |-> keys, value |-> v]
Send(delta) ==
    inbox' = [r \in Replicas |-> IF listening[r] THEN Append(inbox[r], delta) ELSE inbox[r]]

Store(rows, t) == table' = rows /\ now' = t /\ verdict' = Verdicts(rows, t)
Lapse(name, happened) == lapses' = IF happened THEN lapses \cup {name} ELSE lapses

Subscribed(r) == phase[r] = "up" \/ (phase[r] = "starting" /\ ListenFirst)
MayWrite(r) == r \in Writers /\ phase[r] = "up" /\ ~write[r].pending /\ spent.writes < MaxWrites
MayFail(r)  == r \in Fragile /\ spent.faults < MaxFaults
Fault(r)    == MayFail(r) /\ spent' = [spent EXCEPT !.faults = @ + 1]

Commit(r, k, row) ==
    /\ Store([table EXCEPT ![k] = row], now)
    /\ revision' = revision + 1
    /\ IF AtomicPublish THEN Send(Delta(revision + 1, {k}, row.value)) ELSE UNCHANGED inbox
    /\ write' = [write EXCEPT ![r] = [pending |-> TRUE, key |-> k, value |-> row.value,
                                      revision |-> revision + 1, place |-> Len(past[k]) + 1]]
    /\ past' = [past EXCEPT ![k] = Append(@, row.value)]
    /\ Lapse("born dead", row.value # Missing /\ Dead(row, now))
    /\ RememberGiven(past', r, BeforeWrite(map[r], k, row.value))
    /\ spent' = [spent EXCEPT !.writes = @ + 1]
    /\ UNCHANGED <<listening, phase, acked>>

Exit(r) ==
    /\ phase' = [phase EXCEPT ![r] = "down"]
    /\ listening' = [listening EXCEPT ![r] = FALSE]
    /\ inbox' = [inbox EXCEPT ![r] = <<>>]
    /\ map' = [map EXCEPT ![r] = EmptyMap]
    /\ write' = [write EXCEPT ![r] = NoWrite]
    /\ floor' = [floor EXCEPT ![r] = Oldest]
    /\ acked' = [acked EXCEPT ![r] = Oldest]

(* A snapshot that is behind the cache still counts for the keys that no     *)
(* delta has touched since it was asked for.  Here they differ only where a  *)
(* row has died, so the cache may lose any such row, and keeps some key.     *)
DeadRows(m) ==
    {k \in Keys : /\ now > 0 /\ m.snapshot.revision < m.applied
                  /\ m.snapshot.rows[k] = Missing /\ m.ahead[k] = 0
                  /\ \E i \in 2..Len(past[k]) : past[k][i - 1] = m.cache[k] /\ past[k][i] = Missing}
Without(m, gone) == [m EXCEPT !.cache = [k \in Keys |-> IF k \in gone THEN Missing ELSE m.cache[k]]]

FinishHydrate(r, m, snapshot) ==
    /\ Remember(r, Load(m, snapshot))
    /\ phase' = [phase EXCEPT ![r] = "up"]
    /\ UNCHANGED <<link, write, acked>>

-----------------------------------------------------------------------------
(* The replicas start in step, on an empty table. *)
Init ==
    /\ now = 0
    /\ table = [k \in Keys |-> NoRow]
    /\ revision = 0
    /\ verdict = Verdicts(table, now)
    /\ phase = [r \in Replicas |-> "up"]
    /\ listening = [r \in Replicas |-> TRUE]
    /\ inbox = [r \in Replicas |-> <<>>]
    /\ map = [r \in Replicas |-> EmptyMap]
    /\ write = [r \in Replicas |-> NoWrite]
    /\ spent = [writes |-> 0, faults |-> 0, reconciles |-> 0]
    /\ past = [k \in Keys |-> <<Missing>>]
    /\ floor = [r \in Replicas |-> Oldest]
    /\ acked = [r \in Replicas |-> Oldest]
    /\ lapses = {}

(* A client calls Set, and the database commits it. *)
Set(r, k, ttl) ==
    /\ MayWrite(r)
    /\ LET reborn == table[k] = NoRow \/ (RebirthOnDeadRow /\ OverAge(table[k], now))
       IN  Commit(r, k, [value   |-> spent.writes + 1,
                         created |-> IF reborn THEN now ELSE table[k].created,
                         expires |-> IF ttl = 0 THEN 0 ELSE now + ttl])

(* The same for Delete.  It takes a revision even if there is no row. *)
Delete(r, k) == MayWrite(r) /\ Commit(r, k, NoRow)

(* The reply arrives, and the call returns. *)
Ack(r) ==
    /\ write[r].pending
    /\ LET w == write[r]
       IN  /\ Remember(r, Overlay(map[r], w))
           /\ acked' = [acked EXCEPT ![r][w.key] = w.place]
           /\ IF AtomicPublish THEN UNCHANGED inbox ELSE Send(Delta(w.revision, {w.key}, w.value))
    /\ write' = [write EXCEPT ![r] = NoWrite]
    /\ UNCHANGED <<database, listening, phase, spent>>

(* The next delta reaches the replica. *)
Deliver(r) ==
    /\ inbox[r] # <<>>
    /\ inbox' = [inbox EXCEPT ![r] = Tail(@)]
    /\ Remember(r, IF Subscribed(r) THEN Resume(Receive(map[r], Head(inbox[r]))) ELSE map[r])
    /\ UNCHANGED <<database, listening, phase, write, acked, spent>>

(* The database answers a hydrate's query. *)
Query(r) ==
    /\ map[r].hydrate = "asked"
    /\ LET listed == verdict[r].listed
           rows   == [k \in Keys |-> IF k \in listed THEN table[k].value ELSE Missing]
       IN  map' = [map EXCEPT ![r].hydrate = "answered", ![r].snapshot = [rows |-> rows, revision |-> revision]]
    /\ UNCHANGED <<database, link, floor, phase, write, acked, spent>>

(* The answer arrives.  After the first one, Start returns. *)
Install(r) ==
    /\ map[r].hydrate = "answered"
    /\ \E gone \in (SUBSET DeadRows(map[r])) \ {Keys} : FinishHydrate(r, Without(map[r], gone), map[r].snapshot)
    /\ UNCHANGED <<database, spent>>

(* The bus dials and listens again. *)
Reconnect(r) ==
    /\ phase[r] # "down" /\ ~listening[r]
    /\ listening' = [listening EXCEPT ![r] = TRUE]
    /\ Remember(r, IF RehydrateOnReconnect /\ Subscribed(r) THEN Suspect(map[r]) ELSE map[r])
    /\ UNCHANGED <<database, inbox, phase, write, acked, spent>>

(* A new process opens its bus and calls Start. *)
Start(r) ==
    /\ phase[r] = "down"
    /\ phase' = [phase EXCEPT ![r] = "starting"]
    /\ listening' = [listening EXCEPT ![r] = TRUE]
    /\ Remember(r, Suspect(map[r]))
    /\ UNCHANGED <<database, inbox, write, acked, spent>>

(* A replica purges the dead rows, if there are any. *)
Sweep(r) ==
    /\ r \in Writers /\ phase[r] = "up" /\ now > 0
    /\ LET gone == Purgeable(r, table, now)
           rest == [k \in Keys |-> IF k \in gone THEN NoRow ELSE table[k]]
       IN  /\ Store(rest, now)
           /\ Lapse("outlived a sweep", \E k \in Stored(rest) : Overdue(rest[k], now))
           /\ IF AnnouncedSweep /\ gone # {}
              THEN revision' = revision + Cardinality(gone) /\ Send(Delta(revision + 1, gone, Missing))
              ELSE UNCHANGED <<revision, inbox>>
    /\ UNCHANGED <<past, listening, memory, phase, write, acked, spent>>

(* The periodic, precautionary hydrate.  No property may rely on it. *)
Reconcile(r) ==
    /\ r \in Fragile /\ phase[r] = "up" /\ spent.reconciles < MaxReconciles
    /\ spent' = [spent EXCEPT !.reconciles = @ + 1]
    /\ Remember(r, Suspect(map[r]))
    /\ UNCHANGED <<database, link, phase, write, acked>>

(* Time passes.  A row that dies has no value from then on, swept or not. *)
Tick ==
    /\ now < MaxTicks
    /\ Store(table, now + 1)
    /\ LET dying == {k \in Stored(table) : ~Dead(table[k], now) /\ Dead(table[k], now + 1)}
       IN  past' = [k \in Keys |-> IF k \in dying THEN Append(past[k], Missing) ELSE past[k]]
    /\ UNCHANGED <<revision, lapses, link, memory, phase, write, acked, spent>>

(* A client calls Set, and it fails before reaching the database. *)
FailSet(r, k) ==
    /\ MayWrite(r) /\ MayFail(r)
    /\ spent' = [spent EXCEPT !.writes = @ + 1, !.faults = @ + 1]
    /\ Remember(r, BeforeWrite(map[r], k, spent.writes + 1))
    /\ UNCHANGED <<database, link, phase, write, acked>>

(* A commit's reply is lost, so the call returns an error. *)
LoseAck(r) ==
    /\ write[r].pending /\ Fault(r)
    /\ write' = [write EXCEPT ![r] = NoWrite]
    /\ UNCHANGED <<database, link, memory, phase, acked>>

(* The bus drops the next delta: its queue is full, or it cannot be read. *)
Lose(r) ==
    /\ inbox[r] # <<>> /\ Fault(r)
    /\ inbox' = [inbox EXCEPT ![r] = Tail(@)]
    /\ Remember(r, IF LossSignal /\ Subscribed(r) THEN Suspect(map[r]) ELSE map[r])
    /\ UNCHANGED <<database, listening, phase, write, acked>>

(* A hydrate's query or its answer fails.  If it was the first, so does Start. *)
FailHydrate(r) ==
    /\ map[r].hydrate # "idle" /\ Fault(r)
    /\ IF ~ErrorIsNotEmpty THEN FinishHydrate(r, map[r], [rows |-> Nothing, revision |-> map[r].applied])
       ELSE IF phase[r] = "starting" THEN Exit(r)
       ELSE /\ Remember(r, IF RetryHydrate THEN Suspect(EndHydrate(map[r])) ELSE Resume(EndHydrate(map[r])))
            /\ UNCHANGED <<link, phase, write, acked>>
    /\ UNCHANGED database

(* The listener's session ends, with whatever was on its way. *)
Disconnect(r) ==
    /\ listening[r] /\ Fault(r)
    /\ listening' = [listening EXCEPT ![r] = FALSE]
    /\ inbox' = [inbox EXCEPT ![r] = <<>>]
    /\ UNCHANGED <<database, memory, phase, write, acked>>

Crash(r) == phase[r] # "down" /\ Fault(r) /\ Exit(r) /\ UNCHANGED database

System(r) == Ack(r) \/ Deliver(r) \/ Query(r) \/ Install(r) \/ Reconnect(r) \/ Start(r) \/ Sweep(r)

Next ==
    \/ \E r \in Replicas :
          \/ \E k \in Keys : (\E ttl \in TTLs : Set(r, k, ttl)) \/ Delete(r, k) \/ FailSet(r, k)
          \/ Ack(r) \/ Deliver(r) \/ Query(r) \/ Install(r) \/ Reconnect(r) \/ Start(r) \/ Sweep(r)
          \/ Reconcile(r) \/ LoseAck(r) \/ Lose(r) \/ FailHydrate(r) \/ Disconnect(r) \/ Crash(r)
    \/ Tick

Spec == Init /\ [][Next]_vars
FairSpec == Spec /\ \A r \in Replicas : WF_vars(System(r))

-----------------------------------------------------------------------------
Values == 0..MaxWrites
TypeOK ==
    /\ \A k \in Keys : table[k].value \in Values /\ table[k].created <= now
    /\ \A r \in Replicas :
          /\ phase[r] \in {"down", "starting", "up"}
          /\ map[r].hydrate \in {"idle", "asked", "answered"}
          /\ map[r].applied <= revision
          /\ \A k \in Keys : map[r].cache[k] \in Values

Places(k, v, from) == PlacesIn(past[k], v, from)
Agrees(r) == \A k \in Keys : map[r].cache[k] = table[k].value
AtRest(r) == phase[r] = "up" /\ listening[r] /\ inbox[r] = <<>> /\ map[r].hydrate = "idle"

(* Once writes have returned and dead rows are swept, a replica that has     *)
(* nothing left to do equals the table, whatever state the others are in.    *)
Convergence ==
    (/\ \A r \in Replicas : ~write[r].pending
     /\ \A k \in Stored(table) : ~Dead(table[k], now))
    => \A r \in Replicas : AtRest(r) => Agrees(r)

(* Caches hold only committed values. *)
NoPhantom == \A r \in Replicas, k \in Keys : Places(k, map[r].cache[k], 1) # {}

(* A replica's reads of a key never go backwards. *)
Monotonic ==
    \A r \in Replicas, k \in Keys :
        Places(k, map[r].cache[k], floor[r][k]) # {} \/ Places(k, map[r].cache[k], 1) = {}

(* After a write returns, its replica reads it or something newer. *)
ReadYourWrites ==
    \A r \in Replicas, k \in Keys : acked[r][k] > 1 => Places(k, map[r].cache[k], acked[r][k]) # {}

(* No write is dead on arrival. *)
WriteIsLive == "born dead" \notin lapses

(* Whichever replica lists and whichever purges, a row is one or the other. *)
OneVerdict ==
    \A r, s \in Replicas : verdict[r].listed = Stored(table) \ Purgeable(s, table, now)

(* A sweep leaves no row past its lifetime. *)
BoundedTable == "outlived a sweep" \notin lapses

(* Under FairSpec the replicas do come to rest: no hydrate repeats for ever. *)
Converged == \A r \in Replicas : AtRest(r) /\ Agrees(r)
EventuallyConverged == <>[]Converged
=============================================================================
