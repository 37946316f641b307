package consulview

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// jitter is how far a pause may stray from its mean, as a fraction of it.
const jitter = 0.25

// pauses yields growing, jittered pauses between MinBackoff and MaxBackoff.
type pauses struct {
	series backoff.ExponentialBackOff
	limit  time.Duration
}

func newBackoff(config Config) *pauses {
	// The library bounds the mean, so the bounds move inwards to leave room for jitter.
	first := time.Duration(float64(config.MinBackoff)/(1-jitter)) + 1
	last := time.Duration(float64(config.MaxBackoff) / (1 + jitter))
	return &pauses{
		series: backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: max(first, last), Multiplier: 2, RandomizationFactor: jitter},
		limit:  config.MaxBackoff,
	}
}

func (p *pauses) next() time.Duration { return min(p.series.NextBackOff(), p.limit) }

func (p *pauses) reset() { p.series.Reset() }

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
