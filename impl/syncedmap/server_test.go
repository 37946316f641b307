package syncedmap_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/need"
	"github.com/lockstep/lockstep/internal/postgres"
)

// These tests are about what only a real server does.

// A realWorld is a world on PostgreSQL, with the server's own clock.
type realWorld struct {
	*world
	schema *postgres.Schema
}

func onServer(t *testing.T, server *postgres.Server) realWorld {
	schema := server.OpenFor(t)
	w := realWorld{newWorld(t, schema), schema}
	w.ok(schema.UseServerClock(w.ctx))
	return w
}

func (w realWorld) sql(statements string, args ...any) {
	w.t.Helper()
	w.ok(second(w.schema.Pool.Exec(w.ctx, statements, args...)))
}

func (w realWorld) holds(query string) func() bool {
	return func() (answer bool) {
		w.ok(w.schema.Pool.QueryRow(w.ctx, query).Scan(&answer))
		return answer
	}
}

// pool returns another pool on the schema. adjust may be nil.
func (w realWorld) pool(adjust func(*pgxpool.Config)) *pgxpool.Pool {
	config := w.schema.Pool.Config()
	if adjust != nil {
		adjust(config)
	}
	pool, err := pgxpool.NewWithConfig(w.ctx, config)
	w.ok(err)
	w.cleanup(pool.Close)
	return pool
}

// replica starts a map of family "f" as the manual does, with default settings.
func (w realWorld) replica(pool *pgxpool.Pool, onApply func(textEvent)) *syncstate.Map[string] {
	store, err := pgstore.New(w.ctx, pool, "f", pgstore.Config{})
	w.ok(err)
	return startMap(w.world, textConfig{Store: store, Bus: w.bus(pool, pgbus.Config{}), OnApply: onApply})
}

// writeOnceItCan gets past the dead connections that a fault leaves in a pool.
func (w realWorld) writeOnceItCan(m *syncstate.Map[string], key, value string) {
	w.t.Helper()
	w.until("a write succeeds", func() bool { return m.Set(w.ctx, key, value) == nil })
	got, _ := m.Get(key)
	w.equal("the map's own write", got, value)
}

func TestACutAtAnyByteOfAWriteDelaysNobody(t *testing.T) {
	for _, c := range []struct {
		mode         pgx.QueryExecMode
		size, stride int
	}{
		{pgx.QueryExecModeCacheStatement, 1, 1},
		{pgx.QueryExecModeCacheStatement, 3000, 181}, // which includes 1,448 bytes, a full TCP segment
		{pgx.QueryExecModeExec, 1, 23},
		{pgx.QueryExecModeSimpleProtocol, 1, 23},
	} {
		t.Run(fmt.Sprint(c.mode, ", a value of ", c.size), func(t *testing.T) {
			if testing.Short() {
				c.stride *= 8
			}
			w := onServer(t, sharedServer(t))
			other := w.replica(w.pool(nil), nil)
			var slowest time.Duration
			cuts := 0
			for at, length := 0, 1; at <= length; cuts++ {
				var delay time.Duration
				length, delay = w.cutWrite(c.mode, strings.Repeat("x", c.size), at, other)
				slowest = max(slowest, delay)
				// The last bytes are those that end the statement and the transaction.
				at = max(at+1, min(at+c.stride, length-32))
			}
			w.converge("f", other)
			t.Logf("%d cuts; the slowest write beside one took %v", cuts, slowest)
		})
	}
}

