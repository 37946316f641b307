----------------------------- MODULE ConsulView -----------------------------
(***************************************************************************)
(* A leader election on one Consul key, as impl/consulview runs it.        *)
(*                                                                         *)
(* Start creates a session and tries the lock.  It leaves two threads      *)
(* behind: a watch, which reads the key and takes it when it can, and a    *)
(* renewer, which keeps a session and with it the lease.  Stop ends the    *)
(* term, releases the key and destroys the session, but does not wait for  *)
(* those threads, so their replies can arrive after the next Start.        *)
(*                                                                         *)
(* A step ends where a thread next waits for Consul.  What it does between *)
(* two calls happens under one mutex, and so is atomic.                    *)
(*                                                                         *)
(* A step may have two calls.  An acquire peeks at the key and then locks  *)
(* it, and Consul tests the lock-delay before it commits the lock: with    *)
(* "lock" in SlowCalls these are three steps.  A renewal is confirmed by a *)
(* consistent read, and takes effect there.  A release that finds the key  *)
(* changed reads it and tries again, and takes effect at its last call.    *)
(*                                                                         *)
(* Left out, and why:                                                      *)
(*  - Restores, and the floor that keeps tokens rising across them.        *)
(*    TokenFloor.tla has those.                                            *)
(*  - The pauses between calls, and a blocking query's index.  A thread's  *)
(*    next call is pending at once, and a read may return at any time, as  *)
(*    one whose wait has run out does.                                     *)
(*  - The session TTL.  Consul may drop a session at any time, which       *)
(*    covers expiry: safety rests on the lock-delay.                       *)
(*  - Clock drift.  The library adds 5% to the lock-delay for it.          *)
(***************************************************************************)
EXTENDS Naturals, Sequences

CONSTANTS
    Nodes,
    Stoppers,    \* the nodes that may stop; the others start once
    MaxStarts,   \* of each stopper
    Faults,      \* the kinds that may happen, of FaultKinds
    Faulty,      \* the nodes whose calls may fail and whose sessions may be invalidated
    MaxFaults,
    SlowCalls,   \* the calls whose replies may be late: "read", "acquire", "renew"; and "lock", as above
    SlowNodes,   \* the nodes that get late replies
    Listeners,   \* the nodes whose events somebody takes
    LeaseTicks,  \* the length of the lease
    MaxWrites    \* how many writes the fenced resource takes; 0 leaves tokens out

\* The safeguards.
CONSTANTS
    BestEffortStop,    \* Stop clears everything even if the release fails.
    DecideUnderLock,   \* A term begins in one step with the check that the view still runs.
    WatchPerStart,     \* Replies to an earlier start are dropped, and their threads end.
    DemoteFirst,       \* Stop ends the term before it releases the key.
    Lease,             \* A term ends when the session has not been renewed for LeaseTicks.
    NewSession,        \* A dead session ends the term, and is replaced.
    LeaseFromSend,     \* The lease is timed from the request, not from the reply.
    DelayCoversLease,  \* The lock-delay is as long as the lease.
    Fencing,           \* The token is the key's ModifyIndex, not its LockIndex.
    FreshGains,        \* A gain that no listener has taken is withdrawn when its term ends.
    CheckIndex,        \* A lock commits only if the key is still as the view peeked at it.
    ConfirmLease,      \* A renewal counts once a consistent read shows the session, and a leader's key.
    GiveUpKey          \* A view that cannot follow the key destroys the session that may hold it.

FaultKinds == {"call", "pause", "invalidate", "delete", "stale", "revoke", "forget"}

ASSUME /\ Stoppers \cup Faulty \cup SlowNodes \cup Listeners \subseteq Nodes
       /\ Faults \subseteq FaultKinds
       /\ SlowCalls \subseteq {"read", "acquire", "renew", "lock"}
       /\ MaxStarts > 0 /\ LeaseTicks > 0

