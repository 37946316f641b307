package postgres

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
)

// A standinListener's fields are guarded by its database's lock.
type standinListener struct {
	db      *Standin
	pending []string
	ended   error
	changed chan struct{}
}

// Dial opens a listener's connection.
func (s *Standin) Dial(ctx context.Context) (pgbus.Listener, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &standinListener{db: s, changed: make(chan struct{}, 1)}, nil
}

// Terminate ends a listener's session as pg_terminate_backend does.
func (s *Standin) Terminate(_ context.Context, listener pgbus.Listener) error {
	listener.(*standinListener).end(&pgconn.PgError{Severity: "FATAL", Code: "57P01", Message: "terminating connection due to administrator command"})
	return nil
}

func (s *Standin) broadcast(notifications []string) {
	if len(notifications) == 0 {
		return
	}
	for _, l := range s.listeners {
		l.pending = append(l.pending, notifications...)
		l.signal()
	}
}

func (l *standinListener) signal() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

func (l *standinListener) end(cause error) {
	l.db.mu.Lock()
	defer l.db.mu.Unlock()
	l.db.listeners = slices.DeleteFunc(l.db.listeners, func(other *standinListener) bool { return other == l })
	l.ended = cause
	l.signal()
}

func (l *standinListener) Exec(ctx context.Context, sql string, _ ...any) (pgconn.CommandTag, error) {
	l.db.mu.Lock()
	defer l.db.mu.Unlock()
	if err := l.db.vouch(sql); err != nil {
		return pgconn.CommandTag{}, err
	}
	if name := Name(sql); name == "ping" || name == "heartbeat" {
		return pgconn.CommandTag{}, cmp.Or(l.ended, ctx.Err())
	}
	if Name(sql) != "listen" || !l.db.hasTable("pgbus_spill") {
		return pgconn.CommandTag{}, fmt.Errorf("the stand-in's listener cannot run %.80q", sql)
	}
	if l.ended == nil && !slices.Contains(l.db.listeners, l) {
		l.db.listeners = append(l.db.listeners, l)
	}
	return pgconn.CommandTag{}, l.ended
}

func (l *standinListener) WaitForNotification(ctx context.Context) (*pgconn.Notification, error) {
	for {
		if notification, err := l.next(); notification != nil || err != nil {
			return notification, err
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		select {
		case <-l.changed:
		case <-ctx.Done():
		}
	}
}

func (l *standinListener) next() (*pgconn.Notification, error) {
	l.db.mu.Lock()
	defer l.db.mu.Unlock()
	if len(l.pending) == 0 {
		return nil, l.ended
	}
	notification := &pgconn.Notification{Payload: l.pending[0]}
	l.pending = l.pending[1:]
	return notification, nil
}

func (l *standinListener) Close(context.Context) error {
	l.end(net.ErrClosed)
	return nil
}
