// Package retry repeats work in the background loops of the map and the bus.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Forever calls attempt until it succeeds or ctx ends, and reports each
// failure. The pauses grow from about 50 ms to about 1 s, so that a
// recovery is noticed within 2 s.
func Forever(ctx context.Context, attempt func() error, report func(error)) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, attempt() },
		backoff.WithBackOff(pauses),
		backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) { report(err) }))
	return err
}

// Every calls job once each period until ctx ends.
func Every(ctx context.Context, period time.Duration, job func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			job()
		}
	}
}
