package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal(t fataler, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %.300v\nwant %.300v", got, want)
	}
}

func code(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return fmt.Sprint(err)
}

// A session is a prepared database and a listener on it.
type session struct {
	Database
	t        *testing.T
	listener pgbus.Listener
}

func newSession(t *testing.T, db Database) session {
	check(t, pgdb.Prepare(t.Context(), db))
	listener, err := db.Dial(t.Context())
	check(t, err)
	t.Cleanup(func() { _ = listener.Close(context.Background()) })
	_, err = listener.Exec(t.Context(), listenSQL)
	check(t, err)
	return session{db, t, listener}
}

func (s session) notify(payloads ...string) error {
	var batch pgx.Batch
	for _, payload := range payloads {
		batch.Queue(NotifySQL, payload)
	}
	return s.SendBatch(s.t.Context(), &batch).Close()
}

func (s session) locked() (locked bool) {
	check(s.t, pgdb.QueryRow(s.t.Context(), s, LockedSQL, nil, &locked))
	return locked
}

// store returns a store whose writes go through a function.
func (s session) store(write Sender) *pgstore.Store {
	store, err := pgstore.New(s.t.Context(), Sender(func(ctx context.Context, batch *pgx.Batch) error {
		if Find(batch, "write") != nil {
			return write(ctx, batch)
		}
		return s.SendBatch(ctx, batch).Close()
	}), "f", pgstore.Config{})
	check(s.t, err)
	return store
}

var oneChange = syncstate.Change{Key: "k", Value: []byte("1")}

func (s session) heard() []string {
	payloads, err := Drain(s.listener)
	check(s.t, err)
	return payloads
}

var contract = map[string]func(*testing.T, session){
	"a payload is under 8000 bytes of text": func(t *testing.T, s session) {
		check(t, s.notify(strings.Repeat("x", 7999)))
		equal(t, code(s.notify(strings.Repeat("x", 8000))), "22023")
		equal(t, code(s.notify("\x00")), "22021")
		equal(t, code(s.notify("\xff")), "22021")
		equal(t, len(s.heard()), 1)
	},
	"notifications fold only within a transaction": func(t *testing.T, s session) {
		check(t, s.notify("A", "B", "A"))
		check(t, s.notify("A"))
		equal(t, s.heard(), []string{"A", "B", "A"})
	},
	"a rollback or an error sends nothing": func(t *testing.T, s session) {
		var batch pgx.Batch
		batch.Queue(BeginSQL)
		batch.Queue(NotifySQL, "sent")
		batch.Queue(RollbackSQL)
		check(t, s.SendBatch(t.Context(), &batch).Close())
		equal(t, code(s.notify("sent", "\x00")), "22021")
		equal(t, s.heard(), []string(nil))
	},
	"an upsert names a key once, and its failure changes nothing": func(t *testing.T, s session) {
		store := s.store(func(ctx context.Context, batch *pgx.Batch) error {
			arguments := Find(batch, "write").Arguments
			arguments[5], arguments[6] = []string{"k", "k"}, [][]byte{{'1'}, {'2'}}
			return s.SendBatch(ctx, batch).Close()
		})
		_, err := store.Write(t.Context(), oneChange)
		equal(t, code(err), "21000")
		revision, err := store.Scan(t.Context(), "", func(key string, _ json.RawMessage) { t.Errorf("%s was kept", key) })
		check(t, err)
		equal(t, revision, int64(0))
		equal(t, s.heard(), []string(nil))
	},
	"a dead client keeps the locks of a plain statement": func(t *testing.T, s session) {
		var batch pgx.Batch
		batch.Queue(LockSQL, "f")
		check(t, s.Abandon(&batch))
		equal(t, s.locked(), true)
	},
	"a procedure commits without the client": func(t *testing.T, s session) {
		store := s.store(func(_ context.Context, batch *pgx.Batch) error { return s.Abandon(batch) })
		_, err := store.Write(t.Context(), oneChange)
		check(t, err)
		equal(t, s.locked(), false)
		equal(t, len(s.heard()), 1)
	},
	"after a restore revisions repeat, and stamps do not": func(t *testing.T, s session) {
		store := s.store(func(ctx context.Context, batch *pgx.Batch) error { return s.SendBatch(ctx, batch).Close() })
		check(t, pgdb.Exec(t.Context(), s, BackupSQL))
		lost, err := store.Commit(t.Context(), oneChange, nil)
		check(t, err)
		check(t, pgdb.Exec(t.Context(), s, RestoreSQL))
		again, err := store.Commit(t.Context(), oneChange, &syncstate.Expectation{})
		check(t, err)
		equal(t, again.Revision, lost.Revision)
		equal(t, again.Stamp > lost.Stamp, true)
	},
	"a terminated listener gets 57P01, and nothing is replayed": func(t *testing.T, s session) {
		check(t, s.Terminate(t.Context(), s.listener))
		check(t, s.notify("lost"))
		_, err := s.listener.WaitForNotification(t.Context())
		equal(t, code(err), "57P01")
		equal(t, newSession(t, s.Database).heard(), []string(nil))
	},
}

