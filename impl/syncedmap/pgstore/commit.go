package pgstore

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/names"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// commitSQL is a whole transaction, which the procedure commits. So from taking
// the family's lock to releasing it, the server needs nothing from this process.
const commitSQL = `/* lockstep:write */ CALL syncstate_commit(
	$1::text, $2::text, $3::bytea, $4::bigint, $5::text[], $6::text[], $7::bytea[], $8::text[], $9::bytea[],
	$10::interval, $11::text[], $12::text[], $13::interval[])`

// A write is one change on its way to a commit.
type write struct {
	change      syncstate.Change
	encoded     []byte // the change as JSON
	columns     responseColumns
	conditional bool
	digest      []byte // of the value that a conditional write expects; nil for none

	returned chan struct{} // closed when Commit returns

	done chan struct{} // closed once the fields below are set
	at   syncstate.Position
	err  error
}

func (w *write) key() string   { return w.change.Key }
func (w *write) value() []byte { return w.change.Value }

func (w *write) finish(at syncstate.Position, err error) {
	w.at, w.err = at, err
	close(w.done)
}

// Write commits a change together with its delta, and returns its revision.
// After an error other than [syncstate.ErrInvalid] the outcome may be unknown.
func (s *Store) Write(ctx context.Context, change syncstate.Change) (int64, error) {
	at, err := s.Commit(ctx, change, nil)
	return at.Revision, err
}

// Commit is Write, but returns the change's position. If expected is not nil and
// the key holds something else, it writes nothing and returns [syncstate.ErrConflict].
func (s *Store) Commit(ctx context.Context, change syncstate.Change, expected *syncstate.Expectation) (syncstate.Position, error) {
	w, err := s.newWrite(change)
	if err != nil {
		return syncstate.Position{}, fmt.Errorf("pgstore: %w", err)
	}
	w.conditional = expected != nil
	if w.conditional && expected.Value != nil {
		digest := sha256.Sum256(expected.Value)
		w.digest = digest[:]
	}
	if err := ctx.Err(); err != nil {
		return syncstate.Position{}, s.failed("write", err)
	}
	defer close(w.returned)
	if s.queue.push(w) {
		go s.commitQueued()
	}
	select {
	case <-w.done:
		return w.at, w.err
	case <-ctx.Done():
		s.queue.withdraw(w)
		return syncstate.Position{}, s.failed("write", ctx.Err())
	}
}

// newWrite refuses what the tables as we made them would refuse.
func (s *Store) newWrite(change syncstate.Change) (*write, error) {
	if err := names.Check("key", change.Key, syncstate.MaxKeyBytes); err != nil {
		return nil, err
	}
	key, _ := json.Marshal(change.Key) // a string always encodes
	w := &write{change: change, returned: make(chan struct{}), done: make(chan struct{})}
	if change.Value == nil {
		w.encoded = fmt.Appendf(nil, `{"key":%s}`, key)
		return w, nil
	}
	if len(change.Value) > syncstate.MaxValueBytes || !json.Valid(change.Value) {
		return nil, fmt.Errorf("%w: the value of key %q is not JSON of at most %d bytes", names.ErrInvalid, change.Key, syncstate.MaxValueBytes)
	}
	w.encoded = slices.Concat([]byte(`{"key":`), key, []byte(`,"value":`), change.Value, []byte(`}`))
	// The commit may outlast the call, so it keeps no hold on the caller's bytes.
	end := len(w.encoded) - len(`}`)
	w.change.Value = w.encoded[end-len(change.Value) : end]
	var err error
	if w.columns, err = s.table.describe(change.Value); err != nil {
		return nil, fmt.Errorf("key %q: %w", change.Key, err)
	}
	return w, nil
}

func (s *Store) commitQueued() {
	for group := s.queue.take(); group != nil; group = s.queue.take() {
		s.settle(group)
		if len(group) > 1 {
			s.queue.awaitReturn(group)
		}
	}
}

// settle commits a group and answers its writes. One that cannot commit, because
// of its expectation or a constraint of the table, does not fail the others.
func (s *Store) settle(group []*write) {
	if len(group) == 0 {
		return
	}
	last, conflicts, err := s.commit(group)
	switch {
	case len(group) > 1 && blamesARow(err):
		s.settle(group[:len(group)/2])
		s.settle(group[len(group)/2:])
	case err != nil:
		for _, w := range group {
			w.finish(syncstate.Position{}, s.failed("write", err))
		}
	case len(conflicts) > 0:
		s.settle(refuseConflicts(group, conflicts))
	default:
		for i, w := range group {
			at := last
			at.Revision -= int64(len(group) - 1 - i)
			w.finish(at, nil)
		}
	}
}

// refuseConflicts answers the writes whose expectations failed, and returns the others.
func refuseConflicts(group []*write, conflicts []string) (rest []*write) {
	for _, w := range group {
		if w.conditional && slices.Contains(conflicts, w.key()) {
			w.finish(syncstate.Position{}, syncstate.ErrConflict)
		} else {
			rest = append(rest, w)
		}
	}
	return rest
}

// serverTroubles are the classes of SQLSTATE that no row causes. Some, such as a
// cancellation, can even arrive after the procedure has committed.
var serverTroubles = []string{"08", "25", "26", "28", "3D", "3F", "53", "55", "57", "58", "XX"}

// blamesARow reports whether the server rolled a commit back for what may be
// one of its rows. An operator's trigger can raise any code, so the test is wide.
func blamesARow(err error) bool {
	failure, fromServer := errors.AsType[*pgconn.PgError](err)
	return fromServer && !slices.ContainsFunc(serverTroubles, func(class string) bool { return strings.HasPrefix(failure.Code, class) })
}

// commit writes a group in one transaction, and returns its last position. If
// any keys do not hold what was expected, it writes nothing and returns those.
func (s *Store) commit(group []*write) (last syncstate.Position, conflicts []string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	changes := bytes.Join(column(group, func(w *write) []byte { return w.encoded }), []byte(","))
	deleted, upserted := netEffect(group)
	var checked []string
	var digests [][]byte
	for _, w := range group {
		if w.conditional {
			checked = append(checked, w.key())
			digests = append(digests, w.digest)
		}
	}
	extra := s.table.commitArguments(upserted)
	arguments := []any{
		s.family, syncstate.Subject(s.family), changes, int64(len(group)),
		deleted, column(upserted, (*write).key), column(upserted, (*write).value), checked, digests,
		extra.retention, extra.owners, extra.replicas, extra.ttls,
	}
	err = pgdb.QueryRow(ctx, s.db, commitSQL, arguments, &last.Revision, &last.Stamp, &conflicts, &last.Server)
	return last, conflicts, err
}

// netEffect returns the keys to delete, and the rows to write after that. An
// upsert may name a key only once, so only a key's last write is kept.
func netEffect(group []*write) (deleted []string, upserted []*write) {
	later := make(map[string]bool, len(group))
	for _, w := range slices.Backward(group) {
		if w.value() == nil {
			deleted = append(deleted, w.key())
		} else if !later[w.key()] {
			upserted = append(upserted, w)
		}
		later[w.key()] = true
	}
	return deleted, upserted
}
