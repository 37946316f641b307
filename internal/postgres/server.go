package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/server"
)

// A Server is a real PostgreSQL server: a throwaway one, or the user's own.
type Server struct {
	dsn   string        // through the proxy, if there is one
	local *installation // nil for the user's own

	// These two are set only in a stress campaign.
	proxy  *server.Proxy
	cutter *Cutter

	mu      sync.Mutex
	poolers map[*server.Process]bool
	schemas map[string]bool // made and not yet dropped
}

// Start connects to the server at options.Address, or starts a throwaway one.
// With options.Stress that has fsync on, and is reached through a proxy.
func Start(ctx context.Context, options checker.ServerOptions) (*Server, error) {
	s := newServer(options)
	var err error
	if options.Address != "" {
		err = s.ping(ctx)
		if unparsed, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
			unparsed.ConnString = "--postgres" // pgx would quote it, and misses some passwords
		}
	} else {
		err = s.launch(ctx, options.Log, options.Stress)
		if err == nil && options.Stress {
			err = s.interpose()
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newServer(options checker.ServerOptions) *Server {
	return &Server{dsn: options.Address, schemas: map[string]bool{}, poolers: map[*server.Process]bool{}}
}

// DSN returns the server's connection string, password included.
func (s *Server) DSN() string { return s.dsn }

func (s *Server) launch(ctx context.Context, log io.Writer, durable bool) error {
	s.local = &installation{log: log, durable: durable}
	err := s.local.create(ctx)
	s.dsn = s.local.dsn()
	return err
}

func (s *Server) interpose() (err error) {
	if _, err := findPooler(); err != nil {
		return err
	}
	s.cutter = &Cutter{}
	s.proxy, err = server.NewProxy(fmt.Sprint("127.0.0.1:", s.local.port))
	if err != nil {
		return err
	}
	_, port, err := net.SplitHostPort(s.proxy.Addr())
	s.dsn += " port=" + port // the last setting counts
	return err
}

func (s *Server) ping(ctx context.Context) error { return s.exec(ctx, "SELECT") }

// exec runs statements on a connection of their own.
func (s *Server) exec(ctx context.Context, sql string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.dsn)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, sql, args...)
	return err
}

// Close stops a throwaway server, or removes our schemas from the user's own.
func (s *Server) Close() error {
	if s.local == nil {
		return s.dropSchemas()
	}
	var errs []error
	if s.proxy != nil {
		errs = append(errs, s.proxy.Close())
	}
	return errors.Join(append(errs, s.local.close())...)
}
