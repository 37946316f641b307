package consulview

import (
	"log/slog"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/consul/memconsul"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// A step of the wall clock must not lengthen a lease. This test keeps real time,
// since the clock of a synctest bubble has no monotonic reading to lose.
func TestTheLeaseIsTimedByTheMonotonicClock(t *testing.T) {
	v, err := New(Config{
		Key: "k", ID: "n", Consul: wire.Through(memconsul.New()), Logger: slog.New(slog.DiscardHandler),
		RenewInterval: time.Millisecond, CallTimeout: time.Minute,
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := v.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	defer v.Stop()
	// The first lease comes with the session, and the later ones with renewals.
	leases := map[time.Time]bool{}
	for deadline := time.Now().Add(time.Minute); len(leases) < 2; time.Sleep(100 * time.Microsecond) {
		v.mu.Lock()
		end := v.leaseEnd
		v.mu.Unlock()
		// Round(0) strips a monotonic reading, and == compares it.
		if end == end.Round(0) { //nolint:staticcheck // Equal would pass over the reading
			t.Fatalf("the lease ends at %v, by the wall clock alone", end)
		}
		if time.Now().After(deadline) {
			t.Fatal("the lease was never renewed")
		}
		leases[end] = true
	}
}
