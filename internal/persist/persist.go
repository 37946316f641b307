// Package persist repeats a step of a harness while a server or a replica recovers.
package persist

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// For calls step until it succeeds. It returns the last error once patience has
// run out, and the cause if ctx ends. Its pauses have no jitter, so that a run on
// fake time can be repeated.
func For(ctx context.Context, patience time.Duration, step func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: 100 * time.Millisecond}
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, step() },
		backoff.WithBackOff(pauses),
		backoff.WithMaxElapsedTime(patience))
	return err
}
