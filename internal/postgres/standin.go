package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// A Standin is a [Database] in memory. It does not run SQL, but does what each
// statement that it knows was seen to do on PostgreSQL, and refuses any other text.
// Transactions run one at a time; it refuses those that would be wrong if they overlapped.
type Standin struct {
	// Version and Encoding are what it claims to be.
	Version, Encoding string
	// Doubt, if set before use, is told of each statement whose text is unknown.
	Doubt func(reason string)

	mu        sync.Mutex
	unknown   error     // the first such statement
	vouched   []string  // statements that need not be hashed again
	schema    string    // the migrations that have run
	tables    []string  // those that have been found in them
	stopped   time.Time // zero while the clock runs
	lastStamp int64     // the clock's last reading for a stamp
	server    int64     // as lockstep_server gives it
	source    int64     // as syncstate_source gives it
	counters  map[string]syncstate.Position
	entries   map[entryKey][]byte
	responses map[string]Response
	spill     map[int64]spillRow
	listeners []*standinListener
	stuck     []string // the families whose locks a dead client holds

	savedCounters map[string]syncstate.Position
	savedEntries  map[entryKey][]byte
}

type entryKey struct{ family, key string }

type spillRow struct {
	payload []byte
	created time.Time
}

// NewStandin returns an empty database.
func NewStandin() *Standin {
	return &Standin{
		Version: "PostgreSQL 15 (stand-in)", Encoding: "UTF8", server: 1, source: 1,
		counters: map[string]syncstate.Position{}, entries: map[entryKey][]byte{},
		responses: map[string]Response{}, spill: map[int64]spillRow{},
	}
}

// Close returns an error that wraps [checker.ErrIncomplete] if some statement's text was unknown.
func (s *Standin) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return checker.Incomplete(s.unknown)
}

// SendBatch runs a batch as one transaction.
func (s *Standin) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	if err := ctx.Err(); err != nil {
		return &results{err: err}
	}
	outputs, err := s.transact(batch.QueuedQueries, false)
	for i := 0; err == nil && i < len(outputs); i++ {
		if callback := batch.QueuedQueries[i].Fn; callback != nil {
			err = callback(&results{rows: outputs[i]})
		}
	}
	return &results{err: err}
}

// Abandon runs a batch whose end never arrives.
func (s *Standin) Abandon(batch *pgx.Batch) error {
	_, err := s.transact(withoutCommit(batch), true)
	return err
}

func withoutCommit(batch *pgx.Batch) []*pgx.QueuedQuery {
	return slices.DeleteFunc(slices.Clone(batch.QueuedQueries), func(query *pgx.QueuedQuery) bool { return Name(query.SQL) == "commit" })
}

// A transaction's statements fail by panicking with a *pgconn.PgError.
type transaction struct {
	*Standin
	now           time.Time
	open          bool // begun and not yet committed
	committed     bool // by a procedure, which needs nothing more from the client
	snapshot      bool // all statements see one state, and none may write
	alone         bool // it has one statement
	locked        []string
	undo          []func()
	notifications []string
}

func (s *Standin) transact(queries []*pgx.QueuedQuery, abandoned bool) (outputs [][]row, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx := &transaction{Standin: s, now: s.stopped, alone: len(queries) == 1}
	if tx.now.IsZero() {
		tx.now = time.Now()
	}
	defer func() {
		if failure := recover(); failure != nil {
			// A failed type assertion is an argument that the server would refuse.
			err, _ = failure.(error)
			if err == nil {
				panic(failure)
			}
		}
		if abandoned && err == nil {
			s.stuck = append(s.stuck, tx.locked...)
		}
		if err != nil || tx.open || abandoned && !tx.committed {
			tx.rollback()
		}
		s.broadcast(tx.notifications)
	}()
	for _, query := range queries {
		if err := s.vouch(query.SQL); err != nil {
			return nil, err
		}
		checkText(query.Arguments)
		outputs = append(outputs, tx.run(query.SQL, query.Arguments))
	}
	return outputs, nil
}

func (tx *transaction) rollback() {
	for _, undo := range slices.Backward(tx.undo) {
		undo()
	}
	tx.undo, tx.notifications = nil, nil
}

func fail(code, format string, args ...any) {
	panic(&pgconn.PgError{Severity: "ERROR", Code: code, Message: fmt.Sprintf(format, args...)})
}

func checkText(args []any) {
	for _, arg := range args {
		texts, _ := arg.([]string)
		if text, ok := arg.(string); ok {
			texts = []string{text}
		}
		for _, text := range texts {
			if strings.ContainsRune(text, 0) || !utf8.ValidString(text) {
				fail("22021", `invalid byte sequence for encoding "UTF8"`)
			}
		}
	}
}

// put stores a row, or deletes it if value is nil.
func put[K comparable, V any](tx *transaction, table map[K]V, key K, value *V) {
	if tx.snapshot {
		fail("25006", "cannot write in a read-only transaction")
	}
	old, existed := table[key]
	tx.undo = append(tx.undo, func() {
		delete(table, key)
		if existed {
			table[key] = old
		}
	})
	delete(table, key)
	if value != nil {
		table[key] = *value
	}
}

func (s *Standin) hasTable(name string) bool {
	if !slices.Contains(s.tables, name) && strings.Contains(s.schema, "CREATE TABLE "+name) {
		s.tables = append(s.tables, name)
	}
	return slices.Contains(s.tables, name)
}

func (tx *transaction) needTable(name string) {
	if !tx.hasTable(name) {
		fail("42P01", "relation %q does not exist", name)
	}
}

// lock fails at once where a server would wait for a dead client without end.
func (tx *transaction) lock(family string) {
	tx.needTable("syncstate_revisions")
	if slices.Contains(tx.stuck, family) {
		fail("55P03", "a dead client holds the lock of %q", family)
	}
	tx.locked = append(tx.locked, family)
}

// endCall is a procedure's COMMIT. A statement that calls a function has none.
func (tx *transaction) endCall(sql string) {
	if !strings.Contains(sql, "*/ CALL ") {
		return
	}
	if tx.open {
		fail("2D000", "invalid transaction termination")
	}
	tx.committed, tx.locked = true, nil
}

func (tx *transaction) needSnapshot() {
	if !tx.snapshot && !tx.alone {
		fail("40001", "rows and revision are read without a snapshot, which would race with writers")
	}
}
