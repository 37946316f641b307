package backend

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/internal/need"
)

func TestTheCutWriteFaultNoticesALockThatIsKept(t *testing.T) {
	server, err := Start(t.Context(), checker.ServerOptions{Stress: true})
	if errors.Is(err, ErrNotInstalled) || errors.Is(err, ErrNoPooler) {
		need.Missing(t, err)
	}
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	schema := server.OpenFor(t)
	check(t, pgdb.Prepare(t.Context(), schema))
	heal, err := server.Faults()["cut-write"]()
	check(t, err)
	check(t, heal())

	var batch pgx.Batch
	batch.Queue(`/* lockstep:write */ SELECT syncstate_lock('f')`)
	check(t, schema.Abandon(&batch))
	time.Sleep(200 * time.Millisecond)
	if err := heal(); err == nil || !strings.Contains(err.Error(), "holds the lock") {
		t.Errorf("got %v", err)
	}
}
