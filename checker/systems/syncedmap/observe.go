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

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/model/tla"
)

// unknown stands for what the code does not show.
var unknown tla.Value

// Observe reports the database, the gates, and what the public API returns.
func (d *driver) Observe() (_ tla.State, err error) {
	if d.stored == nil {
		d.stored, err = d.observeDatabase()
		if err != nil {
			return nil, err
		}
	}
	state, err := checker.PerNode(d.replicas, d.observeProcess)
	if err != nil {
		return nil, err
	}
	maps.Copy(state, d.stored)
	return state, nil
}

func (d *driver) Held() (actions []tla.Action) {
	for _, name := range d.replicas {
		actions = append(actions, d.processes[name.Text()].line.held()...)
	}
	return actions
}

func (d *driver) observeProcess(name tla.Value) (tla.State, error) {
	p := d.processes[name.Text()]
	write := noWrite
	if p.writing.Running() {
		write = pendingWrite
	}
	_, waiting := p.line.listener.Load().state()
	memory, err := d.observeMap(p)
	return tla.State{
		"phase":     tla.String(p.phase()),
		"listening": tla.Bool(p.bus.Err() == nil),
		"inbox":     tla.Seq(make([]tla.Value, waiting)...),
		"write":     write,
		"map":       memory,
	}, err
}

// number returns which write made a value, and 0 for no value.
func number(value pgstore.ResponseMetadata) tla.Value {
	n, _ := strconv.Atoi(value.Status)
	return tla.Int(n)
}

var (
	noWrite      = tla.Record(tla.State{"pending": tla.Bool(false)})
	pendingWrite = tla.Record(tla.State{"pending": tla.Bool(true), "key": unknown, "value": unknown, "revision": unknown, "place": unknown})
)

func (d *driver) observeMap(p *process) (tla.Value, error) {
	var snapshot map[string]pgstore.ResponseMetadata
	var applied int64
	if !p.down {
		snapshot, applied = p.cache.Snapshot(), p.cache.Revision()
		if err := d.checkViews(p, snapshot); err != nil {
			return unknown, err
		}
	}
	return tla.Record(tla.State{
		"cache":   checker.Over(d.keys, func(key tla.Value) tla.Value { return number(snapshot[key.Text()]) }),
		"applied": tla.Int(applied),
		"hydrate": tla.String(p.line.hydrateState()),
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
	err := pgdb.QueryRow(d.env.Context, d.db, postgres.RevisionSQL, []any{pgstore.ResponseFamily}, &revision)
	if err != nil {
		return nil, err
	}
	rows, err := postgres.Responses(d.env.Context, d.db)
	note := func(value tla.Value, valueErr error) tla.Value {
		err = errors.Join(err, valueErr)
		return value
	}
	state := tla.State{
		"now":      tla.Int(d.ticks.Load()),
		"revision": tla.Int(revision),
		"table":    checker.Over(d.keys, func(key tla.Value) tla.Value { return note(observeRow(rows[key.Text()])) }),
		"verdict":  checker.Over(d.replicas, func(r tla.Value) tla.Value { return note(d.observeVerdict(d.processes[r.Text()], rows)) }),
	}
	return state, err
}

func observeRow(row postgres.Response) (tla.Value, error) {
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
		return tla.Int(t.Sub(postgres.Epoch) / tick)
	}
	return tla.Record(tla.State{"value": number(value), "created": ticks(row.Created), "expires": ticks(row.Expires)}), nil
}

// observeVerdict asks a replica's store what it would list and purge.
func (d *driver) observeVerdict(p *process, rows map[string]postgres.Response) (tla.Value, error) {
	ctx := context.WithValue(d.env.Context, inspection{}, true)
	live, err := p.store.ListUnexpired(ctx)
	if err != nil {
		return unknown, err
	}
	var listed []tla.Value
	for _, key := range d.keys {
		row, found := lists.Find(live, func(row pgstore.ResponseRow) bool { return row.ID == key.Text() })
		if found {
			listed = append(listed, key)
		}
		payload := row.PayloadJSON
		read, err := p.store.Read(ctx, key.Text())
		if err != nil {
			return unknown, err
		}
		if stored := rows[key.Text()].Payload; !slices.Equal(read, payload) || payload != nil && !slices.Equal([]byte(payload), stored) {
			return unknown, fmt.Errorf("key %v holds %q, but is read as %q and listed as %q", key, stored, read, payload)
		}
	}
	purgeable, err := p.store.PurgeExpired(ctx)
	return tla.Record(tla.State{"listed": tla.Set(listed...), "purgeable": tla.Int(purgeable)}), err
}
