package syncedmap

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/model/tla"
)

// conflictPause is longer than any pause of Update's between two attempts.
const conflictPause = 20 * time.Millisecond

// A recoveryDriver runs Recovery.tla on the general table.
type recoveryDriver struct {
	env      *checker.Env
	db       postgres.Database
	table    *pgstore.Store // ungated, for looking
	names    []tla.Value
	keys     []tla.Value
	replicas map[string]*replica

	writes    atomic.Int64
	slowClock bool
}

func driveRecovery(env *checker.Env, db postgres.Database) (checker.Driver, error) {
	d := &recoveryDriver{
		env:      env,
		db:       db,
		names:    env.Constants["Replicas"].Members(),
		keys:     env.Constants["Keys"].Members(),
		replicas: map[string]*replica{},
	}
	if err := d.reachInit(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *recoveryDriver) reachInit() (err error) {
	d.table, err = pgstore.New(d.env.Context, d.db, recoveryFamily, pgstore.Config{})
	if err != nil {
		return err
	}
	for _, name := range d.names {
		r, err := startReplica(d.env, name, d.db)
		if err != nil {
			return err
		}
		d.replicas[name.Text()] = r
		for _, at := range []point{scanRequest, scanReply} {
			d.env.Wait()
			if r.line.release(at, nil) != nil {
				return fmt.Errorf("replica %v does not hydrate at its start", name)
			}
		}
		d.env.Wait()
	}
	return d.exec(postgres.BackupSQL)
}

func (d *recoveryDriver) exec(sql string, args ...any) error {
	return pgdb.Exec(d.env.Context, d.db, sql, args...)
}

// Do takes one step, and lets the code run until it is held again.
func (d *recoveryDriver) Do(action tla.Action) error {
	if err := d.step(action); err != nil {
		return err
	}
	d.env.Wait()
	for name, r := range d.replicas {
		if err := errors.Join(r.call.Result(), r.line.collect()); err != nil {
			return fmt.Errorf("replica %s: %w", name, err)
		}
	}
	d.env.Wait()
	return nil
}

func (d *recoveryDriver) step(action tla.Action) error {
	r := d.replicas[action.Arg("r").Text()]
	for at, name := range releases {
		if name == action.Name {
			return r.line.release(at, nil)
		}
	}
	switch action.Name {
	case "Set", "Cut", "Create", "BeginUpdate":
		if r.call.Running() {
			return checker.Decline("%v is in a call", r.line.name)
		}
		return d.write(r, func() error { return d.beginWrite(r, action.Name, action.Arg("k").Text()) })
	case "Deliver":
		return r.line.release(deltaHandover, nil)
	case "TellLoss":
		return r.line.release(lossHandover, nil)
	case "EndUpdate":
		return d.write(r, func() error { return r.line.release(updateFunction, nil) })
	case "Reconcile":
		r.cache.Refresh()
		return nil
	case "Disconnect":
		return r.line.disconnect()
	case "Stall":
		r.stalled.Store(true)
		return nil
	case "Unstall":
		if !r.stalled.Swap(false) {
			return checker.Decline("%v is not stalled", r.line.name)
		}
		_ = r.line.release(hookCall, nil) // no event need be waiting
		return nil
	case "Backup":
		return d.exec(postgres.BackupSQL)
	case "Restore":
		return d.exec(postgres.RestoreSQL)
	case "RestoreToNewTables":
		d.slowClock = action.Arg("slow").Bool()
		return errors.Join(d.exec(postgres.NewTablesSQL), d.exec(postgres.RestoreSQL))
	case "Failover", "FailoverToSlowClock":
		d.slowClock = action.Name == "FailoverToSlowClock"
		for _, r := range d.replicas {
			_ = r.line.disconnect() // it may be down already
		}
		return errors.Join(d.exec(postgres.RestoreSQL), d.exec(postgres.ChangeServerSQL))
	}
	return checker.ErrUnknownAction
}

// write sets the database's clock for a step that may commit, and counts it if it does.
func (d *recoveryDriver) write(r *replica, begin func() error) error {
	clock := postgres.Epoch.Add(time.Duration(d.nextValue()) * time.Second)
	if d.slowClock {
		clock = time.Unix(0, 0)
	}
	if err := d.exec(postgres.SetClockSQL, clock); err != nil {
		return err
	}
	if err := begin(); err != nil {
		return err
	}
	time.Sleep(conflictPause)
	d.env.Wait()
	if r.line.holds(writeReply) {
		d.writes.Add(1)
	}
	return nil
}

func (d *recoveryDriver) nextValue() int { return int(d.writes.Load()) + 1 }

func (d *recoveryDriver) beginWrite(r *replica, action, key string) error {
	ctx, value := d.env.Context, d.nextValue()
	switch action {
	case "BeginUpdate":
		return r.call.Start(func() error { return r.update(key, d.nextValue) })
	case "Create":
		return r.call.Start(func() error { return except(r.cache.Create(ctx, key, value), syncstate.ErrExists) })
	case "Cut":
		d.writes.Add(1)
		r.cutNext.Store(true)
		return r.call.Start(func() error { return except(r.cache.Set(ctx, key, value), postgres.ErrInjected) })
	}
	return r.call.Start(func() error { return r.cache.Set(ctx, key, value) })
}

func except(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// Close ends every replica, and removes the run's data.
func (d *recoveryDriver) Close() error {
	for _, r := range d.replicas {
		r.close()
	}
	return d.db.Close()
}