VARIABLES
    \* Consul
    sessions,   \* the live sessions, each <<node, its start, a serial number>>
    created,    \* [node -> sessions created since its last Start]
    holder,     \* the session that holds the key, or None
    delay,      \* ticks of lock-delay left
    lockIndex,  \* the key's LockIndex
    tokens,     \* the token of each grant of the lock, in order
    \* each view
    phase,      \* how far Start or Stop has come
    starts,     \* how often Start was called; the latest is the current run
    active,     \* whether a run is under way, and not told to end
    session,    \* the session that it believes in, or None
    lease,      \* ticks of lease left
    leader,     \* whether it claims to lead
    watch,      \* [run -> what that run's watch waits for]
    renewer,    \* [run -> what that run's renewer waits for]
    \* the users
    untold,     \* [node -> whether a gain awaits the listener]
    heard,      \* [node -> the listener's last event: "loss", "gain", or "ended" if a loss is due]
    terms,      \* the grants with which a term began
    accepted,   \* the grants whose writes the resource took, in order
    \* bookkeeping
    faults,     \* how many have happened
    harms       \* wrongs that leave no other mark in the state

key    == <<holder, delay, lockIndex, tokens>>
consul == <<sessions, created, key>>
claims == <<leader, untold, heard>>
views  == <<phase, starts, active, session, lease, claims, watch, renewer, terms>>
vars   == <<consul, views, accepted, faults, harms>>

None == <<>>
Runs == 1..MaxStarts
Fenced == MaxWrites > 0
Counted == Fenced \/ "lock" \in SlowCalls  \* whether grants are told apart

\* This changes whenever the key's ModifyIndex does.  A missing key has none.
Version == IF lockIndex = 0 THEN None ELSE <<holder, Len(tokens)>>

\* What a thread waits for: to be served, or for a reply that is on its way.
\* A renewal's age is the ticks since it was sent.
Idle        == [at |-> "idle"]
Reading     == [at |-> "read"]
Denied      == [at |-> "denied"]  \* Consul refuses it every call, for good
Answered(ok, h)   == [at |-> "answer", ok |-> ok, holder |-> h]
Acquiring(s)      == [at |-> "acquire", session |-> s]
Locking(s)        == [at |-> "lock", session |-> s, seen |-> Version]
Judged(s, grant)  == [at |-> "verdict", session |-> s, grant |-> grant]
Refreshing(s)     == [at |-> IF s = None THEN "create" ELSE "renew", session |-> s, age |-> 0]
Refreshed(s, age) == [at |-> "renewal", session |-> s, age |-> age]

Init ==
    /\ sessions = {} /\ holder = None /\ delay = 0 /\ lockIndex = 0 /\ tokens = <<>>
    /\ created = [n \in Nodes |-> 0]
    /\ phase = [n \in Nodes |-> "stopped"]
    /\ starts = [n \in Nodes |-> 0]
    /\ active = [n \in Nodes |-> FALSE]
    /\ session = [n \in Nodes |-> None]
    /\ lease = [n \in Nodes |-> 0]
    /\ leader = [n \in Nodes |-> FALSE]
    /\ watch = [n \in Nodes |-> [r \in Runs |-> Idle]]
    /\ renewer = [n \in Nodes |-> [r \in Runs |-> Idle]]
    /\ untold = [n \in Nodes |-> FALSE]
    /\ heard = [n \in Nodes |-> "loss"]
    /\ terms = {} /\ accepted = <<>> /\ faults = 0 /\ harms = {}

-----------------------------------------------------------------------------
(* The fate of a call: "ok"; "failed" before it reached Consul; served but *)
(* the reply "lost"; served and the reply "late"; or "failedLate".         *)

Fault(kind) == kind \in Faults /\ faults < MaxFaults /\ faults' = faults + 1

Served(fate)   == fate \in {"ok", "late", "lost"}
Succeeds(fate) == fate \in {"ok", "late"}
Late(fate)     == fate \in {"late", "failedLate"}

Meets(n, call, fate) ==
    /\ Late(fate) => n \in SlowNodes /\ call \in SlowCalls
    /\ IF Succeeds(fate) THEN UNCHANGED faults ELSE n \in Faulty /\ Fault("call")

Drop(s) ==
    /\ sessions' = sessions \ {s}
    /\ IF holder = s
         THEN holder' = None /\ delay' = IF DelayCoversLease THEN LeaseTicks ELSE 0
         ELSE UNCHANGED <<holder, delay>>
    /\ UNCHANGED <<created, lockIndex, tokens>>

-----------------------------------------------------------------------------
(* What a view does with a reply. *)

Current(n, r) == active[n] /\ r = starts[n]
Heeds(n, r)   == IF WatchPerStart THEN Current(n, r) ELSE active[n]

Claim(now) ==
    IF now = leader THEN UNCHANGED claims ELSE
    /\ leader' = now
    /\ untold' = [n \in Nodes |-> IF now[n] = leader[n] THEN untold[n]
                                  ELSE IF now[n] THEN n \in Listeners
                                  ELSE untold[n] /\ ~FreshGains]
    /\ heard' = [n \in Nodes |-> IF heard[n] = "gain" /\ ~now[n] THEN "ended" ELSE heard[n]]

Leads(n, leads) == Claim([leader EXCEPT ![n] = leads])

\* Ending a run cancels its calls, but cannot recall an acquire or a reply.
Cancel(threads) == [r \in Runs |-> IF threads[r].at \in {"read", "create", "renew"} THEN Idle ELSE threads[r]]

\* Stop's first step, which also cleans up after a failed Start.
Leave(n, watches, renewers) ==
    /\ phase' = [phase EXCEPT ![n] = IF session[n] = None THEN "stopped" ELSE "releasing"]
    /\ active' = [active EXCEPT ![n] = FALSE]
    /\ Leads(n, leader[n] /\ ~DemoteFirst /\ session[n] # None)
    /\ watch' = [watch EXCEPT ![n] = Cancel(watches)]
    /\ renewer' = [renewer EXCEPT ![n] = Cancel(renewers)]
    /\ UNCHANGED <<starts, session, lease, terms>>

Adopt(n, s, age) ==
    LET left == IF s = None THEN 0 ELSE IF Lease /\ LeaseFromSend THEN LeaseTicks - age ELSE LeaseTicks
    IN  /\ session' = [session EXCEPT ![n] = s]
        /\ lease' = [lease EXCEPT ![n] = left]
        /\ Leads(n, leader[n] /\ left > 0)

\* Consul created or renewed s, or s is None because the session is dead.
OnRenewal(n, r, ok, s, age) ==
    /\ IF Heeds(n, r) /\ ok /\ (s # None \/ NewSession)
         THEN Adopt(n, s, age)
         ELSE UNCHANGED <<session, lease, claims>>
    /\ renewer' = [renewer EXCEPT ![n][r] = IF Heeds(n, r) THEN Refreshing(session'[n]) ELSE Idle]
    /\ UNCHANGED <<phase, starts, active, watch, terms>>

OnFirstSession(n, r, ok, s, age) ==
    IF ~ok THEN Leave(n, watch[n], renewer[n]) ELSE
    /\ Adopt(n, s, age)
    /\ phase' = [phase EXCEPT ![n] = "joining"]
    /\ renewer' = [renewer EXCEPT ![n][r] = Idle]
    /\ watch' = [watch EXCEPT ![n][r] = Acquiring(s)]
    /\ UNCHANGED <<starts, active, terms>>

\* A view that holds the key without a term takes it again, for a new token.
OnAnswer(n, r, ok, h) ==
    LET ours     == h # None /\ h = session[n]
        demotes  == Heeds(n, r) /\ ok /\ ~ours
        contends == ok /\ (h = None \/ (ours /\ ~leader[n])) /\ session[n] # None /\ lease[n] > 0
    IN  /\ Leads(n, leader[n] /\ ~demotes)
        /\ watch' = [watch EXCEPT ![n][r] = IF ~Heeds(n, r) THEN Idle
                                            ELSE IF contends THEN Acquiring(session[n]) ELSE Reading]
        /\ harms' = IF demotes /\ leader[n] /\ holder = session[n] /\ r # starts[n]
                      THEN harms \cup {"stale demotion"} ELSE harms
        /\ UNCHANGED <<phase, starts, active, session, lease, renewer, terms>>

\* Grant is 0 if Consul refused the lock.
OnVerdict(n, r, ok, s, grant) ==
    LET joining == phase[n] = "joining" /\ r = starts[n]
        begins  == /\ ok /\ grant > 0 /\ lease[n] > 0 /\ ~leader[n]
                   /\ DecideUnderLock => Heeds(n, r) /\ session[n] = s
    IN  IF joining /\ ~ok THEN Leave(n, [watch[n] EXCEPT ![r] = Idle], renewer[n]) ELSE
        /\ Leads(n, leader[n] \/ begins)
        /\ terms' = IF begins /\ Fenced THEN terms \cup {grant} ELSE terms
        /\ watch' = [watch EXCEPT ![n][r] = IF Heeds(n, r) THEN Reading ELSE Idle]
        /\ IF joining
             THEN /\ phase' = [phase EXCEPT ![n] = "running"]
                  /\ renewer' = [renewer EXCEPT ![n][r] = Refreshing(session[n])]
             ELSE UNCHANGED <<phase, renewer>>
        /\ UNCHANGED <<starts, active, session, lease>>

Await(watches, renewers) ==
    /\ watch' = watches /\ renewer' = renewers
    /\ UNCHANGED <<phase, starts, active, session, lease, claims, terms>>

-----------------------------------------------------------------------------
(* The lifecycle thread. *)

\* A view that still stores a session takes itself to be started.
Start(n) ==
    /\ phase[n] = "stopped" /\ starts[n] < (IF n \in Stoppers THEN MaxStarts ELSE 1)
    /\ starts' = [starts EXCEPT ![n] = @ + 1]
    /\ created' = [created EXCEPT ![n] = 0]
    /\ IF session[n] = None
         THEN /\ phase' = [phase EXCEPT ![n] = "creating"]
              /\ active' = [active EXCEPT ![n] = TRUE]
              /\ renewer' = [renewer EXCEPT ![n][starts[n] + 1] = Refreshing(None)]
         ELSE /\ phase' = [phase EXCEPT ![n] = "running"]
              /\ UNCHANGED <<active, renewer>>
    /\ UNCHANGED <<sessions, key, session, lease, claims, watch, terms, accepted, faults, harms>>

Stop(n) ==
    /\ n \in Stoppers /\ phase[n] = "running"
    /\ Leave(n, watch[n], renewer[n])
    /\ UNCHANGED <<consul, accepted, faults, harms>>

Release(n, fate) ==
    /\ phase[n] = "releasing" /\ Meets(n, "release", fate)
    /\ holder' = IF Served(fate) /\ holder = session[n] THEN None ELSE holder
    /\ phase' = [phase EXCEPT ![n] = IF Succeeds(fate) \/ BestEffortStop THEN "destroying" ELSE "stopped"]
    /\ UNCHANGED <<sessions, created, delay, lockIndex, tokens>>
    /\ UNCHANGED <<starts, active, session, lease, claims, watch, renewer, terms, accepted, harms>>

Destroy(n, fate) ==
    /\ phase[n] = "destroying" /\ Meets(n, "destroy", fate)
    /\ IF Served(fate) THEN Drop(session[n]) ELSE UNCHANGED consul
    /\ phase' = [phase EXCEPT ![n] = "stopped"]
    /\ session' = [session EXCEPT ![n] = None]
    /\ Leads(n, leader[n] /\ DemoteFirst)
    /\ UNCHANGED <<starts, active, lease, watch, renewer, terms, accepted, harms>>

-----------------------------------------------------------------------------
(* The renewer of run r.  Start makes its first call. *)

Create(n, r, fate) ==
    /\ renewer[n][r].at = "create" /\ Meets(n, "create", fate)
    /\ LET s == <<n, starts[n], created[n] + 1>>
       IN  /\ IF Served(fate)
                THEN sessions' = sessions \cup {s} /\ created' = [created EXCEPT ![n] = @ + 1]
                ELSE UNCHANGED <<sessions, created>>
           /\ IF phase[n] = "creating" /\ r = starts[n]
                THEN OnFirstSession(n, r, Succeeds(fate), s, renewer[n][r].age)
                ELSE OnRenewal(n, r, Succeeds(fate), s, renewer[n][r].age)
    /\ UNCHANGED <<key, accepted, harms>>

Revoked(n) == \E r \in Runs : watch[n][r] = Denied

\* The session is alive, but a leader's confirmation fails.
Unconfirmed(n, s) == ConfirmLease /\ leader[n] /\ s # None /\ (holder # s \/ Revoked(n))

\* A renewal that fails is never late here.  While the lease is whole, success adds nothing to it.
Renew(n, r, fate) ==
    /\ renewer[n][r].at = "renew" /\ Meets(n, "renew", fate)
    /\ LET call == renewer[n][r]
           s    == IF call.session \in sessions THEN call.session ELSE None
       IN  IF Late(fate) THEN /\ Unconfirmed(n, s) => lease[n] = LeaseTicks
                              /\ Await(watch, [renewer EXCEPT ![n][r] = Refreshed(s, call.age)])
                         ELSE OnRenewal(n, r, Succeeds(fate) /\ ~Unconfirmed(n, s), s, call.age)
    /\ UNCHANGED <<consul, accepted, harms>>

\* A server renews from its own state, without asking whether it still leads the others.
\* So one that was deposed, or lags, can renew a dead session.
StaleRenew(n, r) ==
    /\ renewer[n][r].at = "renew" /\ renewer[n][r].session \notin sessions
    /\ n \in Faulty /\ Fault("stale")
    /\ OnRenewal(n, r, ~ConfirmLease, renewer[n][r].session, renewer[n][r].age)
    /\ UNCHANGED <<consul, accepted, harms>>

RenewReply(n, r) ==
    /\ renewer[n][r].at = "renewal"
    /\ OnRenewal(n, r, TRUE, renewer[n][r].session, renewer[n][r].age)
    /\ UNCHANGED <<consul, accepted, faults, harms>>

-----------------------------------------------------------------------------
(* The watch of run r.  Start makes its first call. *)

Read(n, r, fate) ==
    /\ watch[n][r].at = "read" /\ Meets(n, "read", fate)
    /\ LET h == IF Served(fate) THEN holder ELSE None
       IN  IF Late(fate) THEN Await([watch EXCEPT ![n][r] = Answered(Succeeds(fate), h)], renewer) /\ UNCHANGED harms
                         ELSE OnAnswer(n, r, Succeeds(fate), h)
    /\ UNCHANGED <<consul, accepted>>

ReadReply(n, r) ==
    /\ watch[n][r].at = "answer"
    /\ OnAnswer(n, r, watch[n][r].ok, watch[n][r].holder)
    /\ UNCHANGED <<consul, accepted, faults>>

Peek(n, r) ==
    /\ watch[n][r].at = "acquire" /\ n \in SlowNodes /\ "lock" \in SlowCalls
    /\ Await([watch EXCEPT ![n][r] = Locking(watch[n][r].session)], renewer)
    /\ UNCHANGED <<consul, accepted, faults, harms>>

\* Consul finds no lock-delay, and hands the lock to Raft.  It does not look again.
Admit(n, r) ==
    /\ watch[n][r].at = "lock" /\ delay = 0
    /\ Await([watch EXCEPT ![n][r].at = "commit"], renewer)
    /\ UNCHANGED <<consul, accepted, faults, harms>>

\* Whatever is left of the peek, the test and the commit, at once.
\* Every grant moves the ModifyIndex, so the grant's number stands for it.
Acquire(n, r, fate) ==
    /\ watch[n][r].at \in {"acquire", "lock", "commit"} /\ Meets(n, "acquire", fate)
    /\ LET call  == watch[n][r]
           s     == call.session
           wins  == /\ Served(fate) /\ s \in sessions /\ holder \in {None, s}
                    /\ call.at = "commit" \/ delay = 0
                    /\ CheckIndex /\ call.at # "acquire" => call.seen = Version
           grant == IF wins THEN Len(tokens) + 1 ELSE 0
       IN  /\ holder' = IF wins THEN s ELSE holder
           /\ IF wins /\ Counted
                THEN /\ lockIndex' = IF holder = s THEN lockIndex ELSE lockIndex + 1
                     /\ tokens' = Append(tokens, IF Fencing THEN grant ELSE lockIndex')
                ELSE UNCHANGED <<lockIndex, tokens>>
           /\ IF Late(fate) THEN Await([watch EXCEPT ![n][r] = Judged(s, grant)], renewer)
                            ELSE OnVerdict(n, r, Succeeds(fate), s, grant)
    /\ UNCHANGED <<sessions, created, delay, accepted, harms>>

