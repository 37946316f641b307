package main

import (
	"context"
	"fmt"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockstep/lockstep/impl/consulview"
)

// exportView takes part in an election until ctx ends. Its leader has no work to do.
func exportView(ctx context.Context, registry prometheus.Registerer, key string) error {
	view, err := consulview.New(consulview.Config{Key: key, ID: fmt.Sprint("process-", os.Getpid())})
	if err != nil {
		return err
	}
	if err := registry.Register(viewCollector(key, view)); err != nil {
		return err
	}
	return view.Lead(ctx, func(ctx context.Context, _ uint64) error {
		<-ctx.Done()
		return nil
	})
}

func viewCollector(key string, view *consulview.View) prometheus.Collector {
	return collector(prometheus.Labels{"election": key}, func() []sample {
		stats := view.Stats()
		return []sample{
			truth("consulview_healthy", "Whether the view is current.", view.Health() == nil),
			truth("consulview_leading", "Whether the view leads.", stats.Leading),
			truth("consulview_polling", "Whether the view polls for want of a connection.", stats.Polling),
			gauge("consulview_token", "The fencing token of the view's term, or 0.", float64(stats.Token)),
			counter("consulview_terms_total", "Terms begun.", stats.Terms),
			counter("consulview_leases_expired_total", "Terms that ended because the lease ran out.", stats.LeasesExpired),
			counter("consulview_sessions_lost_total", "Sessions that Consul dropped.", stats.SessionsLost),
			counter("consulview_failures_total", "Calls to Consul that failed.", stats.Failures),
		}
	})
}
