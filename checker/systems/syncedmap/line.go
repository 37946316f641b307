package syncedmap

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/internal/postgres/backend"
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

// A line is a replica's gated way to the database.
type line struct {
	db       backend.Database
	gate     checker.Gate[point, error]
	listener atomic.Pointer[heldListener] // the latest
}

func (l *line) holds(at point) bool { return slices.Contains(l.gate.Held(), at) }

func (l *line) wait(ctx context.Context, at point) error {
	verdict, err := l.gate.Hold(ctx, at)
	return errors.Join(verdict, err)
}

// holdScan holds a hydrate's query, and then its answer.
func (l *line) holdScan(ctx context.Context, run func() error) error {
	if err := l.wait(ctx, scanRequest); err != nil {
		return err
	}
	return errors.Join(run(), l.wait(ctx, scanReply))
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
	if l.currentListener() != nil {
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

func (l *line) currentListener() *heldListener { return l.listener.Load() }

func (l *line) disconnect() error {
	if connected, _ := l.currentListener().state(); !connected {
		return checker.ErrDeclined
	}
	return l.currentListener().Close(context.Background())
}

func (l *line) collect() error {
	if listener := l.currentListener(); listener != nil {
		return listener.collect()
	}
	return nil
}
