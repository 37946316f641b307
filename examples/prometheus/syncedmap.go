package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockstep/lockstep/impl/syncedmap/pgbus"
	"github.com/lockstep/lockstep/impl/syncedmap/pgstore"
	"github.com/lockstep/lockstep/impl/syncedmap/syncstate"
)

// exportMap caches a family until ctx ends. The variables PGHOST and so on name the database.
func exportMap(ctx context.Context, registry prometheus.Registerer, family string) error {
	pool, err := pgxpool.New(ctx, "")
	if err != nil {
		return err
	}
	defer pool.Close()
	bus, err := pgbus.Open(ctx, pool, pgbus.Config{})
	if err != nil {
		return err
	}
	defer bus.Close()
	store, err := pgstore.New(ctx, pool, family, pgstore.Config{})
	if err != nil {
		return err
	}
	values := syncstate.New(syncstate.Config[json.RawMessage]{Store: store, Bus: bus})
	defer values.Close()
	if err := values.Start(ctx); err != nil {
		return err
	}
	if err := errors.Join(registry.Register(busCollector(bus)), registry.Register(mapCollector(family, values))); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func mapCollector[V any](family string, m *syncstate.Map[V]) prometheus.Collector {
	return collector(prometheus.Labels{"family": family}, func() []sample {
		stats := m.Stats()
		return []sample{
			truth("syncedmap_healthy", "Whether the map is current.", m.Health() == nil),
			gauge("syncedmap_keys", "Keys in the cache.", float64(stats.Keys)),
			gauge("syncedmap_revision", "The revision up to which the cache has every change.", float64(stats.Revision)),
			gauge("syncedmap_last_hydrate_timestamp_seconds", "When a hydrate last succeeded.", float64(stats.LastHydrate.Unix())),
			counter("syncedmap_writes_total", "Writes that committed.", stats.Writes),
			counter("syncedmap_write_errors_total", "Writes that the store refused or did not answer.", stats.WriteErrors),
			counter("syncedmap_conflicts_total", "Times that Update tried again.", stats.Conflicts),
			counter("syncedmap_deltas_total", "Deltas received.", stats.Deltas),
			counter("syncedmap_hydrates_total", "Hydrates that succeeded.", stats.Hydrates),
			counter("syncedmap_hydrate_errors_total", "Hydrates that failed.", stats.HydrateErrors),
			counter("syncedmap_rewinds_total", "Hydrates that found the store behind the cache.", stats.Rewinds),
			gauge("syncedmap_backlog_events", "Events that wait for OnApply.", float64(stats.Backlog)),
			gauge("syncedmap_backlog_bytes", "The size of those events.", float64(stats.BacklogBytes)),
			counter("syncedmap_merged_events_total", "Events that OnApply was never told.", stats.MergedEvents),
			counter("syncedmap_hook_panics_total", "Panics in OnApply.", stats.HookPanics),
		}
	})
}

func busCollector(bus *pgbus.Bus) prometheus.Collector {
	return collector(nil, func() []sample {
		stats := bus.Stats()
		return []sample{
			truth("pgbus_listening", "Whether the bus is listening.", bus.Err() == nil),
			gauge("pgbus_queued", "Messages that wait for their subscribers.", float64(stats.Queued)),
			counter("pgbus_messages_total", "Messages queued for a subscriber.", stats.Messages),
			counter("pgbus_dropped_total", "Messages that overflowed a queue or could not be read.", stats.Dropped),
			counter("pgbus_reconnects_total", "Times that the listener reconnected.", stats.Reconnects),
		}
	})
}