AcquireReply(n, r) ==
    /\ watch[n][r].at = "verdict"
    /\ OnVerdict(n, r, TRUE, watch[n][r].session, watch[n][r].grant)
    /\ UNCHANGED <<consul, accepted, faults, harms>>

\* After some refusals.  A view that does not hold the key does the same, to no effect on the election.
GiveUp(n) ==
    /\ GiveUpKey /\ Revoked(n) /\ ~leader[n] /\ lease[n] > 0
    /\ holder # None /\ holder = session[n]
    /\ Drop(holder)
    /\ UNCHANGED <<views, accepted, faults, harms>>

-----------------------------------------------------------------------------
(* The users. *)

Notify(n) ==
    /\ heard[n] = "ended" \/ (heard[n] = "loss" /\ untold[n])
    /\ LET gain == heard[n] = "loss"
       IN  /\ heard' = [heard EXCEPT ![n] = IF ~gain THEN "loss" ELSE IF leader[n] THEN "gain" ELSE "ended"]
           /\ untold' = [untold EXCEPT ![n] = @ /\ ~gain]
           /\ harms' = IF gain /\ phase[n] = "stopped" THEN harms \cup {"gain after stop"} ELSE harms
    /\ UNCHANGED <<consul, phase, starts, active, session, lease, leader, watch, renewer, terms, accepted, faults>>

