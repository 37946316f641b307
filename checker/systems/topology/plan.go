package topology

import (
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/script"
)

// A plan is a cluster and what happens to it. Hosts 1 to len(Seeds) are nodes; clients follow them.
type plan struct {
	// Seeds lists each node's seeds.
	Seeds   [][]int `json:"seeds"`
	Clients int     `json:"clients,omitempty"`
	Direct  bool    `json:"direct,omitempty"`
	Beacons bool    `json:"beacons,omitempty"`
	TLS     bool    `json:"tls,omitempty"`
	// Alias gives the seeds by another name than the one that they advertise.
	Alias bool `json:"alias,omitempty"`
	// Formed makes the first step wait until the cluster is quiet.
	Formed bool `json:"formed,omitempty"`
	// Latency picks the delay between each pair of hosts.
	Latency uint64 `json:"latency"`
	// Instant takes all delay away, so that a step, its news and the next step race.
	Instant bool `json:"instant,omitempty"`
	// Prefix begins every ID, so that they differ only late.
	Prefix string `json:"prefix,omitempty"`
	Steps  []step `json:"steps"`
}

type step struct {
	// After is the pause before the step.
	After time.Duration `json:"after,omitempty"`
	Do    string        `json:"do"`
	// A is the node that the step acts on, and B the other end of a connection or a split's last node.
	A int `json:"a"`
	B int `json:"b"`
	// Meta, if not nil, is an update's metadata, as a place in metas. Otherwise each update has its own.
	Meta *uint `json:"meta,omitempty"`
}

// What a step can do, besides a fault of the back end, which lasts for longer the higher B is.
const (
	doSettle  = "settle"  // wait until the cluster is quiet, and check it
	doCut     = "cut"     // reset A's connection to B
	doStall   = "stall"   // make it fall silent
	doCrash   = "crash"   // stop A without a word
	doLeave   = "leave"   // let A leave
	doRestart = "restart" // start A again, crashing it first if it runs
	doReplace = "replace" // the same, under a new ID
	doMove    = "move"    // the same, at its other address
	doReturn  = "return"  // the same, once it has been down for about as long as a tombstone lasts
	doSplit   = "split"   // silence all traffic between the nodes A to B and the rest
	doBlock   = "block"   // silence the connections that A dials to B
	doSever   = "sever"   // the same, both ways
	doRefuse  = "refuse"  // reset and refuse them, both ways
	doStrand  = "strand"  // sever A from every node but B
	doPause   = "freeze"  // let nothing reach or leave A, for longer the higher B is
	doUpdate  = "update"  // change A's metadata
	doHeal    = "heal"
	doForget  = "forget" // settle, and wait for the tombstones to expire
)

var stepKinds = []string{
	doCut, doCrash, doRestart, doLeave, doSettle, doStall, doReplace, doMove, doSplit, doHeal, doForget,
	doReturn, doCut, doRestart, doSettle, doPause, doBlock, doSever, doRefuse, doStrand, doUpdate, doSettle,
}

// metas differ late, or not in their length. One is as long as metadata may be, and one is not text.
var metas = []string{"a", "b", "", strings.Repeat("m", 511) + "a", strings.Repeat("m", 511) + "b", "A", "a\x00\xff"}

// stopping lists the steps that end a run of A.
var stopping = []string{doCrash, doLeave, doRestart, doReplace, doMove, doReturn}

func drawPlan(t *rapid.T, scope checker.Scope) plan {
	// A cluster's traffic grows with the cube of its size, so most are small.
	most := rapid.SampledFrom([]int{4, 6, 6, 12}).Draw(t, "most")
	steps := 8
	if scope.Deep {
		most, steps = 12, 20
	}
	nodes := rapid.IntRange(3, most).Draw(t, "nodes")
	sometimes := func(label string) bool {
		return rapid.SampledFrom([]bool{false, false, false, true}).Draw(t, label)
	}
	p := plan{
		Seeds:   drawSeeds(t, nodes),
		Clients: rapid.IntRange(0, 2).Draw(t, "clients"),
		Direct:  rapid.Bool().Draw(t, "direct"),
		Beacons: sometimes("beacons"),
		TLS:     nodes <= 4 && sometimes("tls"),
		Alias:   sometimes("alias"),
		Formed:  !sometimes("hasty"),
		Latency: rapid.Uint64().Draw(t, "latency"),
		Instant: sometimes("instant"),
		Prefix:  script.Choose(t, "prefix", "", "", strings.Repeat("n", 40)),
	}
	node := rapid.IntRange(1, nodes)
	p.Steps = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) step {
		return step{
			After: time.Duration(rapid.SampledFrom([]int{0, 1, 3, 10, 40, 150}).Draw(t, "after")) * time.Millisecond,
			Do:    rapid.SampledFrom(slices.Concat(stepKinds, scope.Faults)).Draw(t, "do"),
			A:     node.Draw(t, "a"),
			B:     node.Draw(t, "b"),
			Meta:  new(rapid.UintRange(0, uint(len(metas)-1)).Draw(t, "meta")),
		}
	}), 0, steps).Draw(t, "steps")
	return p
}

func drawSeeds(t *rapid.T, nodes int) [][]int {
	shape := rapid.SampledFrom([]string{"star", "chain", "ring", "any"}).Draw(t, "shape")
	seeds := make([][]int, nodes)
	for i := range seeds {
		switch shape {
		case "star":
			seeds[i] = []int{1}
		case "chain":
			seeds[i] = []int{max(i, 1)}
		case "ring":
			seeds[i] = []int{(i+1)%nodes + 1}
		default:
			seeds[i] = rapid.SliceOfN(rapid.IntRange(1, nodes), 0, 2).Draw(t, "seeds")
		}
	}
	return seeds
}

// upTo returns the hosts 1 to last.
func upTo(last int) []int {
	hosts := make([]int, last)
	for i := range hosts {
		hosts[i] = i + 1
	}
	return hosts
}

// tree reports whether there is never more than one route between two nodes.
func (p plan) tree() bool {
	for i, seeds := range p.Seeds {
		if len(seeds) > 1 || len(seeds) == 1 && seeds[0] > i+1 {
			return false
		}
	}
	return p.Direct && !p.Beacons
}

// latency is from 0 to 3ms, and the same for a pair of hosts throughout a run.
func (p plan) latency(from, to int) time.Duration {
	if p.Instant {
		return 0
	}
	mixed := (p.Latency + uint64(from*31+to)) * 0x9e3779b97f4a7c15
	return time.Duration(mixed>>62) * time.Millisecond
}
