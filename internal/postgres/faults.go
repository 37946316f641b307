package postgres

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/lockstep/lockstep/checker"
)

// Faults that a workload must know by name.
const (
	// FaultRestore takes a dump. Healing it restores that under the running clients.
	FaultRestore = "restore"
	// FaultPromote makes a standby that then falls behind. Healing it kills the
	// primary and promotes the standby, at the same address.
	FaultPromote = "promote"
	// FaultCutWrite cuts a client off partway through a write. Injecting it waits
	// for that write, so the workload must make one meanwhile.
	FaultCutWrite = "cut-write"
	// FaultPooler kills the pgbouncer of each schema from [Server.OpenPooled].
	FaultPooler = "pgbouncer"
)

// Faults returns the faults of a stress campaign. On the user's own server it
// offers only to end sessions that we opened.
func (s *Server) Faults() map[string]checker.Fault {
	faults := map[string]checker.Fault{"terminate": s.terminateListeners}
	if in := s.local; in != nil {
		faults["pause"] = in.primary.Freeze
		faults["kill"] = func() (func() error, error) {
			in.primary.Kill()
			return in.restart, nil
		}
		faults["restart"] = func() (func() error, error) { return healed, in.restart() }
		faults[FaultRestore] = in.dump
		faults[FaultPromote] = in.makeStandby
	}
	if s.proxy != nil {
		faults["drop"] = s.proxy.Drop
		faults[FaultCutWrite] = func() (func() error, error) { return s.cutNextWrite(adminTimeout) }
		faults[FaultPooler] = s.killPoolers
	}
	return faults
}

func healed() error { return nil }

// insist repeats a step of a fault's until it succeeds.
func insist(step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*adminTimeout)
	defer cancel()
	return checker.Persist(ctx, adminTimeout, func() error { return step(ctx) })
}

// restart insists, as the server refuses to start until the last of its killed processes has gone.
func (in *installation) restart() error { return insist(in.primary.Restart) }

func (s *Server) terminateListeners() (func() error, error) {
	return healed, s.exec(context.Background(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = ANY($1)`, s.listenerNames())
}

func (in *installation) dump() (restore func() error, err error) {
	restore = func() error {
		// A restore can lose a deadlock with a client, and then changes nothing.
		return insist(func(ctx context.Context) error {
			return in.run(ctx, "pg_restore", "--clean", "--if-exists", "--single-transaction", "--dbname=postgres", "dump")
		})
	}
	return restore, in.run(context.Background(), "pg_dump", "--format=custom", "--no-sync", "--file=dump")
}

func (in *installation) makeStandby() (promote func() error, err error) {
	if err := in.run(context.Background(), "pg_basebackup", "--pgdata=standby", "--checkpoint=fast", "--no-sync", "--no-manifest"); err != nil {
		return nil, err
	}
	return in.promoteStandby, in.writeFile("standby/standby.signal", "")
}

// promoteStandby lets the clients find a read-only server first, as they may in a real failover.
func (in *installation) promoteStandby() error {
	in.primary.Kill()
	data := filepath.Join(in.dir, "data")
	if err := insist(func(context.Context) error { return os.RemoveAll(data) }); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(in.dir, "standby"), data); err != nil {
		return err
	}
	if err := in.restart(); err != nil {
		return err
	}
	return (&Server{dsn: in.dsn()}).exec(context.Background(), `DO $$ BEGIN ASSERT pg_promote(), 'the standby was not promoted'; END $$`)
}

// cutNextWrite cuts a client off partway through a write. Healing it fails if the
// server is then waiting for a client while it holds a write's locks.
func (s *Server) cutNextWrite(patience time.Duration) (func() error, error) {
	const syncMessageBytes = 5
	cut := s.cutter.CutNextWrite(func(length int) int {
		if rand.N(2) == 0 {
			return length - 1 - rand.N(syncMessageBytes) // the server has the whole statement
		}
		return rand.N(length)
	})
	select {
	case <-cut:
	case <-time.After(patience):
		s.cutter.Release()
		return nil, fmt.Errorf("no write came in %v, so none was cut", patience)
	}
	return func() error {
		defer s.cutter.Release()
		time.Sleep(100 * time.Millisecond) // the query below sees only a wait that is older
		return s.exec(context.Background(), `DO $$ BEGIN ASSERT NOT EXISTS (
			SELECT FROM pg_stat_activity WHERE wait_event = 'ClientRead' AND backend_xid IS NOT NULL AND query LIKE '/* lockstep:write */%'
			AND state_change < now() - interval '100 ms'
		), 'a client that was cut off holds the lock of its family'; END $$`)
	}, nil
}

func (s *Server) killPoolers() (func() error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var crashes []checker.Fault
	for pooler := range s.poolers {
		crashes = append(crashes, pooler.Crash)
	}
	return checker.Together(crashes...)()
}
