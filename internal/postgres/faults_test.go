package postgres

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/impl/syncedmap/pgdb"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/need"
)

func TestTheCutWriteFaultNeedsAWriteAndNoticesALockThatIsKept(t *testing.T) {
	server, err := Start(t.Context(), checker.ServerOptions{Stress: true})
	if errors.Is(err, ErrNotInstalled) || errors.Is(err, ErrNoPooler) {
		need.Missing(t, err)
	}
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })
	schema := server.OpenFor(t)
	check(t, pgdb.Prepare(t.Context(), schema))
	if _, err := server.cutNextWrite(time.Millisecond); err == nil {
		t.Error("the fault was injected, though nothing was cut")
	}

	store, err := pgstore.New(t.Context(), schema, "f", pgstore.Config{})
	check(t, err)
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for err == nil {
			_, err = store.Write(t.Context(), syncstate.Change{Key: "k", Value: []byte("1")})
		}
		return nil
	})
	heal, err := server.Faults()[FaultCutWrite]()
	check(t, err)
	check(t, heal())
	check(t, writer.Wait()) // which ends only because a write was cut

	var batch pgx.Batch
	batch.Queue(`/* lockstep:write */ SELECT syncstate_lock('f')`)
	check(t, schema.Abandon(&batch))
	// On a busy machine the server may take a while to turn to the client again.
	check(t, checker.Persist(t.Context(), time.Minute, func() error {
		if err := heal(); err == nil || !strings.Contains(err.Error(), "holds the lock") {
			return fmt.Errorf("healing gave %w", err)
		}
		return nil
	}))
}
