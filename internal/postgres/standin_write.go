package postgres

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// A writeCall holds the arguments of the procedure syncstate_commit.
type writeCall struct {
	family, subject   string
	changes           []byte
	revisions         int64
	deleted, keys     []string
	payloads, digests [][]byte
	checked           []string
	retention         *time.Duration // nil for the general table
	owners, replicas  []string
	ttls              []time.Duration
}

func readWrite(args []any) writeCall {
	return writeCall{
		family: args[0].(string), subject: args[1].(string), changes: args[2].([]byte), revisions: args[3].(int64),
		deleted: args[4].([]string), keys: args[5].([]string), payloads: args[6].([][]byte),
		checked: args[7].([]string), digests: args[8].([][]byte),
		retention: args[9].(*time.Duration), owners: args[10].([]string), replicas: args[11].([]string), ttls: args[12].([]time.Duration),
	}
}

func (tx *transaction) write(call writeCall) (at syncstate.Position, conflicts []string) {
	tx.lock(call.family)
	for i, key := range call.checked {
		if !bytes.Equal(tx.digest(call, key), call.digests[i]) {
			conflicts = append(conflicts, key)
		}
	}
	if conflicts != nil {
		return at, conflicts
	}
	if len(slices.Compact(slices.Sorted(slices.Values(call.keys)))) < len(call.keys) {
		fail("21000", "ON CONFLICT DO UPDATE command cannot affect row a second time")
	}
	if call.retention == nil {
		tx.writeEntries(call)
	} else {
		tx.writeResponses(call)
	}
	return tx.announce(call.family, call.subject, call.changes, call.revisions), nil
}

// digest returns that of a key's live value, or nil if it has none.
func (tx *transaction) digest(call writeCall, key string) []byte {
	payload, found := tx.entries[entryKey{call.family, key}]
	if call.retention != nil {
		response, stored := tx.responses[key]
		payload, found = response.Payload, stored && !tx.dead(response, *call.retention)
	}
	if !found {
		return nil
	}
	digest := sha256.Sum256(payload)
	return digest[:]
}

func (tx *transaction) writeEntries(call writeCall) {
	for _, key := range call.deleted {
		put(tx, tx.entries, entryKey{call.family, key}, nil)
	}
	for i, key := range call.keys {
		put(tx, tx.entries, entryKey{call.family, key}, new(bytes.Clone(call.payloads[i])))
	}
}

func (tx *transaction) writeResponses(call writeCall) {
	tx.needTable("response_metadata")
	for _, id := range call.deleted {
		put(tx, tx.responses, id, nil)
	}
	for i, id := range call.keys {
		written := Response{Payload: bytes.Clone(call.payloads[i]), Owner: call.owners[i], OwnerReplica: call.replicas[i], Created: tx.now}
		if call.ttls[i] != 0 {
			written.Expires = tx.now.Add(call.ttls[i])
		}
		if stored, found := tx.responses[id]; found && !tx.overAge(stored, *call.retention) {
			written.Created = stored.Created
		}
		put(tx, tx.responses, id, &written)
	}
}

func (tx *transaction) announce(family, subject string, changes []byte, revisions int64) syncstate.Position {
	previous := tx.counters[family]
	at := syncstate.Position{Revision: previous.Revision + revisions, Stamp: tx.stamp(previous.Stamp), Server: tx.source}
	put(tx, tx.counters, family, &at)
	tx.publish(subject, fmt.Appendf(nil, `{"version":1,"revision":%d,"stamp":%d,"previous":%d,"server":%d,"changes":[%s]}`,
		at.Revision, at.Stamp, previous.Stamp, at.Server, changes))
	return at
}

func (tx *transaction) stamp(previous int64) int64 {
	clock := tx.now.UnixNano()
	if tx.stopped.IsZero() {
		// Fake time stands still between two commits, which a server's clock does not.
		clock = max(clock, tx.lastStamp+int64(time.Microsecond))
		tx.lastStamp = clock
	}
	return max(clock, previous+1) + rand.Int64N(1000)
}
