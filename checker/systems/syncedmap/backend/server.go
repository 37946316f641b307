package backend

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/server"
)

// ErrNotInstalled says that there is no server to start.
var ErrNotInstalled = errors.New("PostgreSQL's initdb and postgres are neither in PATH nor under /usr/lib/postgresql")

// A Server is a real PostgreSQL server: a throwaway one, or the user's own.
type Server struct {
	dsn     string          // through the proxy, if there is one
	process *server.Process // nil for the user's own, like the next two
	proxy   *server.Proxy
	dir     string

	mu      sync.Mutex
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
	} else if err = s.launch(ctx, options.Log, options.Stress); err == nil && options.Stress {
		err = s.interpose()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newServer(options checker.ServerOptions) *Server {
	return &Server{dsn: options.Address, schemas: map[string]bool{}}
}

// DSN returns the server's connection string, password included.
func (s *Server) DSN() string { return s.dsn }

func programs() (dir string, err error) {
	if initdb, err := exec.LookPath("initdb"); err == nil {
		resolved, err := filepath.EvalSymlinks(initdb)
		return filepath.Dir(resolved), err
	}
	found, _ := filepath.Glob("/usr/lib/postgresql/[1-9][0-9]/bin/initdb") // the pattern is well formed
	if len(found) == 0 {
		return "", ErrNotInstalled
	}
	return filepath.Dir(slices.Max(found)), nil
}

// account returns who runs the server, which refuses to run as root.
func account() (*server.User, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("PostgreSQL cannot run as root: %w", err)
	}
	uid, uidErr := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(nobody.Gid, 10, 32)
	return &server.User{UID: uint32(uid), GID: uint32(gid)}, errors.Join(uidErr, gidErr)
}

func (s *Server) launch(ctx context.Context, log io.Writer, durable bool) error {
	bin, err := programs()
	if err != nil {
		return err
	}
	owner, err := account()
	if err != nil {
		return err
	}
	password := rand.Text()
	if err := s.initialize(ctx, bin, owner, password); err != nil {
		return err
	}
	ports, err := server.FreePorts(1)
	if err != nil {
		return err
	}
	dsn := fmt.Sprintf("host=127.0.0.1 port=%d user=lockstep password=%s dbname=postgres sslmode=disable", ports[0], password)
	s.dsn = dsn
	s.process, err = server.Start(ctx, server.Command{
		Path: filepath.Join(bin, "postgres"),
		Args: []string{"-D", "data", "-p", strconv.Itoa(ports[0]), "-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=",
			"-c", "fsync=" + strconv.FormatBool(durable), "-c", "dynamic_shared_memory_type=mmap"},
		Dir: s.dir, Env: []string{}, User: owner, Log: log,
		Ready: (&Server{dsn: dsn}).ping,
		Stop:  os.Interrupt,
	})
	return err
}

func (s *Server) initialize(ctx context.Context, bin string, owner *server.User, password string) (err error) {
	// The folder is our own, since the server's user must be able to reach it.
	if s.dir, err = os.MkdirTemp("", "lockstep-postgres-"); err != nil {
		return err
	}
	passwordFile := filepath.Join(s.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return err
	}
	if owner != nil {
		uid, gid := int(owner.UID), int(owner.GID)
		if err := errors.Join(os.Chown(s.dir, uid, gid), os.Chown(passwordFile, uid, gid)); err != nil {
			return err
		}
	}
	// The password is random, so md5 is enough, and it makes connecting quicker.
	initdb := exec.CommandContext(ctx, filepath.Join(bin, "initdb"), "--pgdata=data", "--username=lockstep",
		"--auth=md5", "--pwfile=password", "--encoding=UTF8", "--locale=C", "--no-sync")
	initdb.Dir, initdb.Env, initdb.SysProcAttr = s.dir, []string{}, runAs(owner)
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (s *Server) interpose() error {
	config, err := pgx.ParseConfig(s.dsn)
	if err != nil {
		return err
	}
	if s.proxy, err = server.NewProxy(net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))); err != nil {
		return err
	}
	_, port, err := net.SplitHostPort(s.proxy.Addr())
	s.dsn += " port=" + port // the last setting counts
	return err
}

func (s *Server) ping(ctx context.Context) error { return s.exec(ctx, "SELECT") }

// exec runs statements on a connection of their own.
func (s *Server) exec(ctx context.Context, sql string, args ...any) error {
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
	if s.dir == "" {
		return s.dropSchemas()
	}
	var errs []error
	if s.proxy != nil {
		errs = append(errs, s.proxy.Close())
	}
	if s.process != nil {
		errs = append(errs, s.process.Close())
	}
	return errors.Join(append(errs, os.RemoveAll(s.dir))...)
}

// Faults returns the faults of a stress campaign. On the user's own server it
// offers only to end sessions that we opened.
func (s *Server) Faults() map[string]checker.Fault {
	faults := map[string]checker.Fault{"terminate": s.terminateListeners}
	if s.process != nil {
		faults["pause"] = s.process.Freeze
		faults["kill"] = func() (func() error, error) {
			s.process.Kill()
			return s.restart, nil
		}
		faults["restart"] = func() (func() error, error) { return healed, s.restart() }
	}
	if s.proxy != nil {
		faults["drop"] = s.proxy.Drop
	}
	return faults
}

func healed() error { return nil }

// restart tries for a while, as the server refuses to start until the last of
// its killed processes has gone.
func (s *Server) restart() (err error) {
	for range 50 {
		if err = s.process.Restart(context.Background()); err == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

func (s *Server) terminateListeners() (func() error, error) {
	ctx, cancel := context.WithTimeout(context.Background(), adminTimeout)
	defer cancel()
	return healed, s.exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ANY($1)`, s.listenerNames())
}
