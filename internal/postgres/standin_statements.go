package postgres

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

const (
	notificationLimit = 8000
	base64LineLength  = 76 // PostgreSQL's encode breaks lines
)

// run does what the statement of that name does on PostgreSQL.
func (tx *transaction) run(sql string, args []any) []row {
	text := func(i int) string { return args[i].(string) }
	duration := func(i int) time.Duration { return args[i].(time.Duration) }
	switch name := Name(sql); name {
	case "identify":
		return []row{{tx.Version, tx.Encoding}}
	case "server":
		return []row{{tx.server}}
	case "begin":
		tx.open, tx.snapshot = true, strings.Contains(sql, "REPEATABLE READ")
	case "commit":
		tx.open = false
	case "rollback":
		tx.rollback()
	case "migrate":
		tx.migrate(sql)
	case "change-server":
		tx.server++
		tx.source++
	case "new-tables":
		clear(tx.counters)
		clear(tx.entries)
		tx.source++
	case "set-clock":
		tx.stopped = args[0].(time.Time)

	case "notify":
		tx.notify(text(0))
	case "publish":
		tx.publish(text(0), args[1].([]byte))
	case "read-spill":
		if spilled, found := tx.spill[args[0].(int64)]; found {
			return []row{{spilled.payload}}
		}
	case "purge-spill":
		for id, spilled := range tx.spill {
			if !spilled.created.After(tx.now.Add(-duration(0))) {
				put(tx, tx.spill, id, nil)
			}
		}
	case "count-spill":
		return []row{{int64(len(tx.spill))}}

	case "await-restore":
	case "revision":
		return []row{{tx.counters[text(0)].Revision}}
	case "position":
		return []row{{tx.counters[text(0)].Revision, tx.counters[text(0)].Stamp, tx.source}}
	case "lock":
		tx.lock(text(0))
	case "locked":
		return []row{{len(tx.stuck) > 0}}
	case "write":
		at, conflicts := tx.write(readWrite(args))
		tx.endCall(sql)
		return []row{{at.Revision, at.Stamp, conflicts, at.Server}}

	case "rewind":
		put(tx, tx.counters, text(0), &syncstate.Position{Revision: args[1].(int64), Stamp: tx.counters[text(0)].Stamp})
	case "backup":
		tx.savedCounters, tx.savedEntries = maps.Clone(tx.counters), maps.Clone(tx.entries)
	case "restore":
		tx.counters, tx.entries = maps.Clone(tx.savedCounters), maps.Clone(tx.savedEntries)
	case "plant":
		put(tx, tx.entries, entryKey{text(0), text(1)}, new(args[2].([]byte)))
	case "read-entry":
		if payload, found := tx.entries[entryKey{text(0), text(1)}]; found {
			return []row{{payload}}
		}
	case "scan-entries":
		return tx.scanEntries(text(0), text(1))

	case "read-response":
		if response, found := tx.responses[text(1)]; found && !tx.dead(response, duration(0)) {
			return []row{{response.Payload}}
		}
	case "scan-responses":
		return tx.scanResponses(duration(0), text(1))
	case "purge-responses":
		purged := tx.purgeResponses(duration(0), args[1].(int64), text(2), text(3))
		tx.endCall(sql)
		return []row{{purged}}
	case "dump-responses":
		var rows []row
		for id, r := range tx.responses {
			rows = append(rows, row{id, r.Payload, r.Owner, r.OwnerReplica, r.Created, r.Expires})
		}
		return rows
	default:
		fail("0A000", "the stand-in does not know the statement %.80q", sql)
	}
	return nil
}

func (tx *transaction) migrate(sql string) {
	if sql == tx.schema {
		return
	}
	for i, step := range strings.Split(sql, "EXECUTE $migration$")[1:] {
		if !strings.Contains(step, fmt.Sprintf("lockstep_migrations VALUES (%d)", i+1)) {
			fail("P0001", "migration %d records another version, so a later start would repeat or refuse it", i+1)
		}
	}
	tx.schema = sql
}

func (tx *transaction) notify(payload string) {
	if len(payload) >= notificationLimit {
		fail("22023", "payload string too long")
	}
	if !slices.Contains(tx.notifications, payload) {
		tx.notifications = append(tx.notifications, payload)
	}
}

func (tx *transaction) publish(subject string, message []byte) {
	tx.needTable("pgbus_spill")
	var lines [][]byte
	if len(message) < notificationLimit {
		lines = slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, message), base64LineLength))
		if len(message) > 0 && len(message)%(base64LineLength/4*3) == 0 {
			lines = append(lines, nil)
		}
		if inline := "1:inline:" + string(bytes.Join(lines, []byte("\n"))) + ":" + subject; len(inline) < notificationLimit {
			tx.notify(inline)
			return
		}
	}
	id := int64(rand.Uint64())
	put(tx, tx.spill, id, &spillRow{bytes.Clone(message), tx.now})
	tx.notify(fmt.Sprintf("1:spill:%d:%s", id, subject))
}

func (tx *transaction) scanEntries(family, prefix string) (rows []row) {
	tx.needSnapshot()
	for at, payload := range tx.entries {
		if at.family == family && strings.HasPrefix(at.key, prefix) {
			rows = append(rows, row{at.key, payload})
		}
	}
	return rows
}

func (tx *transaction) overAge(r Response, retention time.Duration) bool {
	return !r.Created.After(tx.now.Add(-retention))
}

func (tx *transaction) dead(r Response, retention time.Duration) bool {
	if r.Expires.IsZero() {
		return tx.overAge(r, retention)
	}
	return !r.Expires.After(tx.now)
}

func (tx *transaction) scanResponses(retention time.Duration, prefix string) (rows []row) {
	tx.needSnapshot()
	for id, response := range tx.responses {
		if !tx.dead(response, retention) && strings.HasPrefix(id, prefix) {
			rows = append(rows, row{id, response.Payload})
		}
	}
	return rows
}

func (tx *transaction) purgeResponses(retention time.Duration, limit int64, family, subject string) int64 {
	tx.lock(family)
	var changes [][]byte
	for _, id := range slices.Sorted(maps.Keys(tx.responses)) {
		if tx.dead(tx.responses[id], retention) && int64(len(changes)) < limit {
			put(tx, tx.responses, id, nil)
			change, _ := json.Marshal(syncstate.Change{Key: id}) // a string always encodes
			changes = append(changes, change)
		}
	}
	if len(changes) > 0 {
		tx.announce(family, subject, bytes.Join(changes, []byte(",")), int64(len(changes)))
	}
	return int64(len(changes))
}
