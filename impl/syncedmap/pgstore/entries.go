package pgstore

import (
	"encoding/json"

	"github.com/jackc/pgx/v5"
)

const (
	readEntrySQL   = `/* lockstep:read-entry */ SELECT payload_json FROM syncstate_entries WHERE family = $1 AND key = $2`
	scanEntriesSQL = `/* lockstep:scan-entries */ SELECT key, payload_json FROM syncstate_entries WHERE family = $1 AND starts_with(key, $2)`
)

// entryTable is one family's share of the general table, whose rows never expire.
type entryTable struct{ family string }

func (entryTable) describe(json.RawMessage) (responseColumns, error) { return responseColumns{}, nil }

func (entryTable) commitArguments([]*write) responseArguments { return responseArguments{} }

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
