package pgstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/retry"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
)

// ResponseFamily is the family that the response_metadata table holds.
const ResponseFamily = "responses.metadata"

// Defaults of a [ResponseConfig].
const (
	DefaultRetention   = 24 * time.Hour
	DefaultSweepPeriod = 5 * time.Minute
)

// purgeChunk bounds how long one purge transaction keeps writers waiting.
const purgeChunk = 1000

// ResponseMetadata is what every replica knows of a response.
type ResponseMetadata struct {
	ID           string `json:"id"`
	Owner        string `json:"owner,omitempty"`         // the user
	OwnerReplica string `json:"owner_replica,omitempty"` // where it is generated
	Status       string `json:"status,omitempty"`
	Output       string `json:"output,omitempty"`
	// TTL, if not zero, ends the row's life that long after each write, even
	// beyond the retention.
	TTL time.Duration `json:"ttl,omitempty"`
}

// A ResponseRow is a live row of the response_metadata table.
type ResponseRow struct {
	ID          string
	PayloadJSON json.RawMessage // the whole [ResponseMetadata]
}

// ResponseConfig tunes a [ResponseMetadataStore]. Every field is optional.
type ResponseConfig struct {
	Config
	// Retention is how long after its creation a row without a TTL lives. All
	// replicas must agree on it.
	Retention time.Duration
	// SweepPeriod is how often this replica purges dead rows.
	SweepPeriod time.Duration
	// Logger hears of failed sweeps. The default is [slog.Default].
	Logger *slog.Logger
}

// A ResponseMetadataStore is the store of [ResponseFamily]. Its rows expire:
// reads leave out the dead ones, and a sweeper deletes them.
type ResponseMetadataStore struct {
	*Store
	rows    responseTable
	stop    context.CancelFunc
	sweeper sync.WaitGroup
}

// NewResponseMetadata prepares the tables, and starts a sweeper that runs until
// Close. It refuses a nil handle and a database other than PostgreSQL.
func NewResponseMetadata(ctx context.Context, db pgdb.DB, config ResponseConfig) (*ResponseMetadataStore, error) {
	rows := responseTable{cmp.Or(config.Retention, DefaultRetention)}
	if rows.retention < time.Microsecond || config.SweepPeriod < 0 {
		return nil, errors.New("pgstore: ResponseConfig.Retention must be at least a microsecond, and SweepPeriod must not be negative")
	}
	store, err := open(ctx, db, ResponseFamily, rows, config.Config)
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.Background())
	s := &ResponseMetadataStore{Store: store, rows: rows, stop: stop}
	s.sweeper.Go(func() {
		retry.Every(life, cmp.Or(config.SweepPeriod, DefaultSweepPeriod), func() {
			if _, err := s.PurgeExpired(life); err != nil && life.Err() == nil {
				cmp.Or(config.Logger, slog.Default()).Warn("pgstore: a sweep failed", "error", err)
			}
		})
	})
	return s, nil
}

// Close stops the sweeper and waits for it. The database handle stays open.
func (s *ResponseMetadataStore) Close() {
	s.stop()
	s.sweeper.Wait()
}

// ListUnexpired returns the live rows, in no particular order.
func (s *ResponseMetadataStore) ListUnexpired(ctx context.Context) ([]ResponseRow, error) {
	var rows []ResponseRow
	_, err := s.Scan(ctx, "", func(id string, payload json.RawMessage) {
		rows = append(rows, ResponseRow{id, bytes.Clone(payload)})
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// PurgeExpired deletes the dead rows, announces that to every cache, and
// returns how many it is sure to have deleted.
func (s *ResponseMetadataStore) PurgeExpired(ctx context.Context) (int64, error) {
	var total int64
	for {
		purged, err := s.purgeSome(ctx)
		if err != nil {
			return total, s.failed("purge", err)
		}
		total += purged
		if purged < purgeChunk {
			return total, nil
		}
	}
}

func (s *ResponseMetadataStore) purgeSome(ctx context.Context) (purged int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	var batch pgx.Batch
	pgdb.ScanRow(s.rows.purge(&batch, purgeChunk), &purged)
	err = s.db.SendBatch(ctx, &batch).Close()
	return purged, err
}
