package syncedmap

import (
	"errors"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/model/tla"
)

// Observe reports the database, the gates, and what the public API returns.
func (d *recoveryDriver) Observe() (tla.State, error) {
	rows, revision, scanErr := postgres.Table[int](d.env.Context, d.table)
	var locked bool
	lockErr := pgdb.QueryRow(d.env.Context, d.db, postgres.LockedSQL, nil, &locked)
	state, err := checker.PerNode(d.names, d.observeReplica)
	if err := errors.Join(scanErr, lockErr, err); err != nil {
		return nil, err
	}
	state["store"] = tla.Record(tla.State{"rows": d.values(rows), "at": position(revision)})
	state["locked"] = tla.Bool(locked)
	return state, nil
}

// Held leaves out a replica that waits for its hook, which the model lets take few steps.
func (d *recoveryDriver) Held() (actions []tla.Action) {
	for _, name := range d.names {
		if r := d.replicas[name.Text()]; !r.waitsForHook() {
			actions = append(actions, r.line.held()...)
		}
	}
	return actions
}

func (d *recoveryDriver) observeReplica(name tla.Value) (tla.State, error) {
	r := d.replicas[name.Text()]
	row := tla.State{
		"listening": tla.Bool(r.bus.Err() == nil),
		"healthy":   tla.Bool(r.cache.Health() == nil),
		"waiting":   tla.Bool(r.waitsForHook()),
		"map":       d.observeMap(r),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	row["told"] = d.values(r.told)
	row["call"] = r.observeCall()
	return row, nil
}

func (d *recoveryDriver) values(byKey map[string]int) tla.Value {
	return checker.Over(d.keys, func(key tla.Value) tla.Value { return tla.Int(byKey[key.Text()]) })
}

// position leaves out the stamp and the server, since only how they compare is the model's.
func position(revision int64) tla.Value {
	return tla.Record(tla.State{"revision": tla.Int(revision), "stamp": unknown, "server": unknown})
}

func (d *recoveryDriver) observeMap(r *replica) tla.Value {
	return tla.Record(tla.State{
		"cache":   d.values(r.cache.Snapshot()),
		"at":      position(r.cache.Revision()),
		"hydrate": tla.String(r.line.hydrateState()),
		"ahead":   unknown, "held": unknown, "wanted": unknown, "doubt": unknown,
		"repairing": unknown, "began": unknown, "passed": unknown, "snapshot": unknown,
	})
}

// waitsForHook reports whether a call that no gate holds has yet to return.
func (r *replica) waitsForHook() bool {
	return r.handingOver.Load() || r.call.Running() && !r.line.holds(writeReply) && !r.line.holds(updateFunction)
}

// observeCall needs the lock.
func (r *replica) observeCall() tla.Value {
	switch {
	case r.line.holds(writeReply):
		return tla.Record(tla.State{
			"state": tla.String("committed"), "key": unknown, "value": unknown, "at": unknown, "known": unknown, "rewound": unknown,
		})
	case r.line.holds(updateFunction):
		return tla.Record(tla.State{"state": tla.String("deciding"), "key": unknown, "old": tla.Int(r.old)})
	}
	return tla.Record(tla.State{"state": tla.String("none")})
}
