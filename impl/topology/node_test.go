package topology_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/lockstep/lockstep/checker/network"
	"github.com/lockstep/lockstep/impl/topology"
)

// The tests here use real sockets. `lockstep verify topology` checks the protocol
// against its spec.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t testing.TB, config topology.Config) *topology.Node {
	t.Helper()
	config.Logger = slog.New(slog.DiscardHandler)
	node, err := topology.Start(config)
	must(t, err)
	t.Cleanup(func() { must(t, node.Close()) })
	return node
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	awaitWithin(t, 30*time.Second, what, holds)
}

func awaitWithin(t testing.TB, limit time.Duration, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for", what)
		}
	}
}

func ids(members []topology.Member) (all []string) {
	for _, m := range members {
		all = append(all, m.ID)
	}
	return all
}

// awaitCluster waits until the nodes list exactly each other, and are all bridged.
func awaitCluster(t testing.TB, nodes ...*topology.Node) {
	t.Helper()
	var want []string
	for _, n := range nodes {
		want = append(want, n.ID())
	}
	slices.Sort(want)
	for _, n := range nodes {
		await(t, fmt.Sprint(n.ID(), " to be in ", want), func() bool {
			return len(n.Bridges()) == len(nodes)-1 && slices.Equal(ids(n.Members()), want)
		})
	}
}

func seeded(id string, seed *topology.Node) topology.Config {
	return topology.Config{ID: id, Seeds: []string{seed.Addr()}}
}

func TestClientOutlivesItsContact(t *testing.T) {
	a := start(t, topology.Config{ID: "a"})
	b, c := start(t, seeded("b", a)), start(t, seeded("c", a))
	awaitCluster(t, a, b, c)
	client, err := topology.Follow(seeded("", a))
	must(t, err)
	defer client.Close()
	await(t, "the client", func() bool { return len(client.Members()) == 3 })

	must(t, a.Leave(t.Context()))
	awaitCluster(t, b, c)
	must(t, c.Close())
	awaitCluster(t, b)
	await(t, "the client to follow b", func() bool { return slices.Equal(ids(client.Members()), []string{"b"}) })
}

func TestChainBridgesOnlyNeighbours(t *testing.T) {
	nodes := []*topology.Node{start(t, topology.Config{ID: "0", DirectOnly: true})}
	for i := range 5 {
		config := seeded(fmt.Sprint(i+1), nodes[i])
		config.DirectOnly = true
		nodes = append(nodes, start(t, config))
	}
	await(t, "the chain", func() bool { return len(nodes[2].Members()) == 6 && len(nodes[2].Bridges()) == 2 })
	var distances []int
	for _, m := range nodes[2].Members() {
		distances = append(distances, m.Distance)
	}
	if bridges := ids(nodes[2].Bridges()); !slices.Equal(distances, []int{2, 1, 0, 1, 2, 3}) || !slices.Equal(bridges, []string{"1", "3"}) {
		t.Fatalf("node 2 has the distances %v and the bridges %v", distances, bridges)
	}
	must(t, nodes[3].Close())
	await(t, "the far end to go", func() bool { return slices.Equal(ids(nodes[0].Members()), []string{"0", "1", "2"}) })
}

func TestMutualTLS(t *testing.T) {
	ours, err := network.NewTLS()
	must(t, err)
	theirs, err := network.NewTLS()
	must(t, err)
	theirs.RootCAs = ours.RootCAs
	secured := func(id string, seed *topology.Node, security *tls.Config) topology.Config {
		config := seeded(id, seed)
		config.TLS = security
		return config
	}
	a := start(t, topology.Config{ID: "a", TLS: ours})
	stranger := start(t, secured("stranger", a, theirs))
	await(t, "a refusal", func() bool { return a.Stats().Untrusted > 0 && stranger.Stats().TurnedAway > 0 })
	awaitCluster(t, a, start(t, secured("b", a, ours)))
	awaitCluster(t, stranger)
}

func TestBothEndsReportAnotherClusterName(t *testing.T) {
	a := start(t, topology.Config{ID: "a"})
	config := seeded("b", a)
	config.Cluster = "misspelt"
	b := start(t, config)
	await(t, "the counts", func() bool { return a.Stats().Foreign > 0 && b.Stats().TurnedAway > 0 })
}

