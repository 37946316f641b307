package pgbus

import (
	"context"

	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
)

const poolServerSQL = `/* lockstep:server */ SELECT lockstep_server()`

// notePoolServer tells the heartbeat which server the pool reaches. When an address
// is pointed at another server and the old one stays up, the pool moves as it renews
// its connections, while the listener would stay behind, alive and deaf.
//
// It runs apart from the listener, which must never wait for the pool.
func (b *Bus) notePoolServer() {
	ctx, cancel := context.WithTimeout(b.life, b.config.Timeout)
	defer cancel()
	var server int64
	_ = pgdb.QueryRow(ctx, b.db, poolServerSQL, nil, &server) // a pool that is down says nothing against the listener
	b.poolServer.Store(server)
}