// cutWrite sends a write's first bytes, and then times another replica's write.
func (w realWorld) cutWrite(mode pgx.QueryExecMode, value string, at int, other *syncstate.Map[string]) (length int, delay time.Duration) {
	var cutter postgres.Cutter
	config := w.schema.Pool.Config().ConnConfig
	config.DefaultQueryExecMode, config.DialFunc = mode, cutter.Dial
	conn, err := pgx.ConnectConfig(w.ctx, config)
	w.ok(err)
	returned := make(chan struct{})
	store, err := pgstore.New(w.ctx, postgres.Sender(func(ctx context.Context, batch *pgx.Batch) error {
		if postgres.Find(batch, "write") == nil {
			return w.schema.SendBatch(ctx, batch).Close()
		}
		defer close(returned)
		return conn.SendBatch(ctx, batch).Close()
	}), "f", pgstore.Config{})
	w.ok(err)

	cut := cutter.CutNextWrite(func(whole int) int {
		length = whole
		return at
	})
	victim := async(func() error {
		return second(store.Write(w.ctx, syncstate.Change{Key: "cut", Value: []byte(strconv.Quote(value))}))
	})
	<-cut
	time.Sleep(2 * time.Millisecond) // for the server to wake
	w.until("the server has done what it can", w.holds(fmt.Sprintf(
		`SELECT wait_event IS NOT DISTINCT FROM 'ClientRead' FROM pg_stat_activity WHERE pid = %d`, conn.PgConn().PID())))

	// A lock that is kept is kept for ever, so a loaded machine can be given its time.
	ctx, cancel := context.WithTimeout(w.ctx, 20*time.Second)
	defer cancel()
	start := time.Now()
	err = other.Set(ctx, "other", strconv.Itoa(at))
	delay = time.Since(start)
	cutter.Release()
	if err != nil {
		w.fail("after a cut at byte %d of %d: %v", at, length, err)
	}
	w.fails(victim(), nil)
	<-returned
	return length, delay
}

func TestADeadClientBlocksNoStartAndNoSweep(t *testing.T) {
	w := onServer(t, sharedServer(t))
	abandoning := func(statement string) pgdb.DB {
		return postgres.Sender(func(ctx context.Context, batch *pgx.Batch) error {
			if postgres.Find(batch, statement) != nil {
				return w.schema.Abandon(batch)
			}
			return w.schema.SendBatch(ctx, batch).Close()
		})
	}
	ctx, cancel := context.WithTimeout(w.ctx, 20*time.Second)
	defer cancel()
	w.ok(pgdb.Prepare(ctx, abandoning("migrate")))
	store, err := pgstore.NewResponseMetadata(ctx, abandoning("purge-responses"), pgstore.ResponseConfig{})
	w.ok(err)
	defer store.Close()
	w.ok(second(store.PurgeExpired(ctx)))
	w.ok(second(store.Write(ctx, syncstate.Change{Key: "r", Value: []byte(`{}`)})))
}

func TestMapsSurviveARestoreAndAFailover(t *testing.T) {
	t.Parallel()
	server := postgres.StartFor(t, false)
	for _, fault := range []string{postgres.FaultRestore, postgres.FaultPromote} {
		t.Run(fault, func(t *testing.T) {
			w := onServer(t, server)
			var events list[textEvent]
			writer := w.replica(w.pool(nil), nil)
			slow := w.replica(w.pool(nil), func(event textEvent) {
				time.Sleep(2 * time.Millisecond)
				events.add(event)
			})
			w.fill(writer, "kept", 3)
			goBack, err := server.Faults()[fault]()
			w.ok(err)
			w.fill(writer, "lost", 300)
			w.ok(goBack())

			w.writeOnceItCan(writer, "kept0", "new")
			w.until("the test's own pool is back", func() bool { return w.schema.Pool.Ping(w.ctx) == nil })
			w.schema.Pool.Reset()
			w.converge("f", writer, slow)
			w.equal("the slow replica", slow.Snapshot(), texts{"kept0": "new", "kept1": "kept", "kept2": "kept"})
			w.ok(slow.Flush(w.ctx))
			w.equal("the sum of its events", sum(events.all()), slow.Snapshot())
		})
	}
}

// The address is pointed at another server while the old one stays up, so only the pool's connections move.
func TestTheListenerFollowsThePoolToAnotherServer(t *testing.T) {
	t.Parallel()
	former, w := onServer(t, sharedServer(t)), onServer(t, postgres.StartFor(t, false))
	var address atomic.Pointer[pgxpool.Pool]
	address.Store(former.schema.Pool)
	pool := w.pool(func(config *pgxpool.Config) {
		config.BeforeConnect = func(_ context.Context, connection *pgx.ConnConfig) error {
			*connection = *address.Load().Config().ConnConfig
			return nil
		}
	})
	reader := w.replica(pool, nil)
	w.setAndSee(reader, "left behind", "v")
	writer := w.replica(w.pool(nil), nil)

	address.Store(w.schema.Pool)
	pool.Reset()
	w.setAndSee(writer, "new", "v")
	w.converge("f", reader)
	w.setAndSee(writer, "newer", "v")
	w.converge("f", reader)
}