func TestContract(t *testing.T) {
	run := func(t *testing.T, open func(*testing.T) Database) {
		for name, test := range contract {
			t.Run(name, func(t *testing.T) { test(t, newSession(t, open(t))) })
		}
	}
	t.Run("stand-in", func(t *testing.T) { run(t, func(*testing.T) Database { return NewStandin() }) })
	t.Run("PostgreSQL", func(t *testing.T) {
		server := StartFor(t, false)
		run(t, func(t *testing.T) Database { return server.OpenFor(t) })
		t.Run("the stand-in gives the same notifications", func(t *testing.T) { sameNotifications(t, server) })
		t.Run("the stand-in gives the same answers", func(t *testing.T) { sameAnswers(t, server) })
		t.Run("a user's server keeps nothing of ours", func(t *testing.T) { usersServer(t, server) })
	})
}

func sameNotifications(t *testing.T, server *Server) {
	fake, genuine := newSession(t, NewStandin()), newSession(t, server.OpenFor(t))
	for _, from := range []int{0, 50, 5900, 7995} {
		for size := from; size < from+20; size++ {
			for _, s := range []session{fake, genuine} {
				check(t, pgbus.Publish(t.Context(), s, "subject", make([]byte, size)))
			}
			equal(t, withoutSpillIDs(fake.heard()), withoutSpillIDs(genuine.heard()))
		}
	}
}

var spillID = regexp.MustCompile(`^1:spill:-?\d+:`)

// withoutSpillIDs leaves out what is random.
func withoutSpillIDs(notifications []string) (rest []string) {
	for _, notification := range notifications {
		rest = append(rest, spillID.ReplaceAllString(notification, "1:spill:ID:"))
	}
	return rest
}

// A twin is both stores on one back end. It describes all that they answer.
type twin struct {
	session
	stores    [2]syncstate.StampedStore
	responses *pgstore.ResponseMetadataStore
}

func newTwin(t *testing.T, db Database) twin {
	w := twin{session: newSession(t, db)}
	entries, err := pgstore.New(t.Context(), db, "f", pgstore.Config{})
	check(t, err)
	w.responses, err = pgstore.NewResponseMetadata(t.Context(), db, pgstore.ResponseConfig{Retention: 2 * time.Hour})
	check(t, err)
	t.Cleanup(w.responses.Close)
	w.stores = [2]syncstate.StampedStore{entries, w.responses}
	return w
}

func (w twin) describe(key string) (lines []string) {
	ctx := w.t.Context()
	note := func(values ...any) { lines = append(lines, fmt.Sprintln(values...)) }
	for _, store := range w.stores {
		value, err := store.Read(ctx, key)
		note(store.Family(), string(value), err)
		note(store.Scan(ctx, key[:1], func(key string, value json.RawMessage) { note(store.Family(), key, string(value)) }))
	}
	rows, err := Responses(ctx, w)
	for id, r := range rows {
		note(id, string(r.Payload), r.Owner, r.OwnerReplica, r.Created.Unix(), r.Expires.Unix())
	}
	note("notifications", len(w.heard()), err)
	slices.Sort(lines)
	return lines
}

func sameAnswers(t *testing.T, server *Server) {
	fake, genuine := newTwin(t, NewStandin()), newTwin(t, server.OpenFor(t))
	ctx, now := t.Context(), Epoch
	type step struct {
		Kind, Key  string
		Store, TTL int
	}
	steps := rapid.Custom(func(t *rapid.T) step {
		return step{
			rapid.SampledFrom([]string{"set", "tick", "set", "purge", "delete", "create", "swap"}).Draw(t, "kind"),
			rapid.SampledFrom([]string{"a", "ab", "%", "%é"}).Draw(t, "key"),
			rapid.IntRange(0, 1).Draw(t, "store"), rapid.IntRange(0, 3).Draw(t, "ttl"),
		}
	})
	for i := range 400 {
		s := steps.Example(i)
		if s.Kind == "tick" {
			now = now.Add(time.Hour)
		}
		play := func(w twin) string {
			check(t, pgdb.Exec(ctx, w, SetClockSQL, now))
			switch s.Kind {
			case "set":
				value := fmt.Appendf(nil, `{"owner":"o%d", "owner_replica":"r%d","ttl":%d}`, i, i, time.Duration(s.TTL)*time.Hour)
				return fmt.Sprint(w.stores[s.Store].Write(ctx, syncstate.Change{Key: s.Key, Value: value}))
			case "create", "swap":
				var expected syncstate.Expectation
				if s.Kind == "swap" {
					expected.Value, _ = w.stores[1-s.TTL%2].Read(ctx, s.Key) // at times the other table's
				}
				at, err := w.stores[s.Store].Commit(ctx, syncstate.Change{Key: s.Key, Value: fmt.Appendf(nil, `{"id":"%d"}`, i)}, &expected)
				return fmt.Sprint(at.Revision, err)
			case "delete":
				return fmt.Sprint(w.stores[s.Store].Write(ctx, syncstate.Change{Key: s.Key}))
			case "purge":
				return fmt.Sprint(w.responses.PurgeExpired(ctx))
			}
			return ""
		}
		equal(t, play(fake), play(genuine))
		equal(t, fake.describe(s.Key), genuine.describe(s.Key))
	}
}

func usersServer(t *testing.T, owner *Server) {
	server, err := Start(t.Context(), checker.ServerOptions{Address: owner.DSN()})
	check(t, err)
	equal(t, len(server.Faults()), 1)
	abandoned, err := server.Open(t.Context())
	check(t, err)
	defer abandoned.Pool.Close()
	check(t, pgdb.Prepare(t.Context(), abandoned))
	check(t, server.Close())
	var left int
	check(t, abandoned.Pool.QueryRow(t.Context(), `SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'lockstep%'`).Scan(&left))
	equal(t, left, 0)
}
