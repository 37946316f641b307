package main

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
	"github.com/lockstep/lockstep/internal/consul/wire"
)

// scrape returns each metric's value by its name.
func scrape(t *testing.T, collector prometheus.Collector) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			values[family.GetName()] += metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	return values
}

func TestViewMetricsFollowAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		link := &wire.Link{Next: memconsul.New()}
		view, err := consulview.New(consulview.Config{Key: "leader", ID: "a", Consul: wire.Through(link), Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			t.Fatal(err)
		}
		if err := view.Start(t.Context()); err != nil {
			t.Fatal(err)
		}
		defer view.Stop()
		metrics := viewCollector("leader", view)

		got := scrape(t, metrics)
		if got["consulview_healthy"] != 1 || got["consulview_leading"] != 1 || got["consulview_token"] == 0 || got["consulview_terms_total"] != 1 {
			t.Errorf("while it leads: %v", got)
		}
		link.Break(wire.Fault{Mode: wire.Refuse})
		time.Sleep(6 * time.Second)
		got = scrape(t, metrics)
		if got["consulview_healthy"] != 0 || got["consulview_leading"] != 0 || got["consulview_leases_expired_total"] != 1 || got["consulview_failures_total"] == 0 {
			t.Errorf("when it is cut off: %v", got)
		}
	})
}