// A snapshot taken while the restore is under way would see its new tables as empty.
func TestAHydrateWaitsForARestore(t *testing.T) {
	w := onServer(t, sharedServer(t))
	// On a new connection the wait would come earlier, while statements are prepared.
	store, err := pgstore.New(w.ctx, w.pool(func(config *pgxpool.Config) { config.MaxConns = 1 }), "f", pgstore.Config{})
	w.ok(err)
	var events list[textEvent]
	m := startMap(w.world, textConfig{Store: store, OnApply: events.add})
	w.fill(m, "k", 2)
	restore, err := w.schema.Pool.Begin(w.ctx)
	w.ok(err)
	defer func() { _ = restore.Rollback(w.ctx) }()
	for _, table := range []string{"syncstate_revisions", "syncstate_entries"} {
		w.ok(second(restore.Exec(w.ctx, fmt.Sprintf(`ALTER TABLE %[1]s RENAME TO dump;
			CREATE TABLE %[1]s (LIKE dump INCLUDING ALL); INSERT INTO %[1]s TABLE dump; DROP TABLE dump`, table))))
	}
	m.Refresh()
	w.until("the hydrate waits", w.holds(fmt.Sprintf(
		`SELECT EXISTS (SELECT FROM pg_stat_activity WHERE %d = ANY(pg_blocking_pids(pid)))`, restore.Conn().PgConn().PID())))
	w.ok(restore.Commit(w.ctx))
	w.until("it ends", func() bool { return m.Stats().Hydrates == 2 })
	w.ok(m.Flush(w.ctx))
	w.equal("all that ever changed", events.all(), []textEvent{{Key: "k0", Value: "k"}, {Key: "k1", Value: "k"}})
}

func TestALateNotificationFindsNoOtherSpillRowAfterARestore(t *testing.T) {
	w := onServer(t, sharedServer(t))
	sender, receiver := w.host(pgbus.Config{}), w.host(pgbus.Config{})
	in := w.subscribe(receiver, "s")
	release := w.holdBatches(receiver.link, "read-spill")
	w.ok(sender.bus.Publish(w.ctx, "s", make([]byte, 9000)))
	w.until("the receiver asks for the row", func() bool { return receiver.Count("read-spill") == 1 })
	w.sql(`TRUNCATE pgbus_spill RESTART IDENTITY`)
	w.ok(sender.bus.Publish(w.ctx, "another subject", make([]byte, 8000)))
	release()
	w.until("the subscriber hears something", func() bool { return in.missed.len()+in.messages.len() > 0 })
	w.equal("messages", in.messages.len(), 0)
}

func TestListenersFollowASchemaThatIsCreatedAgain(t *testing.T) {
	t.Parallel()
	w := onServer(t, sharedServer(t))
	old := w.replica(w.pool(nil), nil)
	w.fill(old, "dropped", 3)
	var name string
	w.ok(w.schema.Pool.QueryRow(w.ctx, `SELECT current_schema()`).Scan(&name))
	w.until("the schema is dropped", func() bool { // which may lose a deadlock
		return second(w.schema.Pool.Exec(w.ctx, fmt.Sprintf(`DROP SCHEMA %[1]s CASCADE; CREATE SCHEMA %[1]s`, name))) == nil
	})
	fresh := w.replica(w.pool(nil), nil)
	w.setAndSee(fresh, "new", "v")
	w.converge("f", old)
	w.writeOnceItCan(old, "newer", "v")
	w.converge("f", old, fresh)
}

func TestAnOperatorCanAnnounceEdits(t *testing.T) {
	w := onServer(t, sharedServer(t))
	m := w.replica(w.pool(nil), nil)
	w.fill(m, "k", 3)
	for _, edit := range []string{
		`UPDATE syncstate_entries SET payload_json = '"edited"' WHERE key = 'k0'`,
		`DELETE FROM syncstate_entries WHERE key = 'k1'`,
		`TRUNCATE syncstate_entries`,
	} {
		w.sql(`SELECT syncstate_reload('f'); ` + edit)
		w.converge("f", m)
	}
	w.equal("the cache", m.Snapshot(), texts{})
}

