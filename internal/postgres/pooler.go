package postgres

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/checker/server"
)

// ErrNoPooler says that there is no pgbouncer to start.
var ErrNoPooler = errors.New("pgbouncer is neither in PATH nor in /usr/sbin")

// pgbouncer refuses a search path from its clients, so each schema has its own.
const poolerConfig = `[databases]
postgres = host=127.0.0.1 port=%[1]d connect_query='SET search_path = %[2]s, pg_catalog'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %[3]d
unix_socket_dir =
auth_type = md5
auth_file = pooler-users
pool_mode = transaction
; After a failed login, the default of 15 s would outlast most runs.
server_login_retry = 1
`

func findPooler() (string, error) {
	for _, name := range []string{"pgbouncer", "/usr/sbin/pgbouncer"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNoPooler
}

// OpenPooled makes a schema whose pool goes through a pgbouncer in transaction
// mode, as the manual describes. Its listeners connect directly.
func (s *Server) OpenPooled(ctx context.Context) (*Schema, error) {
	schema, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := schema.usePooler(ctx); err != nil {
		return nil, errors.Join(err, schema.Close())
	}
	return schema, nil
}

func (s *Schema) usePooler(ctx context.Context) error {
	in := s.server.local
	if in == nil {
		return errors.New("a pooler is started only in front of a throwaway server")
	}
	program, err := findPooler()
	if err != nil {
		return err
	}
	ports, err := server.FreePorts(1)
	if err != nil {
		return err
	}
	file := s.name + ".ini"
	err = errors.Join(
		in.writeFile(file, fmt.Sprintf(poolerConfig, s.config.ConnConfig.Port, s.name, ports[0])),
		in.writeFile("pooler-users", fmt.Sprintf("%q %q\n", "lockstep", in.password)),
	)
	if err != nil {
		return err
	}

	config := s.config.Copy()
	config.ConnConfig.Port = uint16(ports[0])
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	delete(config.ConnConfig.RuntimeParams, "search_path")
	s.pooler, err = server.Start(ctx, server.Command{
		Path: program, Args: []string{file}, Dir: in.dir, Env: []string{}, User: in.owner, Log: in.log,
		Ready: func(ctx context.Context) error {
			conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
			if err != nil {
				return err
			}
			return conn.Close(ctx)
		},
	})
	if err != nil {
		return err
	}
	s.server.mu.Lock()
	s.server.poolers[s.pooler] = true
	s.server.mu.Unlock()

	s.Pool.Close()
	s.Pool, err = pgxpool.NewWithConfig(ctx, config)
	return err
}

func (s *Schema) closePooler() error {
	if s.pooler == nil {
		return nil
	}
	s.server.mu.Lock()
	delete(s.server.poolers, s.pooler)
	s.server.mu.Unlock()
	return s.pooler.Close()
}
