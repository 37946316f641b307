// Package run has Temporal schedule a search, which is package model's.
//
// A run is a workflow. Each of its executions has one leg of the search: an activity that takes it from
// one checkpoint to the next, and has orders done by sending the workflow an update, which starts an
// activity for each. The workflow then continues as new, so its history stays short. If the leg is lost,
// Temporal retries the workflow, and from then on refuses whatever the old leg and its orders send.
package run

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"github.com/lockstep/lockstep/cluster/internal/store"
)

// Place says where a cluster is.
type Place struct{ Temporal, Store, Queue string }

// Site is a connection to a cluster.
type Site struct {
	temporal client.Client
	store    *store.Store
	// queue has the version in its name, so a worker is never given a run of another.
	queue string
}

// versionLength is that of any Version.
const versionLength = 16

func joinQueue(group, version string) string { return group + "-" + version }

func splitQueue(queue string) (group, version string) {
	at := max(len(queue)-versionLength, 0)
	return strings.TrimSuffix(queue[:at], "-"), queue[at:]
}

// Connect opens the store and dials Temporal, with TLS, credentials and namespace from the SDK's usual settings.
func Connect(ctx context.Context, place Place, logTo io.Writer) (*Site, error) {
	if place.Temporal == "" || strings.Contains(place.Temporal, "@") {
		return nil, errors.New("--temporal takes HOST:PORT; give credentials as for any Temporal tool, such as in TEMPORAL_API_KEY")
	}
	if strings.HasPrefix(place.Temporal, "http://") || strings.HasPrefix(place.Temporal, "https://") {
		return nil, errors.New("--temporal takes HOST:PORT, not a URL; for TLS, set TEMPORAL_TLS=true")
	}
	version, err := Version()
	if err != nil {
		return nil, err
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("the settings for Temporal: %w", err)
	}
	options.HostPort = place.Temporal
	options.Logger = log.NewStructuredLogger(slog.New(slog.NewTextHandler(logTo, &slog.HandlerOptions{Level: slog.LevelWarn})))
	s := &Site{queue: joinQueue(place.Queue, version)}
	if s.store, err = store.Open(ctx, place.Store); err != nil {
		return nil, err
	}
	if s.temporal, err = client.DialContext(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("--temporal: %w", err), s.store.Close())
	}
	return s, nil
}

// Close ends the connection.
func (s *Site) Close() {
	s.temporal.Close()
	_ = s.store.Close() // nothing is left to write
}

// Version tells apart programs that may not share a run. It is the commit that this one was
// built from or, if that does not say all, a digest of the executable.
var Version = sync.OnceValues(func() (string, error) {
	settings := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			settings[setting.Key] = setting.Value
		}
	}
	if commit := settings["vcs.revision"]; len(commit) >= versionLength && settings["vcs.modified"] == "false" {
		return commit[:versionLength], nil
	}
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer program.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, program)
	return fmt.Sprintf("%x", hash.Sum(nil))[:versionLength], err
})

// coresMark comes before the number of cores in the name that a worker gives Temporal.
const coresMark = " cores="

// cores adds up those of the workers that Temporal has heard from lately.
func (s *Site) cores(ctx context.Context, queue string) (total int, err error) {
	const lately = 90 * time.Second // a poll lasts a minute
	about, err := s.temporal.DescribeTaskQueue(ctx, queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
	for _, poller := range about.GetPollers() {
		_, text, _ := strings.Cut(poller.GetIdentity(), coresMark)
		cores, _ := strconv.Atoi(text)
		if time.Since(poller.GetLastAccessTime().AsTime()) < lately {
			total += cores
		}
	}
	return total, err
}
