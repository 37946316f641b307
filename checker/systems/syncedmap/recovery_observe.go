package syncedmap

import (
	"encoding/json"
	"errors"

	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/internal/postgres/backend"
	"github.com/lockstep/lockstep/model/tla"
)

// Observe reports the database, the gates, and what the public API returns.
func (d *recoveryDriver) Observe() (tla.State, error) {
	rows := map[string]int{}
	var decodeErr error
	revision, err := d.table.Scan(d.env.Context, "", func(key string, data json.RawMessage) {
		var value int
		decodeErr = errors.Join(decodeErr, json.Unmarshal(data, &value))
		rows[key] = value
	})
	var locked bool
	lockErr := pgdb.QueryRow(d.env.Context, d.db, backend.LockedSQL, nil, &locked)

	each := func(observe func(*replica) tla.Value) tla.Value {
		return over(d.names, func(name string) tla.Value { return observe(d.replicas[name]) })
	}
	return tla.State{
		"store":     tla.Record(map[string]tla.Value{"rows": d.values(rows), "at": position(revision)}),
		"locked":    tla.Bool(locked),
		"listening": each(func(r *replica) tla.Value { return tla.Bool(r.bus.Err() == nil) }),
		"healthy":   each(func(r *replica) tla.Value { return tla.Bool(r.cache.Health() == nil) }),
		"waiting":   each(func(r *replica) tla.Value { return tla.Bool(r.waitsForHook()) }),
		"map":       each(d.observeMap),
		"told":      each(d.observeTold),
		"call":      each(observeCall),
	}, errors.Join(err, decodeErr, lockErr)
}

func (d *recoveryDriver) values(byKey map[string]int) tla.Value {
	return over(d.keys, func(key string) tla.Value { return tla.Int(byKey[key]) })
}

// position leaves out the stamp and the server, since only how they compare is the model's.
func position(revision int64) tla.Value {
	return tla.Record(map[string]tla.Value{"revision": tla.Int(revision), "stamp": unknown, "server": unknown})
}

func (d *recoveryDriver) observeMap(r *replica) tla.Value {
	return tla.Record(map[string]tla.Value{
		"cache":   d.values(r.cache.Snapshot()),
		"at":      position(r.cache.Revision()),
		"hydrate": tla.String(r.hydrateState()),
		"ahead":   unknown, "held": unknown, "wanted": unknown, "doubt": unknown,
		"repairing": unknown, "began": unknown, "passed": unknown, "snapshot": unknown,
	})
}

func (d *recoveryDriver) observeTold(r *replica) tla.Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	return d.values(r.told)
}

// waitsForHook reports whether a call that no gate holds has yet to return.
func (r *replica) waitsForHook() bool {
	return r.handingOver.Load() || r.calling.Load() && !r.holds(writeReply) && !r.holds(updateFunction)
}

func observeCall(r *replica) tla.Value {
	switch {
	case r.holds(writeReply):
		return tla.Record(map[string]tla.Value{
			"state": tla.String("committed"), "key": unknown, "value": unknown, "at": unknown, "known": unknown, "rewound": unknown,
		})
	case r.holds(updateFunction):
		r.mu.Lock()
		defer r.mu.Unlock()
		return tla.Record(map[string]tla.Value{"state": tla.String("deciding"), "key": unknown, "old": tla.Int(r.old)})
	}
	return tla.Record(map[string]tla.Value{"state": tla.String("none")})
}
