package workload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/internal/script"
)

// This file has what the scripted workloads share.

// redialTime is the promise for a retry in the background, once its cause has gone.
const redialTime = 2 * time.Second

// A site is an empty database for one scripted run.
type site struct {
	env     *checker.Env
	db      postgres.Database
	closers []func()
}

// onSite plays on a new database, and then closes all that was opened there.
func onSite(env *checker.Env, play func(*site) error) (err error) {
	s := &site{env: env}
	if s.db, err = openDatabase(env, false); err != nil {
		return err
	}
	defer func() {
		for _, closer := range slices.Backward(s.closers) {
			closer()
		}
		err = errors.Join(err, s.db.Close())
	}()
	return play(s)
}

func (s *site) atEnd(closer func()) { s.closers = append(s.closers, closer) }

func (s *site) fakeTime() bool { return s.env.Server == nil }

// setClock stops the database's clock.
func (s *site) setClock(now time.Time) error {
	return pgdb.Exec(s.env.Context, s.db, postgres.SetClockSQL, now)
}

// soon waits for what needs no timer, and so takes no fake time.
func (s *site) soon(check func() error) error { return script.Within(s.env, 0, check) }

// refusedKey breaks a constraint of the table, wherever a line writes it.
const refusedKey = "refused"

// A line is a link without delays, whose calls can be made to fail.
type line struct {
	*postgres.Link
	refusing, hanging atomic.Bool
	scans             valve
	// late names the statement whose next reply waits at lateReply.
	late      atomic.Pointer[string]
	lateReply valve
}

func (s *site) newLine() *line {
	l := &line{Link: &postgres.Link{DB: s.db}}
	l.Intercept = func(ctx context.Context, batch *pgx.Batch, run func() error) error {
		if postgres.Find(batch, "scan-entries") != nil {
			l.scans.pass()
		}
		if l.hanging.Load() {
			<-ctx.Done()
			return ctx.Err()
		}
		if l.refusing.Load() {
			return postgres.ErrInjected
		}
		if commit := postgres.WatchCommit(batch); commit != nil && bytes.Contains(commit.Changes, []byte(refusedKey)) {
			return &pgconn.PgError{Severity: "ERROR", Code: "23514", Message: "an operator's constraint refuses the row"}
		}
		err := run()
		if name := l.late.Load(); name != nil && postgres.Find(batch, *name) != nil && l.late.CompareAndSwap(name, nil) {
			l.lateReply.pass()
		}
		return err
	}
	return l
}

// cutOff ends the listener's session, and keeps it from dialling again until mend is called.
func (l *line) cutOff(ctx context.Context) (mend func(), err error) {
	l.RefuseDials.Store(true)
	return func() { l.RefuseDials.Store(false) }, checker.Incomplete(l.Terminate(ctx))
}

// BusSettings are those of a pgbus.Config. Zero leaves one unset.
type BusSettings struct {
	Heartbeat time.Duration `json:"heartbeat,omitempty"`
	Timeout   time.Duration `json:"timeout,omitempty"`
	QueueSize int           `json:"queue_size,omitempty"`
}

// silenceTime is the promise for replacing a session that has fallen silent.
func (b BusSettings) silenceTime() time.Duration {
	return cmp.Or(b.Heartbeat, time.Second) + cmp.Or(b.Timeout, 10*time.Second)
}

func (s *site) busConfig(l *line, b BusSettings) pgbus.Config {
	return pgbus.Config{Dial: l.Dial, Heartbeat: b.Heartbeat, Timeout: b.Timeout, QueueSize: b.QueueSize, Logger: s.env.Log}
}

func (s *site) openBus(l *line, b BusSettings) (*pgbus.Bus, error) {
	bus, err := pgbus.Open(s.env.Context, l, s.busConfig(l, b))
	if err == nil {
		s.atEnd(bus.Close)
	}
	return bus, err
}

// A valve holds a callback of the library's, as a slow consumer does.
type valve struct {
	shut atomic.Pointer[chan struct{}]
	held atomic.Int32
}

func (v *valve) holds() error { return script.Expect(v.held.Load() > 0, "the callback was not called") }

func (v *valve) pass() {
	if opened := v.shut.Load(); opened != nil {
		v.held.Add(1)
		defer v.held.Add(-1)
		<-*opened
	}
}

func (v *valve) close() { v.shut.Store(new(make(chan struct{}))) }

func (v *valve) open() {
	if opened := v.shut.Swap(nil); opened != nil {
		close(*opened)
	}
}

// expectError asks that a call failed with an error of some kind or, if that is nil, succeeded.
func expectError(call string, got, want error) error {
	return script.Expect(errors.Is(got, want), "%s returned %v, not %v", call, fmt.Sprint(got), fmt.Sprint(want))
}
