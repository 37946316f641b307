// Package workload runs the synced map's public API under faults, with random
// concurrent clients whose histories are judged.
package workload

import (
	"cmp"
	"slices"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/script"
)

// A Plan is a schedule of clients and faults. Its times are in milliseconds.
type Plan struct {
	Replicas  int      `json:"replicas"`
	Responses bool     `json:"responses,omitempty"` // use the response table, not the general one
	QueueSize int      `json:"queue_size"`
	Jitter    uint64   `json:"jitter"` // seeds the delay of each call and notification
	Clients   []Client `json:"clients"`
	Faults    []Fault  `json:"faults"` // one after another

	Delays   string   `json:"delays,omitempty"` // their kind
	Tenant   string   `json:"tenant,omitempty"` // of the child maps; "t" if empty
	Settings Settings `json:"settings,omitzero"`
}

// Settings say how the replicas are configured.
type Settings struct {
	Defaults     bool `json:"defaults,omitempty"`  // leave the heartbeat and the timeouts unset
	Reconcile    int  `json:"reconcile,omitempty"` // its period; with zero it is off, or else unset
	BacklogBytes int  `json:"backlog_bytes,omitempty"`
	NoBus        bool `json:"no_bus,omitempty"`
	NoHook       bool `json:"no_hook,omitempty"`
	Unstamped    bool `json:"unstamped,omitempty"` // the store has only the methods of a syncstate.Store
}

// The kinds of delay. Without one, delays are short and even, and no two things happen at one instant.
const (
	noDelays     = "none"   // a call, its reply and its delta all race
	coarseDelays = "coarse" // whole milliseconds, like the pauses of the clients
	longTails    = "long-tailed"
)

// A Client makes one call at a time on one replica.
type Client struct {
	Replica int  `json:"replica"`
	Tenant  bool `json:"tenant,omitempty"` // use the child map for keys of its tenant
	Ops     []Op `json:"ops"`
}

// An Op is one call.
type Op struct {
	After int    `json:"after"`
	Kind  string `json:"kind"`
	Key   string `json:"key"`
	// Value, if not zero, picks a value that other writes have too. It follows Lead bytes that all such values share.
	Value int    `json:"value,omitempty"`
	Lead  uint16 `json:"lead,omitempty"`
}

// A Fault hurts one replica's link, or the server.
type Fault struct {
	After   int    `json:"after"`
	Kind    string `json:"kind"`
	Replica int    `json:"replica"`
	For     int    `json:"for"`
}

func (p Plan) tenant() string { return cmp.Or(p.Tenant, "t") }

// keys lists those that the clients use.
func (p Plan) keys() []string {
	var keys []string
	for _, client := range p.Clients {
		keys = append(keys, lists.Map(client.Ops, func(op Op) string { return op.Key })...)
	}
	return lists.Distinct(keys)
}

// relatedKeys begin or end alike. The first ones are the tenant's.
func relatedKeys(tenant string) []string {
	return []string{tenant + "/x", tenant + "/xy", tenant + "/X", tenant + "/" + tenant + "/x", tenant + "x/x", "u/" + tenant + "/x", tenant, "x"}
}

