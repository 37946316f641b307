package syncedmap_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/impl/syncedmap/distributed"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
)

// loadReleasedTables puts the dump into the test's schema, in place of any tables of ours.
func (w realWorld) loadReleasedTables() {
	dump, err := os.ReadFile("testdata/tables-7352247.sql")
	w.ok(err)
	// The dump changes its session's settings, so it gets a connection of its own.
	conn, err := pgx.ConnectConfig(w.ctx, w.schema.Pool.Config().ConnConfig)
	w.ok(err)
	defer conn.Close(w.ctx)
	var schema string
	w.ok(conn.QueryRow(w.ctx, `SELECT current_schema()`).Scan(&schema))
	const clean = `DROP TABLE IF EXISTS syncstate_revisions, syncstate_entries, response_metadata, pgbus_spill, pgbus_secret, lockstep_migrations;
		DROP FUNCTION IF EXISTS pgbus_publish, pgbus_channel;`
	script := strings.NewReplacer("CREATE SCHEMA released;", "", "released.", schema+".").Replace(string(dump))
	w.ok(second(conn.Exec(w.ctx, clean+script)))
}

func TestReleasedTablesOpenWhole(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	released := texts{"plain": "v", "it's 日本語": "\x00\"\\", "large": strings.Repeat("x", 6000)}
	w := onServer(t, sharedServer(t))
	w.loadReleasedTables()

	s, err := distributed.Open(w.ctx, w.pool(nil), distributed.Config{
		ReplicaID: "b", Bus: pgbus.Config{Logger: w.log}, Responses: pgstore.ResponseConfig{Retention: century},
	})
	w.ok(err)
	defer s.Close()
	w.equal("fine-tuning jobs", s.FineTuneJobs.List(), []distributed.Job{{ID: "j1", Model: "m", Status: "running"}})
	w.equal("quantization jobs", s.QuantizationJobs.List(), []distributed.Job{{ID: "j1", Status: "done"}})
	w.equal("tasks", s.AgentTasks.All().Snapshot(), map[string]distributed.Task{"tenant/k": {ID: "k", Prompt: "p"}})
	w.equal("responses", s.Responses.List(), []metadata{
		{ID: "lasting", Owner: "user", OwnerReplica: "a", Status: "completed", Output: "text", TTL: 2 * century},
		{ID: "retained", OwnerReplica: "a", Status: "in_progress"},
	})
	w.equal("response rows, the dead one included", len(w.storedResponses()), 3)
	w.equal("spill rows", w.spillRows(), int64(1))
	becomes(w.world, "the health", s.Err, nil)
	s.Close()

	writer, reader := w.replica(w.pool(nil), nil), w.replica(w.pool(nil), nil)
	w.equal("the map", []any{reader.Snapshot(), reader.Revision()}, []any{released, int64(5)})
	w.ok(second(writer.Update(w.ctx, "plain", func(old string, _ bool) (string, error) { return old + "2", nil })))
	w.converge("f", reader)
	w.equal("the value, and the hydrates that it took", []any{reader.Snapshot()["plain"], reader.Stats().Hydrates}, []any{"v2", uint64(1)})

	// Restoring the old dump leaves the new routines behind. The next start migrates again.
	w.loadReleasedTables()
	w.equal("a new replica", w.replica(w.pool(nil), nil).Snapshot(), released)
	w.converge("f", writer, reader)
	w.writeOnceItCan(writer, "k", "v")
	w.converge("f", reader)
}
