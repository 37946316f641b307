package main

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
	"github.com/lockstep/lockstep/internal/postgres"
)

func TestMapMetricsFollowAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		check := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		ctx, quiet := t.Context(), slog.New(slog.DiscardHandler)
		link := &postgres.Link{DB: postgres.NewStandin()}
		bus, err := pgbus.Open(ctx, link, pgbus.Config{Dial: link.Dial, Logger: quiet})
		check(err)
		defer bus.Close()
		store, err := pgstore.New(ctx, link, "jobs", pgstore.Config{})
		check(err)
		jobs := syncstate.New(syncstate.Config[string]{Store: store, Bus: bus, Logger: quiet})
		defer jobs.Close()
		check(jobs.Start(ctx))
		expect := func(want map[string]float64) {
			t.Helper()
			time.Sleep(2 * time.Second)
			ofMap, ofBus := scrape(t, mapCollector("jobs", jobs)), scrape(t, busCollector(bus))
			for name, value := range want {
				if got := ofMap[name] + ofBus[name]; got != value {
					t.Errorf("%s is %v, want %v", name, got, value)
				}
			}
		}

		check(jobs.Set(ctx, "j1", "running"))
		expect(map[string]float64{"syncedmap_healthy": 1, "pgbus_listening": 1, "syncedmap_keys": 1, "syncedmap_writes_total": 1})
		link.RefuseDials.Store(true)
		check(link.Terminate(ctx))
		expect(map[string]float64{"syncedmap_healthy": 0, "pgbus_listening": 0})
		link.RefuseDials.Store(false)
		expect(map[string]float64{"syncedmap_healthy": 1, "pgbus_reconnects_total": 1, "syncedmap_hydrates_total": 2})
	})
}
