package syncedmap

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/internal/postgres"
	"github.com/lockstep/lockstep/model/tla"
)

// never is a timeout that no run reaches, so that a call may be held for any number of steps.
const never = 1000 * time.Hour

// A point is a place where a driver holds the code.
type point int

const (
	writeReply point = iota
	scanRequest
	scanReply
	redial

	// Only the driver of Recovery.tla holds these.
	deltaHandover
	lossHandover
	updateFunction
	hookCall
)

// releases gives the action that lets a call to the database go on from a point.
var releases = map[point]string{writeReply: "Ack", scanRequest: "Query", scanReply: "Install", redial: "Reconnect"}

// A line is a replica's gated way to the database.
type line struct {
	name     tla.Value
	db       postgres.Database
	gate     checker.Gate[point, error]
	listener atomic.Pointer[heldListener] // the latest
}

func (l *line) holds(at point) bool { return slices.Contains(l.gate.Held(), at) }

func (l *line) release(at point, verdict error) error { return l.gate.Release(checker.Is(at), verdict) }

// held returns the actions that would let the replica's held calls to the database through.
func (l *line) held() (actions []tla.Action) {
	for _, at := range l.gate.Held() {
		if name := releases[at]; name != "" {
			actions = append(actions, tla.Action{Name: name, Args: []tla.Arg{{Name: "r", Value: l.name}}})
		}
	}
	return actions
}

func (l *line) wait(ctx context.Context, at point) error {
	verdict, err := l.gate.Hold(ctx, at)
	return errors.Join(verdict, err)
}

// send runs a batch that is no write. It holds a hydrate's query, and then its answer.
func (l *line) send(ctx context.Context, batch *pgx.Batch) error {
	switch {
	case postgres.Find(batch, "scan-entries", "scan-responses") != nil:
		if err := l.wait(ctx, scanRequest); err != nil {
			return err
		}
		return errors.Join(l.run(ctx, batch), l.wait(ctx, scanReply))
	case postgres.Find(batch, "publish") != nil:
		// A probe must arrive within the step that sends it.
		return errors.Join(l.run(ctx, batch), l.collect())
	}
	return l.run(ctx, batch)
}

func (l *line) run(ctx context.Context, batch *pgx.Batch) error {
	return l.db.SendBatch(ctx, batch).Close()
}

func (l *line) openBus(env *checker.Env, db pgdb.DB) (*pgbus.Bus, error) {
	return pgbus.Open(env.Context, db, pgbus.Config{Dial: l.dial, Heartbeat: never, Timeout: never, Logger: env.Log})
}

// hydrateState names the hydrate's progress as the specs do.
func (l *line) hydrateState() string {
	asked, answered := l.holds(scanRequest), l.holds(scanReply)
	switch {
	case asked && answered:
		return "overlapping"
	case asked:
		return "asked"
	case answered:
		return "answered"
	}
	return "idle"
}

func (l *line) dial(ctx context.Context) (pgbus.Listener, error) {
	if l.listener.Load() != nil {
		if err := l.wait(ctx, redial); err != nil {
			return nil, err
		}
	}
	conn, err := l.db.Dial(context.Background())
	if err != nil {
		return nil, err
	}
	listener := &heldListener{conn: conn, released: make(chan string, 16), cut: make(chan struct{})}
	l.listener.Store(listener)
	return listener, nil
}

func (l *line) disconnect() error {
	listener := l.listener.Load()
	if connected, _ := listener.state(); !connected {
		return checker.Decline("%v has no connection", l.name)
	}
	return listener.Close(context.Background())
}

func (l *line) collect() error {
	if listener := l.listener.Load(); listener != nil {
		return listener.collect()
	}
	return nil
}
