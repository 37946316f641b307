package pgstore_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

// A job takes about 250 bytes as JSON.
type job struct {
	ID     string `json:"id"`
	Detail string `json:"detail"`
}

var detail = strings.Repeat("x", 220)

type setter func(ctx context.Context, key string, value job) error

// upsertThenNotify is the usual design, on the same table: change the cache,
// upsert, then notify. Its listener applies what it hears, as ours does.
func upsertThenNotify(b *testing.B, schema *postgres.Schema) setter {
	pool := newPool(b, schema)
	check(b, pgdb.Prepare(b.Context(), pool))
	listener := must(pgx.ConnectConfig(b.Context(), pool.Config().ConnConfig))(b)
	must(listener.Exec(b.Context(), "LISTEN usual"))(b)
	type message struct {
		Key   string `json:"key"`
		Value job    `json:"value"`
	}
	var cache sync.Map
	var listening sync.WaitGroup
	listening.Go(func() {
		for {
			notification, err := listener.WaitForNotification(b.Context())
			if err != nil {
				return
			}
			var m message
			if json.Unmarshal([]byte(notification.Payload), &m) == nil {
				cache.Store(m.Key, m.Value)
			}
		}
	})
	b.Cleanup(func() {
		listening.Wait()
		check(b, listener.Close(context.Background()))
	})
	return func(ctx context.Context, key string, value job) error {
		cache.Store(key, value)
		row, rowErr := json.Marshal(value)
		delta, deltaErr := json.Marshal(message{key, value})
		_, upsertErr := pool.Exec(ctx, `INSERT INTO syncstate_entries VALUES ('usual', $1, $2)
			ON CONFLICT (family, key) DO UPDATE SET payload_json = excluded.payload_json`, key, row)
		_, notifyErr := pool.Exec(ctx, `SELECT pg_notify('usual', $1)`, string(delta))
		return errors.Join(rowErr, deltaErr, upsertErr, notifyErr)
	}
}

// writeRate returns the writes per second of writers spread over the replicas.
func writeRate(b *testing.B, replicas []setter, writers int, length time.Duration) float64 {
	var group errgroup.Group
	var writes atomic.Int64
	start := time.Now()
	for w := range writers {
		group.Go(func() error {
			for i := 0; time.Since(start) < length; i++ {
				key := fmt.Sprint(w, "-", i%100)
				if err := replicas[w%len(replicas)](b.Context(), key, job{fmt.Sprint(i), detail}); err != nil {
					return err
				}
				writes.Add(1)
			}
			return nil
		})
	}
	check(b, group.Wait())
	return float64(writes.Load()) / time.Since(start).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// BenchmarkWrites has the two designs take turns on a server with fsync on.
func BenchmarkWrites(b *testing.B) { compareWrites(b, postgres.StartFor(b, true)) }

// BenchmarkWithoutFsync is the same on a disk that takes no time, which leaves the work of each design.
func BenchmarkWithoutFsync(b *testing.B) { compareWrites(b, postgres.StartFor(b, false)) }

func compareWrites(b *testing.B, server *postgres.Server) {
	for _, c := range []struct{ writers, replicas int }{{1, 1}, {16, 1}, {4, 4}, {16, 4}, {64, 4}} {
		b.Run(fmt.Sprintf("writers=%d/replicas=%d", c.writers, c.replicas), func(b *testing.B) {
			schema := server.OpenFor(b)
			check(b, schema.UseServerClock(b.Context()))
			var ours, usual []setter
			var last *syncstate.Map[job]
			for range c.replicas {
				last = startReplica[job](b, schema)
				ours = append(ours, last.Set)
				usual = append(usual, upsertThenNotify(b, schema))
			}
			var ourRates, usualRates []float64
			for b.Loop() {
				for range 9 {
					usualRates = append(usualRates, writeRate(b, usual, c.writers, 200*time.Millisecond))
					ourRates = append(ourRates, writeRate(b, ours, c.writers, 200*time.Millisecond))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ourRates), "writes/s")
			b.ReportMetric(float64(last.Revision())/float64(last.Stats().Deltas), "writes/commit")
			b.ReportMetric(median(usualRates), "usual-writes/s")
			b.ReportMetric(median(ourRates)/median(usualRates), "ratio")
		})
	}
}

func BenchmarkHydrate(b *testing.B) {
	server := postgres.StartFor(b, false)
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) {
			schema := server.OpenFor(b)
			store := newStore(b, schema.Pool)
			must(schema.Pool.Exec(b.Context(), `INSERT INTO syncstate_entries
				SELECT $1, n::text, convert_to(json_build_object('id', n::text, 'detail', $2::text)::text, 'UTF8')
				FROM generate_series(1, $3) AS n`, store.Family(), detail, rows))(b)
			must(schema.Pool.Exec(b.Context(), `VACUUM ANALYZE syncstate_entries`))(b)
			b.ReportAllocs()
			var m *syncstate.Map[job]
			for b.Loop() {
				m = syncstate.New(syncstate.Config[job]{Store: store})
				check(b, m.Start(b.Context()))
				m.Close()
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc), "live-B")
			if got := len(m.Snapshot()); got != rows {
				b.Fatalf("hydrated %d rows", got)
			}
		})
	}
}