func TestRefusesToListenBeyondLoopback(t *testing.T) {
	_, err := topology.Start(topology.Config{Listen: ":7000", Network: network.New(network.Options{}).Host(1)})
	if !errors.Is(err, topology.ErrInsecure) {
		t.Fatalf("got %v, want ErrInsecure", err)
	}
}

func TestServesAfterForeignRequest(t *testing.T) {
	a := start(t, topology.Config{ID: "a"})
	conn, err := net.Dial("tcp", a.Addr())
	must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET / HTTP/1.1\r\n\r\n")
	must(t, err)
	await(t, "the count", func() bool { return a.Stats().Foreign == 1 })
	awaitCluster(t, a, start(t, seeded("b", a)))
}

func TestIncomingConnectionsAreLimited(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs more goroutines than the race detector handles well")
	}
	synctest.Test(t, func(t *testing.T) {
		memory := network.New(network.Options{})
		a := start(t, on(memory, 1, "a"))
		for range 16384 + 3 {
			_, err := memory.Host(9).Dial(t.Context(), a.Addr())
			must(t, err)
		}
		synctest.Wait()
		if refused := a.Stats().OverLimit; refused != 3 {
			t.Fatalf("%d connections were turned away, want 3", refused)
		}
		// The silent callers time out, which makes room.
		awaitCluster(t, a, start(t, on(memory, 2, "b", 1)))
	})
}

// star starts nodes that all dial the first.
func star(t testing.TB, size int, place func(host int) topology.Config) []*topology.Node {
	nodes := []*topology.Node{start(t, place(0))}
	for host := 1; host < size; host++ {
		config := place(host)
		config.Seeds = []string{nodes[0].Addr()}
		nodes = append(nodes, start(t, config))
	}
	return nodes
}

func sent(nodes []*topology.Node) (sum topology.Stats) {
	for _, n := range nodes {
		stats := n.Stats()
		sum.Messages += stats.Messages
		sum.MessageBytes += stats.MessageBytes
		sum.Heartbeats += stats.Heartbeats
	}
	return sum
}

func TestMessagesToForm(t *testing.T) {
	for _, size := range []int{2, 3, 4, 8, 16, 32, 64} {
		if size > 16 && testing.Short() {
			break
		}
		synctest.Test(t, func(t *testing.T) {
			memory := network.New(network.Options{Latency: func(from, to int) time.Duration {
				return time.Duration(from*to%5) * time.Millisecond
			}})
			nodes := star(t, size, func(host int) topology.Config { return on(memory, host, "") })
			time.Sleep(1500 * time.Millisecond)
			awaitCluster(t, nodes...)
			sum, bound := sent(nodes), uint64(size*(size-1)*(size+2))
			t.Logf("%d nodes: %d messages (bound %d) in %d bytes, then %d heartbeats a second", size, sum.Messages, bound, sum.MessageBytes, sum.Heartbeats)
			if sum.Messages > bound {
				t.Errorf("%d messages exceed the bound", sum.Messages)
			}
		})
	}
}

// BenchmarkForm times a symmetric cluster on loopback, until its last bridge is open.
func BenchmarkForm(b *testing.B) {
	for _, size := range []int{8, 32, 64} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				nodes := star(b, size, func(int) topology.Config { return topology.Config{} })
				awaitCluster(b, nodes...)
				b.StopTimer()
				b.ReportMetric(float64(sent(nodes).Messages), "messages")
				for _, n := range nodes {
					must(b, n.Close())
				}
				b.StartTimer()
			}
		})
	}
}

func Example() {
	first, err := topology.Start(topology.Config{ID: "a"})
	if err != nil {
		panic(err)
	}
	defer first.Close()
	watcher := first.Watch()
	defer watcher.Close()
	printNext := func() {
		event, err := watcher.Next(context.Background())
		if err != nil {
			panic(err)
		}
		fmt.Println(event)
	}
	printNext()

	second, err := topology.Start(topology.Config{ID: "b", Seeds: []string{first.Addr()}})
	if err != nil {
		panic(err)
	}
	printNext()

	if err := second.Leave(context.Background()); err != nil {
		panic(err)
	}
	printNext()
	// Output:
	// UP a
	// UP b
	// DOWN b
}
