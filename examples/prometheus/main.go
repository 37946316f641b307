// Command prometheus exports the libraries' Stats and Health to Prometheus. It is a module
// of its own, so that the libraries do not depend on the Prometheus client.
//
// Start `consul agent -dev`, then run this in its folder:
//
//	go run . -election example/leader
//	curl http://127.0.0.1:2112/metrics
//
// With -family NAME it caches a synced map too, or instead.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
)

var (
	listen   = flag.String("listen", "127.0.0.1:2112", "the `address` that serves /metrics")
	election = flag.String("election", "", "join the election on this Consul `key`")
	family   = flag.String("family", "", "cache the synced map of this `name`, from the database that PGHOST and so on name")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	if *election == "" && *family == "" {
		return errors.New("there is nothing to export: give -election or -family")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	registry := prometheus.NewRegistry()
	group, ctx := errgroup.WithContext(ctx)
	if *election != "" {
		group.Go(func() error { return exportView(ctx, registry, *election) })
	}
	if *family != "" {
		group.Go(func() error { return exportMap(ctx, registry, *family) })
	}
	group.Go(func() error { return serve(ctx, registry) })
	return group.Wait()
}

func serve(ctx context.Context, registry *prometheus.Registry) error {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	server := &http.Server{Addr: *listen, Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// A sample is one metric's value at the time of a scrape.
type sample struct {
	name, help string
	kind       prometheus.ValueType
	value      float64
}

func gauge(name, help string, value float64) sample {
	return sample{name, help, prometheus.GaugeValue, value}
}

func counter(name, help string, value uint64) sample {
	return sample{name, help, prometheus.CounterValue, float64(value)}
}

// truth is a gauge that is 1 or 0.
func truth(name, help string, holds bool) sample {
	if holds {
		return gauge(name, help, 1)
	}
	return gauge(name, help, 0)
}

// collector calls read once in each scrape, so that the samples are of one moment.
func collector(labels prometheus.Labels, read func() []sample) prometheus.Collector {
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		for _, s := range read() {
			metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc(s.name, s.help, nil, labels), s.kind, s.value)
		}
	})
}
