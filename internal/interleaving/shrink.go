// Package interleaving draws goroutine schedules, makes a failing one small, and writes it for a reader.
package interleaving

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/instrument/sched"
)

// Random returns the request for one of a seed's random runs.
func Random(seed uint64, number int) sched.Request {
	random := rand.NewPCG(seed, uint64(number))
	var request sched.Request
	request.Seed = random.Uint64()
	request.Order = random.Uint64() | 1 // 0 would ask for no random order
	return request
}

// Attempt makes one run. If that fails as the first one did, it returns the schedule that was followed.
type Attempt func(sched.Request) (followed sched.Schedule, fails bool)

// searches is how many other orders Shrink tries, once no switch can be left out.
const searches = 200

// Shrink returns a schedule that still fails, with as few preemptions as it finds within a time.
func Shrink(ctx context.Context, limit time.Duration, failing sched.Schedule, attempt Attempt) sched.Schedule {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	best := dropSwitches(ctx, failing, attempt)
	// The same fault may have a shorter way to it, which shares no switch with this one.
	for order := uint64(1); order <= searches && best.Preemptions() > 0 && ctx.Err() == nil; order++ {
		request := sched.Request{Schedule: sched.Schedule{Seed: best.Seed}, Order: order, PreemptBelow: best.Preemptions()}
		if followed, fails := attempt(request); fails {
			best = dropSwitches(ctx, followed, attempt)
		}
	}
	return best
}

// dropSwitches leaves out ever smaller stretches of switches, the latest first.
func dropSwitches(ctx context.Context, best sched.Schedule, attempt Attempt) sched.Schedule {
	for size := len(best.Switches); size > 0; {
		before := len(best.Switches)
		for end := before; end > 0 && ctx.Err() == nil; end = min(end-size, len(best.Switches)) {
			shorter := best
			shorter.Switches = slices.Concat(best.Switches[:max(0, end-size)], best.Switches[end:])
			if followed, fails := attempt(sched.Request{Schedule: shorter}); fails && isSimpler(followed, best) {
				best = followed
			}
		}
		if size > 1 || len(best.Switches) == before {
			size /= 2
		}
	}
	return best
}

func isSimpler(a, b sched.Schedule) bool {
	return a.Preemptions() <= b.Preemptions() && len(a.Switches) < len(b.Switches)
}