func TestAWriteThatBreaksAConstraintFailsAlone(t *testing.T) {
	w := onServer(t, sharedServer(t))
	l := newLink(w.db)
	store := w.store(l, "f")
	w.sql(`ALTER TABLE syncstate_entries ADD CHECK (key NOT LIKE 'bad%')`)
	var changes []syncstate.Change
	for i := range 100 {
		key := map[bool]string{true: "bad", false: "good"}[i%10 == 3] + strconv.Itoa(i)
		changes = append(changes, syncstate.Change{Key: key, Value: []byte(`"v"`)})
	}
	_, errs := w.queueBehindCommit(l, store, changes, func() {})
	for i, change := range changes {
		if strings.HasPrefix(change.Key, "bad") {
			w.fails(errs[i], nil, "23514")
		} else {
			w.ok(errs[i])
		}
	}
	w.equal("rows", len(w.table("f")), 90)
}

func TestALifetimeStartsOnceTheLockIsHeld(t *testing.T) {
	w := onServer(t, sharedServer(t))
	m := startMap(w.world, syncstate.Config[metadata]{Store: w.responseStore(newLink(w.db))})
	holder, err := w.schema.Pool.Begin(w.ctx)
	w.ok(err)
	defer func() { _ = holder.Rollback(w.ctx) }()
	w.ok(second(holder.Exec(w.ctx, postgres.LockSQL, pgstore.ResponseFamily)))
	write := async(func() error { return m.Set(w.ctx, "r", metadata{TTL: time.Second}) })
	w.until("the write waits", w.holds(fmt.Sprintf(
		`SELECT EXISTS (SELECT FROM pg_stat_activity WHERE %d = ANY(pg_blocking_pids(pid)))`, holder.Conn().PgConn().PID())))
	var released time.Time
	w.ok(holder.QueryRow(w.ctx, `SELECT clock_timestamp()`).Scan(&released))
	w.ok(holder.Commit(w.ctx))
	w.ok(write())
	if left := w.storedResponses()["r"].Expires.Sub(released); left < time.Second {
		w.fail("the row had %v to live when the lock was released", left)
	}
}

func TestABusyListenerDoesNotLookIdle(t *testing.T) {
	onFakeTime(t, func(w *world) {
		var beats atomic.Int32
		bus, err := pgbus.Open(w.ctx, w.db, pgbus.Config{Dial: func(ctx context.Context) (pgbus.Listener, error) {
			conn, err := w.db.Dial(ctx)
			return beatCounter{conn, &beats}, err
		}})
		w.ok(err)
		w.cleanup(bus.Close)
		for range 105 {
			w.ok(bus.Publish(w.ctx, "s", nil))
			time.Sleep(100 * time.Millisecond)
		}
		w.equal("statements sent in 10.5 s", beats.Load(), int32(10))
	})
}

type beatCounter struct {
	pgbus.Listener
	beats *atomic.Int32
}

func (c beatCounter) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if postgres.Name(sql) == "heartbeat" {
		c.beats.Add(1)
	}
	return c.Listener.Exec(ctx, sql, args...)
}

func TestThePoolsHooksDoNotDeafenTheBus(t *testing.T) {
	w := onServer(t, sharedServer(t))
	pool := w.pool(func(config *pgxpool.Config) {
		password := config.ConnConfig.Password
		config.ConnConfig.Password = ""
		config.BeforeConnect = func(_ context.Context, connection *pgx.ConnConfig) error {
			connection.Password = password
			return nil
		}
		config.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	})
	m := w.replica(pool, nil)
	w.setAndSee(w.replica(pool, nil), "k", "v")
	w.converge("f", m)

	w.fails(second(pgbus.Open(w.ctx, pool, pgbus.Config{Dial: func(ctx context.Context) (pgbus.Listener, error) {
		config := w.schema.Pool.Config().ConnConfig
		config.OnNotification = pool.Config().ConnConfig.OnNotification
		return pgx.ConnectConfig(ctx, config)
	}})), nil, "OnNotification")
}

func TestMapsWorkThroughPgbouncer(t *testing.T) {
	schema, err := sharedServer(t).OpenPooled(t.Context())
	if errors.Is(err, postgres.ErrNoPooler) {
		need.Missing(t, err)
	}
	w := newWorld(t, schema)
	w.ok(err)
	w.cleanup(func() { w.ok(schema.Close()) })
	a, b := w.join(w.host(pgbus.Config{}), "f"), w.join(w.host(pgbus.Config{}), "f")
	w.ok(a.Create(w.ctx, "k", strings.Repeat("x", 9000)))
	w.ok(second(b.Update(w.ctx, "k", func(old string, _ bool) (string, error) { return old + "y", nil })))
	w.converge("f", a, b)
	w.hearsNothing(schema.Pool, pgbus.Config{})
}
