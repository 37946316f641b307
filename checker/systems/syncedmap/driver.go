package syncedmap

import (
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/model/tla"
)

const (
	// tick is how far the spec's Tick moves the database's clock.
	tick = time.Hour
	// retryPause is longer than any pause of the library's between two attempts.
	retryPause = 5 * time.Second
)

// A driver runs SyncedMap.tla on the response metadata store, whose rows expire.
type driver struct {
	env       *checker.Env
	db        postgres.Database
	retention time.Duration
	replicas  []tla.Value
	keys      []tla.Value
	processes map[string]*process // the latest of each replica
	ticks     atomic.Int64
	writes    int
	stored    tla.State // the last look at the database; nil after a step that may change it
}

func driveSyncedMap(env *checker.Env, db postgres.Database) (checker.Driver, error) {
	d := &driver{
		env:       env,
		db:        db,
		retention: time.Duration(env.Constants["RetentionTicks"].Int()) * tick,
		replicas:  env.Constants["Replicas"].Members(),
		keys:      env.Constants["Keys"].Members(),
		processes: map[string]*process{},
	}
	if err := d.reachInit(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *driver) reachInit() error {
	if err := d.setClock(); err != nil {
		return err
	}
	for _, replica := range d.replicas {
		for _, name := range []string{"Start", "Query", "Install"} {
			if err := d.Do(tla.Action{Name: name, Args: []tla.Arg{{Name: "r", Value: replica}}}); err != nil {
				return fmt.Errorf("starting replica %v, at %s: %v", replica, name, err) //nolint:errorlint // no step was declined
			}
		}
	}
	return nil
}

func (d *driver) clock() time.Time { return postgres.Epoch.Add(time.Duration(d.ticks.Load()) * tick) }

func (d *driver) setClock() error {
	return pgdb.Exec(d.env.Context, d.db, postgres.SetClockSQL, d.clock())
}

// Do takes one step, and lets the code run until it needs the database again.
func (d *driver) Do(action tla.Action) error {
	if err := d.step(action); err != nil {
		return err
	}
	d.env.Wait()
	for _, p := range d.processes {
		if err := p.line.collect(); err != nil {
			return err
		}
	}
	d.env.Wait()
	return nil
}

func (d *driver) step(action tla.Action) error {
	replica := action.Arg("r")
	p := d.processes[replica.Text()]
	switch action.Name {
	case "Tick":
		d.stored = nil
		d.ticks.Add(1)
		return d.setClock()
	case "Start":
		return d.start(replica)
	case "Set", "Delete", "FailSet":
		return d.write(p, action)
	case "Ack":
		return d.answerWrite(p, nil)
	case "LoseAck":
		return d.answerWrite(p, postgres.ErrInjected)
	case "Deliver", "Lose":
		return p.line.listener.Load().release(action.Name == "Deliver")
	case "Query":
		return p.line.release(scanRequest, nil)
	case "Install":
		return d.answerScan(p, checker.Is(scanReply), nil)
	case "FailHydrate":
		return d.answerScan(p, func(at point) bool { return at == scanRequest || at == scanReply }, postgres.ErrInjected)
	case "Disconnect":
		return p.line.disconnect()
	case "Reconnect":
		return p.line.release(redial, nil)
	case "Reconcile", "Sweep":
		return d.maintain(p, action.Name)
	case "Crash":
		if p.down {
			return checker.Decline("%v is down", replica)
		}
		p.exit()
		return nil
	}
	return checker.ErrUnknownAction
}

func (d *driver) write(p *process, action tla.Action) error {
	if p.phase() != "up" || p.writing.Running() {
		return checker.Decline("%v is not up, or is writing", p.line.name)
	}
	d.stored = nil
	d.writes++
	key := action.Arg("k").Text()
	value := pgstore.ResponseMetadata{ID: key, Owner: "user of " + key, OwnerReplica: p.line.name.Text(), Status: strconv.Itoa(d.writes)}
	if action.Name == "Set" {
		value.TTL = time.Duration(action.Arg("ttl").Int()) * tick
	}
	p.refuse.Store(action.Name == "FailSet")
	err := p.writing.Start(func() error {
		if action.Name == "Delete" {
			return p.cache.Delete(d.env.Context, key)
		}
		return p.cache.Set(d.env.Context, key, value)
	})
	if action.Name == "FailSet" {
		return d.checkReturn(&p.writing, "Set", postgres.ErrInjected)
	}
	return err
}

func (d *driver) answerWrite(p *process, verdict error) error {
	if err := p.line.release(writeReply, verdict); err != nil {
		return err
	}
	return d.checkReturn(&p.writing, "the write", verdict)
}

// checkReturn checks that a call gave its caller the database's verdict.
func (d *driver) checkReturn(call *checker.Call[error], name string, verdict error) error {
	d.env.Wait()
	if got := call.Result(); !errors.Is(got, verdict) {
		return fmt.Errorf("the database answered %v, but %s returned %v", verdict, name, got) //nolint:errorlint // both are only quoted
	}
	return nil
}

func (d *driver) answerScan(p *process, match func(point) bool, verdict error) error {
	first := p.starting.Running()
	if err := p.line.gate.Release(match, verdict); err != nil {
		return err
	}
	d.env.Wait()
	if first && p.starting.Result() != nil {
		defer p.exit()
		return d.checkReturn(&p.starting, "Start", verdict)
	}
	if verdict != nil {
		time.Sleep(retryPause)
	}
	return nil
}

func (d *driver) maintain(p *process, action string) error {
	if p.phase() != "up" {
		return checker.Decline("%v is %s", p.line.name, p.phase())
	}
	if action == "Reconcile" {
		p.cache.Refresh()
		return nil
	}
	d.stored = nil
	_, err := p.store.PurgeExpired(d.env.Context)
	return err
}

// Close ends every process, and removes the run's data.
func (d *driver) Close() error {
	for _, p := range d.processes {
		p.exit()
	}
	return d.db.Close()
}
