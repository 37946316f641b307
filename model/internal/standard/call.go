package standard

import (
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/lockstep/lockstep/model/internal/flat"
	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

// Settings are what a spec can learn about its run, or do to the world.
type Settings struct {
	Output     io.Writer // for Print; nil discards
	Seed       uint64
	AllowIO    bool
	Simulating bool
	Deadlock   bool
	Depth      int // of a simulation
	Traces     int // of a simulation
	// Inputs, if not nil, holds the run to one version of each data file.
	Inputs *Inputs
	// SafetyOnly leaves liveness properties out of the plan.
	SafetyOnly bool
}

// Run is what operators can learn about a run, and what they keep during it. All workers share it.
type Run struct {
	Settings
	Variables []string
	Budget    *flat.Budget
	Started   time.Time
	// Supplies, if not nil, stand in for this machine's files and environment.
	Supplies *Supplies
	// Stats is written by the search while no worker is evaluating.
	Stats Stats

	witnessed sync.Map  // a name under _POSSIBLE to an *atomic.Int64: how often it has held
	registers Registers // a spec that uses them has one worker
	printing  sync.Mutex
}

// Stats are the counts that TLCGet reports.
type Stats struct{ Initial, Distinct, Generated, Queued, Diameter, Traces int }

// Worker is one goroutine's place in a run. Its evaluator fills in the exported fields.
type Worker struct {
	*value.Heap
	// Current is the state that unprimed variables read.
	Current []value.ID
	// Level is the length of the behaviour that ends in Current.
	Level int
	Rand  *rand.Rand
	// Attempt runs work, and returns the fault that ended it, if any.
	Attempt func(work func()) error
	// Outline gives the value of TLCGet("spec"). It is nil where no configuration is checked.
	Outline func() tla.Value

	run            *Run
	history        func() [][]value.ID
	ledBy          *tla.Action
	counterExample *tla.Trace
}

// NewWorker returns a worker that makes its values in heap.
func (r *Run) NewWorker(heap *value.Heap) Worker { return Worker{Heap: heap, run: r} }

// Call is one use of an operator in a spec.
type Call struct {
	*Worker
	Primed bool
	// Operators holds, by position, the arguments that are operators. One of arity 1 ignores y.
	Operators [len(Operands{})]func(x, y value.ID) value.ID
}

// holds calls an operator that has to give a Boolean.
func (c *Call) holds(operator int, x, y value.ID) bool {
	result := c.Operators[operator](x, y)
	c.Expect(result, value.KindBool)
	return result == value.True
}

// count decodes an integer that has to be at least 0.
func (c *Call) count(id value.ID) int {
	n := c.AsInt(id)
	if n < 0 {
		value.Failf("expected a natural number, but found %d", n)
	}
	return int(n)
}

func (c *Call) field(record value.ID, name string) value.ID {
	return c.Apply(record, c.String(name))
}

// results returns a function's values, in the order of its domain.
func (c *Call) results(f value.ID) []value.ID {
	c.Expect(f, value.KindFunction)
	if !c.IsSequence(f) {
		c.Ordered(c.Domain(f))
	}
	return c.Items(f)
}
