package pgstore

import (
	"encoding/json"

	"github.com/jackc/pgx/v5"
)

const (
	upsertEntriesSQL = `/* lockstep:upsert-entries */
INSERT INTO syncstate_entries (family, key, payload_json)
SELECT $1, * FROM unnest($2::text[], $3::bytea[])
ON CONFLICT (family, key) DO UPDATE SET payload_json = excluded.payload_json`
	deleteEntriesSQL = `/* lockstep:delete-entries */ DELETE FROM syncstate_entries WHERE family = $1 AND key = ANY($2)`
	readEntrySQL     = `/* lockstep:read-entry */ SELECT payload_json FROM syncstate_entries WHERE family = $1 AND key = $2`
	scanEntriesSQL   = `/* lockstep:scan-entries */ SELECT key, payload_json FROM syncstate_entries WHERE family = $1 AND starts_with(key, $2)`
)

// entryTable is one family's share of the general table, whose rows never expire.
type entryTable struct{ family string }

func (entryTable) describe(json.RawMessage) (responseColumns, error) { return responseColumns{}, nil }

func (t entryTable) upsert(batch *pgx.Batch, writes []*write) {
	batch.Queue(upsertEntriesSQL, t.family, column(writes, (*write).key), column(writes, (*write).value))
}

func (t entryTable) delete(batch *pgx.Batch, keys []string) {
	batch.Queue(deleteEntriesSQL, t.family, keys)
}

func (t entryTable) read(batch *pgx.Batch, key string) *pgx.QueuedQuery {
	return batch.Queue(readEntrySQL, t.family, key)
}

func (t entryTable) scan(batch *pgx.Batch, prefix string) *pgx.QueuedQuery {
	return batch.Queue(scanEntriesSQL, t.family, prefix)
}

func column[T any](writes []*write, field func(*write) T) []T {
	values := make([]T, len(writes))
	for i, w := range writes {
		values[i] = field(w)
	}
	return values
}
