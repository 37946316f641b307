package pgstore_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

var quiet = slog.New(slog.DiscardHandler)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		check(tb, err)
		return value
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until ", what)
		}
	}
}

func newPool(tb testing.TB, schema *postgres.Schema) *pgxpool.Pool {
	pool := must(schema.NewPool(context.Background()))(tb)
	tb.Cleanup(pool.Close)
	return pool
}

func newStore(tb testing.TB, db pgdb.DB) *pgstore.Store {
	return must(pgstore.New(tb.Context(), db, "jobs", pgstore.Config{}))(tb)
}

func newBus(tb testing.TB, db pgdb.DB) *pgbus.Bus {
	bus := must(pgbus.Open(tb.Context(), db, pgbus.Config{Logger: quiet}))(tb)
	tb.Cleanup(bus.Close)
	return bus
}

// startReplica starts a map with a pool and a bus of its own, and default settings.
func startReplica[V any](tb testing.TB, schema *postgres.Schema) *syncstate.Map[V] {
	pool := newPool(tb, schema)
	m := syncstate.New(syncstate.Config[V]{Store: newStore(tb, pool), Bus: newBus(tb, pool), Logger: quiet})
	check(tb, m.Start(tb.Context()))
	tb.Cleanup(m.Close)
	return m
}

func table(t *testing.T, schema *postgres.Schema) map[string]int {
	var rows map[string]int
	check(t, newPool(t, schema).QueryRow(t.Context(),
		`SELECT json_object_agg(key, convert_from(payload_json, 'UTF8')::int) FROM syncstate_entries`).Scan(&rows))
	return rows
}

func TestOnPostgreSQL(t *testing.T) {
	server := postgres.StartFor(t, false)
	for name, test := range map[string]func(*testing.T, *postgres.Server){
		"1000 two-writer races leave no cache differing from the table": races,
		"replicas that start at once migrate once":                      concurrentMigrations,
		"newer tables are refused":                                      newerTables,
		"a bus does not hear another schema":                            otherSchema,
		"a role without grants cannot learn the channel":                channelIsSecret,
		"a listener outlives a restore of the tables":                   restoredTables,
		"writes work whatever the default isolation level":              serializableDefault,
		"the query modes that poolers need work":                        queryModes,
		"a sweep spares a row that was rewritten while it waited":       sweepWaitsForWriter,
	} {
		t.Run(name, func(t *testing.T) { test(t, server) })
	}
}

func races(t *testing.T, server *postgres.Server) {
	const races = 1000
	schema := server.OpenFor(t)
	a, b := startReplica[int](t, schema), startReplica[int](t, schema)
	for i := range races {
		// Each race has its own key, so no later write can repair a lost one.
		key := fmt.Sprint(i)
		var writers errgroup.Group
		writers.Go(func() error { return a.Set(t.Context(), key, 1) })
		writers.Go(func() error {
			if i%4 == 0 {
				return b.Delete(t.Context(), key)
			}
			return b.Set(t.Context(), key, 2)
		})
		check(t, writers.Wait())
	}
	want := table(t, schema)
	for _, m := range []*syncstate.Map[int]{a, b} {
		eventually(t, "every delta has arrived", func() bool { return m.Revision() == 2*races })
		if !maps.Equal(m.Snapshot(), want) {
			t.Error("a cache differs from the table")
		}
	}
}

func concurrentMigrations(t *testing.T, server *postgres.Server) {
	schema := server.OpenFor(t)
	var replicas errgroup.Group
	for range 8 {
		replicas.Go(func() error { return pgdb.Prepare(t.Context(), schema.Pool) })
	}
	check(t, replicas.Wait())
	var versions string
	check(t, schema.Pool.QueryRow(t.Context(), `SELECT string_agg(version::text, ' ' ORDER BY version) FROM lockstep_migrations`).Scan(&versions))
	if versions != "1 2 3 4" {
		t.Errorf("the versions are %s", versions)
	}
}

func newerTables(t *testing.T, server *postgres.Server) {
	schema := server.OpenFor(t)
	check(t, pgdb.Prepare(t.Context(), schema.Pool))
	must(schema.Pool.Exec(t.Context(), `INSERT INTO lockstep_migrations SELECT max(version) + 1 FROM lockstep_migrations`))(t)
	if err := pgdb.Prepare(t.Context(), schema.Pool); err == nil || !strings.Contains(err.Error(), "newer than version") {
		t.Errorf("got %v", err)
	}
}

func otherSchema(t *testing.T, server *postgres.Server) {
	m := syncstate.New(syncstate.Config[int]{
		Store: newStore(t, server.OpenFor(t).Pool), Bus: newBus(t, server.OpenFor(t).Pool), Timeout: 300 * time.Millisecond,
	})
	defer m.Close()
	if err := m.Start(t.Context()); err == nil || !strings.Contains(err.Error(), syncstate.ErrDeafBus.Error()) {
		t.Errorf("got %v", err)
	}
}

func channelIsSecret(t *testing.T, server *postgres.Server) {
	pool, ctx := server.OpenFor(t).Pool, t.Context()
	check(t, pgdb.Prepare(ctx, pool))
	tx := must(pool.Begin(ctx))(t)
	defer func() { _ = tx.Rollback(ctx) }()
	must(tx.Exec(ctx, `CREATE ROLE guest;
		DO $$ BEGIN EXECUTE format('GRANT USAGE ON SCHEMA %I TO guest', current_schema()); END $$;
		SET LOCAL ROLE guest`))(t)
	if _, err := tx.Exec(ctx, `SELECT pgbus_channel()`); err == nil || !strings.Contains(err.Error(), "permission denied for table") {
		t.Errorf("got %v", err)
	}
}