\* A term's write can arrive at any later time.  The resource refuses a token below one it has taken.
Write(grant) ==
    /\ Len(accepted) < MaxWrites
    /\ accepted' = IF \A i \in 1..Len(accepted) : tokens[accepted[i]] <= tokens[grant]
                     THEN Append(accepted, grant) ELSE accepted
    /\ UNCHANGED <<consul, views, faults, harms>>

-----------------------------------------------------------------------------
(* Time, Consul and its operator. *)

Older(thread) == IF "age" \in DOMAIN thread /\ thread.age < LeaseTicks THEN [thread EXCEPT !.age = @ + 1] ELSE thread

\* Time passes, and no call gets through.  Unless a lock-delay needs it to, that counts as a fault.
Tick ==
    /\ IF delay > 0 THEN delay' = delay - 1 /\ UNCHANGED faults ELSE Fault("pause") /\ UNCHANGED delay
    /\ lease' = [n \in Nodes |-> IF Lease /\ lease[n] > 0 THEN lease[n] - 1 ELSE lease[n]]
    /\ Claim([n \in Nodes |-> leader[n] /\ lease'[n] > 0])
    /\ renewer' = [n \in Nodes |-> [r \in Runs |-> Older(renewer[n][r])]]
    /\ UNCHANGED <<sessions, created, holder, lockIndex, tokens>>
    /\ UNCHANGED <<phase, starts, active, session, watch, terms, accepted, harms>>

InUse(s) == session[s[1]] = s /\ (active[s[1]] \/ phase[s[1]] \in {"releasing", "destroying"})

\* Nobody renews s any more.
Expire(s) == ~InUse(s) /\ Drop(s) /\ UNCHANGED <<views, accepted, faults, harms>>

\* The view was cut off for the whole TTL, or an operator destroyed its session.
Invalidate(s) ==
    /\ InUse(s) /\ s[1] \in Faulty /\ Fault("invalidate")
    /\ Drop(s)
    /\ UNCHANGED <<views, accepted, harms>>

\* This starts no lock-delay, so it breaks OneBeliever whatever the views do.
DeleteKey ==
    /\ holder # None /\ Fault("delete")
    /\ holder' = None /\ lockIndex' = 0
    /\ UNCHANGED <<sessions, created, delay, tokens, views, accepted, harms>>

\* A lock-delay lives in each server's memory.  A server that has just restarted, or been
\* elected, may not know of it.  This too breaks OneBeliever, if the session ended early.
ForgetDelay ==
    /\ delay > 0 /\ Fault("forget")
    /\ delay' = 0
    /\ UNCHANGED <<sessions, created, holder, lockIndex, tokens, views, accepted, harms>>

\* The view's ACL token loses the key, but keeps its sessions.
Revoke(n) ==
    /\ n \in Faulty \ Stoppers /\ watch[n][1] = Reading /\ Fault("revoke")
    /\ Await([watch EXCEPT ![n][1] = Denied], renewer)
    /\ UNCHANGED <<consul, accepted, harms>>

-----------------------------------------------------------------------------
Next ==
    \/ \E n \in Nodes :
        \/ Start(n) \/ Stop(n) \/ Notify(n) \/ GiveUp(n) \/ Revoke(n)
        \/ \E fate \in {"ok", "failed", "lost"} : Release(n, fate) \/ Destroy(n, fate)
        \/ \E r \in 1..starts[n] :
            \/ \E fate \in {"ok", "failed", "lost"} : Create(n, r, fate)
            \/ \E fate \in {"ok", "failed", "late"} : Renew(n, r, fate)
            \/ \E fate \in {"ok", "failed", "late", "failedLate"} : Read(n, r, fate)
            \/ \E fate \in {"ok", "failed", "lost", "late"} : Acquire(n, r, fate)
            \/ RenewReply(n, r) \/ ReadReply(n, r) \/ AcquireReply(n, r)
            \/ Peek(n, r) \/ Admit(n, r) \/ StaleRenew(n, r)
    \/ \E s \in sessions : Expire(s) \/ Invalidate(s)
    \/ \E grant \in terms : Write(grant)
    \/ Tick
    \/ DeleteKey
    \/ ForgetDelay

Spec == Init /\ [][Next]_vars

\* Calls are served and replies arrive, abandoned sessions expire, and a lock-delay ends.
FairSpec ==
    /\ Spec
    /\ \A n \in Nodes :
        /\ WF_vars(Release(n, "ok") \/ Destroy(n, "ok"))
        /\ WF_vars(\E r \in Runs : Create(n, r, "ok") \/ Renew(n, r, "ok") \/ RenewReply(n, r))
        /\ WF_vars(\E r \in Runs : Read(n, r, "ok") \/ ReadReply(n, r) \/ Acquire(n, r, "ok") \/ AcquireReply(n, r))
        /\ WF_vars(GiveUp(n))
    /\ WF_vars(\E s \in sessions : Expire(s))
    /\ WF_vars(delay > 0 /\ Tick)

-----------------------------------------------------------------------------
TypeOK ==
    /\ holder = None \/ holder \in sessions
    /\ delay \in 0..LeaseTicks /\ faults \in 0..MaxFaults
    /\ terms \subseteq 1..Len(tokens)
    /\ \A n \in Nodes :
        /\ phase[n] \in {"stopped", "creating", "joining", "running", "releasing", "destroying"}
        /\ lease[n] \in 0..LeaseTicks
        /\ heard[n] \in {"loss", "gain", "ended"}

\* A stopped view never claims leadership.
StoppedNotLeader == \A n \in Nodes : phase[n] = "stopped" => ~leader[n]

\* A started view has a watch, and a session from this start unless it is getting a new one.
RestartRejoins ==
    \A n \in Nodes : phase[n] = "running" =>
        /\ watch[n][starts[n]].at # "idle"
        /\ IF session[n] = None THEN renewer[n][starts[n]].at = "create" ELSE session[n][2] = starts[n]

\* An answer to an earlier start never demotes the holder.
NoStaleDemotion == "stale demotion" \notin harms

\* Only the current start's watch queries again.
OneWatch == \A n \in Nodes, r \in Runs : watch[n][r].at = "read" => Current(n, r)

\* Only the current start renews a session.
OneRenewer == \A n \in Nodes, r \in Runs : renewer[n][r].at \in {"create", "renew"} => Current(n, r)

\* No listener is handed a gain after Stop has returned.
NoGainAfterStop == "gain after stop" \notin harms

\* At most one view claims leadership.
OneBeliever == \A m, n \in Nodes : leader[m] /\ leader[n] => m = n

\* The resource never takes an older term's write after a newer term's.
FencedWrites == \A i \in 2..Len(accepted) : accepted[i - 1] <= accepted[i]

Led == (\E n \in Nodes : phase[n] = "running" /\ ~Revoked(n)) => \E n \in Nodes : phase[n] = "running" /\ leader[n]

\* Once faults, starts and stops cease, some running view leads, if any may.
EventuallyLed == <>[]Led
=============================================================================
