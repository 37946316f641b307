package consulview_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/agent"
	"github.com/lockstep/lockstep/internal/consul/agent/agenttest"
)

// A contender takes part in an election with its default settings. Lead blocks until it
// leads, and returns a channel that is closed when it knows that it no longer does.
type contender func(b *testing.B, address, key string) (lead func() <-chan struct{}, leave func())

var contenders = []struct {
	name string
	new  contender
}{
	{"consulview", func(b *testing.B, address, key string) (func() <-chan struct{}, func()) {
		view := must(consulview.New(consulview.Config{Key: key, ID: "contender", Consul: &api.Config{Address: address}, Logger: quiet}))
		return func() <-chan struct{} {
			return must(view.Listen().Next(must(b.Context(), view.Start(b.Context())))).Term.Context().Done()
		}, view.Stop
	}},
	{"api.Lock", func(b *testing.B, address, key string) (func() <-chan struct{}, func()) {
		lock := must(must(api.NewClient(&api.Config{Address: address})).LockKey(key))
		return func() <-chan struct{} { return must(lock.Lock(b.Context().Done())) }, func() { _ = lock.Unlock() }
	}},
}

// startRoomy lifts Consul's limit on connections, since each api.Lock here leaves its own open.
func startRoomy(b *testing.B) (address string) {
	settings := map[string]json.RawMessage{"limits": []byte(`{"http_max_conns_per_client":2000}`)}
	return agenttest.Start(b, agent.Options{Settings: settings}).Address
}

// failOver runs ten elections at once, and cuts each leader off at another point of its
// cycle of renewals. It reports the mean time until the rival leads, and the mean time
// for which both then claim to, which it stops watching after observed.
func failOver(b *testing.B, silently bool) {
	const elections, cycle, observed = 10, 7500 * time.Millisecond, 30 * time.Second
	address := startRoomy(b)
	for _, contender := range contenders {
		b.Run(contender.name, func(b *testing.B) {
			var mu sync.Mutex
			var handover, overlap time.Duration
			var runs sync.WaitGroup
			for i := range elections * b.N {
				proxy, key := proxyTo(b, address), fmt.Sprint(b.Name(), b.N, "/", i)
				runs.Go(func() {
					lead, leave := contender.new(b, proxy.Addr(), key)
					rival, rivalLeaves := contender.new(b, address, key)
					lost := lead()
					cutAt := time.Now().Add(time.Second + cycle*time.Duration(2*(i%elections)+1)/(2*elections))
					time.AfterFunc(time.Until(cutAt), func() {
						if silently {
							must(proxy.Drop())
						} else {
							proxy.Close()
						}
					})
					rival()
					ledAt, both := time.Now(), time.Duration(0)
					select {
					case <-lost:
					default:
						select {
						case <-lost:
						case <-time.After(observed):
						}
						both = time.Since(ledAt)
					}
					proxy.Close()
					leave()
					rivalLeaves()
					mu.Lock()
					defer mu.Unlock()
					handover, overlap = handover+ledAt.Sub(cutAt), overlap+both
				})
			}
			runs.Wait()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(handover.Seconds()/float64(elections*b.N), "s/handover")
			b.ReportMetric(overlap.Seconds()/float64(elections*b.N), "s/overlap")
		})
	}
}

// BenchmarkCrash closes the leader's connections, as the end of its process would.
func BenchmarkCrash(b *testing.B) { failOver(b, false) }

// BenchmarkDroppedTraffic silently discards the leader's traffic.
func BenchmarkDroppedTraffic(b *testing.B) { failOver(b, true) }

