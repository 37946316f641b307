package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/checker/server"
	"github.com/lockstep/lockstep/internal/freeport"
)

// ErrNotInstalled says that there is no server to start.
var ErrNotInstalled = errors.New("PostgreSQL's initdb and postgres are neither in PATH nor under /usr/lib/postgresql")

// An installation is a throwaway server's folder, account and process.
type installation struct {
	log     io.Writer
	durable bool

	bin, dir string
	owner    *server.User
	port     int
	password string
	primary  *server.Process
}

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

func (in *installation) create(ctx context.Context) (err error) {
	in.bin, err = programs()
	if err != nil {
		return err
	}
	in.owner, err = account()
	if err != nil {
		return err
	}
	// The folder is our own, since the server's user must be able to reach it.
	in.dir, err = os.MkdirTemp("", "lockstep-postgres-")
	if err != nil {
		return err
	}
	in.password = rand.Text()
	if err := errors.Join(in.giveToOwner(in.dir), in.writeFile("password", in.password)); err != nil {
		return err
	}
	// The password is random, so md5 is enough, and it makes connecting quicker.
	err = in.run(ctx, "initdb", "--pgdata=data", "--username=lockstep",
		"--auth=md5", "--pwfile=password", "--encoding=UTF8", "--locale=C", "--no-sync")
	if err != nil {
		return err
	}
	return freeport.Retry(func() error {
		ports, err := server.FreePorts(1)
		if err != nil {
			return err
		}
		in.port = ports[0]
		return in.start(ctx)
	})
}

func (in *installation) dsn() string {
	return fmt.Sprintf("host=127.0.0.1 port=%d user=lockstep password=%s dbname=postgres sslmode=disable", in.port, in.password)
}

func (in *installation) start(ctx context.Context) error {
	process, err := server.Start(ctx, server.Command{
		Path: filepath.Join(in.bin, "postgres"),
		Args: []string{"-D", "data", "-p", strconv.Itoa(in.port), "-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories=",
			"-c", "fsync=" + strconv.FormatBool(in.durable), "-c", "dynamic_shared_memory_type=mmap"},
		Dir: in.dir, Env: []string{}, User: in.owner, Log: in.log,
		Ready: (&Server{dsn: in.dsn()}).ping,
		Stop:  os.Interrupt,
	})
	in.primary = process
	return err
}

// run runs one of PostgreSQL's programs in the folder. A client reaches this server.
func (in *installation) run(ctx context.Context, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*adminTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(in.bin, program), args...)
	cmd.Dir = in.dir
	cmd.SysProcAttr = runAs(in.owner)
	cmd.Env = []string{}
	if in.port != 0 {
		cmd.Env = []string{"PGHOST=127.0.0.1", "PGPORT=" + strconv.Itoa(in.port), "PGUSER=lockstep", "PGPASSWORD=" + in.password, "PGDATABASE=postgres"}
	}
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func (in *installation) writeFile(name, text string) error {
	path := filepath.Join(in.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return err
	}
	return in.giveToOwner(path)
}

func (in *installation) giveToOwner(path string) error {
	if in.owner == nil {
		return nil
	}
	return os.Chown(path, int(in.owner.UID), int(in.owner.GID))
}

func (in *installation) close() (err error) {
	if in.primary != nil {
		err = in.primary.Close()
	}
	return errors.Join(err, os.RemoveAll(in.dir))
}
