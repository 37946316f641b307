// Package postgres gives the synced map a database to run on: an in-memory
// stand-in, or a schema on a real PostgreSQL server.
package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/lists"
)

// A Database is empty when made, and private to one run.
type Database interface {
	pgdb.DB
	// Dial opens a listener's connection.
	Dial(context.Context) (pgbus.Listener, error)
	// Terminate ends the session of a listener that Dial returned, from the server's side.
	Terminate(context.Context, pgbus.Listener) error
	// Abandon sends a batch as a client does whose link dies unnoticed: the server
	// gets every statement, but not the message that ends the transaction.
	Abandon(*pgx.Batch) error
	// Close releases the connections and removes the data.
	Close() error
}

// Statements of the checker's own, which both back ends understand.
const (
	// SetClockSQL stops the database's clock at $1.
	SetClockSQL = `/* lockstep:set-clock */ UPDATE clock SET stopped_at = $1`
	// ChangeServerSQL makes the database pass for another server from now on.
	ChangeServerSQL = `/* lockstep:change-server */ UPDATE clock SET started_later = started_later + interval '1 second'`
	// NewTablesSQL empties the general table and the counters by replacing their files, as pg_restore does.
	NewTablesSQL = `/* lockstep:new-tables */ TRUNCATE syncstate_revisions, syncstate_entries`
	// RevisionSQL reads the counter of family $1.
	RevisionSQL = `/* lockstep:revision */ SELECT coalesce(max(revision), 0) FROM syncstate_revisions WHERE family = $1`
	// BeginSQL starts a transaction.
	BeginSQL = `/* lockstep:begin */ BEGIN`
	// RollbackSQL ends it.
	RollbackSQL = `/* lockstep:rollback */ ROLLBACK`
	// NotifySQL sends $1 on the bus's channel, just as it is.
	NotifySQL = `/* lockstep:notify */ SELECT pg_notify(pgbus_channel(), $1)`
	// BackupSQL copies the general table and the counters.
	BackupSQL = `/* lockstep:backup */ DO $$ BEGIN
LOCK syncstate_revisions IN EXCLUSIVE MODE;
DROP TABLE IF EXISTS saved_revisions, saved_entries;
CREATE TABLE saved_revisions AS TABLE syncstate_revisions;
CREATE TABLE saved_entries AS TABLE syncstate_entries;
END $$`
	// RestoreSQL copies the rows back into the same tables, and tells nobody.
	RestoreSQL = `/* lockstep:restore */ DO $$ BEGIN
LOCK syncstate_revisions IN EXCLUSIVE MODE;
DELETE FROM syncstate_revisions;
DELETE FROM syncstate_entries;
INSERT INTO syncstate_revisions TABLE saved_revisions;
INSERT INTO syncstate_entries TABLE saved_entries;
END $$`
	// PlantSQL writes the bytes $3 under key $2 of family $1, with no revision or delta.
	PlantSQL = `/* lockstep:plant */ INSERT INTO syncstate_entries VALUES ($1, $2, $3)
ON CONFLICT (family, key) DO UPDATE SET payload_json = excluded.payload_json`
	// LockSQL takes the lock of family $1.
	LockSQL = `/* lockstep:lock */ SELECT syncstate_lock($1)`
	// LockedSQL says whether some transaction holds a family's lock.
	LockedSQL = `/* lockstep:locked */ SELECT EXISTS (SELECT FROM pg_locks
WHERE relation = 'syncstate_revisions'::regclass AND mode = 'RowExclusiveLock')`

	listenSQL        = `/* lockstep:listen */ DO $$ BEGIN EXECUTE format('LISTEN %I', pgbus_channel()); END $$`
	pingSQL          = `/* lockstep:ping */ SELECT`
	dumpResponsesSQL = `/* lockstep:dump-responses */
SELECT id, payload_json, owner, owner_replica, created_at, coalesce(expires_at, '0001-01-01 00:00:00+00') FROM response_metadata`
)

// Epoch is a time to stop a database's clock at, far from any process's clock.
var Epoch = time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)

// A Response is a row of the response_metadata table.
type Response struct {
	Payload             []byte
	Owner, OwnerReplica string
	Created, Expires    time.Time // Expires is zero for NULL
}

// Responses returns every row of the response_metadata table, dead or alive.
func Responses(ctx context.Context, db pgdb.DB) (map[string]Response, error) {
	all := map[string]Response{}
	var batch pgx.Batch
	batch.Queue(dumpResponsesSQL).Query(func(rows pgx.Rows) error {
		var id string
		var row Response
		_, err := pgx.ForEachRow(rows, []any{&id, &row.Payload, &row.Owner, &row.OwnerReplica, &row.Created, &row.Expires}, func() error {
			all[id] = row
			return nil
		})
		return err
	})
	return all, db.SendBatch(ctx, &batch).Close()
}

// Table returns all that a store holds, and its revision.
func Table[V any](ctx context.Context, store syncstate.Store) (map[string]V, int64, error) {
	table := map[string]V{}
	var decodeErr error
	revision, err := store.Scan(ctx, "", func(key string, data json.RawMessage) {
		var value V
		decodeErr = errors.Join(decodeErr, json.Unmarshal(data, &value))
		table[key] = value
	})
	return table, revision, errors.Join(err, decodeErr)
}

// Drain returns the notifications that have been committed for a listener,
// without waiting for more.
func Drain(listener pgbus.Listener) ([]string, error) {
	// The server sends what is pending before it answers a ping.
	if _, err := listener.Exec(context.Background(), pingSQL); err != nil {
		return nil, err
	}
	var payloads []string
	for {
		notification, _ := listener.WaitForNotification(checker.NoWait())
		if notification == nil {
			return payloads, nil
		}
		payloads = append(payloads, notification.Payload)
	}
}

// Name returns the name in a statement's leading comment, or "".
func Name(sql string) string {
	rest, tagged := strings.CutPrefix(sql, "/* lockstep:")
	name, _, closed := strings.Cut(rest, " */")
	if !tagged || !closed {
		return ""
	}
	return name
}

// Find returns the first statement of a batch that has one of the names, or nil.
func Find(batch *pgx.Batch, names ...string) *pgx.QueuedQuery {
	query, _ := lists.Find(batch.QueuedQueries, func(query *pgx.QueuedQuery) bool { return slices.Contains(names, Name(query.SQL)) })
	return query
}

// A Sender makes a [pgdb.DB] of a function that runs a batch and its callbacks.
// The library reads results only through those.
type Sender func(context.Context, *pgx.Batch) error

// SendBatch runs the batch, and returns results whose Close gives its error.
func (send Sender) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	return &results{err: send(ctx, batch)}
}
