package checker

import (
	"slices"
	"strings"
	"testing/synctest"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/instrument/sched"
)

// A Seam is a kind of place in unmodified code at which a [Goroutine] can be held.
type Seam struct {
	matches func(operation string) bool
}

// The seams just before an operation in any package outside the standard library.
var (
	// AtLock is a Lock or RLock.
	AtLock = seamOf("Mutex.Lock", "RWMutex.Lock", "RWMutex.RLock", "Locker.Lock", "Locker.RLock")
	// AtChannel is a send, receive, select or close.
	AtChannel = seamOf("send", "receive", "select", "close")
	// AtAtomic is an operation of package sync/atomic.
	AtAtomic = Seam{func(operation string) bool {
		return strings.HasPrefix(operation, "atomic.") && !strings.Contains(operation, " in ")
	}}
)

func seamOf(operations ...string) Seam {
	return Seam{func(operation string) bool { return slices.Contains(operations, operation) }}
}

// AtFunction is the start of a function or method, named as "flush", "Cache.flush" or "cache.Cache.flush".
func AtFunction(name string) Seam {
	return Seam{func(operation string) bool {
		entered, isFunction := strings.CutPrefix(operation, sched.FunctionPrefix)
		return isFunction && strings.HasSuffix("."+entered, "."+name)
	}}
}

// A Goroutine runs code only as far as its driver says, so a spec's action may end at any [Seam].
// It needs [Timing.Seams]. Goroutines that the code starts itself run freely. When the run
// ends, every Goroutine is let go, just before the driver's Close.
type Goroutine struct {
	name   string
	handle sched.Handle
	usable bool
}

// Go returns a goroutine that is about to call f. The name is for messages.
func Go(name string, f func()) *Goroutine {
	if !sched.Controlled() {
		return &Goroutine{name: name}
	}
	return &Goroutine{name: name, handle: sched.StartPaused(f), usable: true}
}

// RunTo lets the goroutine go on from where it is held, to the next of these seams, or with none to its end.
// It returns once every goroutine is blocked. If this one has to wait on its way, as for a lock,
// it gets there in whichever later step frees it. RunTo declines if the goroutine is waiting or has ended.
func (g *Goroutine) RunTo(seams ...Seam) error {
	if !g.usable {
		return verdict.Incompletef("checker.Go needs Timing.Seams, and the simulated back end")
	}
	operation, held := g.handle.State()
	switch {
	case g.Done():
		return Decline("%s has ended", g.name)
	case !held:
		return Decline("%s waits in %s", g.name, operation)
	}
	g.handle.Resume(func(operation string) bool {
		return slices.ContainsFunc(seams, func(seam Seam) bool { return seam.matches(operation) })
	})
	synctest.Wait()
	return nil
}

// At reports whether the goroutine is held at a seam.
func (g *Goroutine) At(seam Seam) bool {
	if !g.usable {
		return false
	}
	operation, held := g.handle.State()
	return held && seam.matches(operation)
}

// Done reports whether the goroutine has ended.
func (g *Goroutine) Done() bool { return g.usable && g.handle.Done() }
