package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
)

const adminTimeout = 30 * time.Second

// The schema comes before pg_catalog in the search path, so its clocks are
// those that the library's statements call.
const createSchemaSQL = `
CREATE SCHEMA %[1]s;
CREATE TABLE %[1]s.clock AS SELECT NULL::timestamptz AS stopped_at, interval '0' AS started_later;
CREATE FUNCTION %[1]s.pg_postmaster_start_time() RETURNS timestamptz LANGUAGE sql STABLE
AS 'SELECT pg_catalog.pg_postmaster_start_time() + started_later FROM %[1]s.clock';
CREATE FUNCTION %[1]s.now() RETURNS timestamptz LANGUAGE sql STABLE
AS 'SELECT coalesce(stopped_at, pg_catalog.now()) FROM %[1]s.clock';
CREATE FUNCTION %[1]s.clock_timestamp() RETURNS timestamptz LANGUAGE sql
AS 'SELECT coalesce(stopped_at, pg_catalog.clock_timestamp()) FROM %[1]s.clock'`

// A Schema is a [Database] on a real server.
type Schema struct {
	// Pool is nil for a schema from [Server.OpenSerial].
	Pool *pgxpool.Pool

	server *Server
	name   string
	config *pgxpool.Config
	pooler *server.Process // nil unless from [Server.OpenPooled]

	mu        sync.Mutex
	conn      *pgx.Conn // stands in for the pool
	abandoned []*pgx.Conn
}

// Open makes a schema that is used through a pool of connections.
func (s *Server) Open(ctx context.Context) (*Schema, error) {
	schema, err := s.newSchema()
	if err != nil {
		return nil, err
	}
	if schema.Pool, err = schema.NewPool(ctx); err != nil {
		return nil, err
	}
	if _, err := schema.Pool.Exec(ctx, fmt.Sprintf(createSchemaSQL, schema.name)); err != nil {
		return nil, errors.Join(err, schema.Close())
	}
	return schema, nil
}

// OpenSerial makes a schema that runs one batch at a time and has no goroutines
// or timers, so that it works inside a synctest bubble.
func (s *Server) OpenSerial() (*Schema, error) {
	schema, err := s.newSchema()
	if err != nil {
		return nil, err
	}
	schema.config.ConnConfig.ConnectTimeout = 0 // a fake deadline would have passed for the network
	if schema.conn, err = pgx.ConnectConfig(context.Background(), schema.config.ConnConfig); err != nil {
		return nil, err
	}
	if _, err := schema.conn.Exec(context.Background(), fmt.Sprintf(createSchemaSQL, schema.name)); err != nil {
		return nil, errors.Join(err, schema.Close())
	}
	return schema, nil
}

func (s *Server) newSchema() (*Schema, error) {
	config, err := pgxpool.ParseConfig(s.dsn)
	if err != nil {
		return nil, err
	}
	name := "lockstep_" + strings.ToLower(rand.Text())
	config.MaxConns = 16
	if s.cutter != nil {
		config.ConnConfig.DialFunc = s.cutter.Dial
	}
	config.ConnConfig.RuntimeParams["search_path"] = name + ", pg_catalog"
	s.mu.Lock()
	defer s.mu.Unlock()
	s.schemas[name] = true
	return &Schema{server: s, name: name, config: config}, nil
}

// listenerNames returns the application names of our listeners' sessions.
func (s *Server) listenerNames() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.schemas))
}

func dropSQL(schema string) string { return "DROP SCHEMA IF EXISTS " + schema + " CASCADE" }

func (s *Server) dropSchemas() (err error) {
	for _, name := range s.listenerNames() {
		err = errors.Join(err, s.exec(context.Background(), dropSQL(name)))
	}
	return err
}

// NewPool returns another pool on the schema, which the caller closes.
func (s *Schema) NewPool(ctx context.Context) (*pgxpool.Pool, error) {
	return pgxpool.NewWithConfig(ctx, s.config.Copy())
}

// UseServerClock removes the clock that tests can stop, which costs a query at each reading.
func (s *Schema) UseServerClock(ctx context.Context) error {
	return pgdb.Exec(ctx, s, `DROP FUNCTION now(), clock_timestamp(), pg_postmaster_start_time()`)
}

// SendBatch runs a batch.
func (s *Schema) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	if s.Pool != nil {
		return s.Pool.SendBatch(ctx, batch)
	}
	if err := ctx.Err(); err != nil {
		return &results{err: err}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return &results{err: s.conn.SendBatch(context.Background(), batch).Close()}
}

// Dial opens a listener's connection.
func (s *Schema) Dial(ctx context.Context) (pgbus.Listener, error) {
	config := s.config.ConnConfig.Copy()
	config.RuntimeParams["application_name"] = s.name
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// Terminate ends a listener's session, and waits until it has gone.
func (s *Schema) Terminate(ctx context.Context, listener pgbus.Listener) error {
	const session = ` FROM pg_stat_activity WHERE pid = $1 AND application_name = $2`
	args := []any{listener.(*pgx.Conn).PgConn().PID(), s.name}
	// pg_terminate_backend can wait by itself only from PostgreSQL 14 on.
	err := pgdb.Exec(ctx, s, `SELECT pg_terminate_backend(pid)`+session, args...)
	for alive := true; alive && err == nil; time.Sleep(time.Millisecond) {
		err = pgdb.QueryRow(ctx, s, `SELECT count(*) > 0`+session, args, &alive)
	}
	return err
}

// Abandon sends a batch without its end, on a connection that then stays silent.
func (s *Schema) Abandon(batch *pgx.Batch) error {
	ctx := context.Background()
	conn, err := pgx.ConnectConfig(ctx, s.config.ConnConfig)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.abandoned = append(s.abandoned, conn)
	s.mu.Unlock()
	pipeline := conn.PgConn().StartPipeline(ctx)
	for _, query := range withoutCommit(batch) {
		var params pgx.ExtendedQueryBuilder
		if err := params.Build(conn.TypeMap(), nil, query.Arguments); err != nil {
			return err
		}
		pipeline.SendQueryParams(query.SQL, params.ParamValues, nil, params.ParamFormats, nil)
		pipeline.SendFlushRequest() // in place of Sync
		if err := pipeline.Flush(); err != nil {
			return err
		}
		result, err := pipeline.GetResults()
		if err != nil {
			return err
		}
		if _, err := result.(*pgconn.ResultReader).Close(); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the connections and drops the schema.
func (s *Schema) Close() (err error) {
	for _, conn := range s.abandoned {
		_ = conn.PgConn().Conn().Close() // the server then rolls back
	}
	if s.Pool != nil {
		s.Pool.Close()
		err = errors.Join(s.closePooler(), s.server.exec(context.Background(), dropSQL(s.name)))
	} else {
		_, err = s.conn.Exec(context.Background(), dropSQL(s.name))
		err = errors.Join(err, s.conn.Close(context.Background()))
	}
	if err == nil {
		s.server.mu.Lock()
		defer s.server.mu.Unlock()
		delete(s.server.schemas, s.name)
	}
	return err
}
