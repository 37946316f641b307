package consulview

import (
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/consul/wire"
	"github.com/lockstep/lockstep/internal/script"
)

var electionWorkload = checker.Workload[plan, *record]{
	Name: "election", Draw: drawPlan, Run: runPlan, Judge: judgeRecord,
	Runs: 600, RealRuns: 16,
}

// A plan starts every node, and then begins each operation without waiting for the last.
type plan struct {
	Timing timing
	// Given, if not nil, is what the views are told of Timing. They must work out the rest themselves.
	Given      *timing `json:",omitempty"`
	Nodes      int
	Operations []operation
}

type operation struct {
	After  time.Duration // since the one before
	Do     verb
	Node   int           // atLeader, or an index
	For    time.Duration `json:",omitempty"`
	Fault  *wire.Fault   `json:",omitempty"`
	Server string        `json:",omitempty"` // a fault of the real server
	At     wire.Kind     `json:",omitempty"` // the operation waits, for up to a lease, for the node's next reply of this kind
}

// atLeader aims an operation at whichever node leads when it begins.
const atLeader = -1

type verb string

const (
	doStart      verb = "start"
	doHastyStart verb = "hasty-start" // with a context that ends after For
	doStop       verb = "stop"
	doRestart    verb = "restart"
	doResign     verb = "resign" // the listener calls Stop at its next gain
	doWrite      verb = "write"  // takes the token, and uses it after For
	doLookUp     verb = "look-up"
	doBreak      verb = "break" // the node's link, for For
	doInvalidate verb = "invalidate"
	doDelete     verb = "delete"
	doChurn      verb = "churn"   // an operator writes the key many times
	doRestore    verb = "restore" // after For, a snapshot taken now
	doRebuild    verb = "rebuild" // the same onto a new server, whose index is the snapshot's
	doHurt       verb = "hurt-server"
	doRest       verb = "rest" // waits for all before it, and for the election to recover
)

func drawPlan(t *rapid.T, scope checker.Scope) plan {
	p := plan{Timing: realTiming, Nodes: rapid.IntRange(2, 3).Draw(t, "nodes")}
	verbs := []verb{
		doBreak, doStop, doStart, doRestart, doBreak, doWrite, doLookUp, doInvalidate, doBreak,
		doRestart, doWrite, doDelete, doResign, doHastyStart, doChurn, doRest,
	}
	if !scope.Real {
		p.Timing = rapid.SampledFrom(fakeTimings).Draw(t, "timing")
		if rapid.Bool().Draw(t, "mixed settings") {
			p.Given = new(drawSettings(t))
			p.Timing = p.Given.withDefaults()
		}
		verbs = append(verbs, doRestore, doRebuild) // they would rewind a user's whole server
	}
	if len(scope.Faults) > 0 {
		verbs = slices.Insert(verbs, 0, doHurt, doRestart, doHurt, doHurt)
	}
	most := 16
	if scope.Deep && !scope.Real {
		p.Nodes, most = p.Nodes+rapid.IntRange(0, 3).Draw(t, "more nodes"), 60
	}
	// rapid favours short lists, so a plan is a list of bursts.
	burst := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) operation { return p.drawOperation(t, verbs, scope.Faults) }), 1, 4)
	p.Operations = slices.Concat(rapid.SliceOfN(burst, 1, most/4).Draw(t, "operations")...)
	return p
}

func (p plan) drawOperation(t *rapid.T, verbs []verb, serverFaults []string) operation {
	leases := func(label string, percents ...int) time.Duration {
		return p.Timing.Lease * time.Duration(rapid.SampledFrom(percents).Draw(t, label)) / 100
	}
	op := operation{
		After: leases("after", 0, 1, 7, 23, 0, 61, 117),
		Do:    rapid.SampledFrom(verbs).Draw(t, "do"),
		Node:  rapid.IntRange(atLeader, p.Nodes-1).Draw(t, "node"),
	}
	if slices.Contains([]verb{doStop, doRestart, doStart, doInvalidate, doDelete}, op.Do) {
		op.At = script.Choose(t, "at", "", "", "", wire.Confirm, wire.Confirm, wire.Read, wire.Acquire, wire.Create)
	}
	switch op.Do {
	case doBreak:
		op.For = leases("for", 130, 40, 250, 500)
		op.Fault = &wire.Fault{
			Mode: rapid.SampledFrom([]wire.Mode{
				wire.Drop, wire.LateReply, wire.Refuse, wire.LoseReply, wire.LateRequest, wire.NoLeader, wire.LateFailure, wire.Deny,
				wire.SlowCommit, wire.DenyKey,
			}).Draw(t, "mode"),
			Kinds: rapid.SampledFrom([][]wire.Kind{
				nil, {wire.Renew}, {wire.Acquire}, {wire.Read}, {wire.Release}, {wire.Release, wire.Destroy}, {wire.Create},
				{wire.Confirm}, {wire.Peek}, {wire.Raise},
			}).Draw(t, "kinds"),
			Delay: leases("delay", 11, 33, 90, 140),
		}
	case doHurt:
		op.Server = rapid.SampledFrom(serverFaults).Draw(t, "server fault")
		op.For = leases("for", 130, 40, 250)
	case doWrite, doRestore, doRebuild, doHastyStart:
		op.For = leases("for", 0, 5, 150, 300)
	}
	return op
}
