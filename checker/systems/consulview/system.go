// Package consulview binds impl/consulview to its spec: a driver that holds the view's
// calls to Consul at a gate, the workloads of the histories stage, and the real back end.
package consulview

import (
	"sync"

	"github.com/lockstep/lockstep/checker"
)

// simulatedKey names the election on a server that the run has to itself.
const simulatedKey = "service/leader"

// System returns the Consul leader view.
func System() checker.System {
	return checker.System{
		Name:      "consulview",
		Manifest:  "spec/tla/consulview/manifest.json",
		Drive:     drive,
		Histories: []checker.History{electionWorkload, crowdWorkload, callsWorkload, racesWorkload},
		Explore:   true,
		Real: &checker.Backend{
			Start: startReal,
			Flag:  "consul",
			Usage: "with --backend real, use the Consul server at this `URL`, under a key prefix that is removed afterwards",
			Fence: func(dir string) map[string]string {
				return map[string]string{"CONSUL_HTTP_ADDR": "unix://" + dir + "/none"}
			},
			Parallel: 4, // runs mostly wait for lock-delays
		},
	}
}

// A resource is what the leader protects. It refuses a token below one that it has taken.
type resource struct {
	mu      sync.Mutex
	highest uint64
}

func (r *resource) write(token uint64) (taken bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.highest = max(r.highest, token)
	return token == r.highest
}
