package pgstore

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/names"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// In every statement that needs the retention, it is $1. Time is the database's.

// deadSQL is the only judge of a row's life, and is never NULL. A row's own
// expiry alone decides; retention covers the rows without one.
const deadSQL = `(expires_at IS NOT NULL AND expires_at <= now()
	OR expires_at IS NULL AND created_at <= now() - $1::interval)`

// Reads negate the one predicate, so each row is either listed or purgeable.
const (
	readResponseSQL  = `/* lockstep:read-response */ SELECT payload_json FROM response_metadata WHERE NOT ` + deadSQL + ` AND id = $2`
	scanResponsesSQL = `/* lockstep:scan-responses */ SELECT id, payload_json FROM response_metadata WHERE NOT ` + deadSQL + ` AND starts_with(id, $2)`
)

// upsertResponsesSQL restarts the retention of a row that has outlived it, as
// the write would otherwise be dead at once.
const upsertResponsesSQL = `/* lockstep:upsert-responses */
INSERT INTO response_metadata AS stored (id, payload_json, owner, owner_replica, expires_at, created_at)
SELECT id, payload_json, owner, owner_replica, now() + nullif(ttl, '0'), now()
FROM unnest($2::text[], $3::bytea[], $4::text[], $5::text[], $6::interval[]) AS given (id, payload_json, owner, owner_replica, ttl)
ON CONFLICT (id) DO UPDATE SET
	payload_json = excluded.payload_json, owner = excluded.owner, owner_replica = excluded.owner_replica,
	expires_at = excluded.expires_at,
	created_at = CASE WHEN stored.created_at <= now() - $1::interval THEN now() ELSE stored.created_at END`

const deleteResponsesSQL = `/* lockstep:delete-responses */ DELETE FROM response_metadata WHERE id = ANY($1)`

// purgeResponsesSQL deletes up to $2 dead rows and announces them as a delta.
const purgeResponsesSQL = `/* lockstep:purge-responses */
WITH gone AS (
	DELETE FROM response_metadata WHERE id IN (SELECT id FROM response_metadata WHERE ` + deadSQL + ` LIMIT $2) RETURNING id
), summary AS (
	SELECT count(*) AS purged, convert_to(string_agg(json_build_object('key', id)::text, ','), 'UTF8') AS changes FROM gone
), advanced AS (
	UPDATE syncstate_revisions SET revision = revision + purged FROM summary WHERE family = $3 AND purged > 0
	RETURNING pgbus_publish($4, ` + deltaHeadSQL + ` || changes || ']}')
)
SELECT purged FROM summary`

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

func (t responseTable) upsert(batch *pgx.Batch, writes []*write) {
	batch.Queue(upsertResponsesSQL, t.retention, column(writes, (*write).key), column(writes, (*write).value),
		column(writes, func(w *write) string { return w.columns.Owner }),
		column(writes, func(w *write) string { return w.columns.OwnerReplica }),
		column(writes, func(w *write) time.Duration { return w.columns.TTL }))
}

func (responseTable) delete(batch *pgx.Batch, keys []string) {
	batch.Queue(deleteResponsesSQL, keys)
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
