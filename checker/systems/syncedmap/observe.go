package syncedmap

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/internal/postgres/backend"
	"github.com/lockstep/lockstep/model/tla"
)

// unknown stands for what the code does not show.
var unknown tla.Value

type status struct {
	phase     string
	writing   bool
	lastError error
}

func (p *process) status() status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return status{p.phase, p.writing, p.lastError}
}

// Observe reports the database, the gates, and what the public API returns.
func (d *driver) Observe() (tla.State, error) {
	var err error
	if d.stored == nil {
		if d.stored, err = d.observeDatabase(); err != nil {
			return nil, err
		}
	}
	state := maps.Clone(d.stored)
	each := func(observe func(*process) tla.Value) tla.Value {
		return over(d.replicas, func(name string) tla.Value { return observe(d.processes[name]) })
	}
	state["phase"] = each(func(p *process) tla.Value { return tla.String(p.status().phase) })
	state["listening"] = each(func(p *process) tla.Value { return tla.Bool(p.bus.Err() == nil) })
	state["inbox"] = each(func(p *process) tla.Value {
		_, waiting := p.currentListener().state()
		return tla.Seq(make([]tla.Value, waiting)...)
	})
	state["write"] = each(observeWrite)
	state["map"] = each(func(p *process) tla.Value {
		memory, mapErr := d.observeMap(p)
		err = errors.Join(err, mapErr)
		return memory
	})
	return state, err
}

func over(domain []tla.Value, at func(name string) tla.Value) tla.Value {
	pairs := make([]tla.Pair, len(domain))
	for i, key := range domain {
		pairs[i] = tla.Pair{Key: key, Value: at(key.Text())}
	}
	return tla.Function(pairs...)
}

// number returns which write made a value, and 0 for no value.
func number(value pgstore.ResponseMetadata) tla.Value {
	n, _ := strconv.Atoi(value.Status)
	return tla.Int(n)
}

var (
	noWrite      = tla.Record(map[string]tla.Value{"pending": tla.Bool(false)})
	pendingWrite = tla.Record(map[string]tla.Value{"pending": tla.Bool(true), "key": unknown, "value": unknown, "revision": unknown, "place": unknown})
)

func observeWrite(p *process) tla.Value {
	if p.status().writing {
		return pendingWrite
	}
	return noWrite
}

func (d *driver) observeMap(p *process) (tla.Value, error) {
	var snapshot map[string]pgstore.ResponseMetadata
	var applied int64
	if p.status().phase != "down" {
		snapshot, applied = p.cache.Snapshot(), p.cache.Revision()
		if err := d.checkViews(p, snapshot); err != nil {
			return unknown, err
		}
	}
	return tla.Record(map[string]tla.Value{
		"cache":   over(d.keys, func(key string) tla.Value { return number(snapshot[key]) }),
		"applied": tla.Int(applied),
		"hydrate": tla.String(p.hydrateState()),
		"ahead":   unknown, "held": unknown, "suspect": unknown, "snapshot": unknown,
	}), nil
}

// checkViews checks that every way to read the cache shows the same.
func (d *driver) checkViews(p *process, snapshot map[string]pgstore.ResponseMetadata) error {
	var listed []pgstore.ResponseMetadata
	for _, key := range d.keys {
		want, present := snapshot[key.Text()]
		if got, found := p.cache.Get(key.Text()); got != want || found != present || present && got.ID != key.Text() {
			return fmt.Errorf("Get(%v) returns %v, %v, but Snapshot has %v", key, got, found, snapshot)
		}
		if present {
			listed = append(listed, want)
		}
	}
	if got := p.cache.List(); !slices.Equal(got, listed) {
		return fmt.Errorf("the list is %v, but the model's keys have %v", got, listed)
	}
	if !p.mirrors(snapshot) {
		return fmt.Errorf("the events that OnApply was given do not add up to the cache, %v", snapshot)
	}
	return nil
}

func (d *driver) observeDatabase() (tla.State, error) {
	var revision int64
	err := pgdb.QueryRow(d.env.Context, d.db, backend.RevisionSQL, []any{pgstore.ResponseFamily}, &revision)
	if err != nil {
		return nil, err
	}
	rows, err := backend.Responses(d.env.Context, d.db)
	note := func(value tla.Value, valueErr error) tla.Value {
		err = errors.Join(err, valueErr)
		return value
	}
	state := tla.State{
		"now":      tla.Int(d.ticks.Load()),
		"revision": tla.Int(revision),
		"table":    over(d.keys, func(key string) tla.Value { return note(observeRow(rows[key])) }),
		"verdict":  over(d.replicas, func(name string) tla.Value { return note(d.observeVerdict(d.processes[name], rows)) }),
	}
	return state, err
}

func observeRow(row backend.Response) (tla.Value, error) {
	var value pgstore.ResponseMetadata
	if row.Payload != nil {
		if err := json.Unmarshal(row.Payload, &value); err != nil {
			return unknown, err
		}
	}
	if row.Owner != value.Owner || row.OwnerReplica != value.OwnerReplica {
		return unknown, fmt.Errorf("the owner columns are %q and %q for the payload %s", row.Owner, row.OwnerReplica, row.Payload)
	}
	ticks := func(t time.Time) tla.Value {
		if t.IsZero() {
			return tla.Int(0)
		}
		return tla.Int(t.Sub(backend.Epoch) / tick)
	}
	return tla.Record(map[string]tla.Value{"value": number(value), "created": ticks(row.Created), "expires": ticks(row.Expires)}), nil
}

// observeVerdict asks a replica's store what it would list and purge.
func (d *driver) observeVerdict(p *process, rows map[string]backend.Response) (tla.Value, error) {
	ctx := context.WithValue(d.env.Context, inspection{}, true)
	live, err := p.store.ListUnexpired(ctx)
	if err != nil {
		return unknown, err
	}
	var listed []tla.Value
	for _, key := range d.keys {
		var payload json.RawMessage
		if i := slices.IndexFunc(live, func(row pgstore.ResponseRow) bool { return row.ID == key.Text() }); i >= 0 {
			listed, payload = append(listed, key), live[i].PayloadJSON
		}
		read, err := p.store.Read(ctx, key.Text())
		if err != nil {
			return unknown, err
		}
		if stored := rows[key.Text()].Payload; !slices.Equal(read, payload) || payload != nil && !slices.Equal([]byte(payload), stored) {
			return unknown, fmt.Errorf("key %v holds %q, but is read as %q and listed as %q", key, stored, read, payload)
		}
	}
	purgeable, err := p.store.PurgeExpired(ctx)
	return tla.Record(map[string]tla.Value{"listed": tla.Set(listed...), "purgeable": tla.Int(purgeable)}), err
}