// BenchmarkServerFailover kills the Raft leader of three servers, under an election of two
// views. It reports the least and the most time without a leader, and how many terms ended.
func BenchmarkServerFailover(b *testing.B) {
	for _, multiplier := range []int{5, 1} { // Consul's default, and what it advises for production
		b.Run(fmt.Sprint("raft_multiplier=", multiplier), func(b *testing.B) {
			settings := map[string]json.RawMessage{"performance": fmt.Appendf(nil, `{"raft_multiplier":%d}`, multiplier)}
			cluster := agenttest.StartCluster(b, agent.Options{Settings: settings})
			var gaps []time.Duration
			ended := 0
			for b.Loop() {
				gap := failOverServer(b, cluster)
				gaps = append(gaps, gap)
				if gap > 0 {
					ended++
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Min(gaps).Seconds(), "s/least")
			b.ReportMetric(slices.Max(gaps).Seconds(), "s/most")
			b.ReportMetric(float64(ended), "terms-ended")
		})
	}
}

func failOverServer(b *testing.B, cluster *agent.Cluster) (leaderless time.Duration) {
	doomed := must(cluster.Leader(b.Context()))
	var views []*consulview.View
	for _, server := range cluster.Servers {
		if server != doomed {
			views = append(views, join(b, consulview.Config{Key: key, ID: server.Address, Consul: &api.Config{Address: server.Address}}))
		}
	}
	awaitGain(b, views[0])
	time.Sleep(time.Second + rand.N(time.Second)) // to any point between two renewals
	heal := must(doomed.Crash())
	killed := time.Now()
	var lost time.Time
	eventually(b, "a view led under the new Raft leader", func() bool {
		first, second := views[0].Stats(), views[1].Stats()
		if first.Leading && second.Leading {
			b.Fatal("two views lead")
		}
		if !first.Leading && lost.IsZero() {
			lost = time.Now()
		}
		return second.Leading || first.Leading && first.LastRenewal.After(killed)
	})
	if !lost.IsZero() {
		leaderless = time.Since(lost)
	}
	views[1].Stop()
	views[0].Stop()
	if err := cmp.Or(heal(), cluster.Await(b.Context())); err != nil {
		b.Fatal(err)
	}
	return leaderless
}

// BenchmarkCleanHandover reports the median time from a leader's leaving to its rival's gain.
func BenchmarkCleanHandover(b *testing.B) {
	address := startRoomy(b)
	for _, contender := range contenders {
		b.Run(contender.name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				lead, leave := contender.new(b, address, b.Name())
				rival, rivalLeaves := contender.new(b, address, b.Name())
				lead()
				left := make(chan time.Time)
				time.AfterFunc(30*time.Millisecond, func() { // by when the rival is waiting
					began := time.Now()
					leave()
					left <- began
				})
				rival()
				ledAt := time.Now()
				times = append(times, ledAt.Sub(<-left))
				rivalLeaves()
			}
			slices.Sort(times)
			b.ReportMetric(float64(times[len(times)/2]), "ns/op")
		})
	}
}

// BenchmarkJoinAndLeave takes a free key and gives it up.
func BenchmarkJoinAndLeave(b *testing.B) {
	address := startRoomy(b)
	for _, contender := range contenders {
		b.Run(contender.name, func(b *testing.B) {
			lead, leave := contender.new(b, address, b.Name())
			for b.Loop() {
				lead()
				leave()
			}
		})
	}
}

func BenchmarkCalls(b *testing.B) {
	config := consulview.Config{Key: key, ID: "a", Consul: &api.Config{Address: agenttest.Start(b, agent.Options{}).Address}}
	view := join(b, config)
	measure := func(name string, call func() bool) {
		b.Run(name, func(b *testing.B) {
			for b.ReportAllocs(); b.Loop(); {
				if !call() {
					b.Fatal("wrong answer")
				}
			}
		})
	}
	measure("IsLeader", view.IsLeader)
	measure("Next", func() bool { return must(view.Listen().Next(b.Context())).Leading })
	measure("Leader", func() bool { _, found, _ := view.Leader(b.Context()); return found })
	joined := 1
	for _, members := range []int{3, 100} {
		for ; joined < members; joined++ {
			join(b, config)
		}
		measure(fmt.Sprint("Members/", members), func() bool { return len(must(view.Members(b.Context()))) == members })
	}
}
