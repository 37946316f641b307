// Package pgdb is the database handle that the bus and the stores share, and
// the migrations that create their tables.
//
// Every statement starts with a comment such as /* lockstep:publish */, which
// names it in pg_stat_activity and in logs.
package pgdb

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A DB sends batches to a PostgreSQL primary, and is safe for concurrent use.
// A [pgxpool.Pool] is one.
type DB interface {
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// Errors for a handle that cannot be used.
var (
	ErrNilHandle     = errors.New("pgdb: the database handle is nil")
	ErrNotAPool      = errors.New("pgdb: the database handle is one connection, and a pool is needed")
	ErrNotPostgreSQL = errors.New("pgdb: the database is not PostgreSQL")
)

const (
	identifySQL  = `/* lockstep:identify */ SELECT version(), current_setting('server_encoding')`
	beginReadSQL = `/* lockstep:begin */ BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`
	commitSQL    = `/* lockstep:commit */ COMMIT`
)

// Prepare checks the handle and brings the tables up to date, in the first
// schema of the search path. Any number of replicas may call it at once.
func Prepare(ctx context.Context, db DB) error {
	if value := reflect.ValueOf(db); db == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return ErrNilHandle
	}
	switch db.(type) {
	case *pgx.Conn, *pgxpool.Conn, pgx.Tx:
		return ErrNotAPool
	}
	err := identify(ctx, db)
	if err == nil {
		err = migrate(ctx, db)
	}
	// These two codes say that a prepared statement is on another session.
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && (failure.Code == "42P05" || failure.Code == "26000") {
		return fmt.Errorf("%w; behind a transaction pooler, set default_query_exec_mode=exec and give the bus a direct connection", err)
	}
	return err
}

func identify(ctx context.Context, db DB) error {
	var version, encoding string
	if err := QueryRow(ctx, db, identifySQL, nil, &version, &encoding); err != nil {
		return fmt.Errorf("pgdb: identify the database: %w", err)
	}
	if !strings.HasPrefix(version, "PostgreSQL ") {
		return fmt.Errorf("%w: it says it is %q", ErrNotPostgreSQL, version)
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("pgdb: the database's encoding is %s, and keys need UTF8", encoding)
	}
	return nil
}

// Exec runs one statement.
func Exec(ctx context.Context, db DB, sql string, args ...any) error {
	var batch pgx.Batch
	batch.Queue(sql, args...)
	return db.SendBatch(ctx, &batch).Close()
}

// QueryRow runs one statement and scans its first row. It returns
// [pgx.ErrNoRows] if there is none.
func QueryRow(ctx context.Context, db DB, sql string, args []any, into ...any) error {
	var batch pgx.Batch
	ScanRow(batch.Queue(sql, args...), into...)
	return db.SendBatch(ctx, &batch).Close()
}

// ScanRow has a queued statement's first row scanned when its batch runs.
func ScanRow(query *pgx.QueuedQuery, into ...any) {
	query.QueryRow(func(row pgx.Row) error { return row.Scan(into...) })
}

// View runs the statements that fill queues against one snapshot.
func View(ctx context.Context, db DB, fill func(*pgx.Batch)) error {
	var batch pgx.Batch
	batch.Queue(beginReadSQL)
	fill(&batch)
	batch.Queue(commitSQL)
	return db.SendBatch(ctx, &batch).Close()
}