var (
	// Some tenants' names would be patterns in SQL.
	tenants = []string{"t", "t_", "t%", `t\`, "T", "té"}
	opKinds = []string{
		"set", "get", "fetch", "set", "get", "delete", "set-large", "snapshot", "fetch", "set-impatient", "refresh", "update", "create", "update",
		"set", "fetch", "flush", "update-abort",
	}
	linkFaults = []string{"terminate-listener", "lose-replies", "refuse-calls", "isolate", "silence-listener", "garble", "restart-replica", "slow-subscriber", "slow-calls"}
)

func drawPlan(t *rapid.T, scope checker.Scope) Plan {
	ops, pause, faults, kinds := 12, 12, 4, linkFaults
	if scope.Deep {
		ops, faults = 30, 8
	}
	if len(scope.Faults) > 0 {
		// The server's faults take far longer, and the clients must outlast them.
		// Those that lose commits belong to the workload "recovery".
		lossless := slices.DeleteFunc(slices.Clone(scope.Faults), losesCommits)
		pause, kinds = 150, slices.Concat(lossless, lossless, linkFaults)
	}
	plan := Plan{
		Replicas:  rapid.IntRange(2, 3).Draw(t, "replicas"),
		Responses: rapid.Bool().Draw(t, "responses"),
		QueueSize: rapid.SampledFrom([]int{0, 2, 0, 4}).Draw(t, "queue size"),
		Jitter:    rapid.Uint64().Draw(t, "jitter"),
	}
	plan.Delays = script.Choose(t, "delays", "", noDelays, coarseDelays, longTails)
	plan.Tenant = script.Choose(t, "tenant", tenants...)
	plan.Settings = drawSettings(t, scope)
	replica := rapid.IntRange(0, plan.Replicas-1)
	op := plan.drawOp(t, scope, pause)
	plan.Clients = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Client {
		return Client{replica.Draw(t, "replica"), rapid.Bool().Draw(t, "tenant"), rapid.SliceOfN(op, ops/3, ops).Draw(t, "ops")}
	}), 2, 6).Draw(t, "clients")
	plan.Faults = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Fault {
		length := rapid.IntRange(1, 2*pause)
		return Fault{length.Draw(t, "after"), rapid.SampledFrom(kinds).Draw(t, "kind"), replica.Draw(t, "replica"), length.Draw(t, "for")}
	}), 0, faults).Draw(t, "faults")
	return plan
}

// drawHotPlan has clients write and read one key with no pause and no delay. All then happens
// at one instant, so the order of goroutines alone decides how replies and deltas meet.
func drawHotPlan(t *rapid.T, _ checker.Scope) Plan {
	plan := Plan{Replicas: 2, Delays: noDelays, Tenant: tenants[0]}
	op := rapid.Custom(func(t *rapid.T) Op {
		return Op{Kind: script.Choose(t, "kind", "set", "set", "set", "get", "get", "delete"), Key: relatedKeys(plan.tenant())[0]}
	})
	plan.Clients = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Client {
		return Client{Replica: script.Choose(t, "replica", 0, 0, 1), Ops: rapid.SliceOfN(op, 6, 12).Draw(t, "ops")}
	}), 2, 4).Draw(t, "clients")
	return plan
}

func drawSettings(t *rapid.T, scope checker.Scope) Settings {
	sometimes := func(label string) bool { return script.Choose(t, label, false, false, false, false, false, true) }
	s := Settings{
		Defaults:     !scope.Real && script.Choose(t, "defaults", false, false, true), // they are slow to notice a fault
		BacklogBytes: script.Choose(t, "backlog", 0, 0, 1, 500),
		NoBus:        sometimes("no bus"),
		NoHook:       sometimes("no hook"),
		Unstamped:    sometimes("unstamped"),
	}
	// A reconcile mends what other faults break, so most plans go without.
	if s.NoBus || sometimes("reconcile") {
		s.Reconcile = script.Choose(t, "period", 10, 200)
	}
	return s
}

// drawOp draws what a plan's calls have in common: a few keys, a few values, and how closely they follow each other.
func (p Plan) drawOp(t *rapid.T, scope checker.Scope, pause int) *rapid.Generator[Op] {
	related := relatedKeys(p.tenant())
	keys := []string{related[0]}
	for range script.Choose(t, "more keys", 0, 1, 2, 2) {
		keys = append(keys, script.Choose(t, "key", related...))
	}
	values := script.Choose(t, "values", []int{0}, []int{1, 2}, []int{0, 1, 2, 3})
	// With few kinds of call, those meet each other more often.
	kinds := script.Choose(t, "kinds", opKinds, opKinds, opKinds, []string{"set", "fetch", "fetch"}, []string{"set", "get", "delete"}, []string{"update", "create", "delete", "fetch"})
	lead := script.Choose[uint16](t, "lead", 0, 70, 300, 1100, 4200)
	if len(scope.Faults) == 0 && (p.Delays == noDelays || p.Delays == coarseDelays) {
		pause = script.Choose(t, "pause", 0, 1, 3)
	}
	return rapid.Custom(func(t *rapid.T) Op {
		return Op{
			After: rapid.IntRange(0, pause).Draw(t, "after"),
			Kind:  script.Choose(t, "kind", kinds...),
			Key:   rapid.SampledFrom(keys).Draw(t, "key"),
			Value: rapid.SampledFrom(values).Draw(t, "value"),
			Lead:  lead,
		}
	})
}
