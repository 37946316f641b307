package pgstore

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/impl/syncedmap/internal/names"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

const (
	// advanceSQL takes the family's lock. It is a statement of its own, since
	// only later statements see what was committed while it waited.
	advanceSQL = `/* lockstep:advance */
INSERT INTO syncstate_revisions AS counter (family, revision) VALUES ($1, $2)
ON CONFLICT (family) DO UPDATE SET revision = counter.revision + excluded.revision
RETURNING revision`

	// deltaHeadSQL opens a [syncstate.Delta], up to its first change.
	deltaHeadSQL = `convert_to('{"version":1,"revision":' || revision || ',"changes":[', 'UTF8')`

	announceSQL = `/* lockstep:announce */
SELECT pgbus_publish($2, ` + deltaHeadSQL + ` || $3::bytea || ']}') FROM syncstate_revisions WHERE family = $1`
)

// A write is one change on its way to a commit.
type write struct {
	change  syncstate.Change
	encoded []byte // the change as JSON
	columns responseColumns

	done     chan struct{} // closed once the fields below are set
	revision int64
	err      error
}

func (w *write) key() string   { return w.change.Key }
func (w *write) value() []byte { return w.change.Value }

// Write commits a change together with its delta, and returns its revision.
// After an error other than [syncstate.ErrInvalid] the outcome may be unknown.
func (s *Store) Write(ctx context.Context, change syncstate.Change) (int64, error) {
	w, err := s.newWrite(change)
	if err != nil {
		return 0, fmt.Errorf("pgstore: %w", err)
	}
	if err := ctx.Err(); err != nil {
		return 0, s.failed("write", err)
	}
	if s.queue.push(w) {
		go s.commitQueued()
	}
	select {
	case <-w.done:
		return w.revision, w.err
	case <-ctx.Done():
		s.queue.withdraw(w)
		return 0, s.failed("write", ctx.Err())
	}
}

// newWrite refuses all that the database would, so one write cannot fail others.
func (s *Store) newWrite(change syncstate.Change) (*write, error) {
	if err := names.Check("key", change.Key, syncstate.MaxKeyBytes); err != nil {
		return nil, err
	}
	key, _ := json.Marshal(change.Key) // a string always encodes
	w := &write{change: change, done: make(chan struct{})}
	if change.Value == nil {
		w.encoded = fmt.Appendf(nil, `{"key":%s}`, key)
		return w, nil
	}
	if len(change.Value) > syncstate.MaxValueBytes || !json.Valid(change.Value) {
		return nil, fmt.Errorf("%w: the value of key %q is not JSON of at most %d bytes", names.ErrInvalid, change.Key, syncstate.MaxValueBytes)
	}
	// The commit may outlast the call, so it keeps no hold on the caller's bytes.
	w.change.Value = bytes.Clone(change.Value)
	w.encoded = fmt.Appendf(nil, `{"key":%s,"value":%s}`, key, w.value())
	var err error
	if w.columns, err = s.table.describe(change.Value); err != nil {
		return nil, fmt.Errorf("key %q: %w", change.Key, err)
	}
	return w, nil
}

func (s *Store) commitQueued() {
	for group := s.queue.take(); group != nil; group = s.queue.take() {
		last, err := s.commit(group)
		for i, w := range group {
			if err != nil {
				w.err = s.failed("write", err)
			} else {
				w.revision = last - int64(len(group)-1-i)
			}
			close(w.done)
		}
		if len(group) > 1 {
			// Writers that go straight on can then join the next group, not the one after.
			runtime.Gosched()
		}
	}
}

// commit writes a group in one transaction, and returns its last revision.
func (s *Store) commit(group []*write) (last int64, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), s.timeout)
	defer cancel()
	deleted, upserted := netEffect(group)
	changes := bytes.Join(column(group, func(w *write) []byte { return w.encoded }), []byte(","))
	err = pgdb.Update(ctx, s.db, func(batch *pgx.Batch) {
		pgdb.ScanRow(batch.Queue(advanceSQL, s.family, int64(len(group))), &last)
		if len(deleted) > 0 {
			s.table.delete(batch, deleted)
		}
		if len(upserted) > 0 {
			s.table.upsert(batch, upserted)
		}
		batch.Queue(announceSQL, s.family, syncstate.Subject(s.family), changes)
	})
	return last, err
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
