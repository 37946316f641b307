package backend

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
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
	case "begin":
		tx.open, tx.snapshot = true, strings.Contains(sql, "REPEATABLE READ")
	case "commit":
		tx.open = false
	case "rollback":
		tx.rollback()
	case "migrate":
		tx.migrate(sql)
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

	case "revision":
		return []row{{tx.revisions[text(0)]}}
	case "advance":
		return []row{{tx.advance(text(0), args[1].(int64))}}
	case "rewind":
		put(tx, tx.revisions, text(0), new(args[1].(int64)))
	case "announce":
		tx.announce(text(0), text(1), args[2].([]byte))

	case "plant":
		put(tx, tx.entries, entryKey{text(0), text(1)}, new(args[2].([]byte)))
	case "upsert-entries":
		tx.needLock(text(0))
		for i, key := range distinct(args[1].([]string)) {
			put(tx, tx.entries, entryKey{text(0), key}, new(bytes.Clone(args[2].([][]byte)[i])))
		}
	case "delete-entries":
		tx.needLock(text(0))
		for _, key := range args[1].([]string) {
			put(tx, tx.entries, entryKey{text(0), key}, nil)
		}
	case "read-entry":
		if payload, found := tx.entries[entryKey{text(0), text(1)}]; found {
			return []row{{payload}}
		}
	case "scan-entries":
		return tx.scanEntries(text(0), text(1))

	case "upsert-responses":
		tx.upsertResponses(duration(0), args[1].([]string), args[2].([][]byte), args[3].([]string), args[4].([]string), args[5].([]time.Duration))
	case "delete-responses":
		tx.needLock(pgstore.ResponseFamily)
		for _, id := range args[0].([]string) {
			put(tx, tx.responses, id, nil)
		}
	case "read-response":
		if response, found := tx.responses[text(1)]; found && !tx.dead(response, duration(0)) {
			return []row{{response.Payload}}
		}
	case "scan-responses":
		return tx.scanResponses(duration(0), text(1))
	case "purge-responses":
		return []row{{tx.purgeResponses(duration(0), args[1].(int64), text(2), text(3))}}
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
	if !slices.Contains(tx.schema, sql) {
		// The first step takes the lock. Those after it record versions 1, 2 and so on.
		if version := len(tx.schema); version > 0 && !strings.Contains(sql, fmt.Sprintf("lockstep_migrations VALUES (%d)", version)) {
			fail("P0001", "migration %d records another version, so a later start would repeat or refuse it", version)
		}
		before := tx.schema
		tx.schema = append(tx.schema, sql)
		tx.undo = append(tx.undo, func() { tx.schema = before })
	}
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
	tx.lastSpill++
	put(tx, tx.spill, tx.lastSpill, &spillRow{bytes.Clone(message), tx.now})
	tx.notify(fmt.Sprintf("1:spill:%d:%s", tx.lastSpill, subject))
}

func (tx *transaction) advance(family string, by int64) int64 {
	tx.needTable("syncstate_revisions")
	tx.locked = append(tx.locked, family)
	put(tx, tx.revisions, family, new(tx.revisions[family]+by))
	return tx.revisions[family]
}

func (tx *transaction) announce(family, subject string, changes []byte) {
	if revision, found := tx.revisions[family]; found {
		tx.publish(subject, fmt.Appendf(nil, `{"version":1,"revision":%d,"changes":[%s]}`, revision, changes))
	}
}

func distinct(keys []string) []string {
	if len(keys) > 1 && len(slices.Compact(slices.Sorted(slices.Values(keys)))) < len(keys) {
		fail("21000", "ON CONFLICT DO UPDATE command cannot affect row a second time")
	}
	return keys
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

func (tx *transaction) upsertResponses(retention time.Duration, ids []string, payloads [][]byte, owners, replicas []string, ttls []time.Duration) {
	tx.needTable("response_metadata")
	tx.needLock(pgstore.ResponseFamily)
	for i, id := range distinct(ids) {
		written := Response{Payload: bytes.Clone(payloads[i]), Owner: owners[i], OwnerReplica: replicas[i], Created: tx.now}
		if ttls[i] != 0 {
			written.Expires = tx.now.Add(ttls[i])
		}
		if stored, found := tx.responses[id]; found && !tx.overAge(stored, retention) {
			written.Created = stored.Created
		}
		put(tx, tx.responses, id, &written)
	}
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
	tx.needLock(pgstore.ResponseFamily)
	var changes [][]byte
	for _, id := range slices.Sorted(maps.Keys(tx.responses)) {
		if tx.dead(tx.responses[id], retention) && int64(len(changes)) < limit {
			put(tx, tx.responses, id, nil)
			change, _ := json.Marshal(syncstate.Change{Key: id}) // a string always encodes
			changes = append(changes, change)
		}
	}
	if len(changes) > 0 {
		tx.advance(family, int64(len(changes)))
		tx.announce(family, subject, bytes.Join(changes, []byte(",")))
	}
	return int64(len(changes))
}
