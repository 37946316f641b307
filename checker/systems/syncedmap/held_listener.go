package syncedmap

import (
	"context"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

// A heldListener keeps deltas back until the driver releases them.
type heldListener struct {
	released chan string
	cut      chan struct{} // closed when the session has ended

	mu    sync.Mutex
	conn  pgbus.Listener // nil once the session has ended
	inbox []string
}

// collect moves what the server has sent into the inbox, and lets probes through.
func (l *heldListener) collect() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil {
		return nil
	}
	payloads, err := postgres.Drain(l.conn)
	for _, payload := range payloads {
		if strings.HasSuffix(payload, ":"+syncstate.Subject(pgstore.ResponseFamily)) {
			l.inbox = append(l.inbox, payload)
		} else {
			l.released <- payload
		}
	}
	return err
}

// release passes the oldest delta on, whole or unreadable.
func (l *heldListener) release(readable bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.inbox) == 0 {
		return checker.Decline("no delta is on its way")
	}
	payload := l.inbox[0]
	l.inbox = l.inbox[1:]
	if !readable {
		payload = "1:spill:0:" + syncstate.Subject(pgstore.ResponseFamily) // a row that is not there
	}
	l.released <- payload
	return nil
}

func (l *heldListener) state() (connected bool, waiting int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn != nil, len(l.inbox)
}

func (l *heldListener) Exec(_ context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil {
		return pgconn.CommandTag{}, postgres.ErrInjected
	}
	return l.conn.Exec(context.Background(), sql, args...)
}

func (l *heldListener) WaitForNotification(ctx context.Context) (*pgconn.Notification, error) {
	select {
	case payload := <-l.released:
		return &pgconn.Notification{Payload: payload}, nil
	case <-l.cut:
		return nil, postgres.ErrInjected
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *heldListener) Close(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil {
		return nil
	}
	conn := l.conn
	l.conn, l.inbox = nil, nil
	close(l.cut)
	return conn.Close(context.Background())
}
