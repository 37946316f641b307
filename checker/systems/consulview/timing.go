package consulview

import (
	"cmp"
	"time"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/impl/consulview"
	"github.com/lockstep/lockstep/internal/consul/memconsul"
	"github.com/lockstep/lockstep/internal/script"
)

// timing is a Config's durations.
type timing struct {
	SessionTTL, Lease, RenewInterval, CallTimeout, WaitTime, MinBackoff, MaxBackoff time.Duration
}

const ms = time.Millisecond

var (
	// defaultTiming is what the library documents for a Config that sets none.
	defaultTiming = timing{10_000 * ms, 5000 * ms, 1000 * ms, 2000 * ms, 2500 * ms, 25 * ms, 500 * ms}
	fakeTimings   = []timing{
		defaultTiming,
		{12_000 * ms, 8000 * ms, 4000 * ms, 1000 * ms, 6000 * ms, 200 * ms, 6000 * ms},
		{10_000 * ms, 4000 * ms, 1500 * ms, 6000 * ms, 30_000 * ms, 100 * ms, 1600 * ms},
	}
	realTiming = timing{10_000 * ms, 600 * ms, 120 * ms, 1000 * ms, 1000 * ms, 10 * ms, 100 * ms}
)

func (t timing) config() consulview.Config {
	return consulview.Config{
		SessionTTL: t.SessionTTL, Lease: t.Lease, RenewInterval: t.RenewInterval, CallTimeout: t.CallTimeout,
		WaitTime: t.WaitTime, MinBackoff: t.MinBackoff, MaxBackoff: t.MaxBackoff,
	}
}

// withDefaults fills in what is unset, as the manual's table of settings has it.
func (t timing) withDefaults() timing {
	t.SessionTTL = cmp.Or(t.SessionTTL, defaultTiming.SessionTTL)
	t.Lease = cmp.Or(t.Lease, min(defaultTiming.Lease, t.SessionTTL/2))
	t.RenewInterval = cmp.Or(t.RenewInterval, t.Lease/5)
	t.CallTimeout = cmp.Or(t.CallTimeout, defaultTiming.CallTimeout)
	t.WaitTime = cmp.Or(t.WaitTime, t.Lease/2)
	t.MinBackoff = cmp.Or(t.MinBackoff, defaultTiming.MinBackoff)
	t.MaxBackoff = cmp.Or(t.MaxBackoff, defaultTiming.MaxBackoff)
	return t
}

// drawSettings sets each duration or leaves it unset, on either side of its default.
func drawSettings(t *rapid.T) timing {
	either := func(label string, one, other time.Duration) time.Duration {
		return script.Choose(t, label, 0, 0, one, other)
	}
	given := timing{
		SessionTTL:  either("session TTL", 6000*ms, 24_000*ms),
		Lease:       either("lease", 4000*ms, 8000*ms),
		CallTimeout: either("call timeout", 1000*ms, 6000*ms),
		WaitTime:    either("wait time", 1600*ms, 30_000*ms),
		MinBackoff:  either("least backoff", 10*ms, 100*ms),
		MaxBackoff:  either("most backoff", 400*ms, 1600*ms),
	}
	if given.Lease >= given.withDefaults().SessionTTL {
		given.Lease = 0
	}
	lease := given.withDefaults().Lease
	given.RenewInterval = either("renew interval", lease/2, lease/4)
	return given
}

// newConsul returns a server that takes every TTL that is drawn.
func newConsul() *memconsul.Server {
	consul := memconsul.New()
	consul.MinTTL = time.Second
	return consul
}