func restoredTables(t *testing.T, server *postgres.Server) {
	schema := server.OpenFor(t)
	a, b := startReplica[int](t, schema), startReplica[int](t, schema)
	for _, name := range []string{"pgbus_spill", "pgbus_secret"} {
		must(schema.Pool.Exec(t.Context(), fmt.Sprintf(`ALTER TABLE %[1]s RENAME TO dump;
			CREATE TABLE %[1]s (LIKE dump); INSERT INTO %[1]s TABLE dump; DROP TABLE dump`, name)))(t)
	}
	check(t, a.Set(t.Context(), "k", 1))
	eventually(t, "the delta arrives", func() bool { return b.Revision() == 1 })
}

func serializableDefault(t *testing.T, server *postgres.Server) {
	config := server.OpenFor(t).Pool.Config()
	config.ConnConfig.RuntimeParams["default_transaction_isolation"] = "serializable"
	pool := must(pgxpool.NewWithConfig(t.Context(), config))(t)
	defer pool.Close()
	var writers errgroup.Group
	for range 4 {
		store := newStore(t, pool)
		writers.Go(func() (err error) {
			for i := 0; i < 50 && err == nil; i++ {
				_, err = store.Write(t.Context(), syncstate.Change{Key: "k", Value: []byte("1")})
			}
			return err
		})
	}
	check(t, writers.Wait())
}

func queryModes(t *testing.T, server *postgres.Server) {
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		t.Run(mode.String(), func(t *testing.T) {
			ctx, config := t.Context(), server.OpenFor(t).Pool.Config()
			config.ConnConfig.DefaultQueryExecMode = mode
			pool := must(pgxpool.NewWithConfig(ctx, config))(t)
			t.Cleanup(pool.Close)
			responses := must(pgstore.NewResponseMetadata(ctx, pool, pgstore.ResponseConfig{}))(t)
			defer responses.Close()
			const key = `'"\,{é}`
			value := pgstore.ResponseMetadata{Owner: key, Output: strings.Repeat(key, 1000), TTL: time.Hour}
			for _, store := range []syncstate.Store{newStore(t, pool), responses} {
				start := func() *syncstate.Map[pgstore.ResponseMetadata] {
					m := syncstate.New(syncstate.Config[pgstore.ResponseMetadata]{Store: store, Bus: newBus(t, pool)})
					check(t, m.Start(ctx))
					t.Cleanup(m.Close)
					return m
				}
				early := start()
				check(t, early.Delete(ctx, key))
				check(t, start().Set(ctx, key, value))
				eventually(t, "the delta arrives", func() bool { return early.Snapshot()[key] == value })
				fetched, _, err := early.Fetch(ctx, key)
				if check(t, err); fetched != value || start().Snapshot()[key] != value {
					t.Errorf("%s does not give the value back", store.Family())
				}
			}
			must(responses.PurgeExpired(ctx))(t)
		})
	}
}

func sweepWaitsForWriter(t *testing.T, server *postgres.Server) {
	schema, ctx := server.OpenFor(t), t.Context()
	store := must(pgstore.NewResponseMetadata(ctx, schema.Pool, pgstore.ResponseConfig{}))(t)
	defer store.Close()
	must(store.Write(ctx, syncstate.Change{Key: "r", Value: []byte(`{}`)}))(t)
	check(t, pgdb.Exec(ctx, schema, postgres.SetClockSQL, postgres.Epoch))

	writer := must(schema.Pool.Begin(ctx))(t)
	defer func() { _ = writer.Rollback(ctx) }()
	must(writer.Exec(ctx, `UPDATE syncstate_revisions SET revision = revision + 1; UPDATE response_metadata SET created_at = now()`))(t)
	var sweeper errgroup.Group
	var purged int64
	sweeper.Go(func() (err error) {
		purged, err = store.PurgeExpired(ctx)
		return err
	})
	eventually(t, "the sweep waits for the lock", func() (waiting bool) {
		check(t, schema.Pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)`).Scan(&waiting))
		return waiting
	})
	check(t, writer.Commit(ctx))
	check(t, sweeper.Wait())
	if purged != 0 {
		t.Error("the sweep deleted a live row")
	}
}

func TestKillingTheServerLosesNoAcknowledgedWrite(t *testing.T) {
	server := postgres.StartFor(t, true)
	schema := server.OpenFor(t)
	replicas := []*syncstate.Map[int]{startReplica[int](t, schema), startReplica[int](t, schema)}
	var acknowledged sync.Map
	var count atomic.Int64
	var stop atomic.Bool
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop.Store(true)
	for w := range 8 {
		writers.Go(func() {
			for i := 0; !stop.Load(); i++ {
				if key := fmt.Sprint(w, "-", i); replicas[w%2].Set(t.Context(), key, i) == nil {
					acknowledged.Store(key, i)
					count.Add(1)
				} else {
					time.Sleep(10 * time.Millisecond)
				}
			}
		})
	}
	writeMore := func() {
		goal := count.Load() + 500
		eventually(t, "500 more writes are acknowledged", func() bool { return count.Load() >= goal })
	}
	for range 2 {
		writeMore()
		restart := must(server.Faults()["kill"]())(t)
		check(t, restart())
	}
	writeMore()
	stop.Store(true)
	writers.Wait()

	rows := table(t, schema)
	for key, value := range acknowledged.Range {
		if got, found := rows[key.(string)]; !found || got != value {
			t.Fatalf("the acknowledged write of %v is lost", key)
		}
	}
	for _, m := range replicas {
		eventually(t, "the cache equals the table", func() bool { return maps.Equal(m.Snapshot(), rows) })
	}
}
