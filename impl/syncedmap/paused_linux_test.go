package syncedmap_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
)

// A pausedListener stops reading its socket, as a process under SIGSTOP does.
type pausedListener struct {
	*pgx.Conn
	paused  *atomic.Bool
	stuck   *atomic.Uint32 // its session's PID, once it has stopped
	resumed <-chan struct{}
}

func (l pausedListener) WaitForNotification(ctx context.Context) (*pgconn.Notification, error) {
	if l.paused.Load() {
		l.stuck.Store(l.PgConn().PID())
		<-l.resumed
	}
	return l.Conn.WaitForNotification(ctx)
}

// The server keeps every notification for such a listener. TCP_USER_TIMEOUT is Linux's.
func TestTheServerDropsAListenerThatDoesNotRead(t *testing.T) {
	t.Parallel()
	w := onServer(t, sharedServer(t))
	var paused atomic.Bool
	var pid atomic.Uint32
	resumed, resume := w.latch()
	bus := w.bus(w.schema.Pool, pgbus.Config{Timeout: 3 * time.Second, Dial: func(ctx context.Context) (pgbus.Listener, error) {
		conn, err := pgx.ConnectConfig(ctx, w.schema.Pool.Config().ConnConfig)
		if err != nil {
			return nil, err
		}
		return pausedListener{conn, &paused, &pid, resumed}, nil
	}})
	defer resume()
	var losses list[error]
	w.ok(second(bus.Subscribe("s", func([]byte) {}, losses.add)))

	// A heartbeat reads the socket too, so none may be under way when the flood comes.
	paused.Store(true)
	w.until("the listener has stopped", func() bool { return pid.Load() != 0 })
	w.sql(`SELECT pg_notify(pgbus_channel(), '1:inline:' || repeat('A', 7000) || ':nobody' || n) FROM generate_series(1, 6000) AS n`)
	start := time.Now()
	w.until("the server ends the session", w.holds(fmt.Sprintf(`SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = %d)`, pid.Load())))
	t.Logf("the session ended %v after its socket filled", time.Since(start))
	resume()
	w.until("the subscriber is told", func() bool { return losses.len() > 0 })
}
