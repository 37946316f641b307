// Package workload runs the synced map's public API under faults, with random
// concurrent clients whose histories are judged.
package workload

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
)

// A Plan is a schedule of clients and faults. Its times are in milliseconds.
type Plan struct {
	Replicas  int      `json:"replicas"`
	Responses bool     `json:"responses,omitempty"` // use the response table, not the general one
	QueueSize int      `json:"queue_size"`
	Jitter    uint64   `json:"jitter"` // seeds the delay of each call and notification
	Clients   []Client `json:"clients"`
	Faults    []Fault  `json:"faults"` // one after another
}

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
}

// A Fault hurts one replica's link, or the server.
type Fault struct {
	After   int    `json:"after"`
	Kind    string `json:"kind"`
	Replica int    `json:"replica"`
	For     int    `json:"for"`
}

const tenant = "t"

var (
	keys       = []string{"t/x", "t/y", "u/x"}
	opKinds    = []string{"set", "get", "fetch", "set", "get", "delete", "set-large", "snapshot", "fetch", "set-impatient", "refresh", "update", "create", "update"}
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
	replica := rapid.IntRange(0, plan.Replicas-1)
	op := rapid.Custom(func(t *rapid.T) Op {
		return Op{rapid.IntRange(0, pause).Draw(t, "after"), rapid.SampledFrom(opKinds).Draw(t, "kind"), rapid.SampledFrom(keys).Draw(t, "key")}
	})
	plan.Clients = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Client {
		return Client{replica.Draw(t, "replica"), rapid.Bool().Draw(t, "tenant"), rapid.SliceOfN(op, ops/3, ops).Draw(t, "ops")}
	}), 2, 6).Draw(t, "clients")
	plan.Faults = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Fault {
		length := rapid.IntRange(1, 2*pause)
		return Fault{length.Draw(t, "after"), rapid.SampledFrom(kinds).Draw(t, "kind"), replica.Draw(t, "replica"), length.Draw(t, "for")}
	}), 0, faults).Draw(t, "faults")
	return plan
}
