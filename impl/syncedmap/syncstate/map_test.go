package syncstate_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

type job struct{ ID, Status string }

func ExampleMap() {
	ctx := context.Background()
	jobs := syncstate.New(syncstate.Config[job]{
		OnApply: func(event syncstate.Event[job]) { fmt.Println(event.Key, "is", event.Value.Status) },
	})
	defer jobs.Close()
	fmt.Println(jobs.Start(ctx))
	err := jobs.Set(ctx, "j1", job{"j1", "running"})
	fmt.Println(errors.Join(err, jobs.Flush(ctx))) // OnApply runs beside the caller
	fmt.Println(jobs.Get("j1"))
	// Output:
	// <nil>
	// j1 is running
	// <nil>
	// {j1 running} true
}

func started[V any](tb testing.TB, config syncstate.Config[V]) *syncstate.Map[V] {
	m := syncstate.New(config)
	if err := m.Start(tb.Context()); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(m.Close)
	return m
}

func TestGetNeitherAllocatesNorWaitsOnTheDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, gate := postgres.NewStandin(), make(chan struct{})
		var stuck bool
		store, err := pgstore.New(t.Context(), postgres.Sender(func(ctx context.Context, batch *pgx.Batch) error {
			if stuck {
				<-gate
			}
			return db.SendBatch(ctx, batch).Close()
		}), "jobs", pgstore.Config{})
		if err != nil {
			t.Fatal(err)
		}
		m, want := started(t, syncstate.Config[job]{Store: store, Tenant: "t"}), job{"j", "done"}
		if err := m.Set(t.Context(), "j", want); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		stuck = true
		m.Refresh()
		var writer sync.WaitGroup
		writer.Go(func() { _ = m.Delete(t.Context(), "j") })
		synctest.Wait()
		allocations := testing.AllocsPerRun(100, func() {
			if got, _ := m.Get("j"); got != want {
				t.Errorf("got %v", got)
			}
			m.Get("missing")
		})
		if allocations != 0 {
			t.Errorf("Get makes %v allocations", allocations)
		}
		close(gate)
		writer.Wait()
	})
}

func TestTheLargestValueIsAccepted(t *testing.T) {
	value := strings.Repeat("x", syncstate.MaxValueBytes-len(`""`))
	if err := started(t, syncstate.Config[string]{}).Set(t.Context(), "k", value); err != nil {
		t.Error(err)
	}
}

// BenchmarkGet reads the cache beside a sync.Map with the same content.
func BenchmarkGet(b *testing.B) {
	for _, size := range []int{1000, 1_000_000} {
		m, keys := started(b, syncstate.Config[job]{}), make([]string, size)
		var peer sync.Map
		for i := range keys {
			keys[i] = strconv.Itoa(i)
			peer.Store(keys[i], job{ID: keys[i]})
			if err := m.Set(b.Context(), keys[i], job{ID: keys[i]}); err != nil {
				b.Fatal(err)
			}
		}
		run := func(name string, get func(key string) job) {
			b.Run(fmt.Sprintf("keys=%d/%s", size, name), func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					if key := keys[i%size]; len(get(key).ID) != len(key) {
						b.Fatal("wrong value for ", key)
					}
				}
			})
		}
		run("Map", func(key string) job { value, _ := m.Get(key); return value })
		run("sync.Map", func(key string) job { value, _ := peer.Load(key); return value.(job) })
	}
}
