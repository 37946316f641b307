package pgstore

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/names"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// The SQL function response_is_dead is the only judge of a row's life. Reads
// negate it and the purge deletes by it, so each row is either listed or
// purgeable. The retention is $1, and time is the database's.
const (
	liveSQL = `NOT response_is_dead(expires_at, created_at, $1::interval, now())`

	readResponseSQL  = `/* lockstep:read-response */ SELECT payload_json FROM response_metadata WHERE ` + liveSQL + ` AND id = $2`
	scanResponsesSQL = `/* lockstep:scan-responses */ SELECT id, payload_json FROM response_metadata WHERE ` + liveSQL + ` AND starts_with(id, $2)`

	// purgeResponsesSQL deletes up to $2 dead rows and announces them as a delta.
	purgeResponsesSQL = `/* lockstep:purge-responses */ CALL response_sweep($1::interval, $2::bigint, $3::text, $4::text)`
)

// maxOwnerBytes keeps the owner columns within what an index entry can hold.
const maxOwnerBytes = 1024

// responseColumns are the fields of a [ResponseMetadata] that have columns.
type responseColumns struct {
	Owner        string        `json:"owner"`
	OwnerReplica string        `json:"owner_replica"`
	TTL          time.Duration `json:"ttl"`
}

type responseTable struct{ retention time.Duration }

func (responseTable) describe(value json.RawMessage) (columns responseColumns, err error) {
	if err := json.Unmarshal(value, &columns); err != nil {
		return columns, fmt.Errorf("%w: the value is not response metadata: %w", names.ErrInvalid, err)
	}
	if columns.TTL != 0 && columns.TTL < time.Microsecond {
		return columns, fmt.Errorf("%w: TTL %v is neither zero nor at least a microsecond", names.ErrInvalid, columns.TTL)
	}
	if err := names.CheckText("owner", columns.Owner, maxOwnerBytes); err != nil {
		return columns, err
	}
	return columns, names.CheckText("owner replica", columns.OwnerReplica, maxOwnerBytes)
}

// responseArguments are what commitSQL needs for response_metadata. For the
// general table all are nil.
type responseArguments struct {
	retention        *time.Duration
	owners, replicas []string
	ttls             []time.Duration
}

func (t responseTable) commitArguments(upserted []*write) responseArguments {
	return responseArguments{
		retention: &t.retention,
		owners:    column(upserted, func(w *write) string { return w.columns.Owner }),
		replicas:  column(upserted, func(w *write) string { return w.columns.OwnerReplica }),
		ttls:      column(upserted, func(w *write) time.Duration { return w.columns.TTL }),
	}
}

func (t responseTable) read(batch *pgx.Batch, key string) *pgx.QueuedQuery {
	return batch.Queue(readResponseSQL, t.retention, key)
}

func (t responseTable) scan(batch *pgx.Batch, prefix string) *pgx.QueuedQuery {
	return batch.Queue(scanResponsesSQL, t.retention, prefix)
}

func (t responseTable) purge(batch *pgx.Batch, limit int64) *pgx.QueuedQuery {
	return batch.Queue(purgeResponsesSQL, t.retention, limit, ResponseFamily, syncstate.Subject(ResponseFamily))
}
