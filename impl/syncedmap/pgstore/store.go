// Package pgstore keeps the families of package syncstate in PostgreSQL.
//
// Each family has a counter row. A write transaction advances it, changes the
// rows and publishes the delta through package pgbus. Such transactions commit
// one at a time, so concurrent writes share one. Each is one call of a procedure
// that commits by itself; see the migrations in package pgdb.
package pgstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/names"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

const (
	// A restore's new tables look empty in a snapshot from before its commit. LOCK
	// waits for a restore without taking the snapshot, as a SELECT would.
	awaitRestoreSQL = `/* lockstep:await-restore */ LOCK syncstate_revisions IN ACCESS SHARE MODE`
	positionSQL     = `/* lockstep:position */
SELECT coalesce(max(revision), 0), coalesce(max(stamp), 0), syncstate_source() FROM syncstate_revisions WHERE family = $1`
)

// Config tunes a store. Every field is optional.
type Config struct {
	// Timeout bounds each transaction but a scan. The default is 30 seconds.
	Timeout time.Duration
}

// A table has the statements for the rows of one family.
type table interface {
	// describe checks a value and returns what the table stores beside it.
	describe(value json.RawMessage) (responseColumns, error)
	// commitArguments returns the arguments of commitSQL that only this table has.
	commitArguments(upserted []*write) responseArguments
	read(batch *pgx.Batch, key string) *pgx.QueuedQuery
	scan(batch *pgx.Batch, prefix string) *pgx.QueuedQuery
}

// A Store is a [syncstate.StampedStore] for one family. It is safe for concurrent use;
// maps that share one also share their commits.
type Store struct {
	db      pgdb.DB
	family  string
	table   table
	timeout time.Duration
	queue   writeQueue
}

// New prepares the tables and returns the store of a family.
func New(ctx context.Context, db pgdb.DB, family string, config Config) (*Store, error) {
	if err := names.Check("family", family, syncstate.MaxFamilyBytes); err != nil {
		return nil, fmt.Errorf("pgstore: %w", err)
	}
	if family == ResponseFamily {
		return nil, fmt.Errorf("pgstore: %w: family %q belongs to NewResponseMetadata", names.ErrInvalid, family)
	}
	return open(ctx, db, family, entryTable{family}, config)
}

func open(ctx context.Context, db pgdb.DB, family string, rows table, config Config) (*Store, error) {
	if config.Timeout < 0 {
		return nil, errors.New("pgstore: Config.Timeout must not be negative")
	}
	if err := pgdb.Prepare(ctx, db); err != nil {
		return nil, err
	}
	return &Store{db: db, family: family, table: rows, timeout: cmp.Or(config.Timeout, 30*time.Second)}, nil
}

// Family returns the name of the store's family.
func (s *Store) Family() string { return s.family }

// Read returns the committed value of a key, or nil if it has none.
func (s *Store) Read(ctx context.Context, key string) (json.RawMessage, error) {
	if err := names.Check("key", key, syncstate.MaxKeyBytes); err != nil {
		return nil, fmt.Errorf("pgstore: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	var batch pgx.Batch
	var value []byte
	// A missing key must not fail the batch: pgx would then prepare it anew.
	s.table.read(&batch, key).Query(func(rows pgx.Rows) error {
		if rows.Next() {
			return rows.Scan(&value)
		}
		return nil
	})
	if err := s.db.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, s.failed("read", err)
	}
	return value, nil
}

// Scan visits the rows whose keys start with prefix, all as of the revision
// that it returns. A value is valid only during its visit.
func (s *Store) Scan(ctx context.Context, prefix string, visit func(key string, value json.RawMessage)) (int64, error) {
	at, err := s.Load(ctx, prefix, visit)
	return at.Revision, err
}

// Load is Scan, but returns the position of the last commit that it saw.
func (s *Store) Load(ctx context.Context, prefix string, visit func(key string, value json.RawMessage)) (syncstate.Position, error) {
	var at syncstate.Position
	err := pgdb.View(ctx, s.db, func(batch *pgx.Batch) {
		batch.Queue(awaitRestoreSQL)
		pgdb.ScanRow(batch.Queue(positionSQL, s.family), &at.Revision, &at.Stamp, &at.Server)
		s.table.scan(batch, prefix).Query(func(rows pgx.Rows) error {
			var key string
			var value pgtype.DriverBytes
			_, err := pgx.ForEachRow(rows, []any{&key, &value}, func() error {
				visit(key, json.RawMessage(value))
				return nil
			})
			return err
		})
	})
	if err != nil {
		return syncstate.Position{}, s.failed("scan", err)
	}
	return at, nil
}

// Probe publishes an empty message on subject by the route that deltas take.
func (s *Store) Probe(ctx context.Context, subject string) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return pgbus.Publish(ctx, s.db, subject, nil)
}

func (s *Store) failed(action string, err error) error {
	return fmt.Errorf("pgstore: %s %q: %w", action, s.family, err)
}
