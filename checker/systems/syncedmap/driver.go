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
	"github.com/lockstep/lockstep/internal/postgres/backend"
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
	db        backend.Database
	retention time.Duration
	replicas  []tla.Value
	keys      []tla.Value
	processes map[string]*process // the latest of each replica
	ticks     atomic.Int64
	writes    int
	stored    tla.State // the last look at the database; nil after a step that may change it
}

func driveSyncedMap(env *checker.Env, db backend.Database) (checker.Driver, error) {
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

func (d *driver) clock() time.Time { return backend.Epoch.Add(time.Duration(d.ticks.Load()) * tick) }

func (d *driver) setClock() error {
	return pgdb.Exec(d.env.Context, d.db, backend.SetClockSQL, d.clock())
}

// Do takes one step, and lets the code run until it needs the database again.
func (d *driver) Do(action tla.Action) error {
	if err := d.step(action); err != nil {
		return err
	}
	d.env.Wait()
	for _, p := range d.processes {
		if err := p.collect(); err != nil {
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
		return d.restart(replica)
	case "Set", "Delete", "FailSet":
		return d.write(p, action)
	case "Ack":
		return d.answerWrite(p, nil)
	case "LoseAck":
		return d.answerWrite(p, backend.ErrInjected)
	case "Deliver", "Lose":
		return p.currentListener().release(action.Name == "Deliver")
	case "Query":
		return p.gate.Release(checker.Is(scanRequest), nil)
	case "Install":
		return d.answerScan(p, checker.Is(scanReply), nil)
	case "FailHydrate":
		return d.answerScan(p, func(at point) bool { return at == scanRequest || at == scanReply }, backend.ErrInjected)
	case "Disconnect":
		return p.disconnect()
	case "Reconnect":
		return p.gate.Release(checker.Is(redial), nil)
	case "Reconcile", "Sweep":
		return d.maintain(p, action.Name)
	case "Crash":
		if p.status().phase == "down" {
			return checker.ErrDeclined
		}
		p.exit()
		return nil
	}
	return checker.ErrUnknownAction
}

func (d *driver) restart(replica tla.Value) error {
	if p := d.processes[replica.Text()]; p != nil && p.status().phase != "down" {
		return checker.ErrDeclined
	}
	var skew time.Duration
	if d.env.Constants["FastClocks"].Has(replica) {
		skew = tick
	}
	p, err := d.start(skew)
	if err == nil {
		d.processes[replica.Text()] = p
	}
	return err
}

func (d *driver) write(p *process, action tla.Action) error {
	if status := p.status(); status.phase != "up" || status.writing {
		return checker.ErrDeclined
	}
	d.stored = nil
	d.writes++
	key, refused := action.Arg("k").Text(), action.Name == "FailSet"
	value := pgstore.ResponseMetadata{ID: key, Owner: "user of " + key, OwnerReplica: action.Arg("r").Text(), Status: strconv.Itoa(d.writes)}
	if action.Name == "Set" {
		value.TTL = time.Duration(action.Arg("ttl").Int()) * tick
	}
	p.locked(func() { p.writing, p.refuse = true, refused })
	p.calls.Go(func() {
		var err error
		if action.Name == "Delete" {
			err = p.cache.Delete(d.env.Context, key)
		} else {
			err = p.cache.Set(d.env.Context, key, value)
		}
		p.locked(func() { p.writing, p.lastError = false, err })
	})
	if refused {
		return d.checkReturn(p, "Set", backend.ErrInjected)
	}
	return nil
}

func (d *driver) answerWrite(p *process, verdict error) error {
	if err := p.gate.Release(checker.Is(writeReply), verdict); err != nil {
		return err
	}
	return d.checkReturn(p, "the write", verdict)
}

// checkReturn checks that a call gave its caller the database's verdict.
func (d *driver) checkReturn(p *process, call string, verdict error) error {
	d.env.Wait()
	if got := p.status().lastError; !errors.Is(got, verdict) {
		return fmt.Errorf("the database answered %v, but %s returned %v", verdict, call, got) //nolint:errorlint // both are only quoted
	}
	return nil
}

func (d *driver) answerScan(p *process, match func(point) bool, verdict error) error {
	first := p.status().phase == "starting"
	if err := p.gate.Release(match, verdict); err != nil {
		return err
	}
	d.env.Wait()
	if first && p.status().lastError != nil {
		defer p.exit()
		return d.checkReturn(p, "Start", verdict)
	}
	if verdict != nil {
		time.Sleep(retryPause)
	}
	return nil
}

func (d *driver) maintain(p *process, action string) error {
	if p.status().phase != "up" {
		return checker.ErrDeclined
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
