package checker

import (
	"slices"
	"time"
)

// System is everything that the checker needs to know about one library.
type System struct {
	// Name is the system's name on the command line. It must equal the manifest's.
	Name string
	// Manifest is the path of the system's manifest.json from the module's root, with slashes.
	Manifest string
	// Drive starts the code in the model's initial state.
	Drive func(*Env) (Driver, error)

	// The rest is optional.

	// Histories are the workloads of the histories stage.
	Histories []History
	// Explore lets a scheduler choose the order of the workloads' goroutines, when [Target.Explore] asks for
	// that. A workload must then use no sockets or processes, and no goroutine or channel from outside its run.
	Explore bool
	// Timing says how runs on the simulated back end keep time.
	Timing Timing
	// Real is the real back end, if there is one.
	Real *Backend
}

// Timing says how a run keeps time. The zero value is fake time.
type Timing struct {
	// RealTime runs outside a synctest bubble. Do should then return only once
	// the step has had its effects.
	RealTime bool
	// Patience is how long, on real time, the checker observes again before it
	// calls a mismatch a divergence.
	Patience time.Duration
	// Mutexes is for code that holds a sync.Mutex while it waits at a gate, which
	// synctest cannot tell from running. The checker then polls goroutine stacks,
	// one run at a time, which is about ten times slower.
	Mutexes bool
	// Seams is for a driver that uses [Go]. The test is then built again with a scheduler, which needs
	// the go command. That scheduler also sees a goroutine that waits for a mutex.
	Seams bool
}

// Binding ties a driver to one model, for checktest.ConformSpec, which needs no manifest.
type Binding struct {
	Drive    func(*Env) (Driver, error)
	Timing   Timing
	Internal Internal
	// Partial lets the driver leave out any variable, as long as it observes something.
	Partial bool
	// Workers is how many runs may go on at once; 0 means one.
	Workers int
	// Timeout replaces [DefaultTimeout].
	Timeout time.Duration
}

// Internal declares what a driver leaves alone. A name holds for every spec of
// the system; Module!Name holds for one root module.
type Internal struct {
	// Actions are steps that the driver is never asked to take. The checker
	// assumes that any number of them may have happened between two observations.
	Actions []string `json:"actions,omitempty"`
	// Reported are steps that the driver is never asked to take either, but that
	// happen only when it says so: see [Reporter].
	Reported []string `json:"reported,omitempty"`
	// Variables need not be observed.
	Variables []string `json:"variables,omitempty"`
}

// HasAction reports whether an action of a root module is internal.
func (in Internal) HasAction(module, name string) bool { return declares(in.Actions, module, name) }

// HasReported reports whether an action of a root module is taken only within calls.
func (in Internal) HasReported(module, name string) bool { return declares(in.Reported, module, name) }

// HasVariable reports whether a variable of a root module is internal.
func (in Internal) HasVariable(module, name string) bool { return declares(in.Variables, module, name) }

func declares(names []string, module, name string) bool {
	return slices.Contains(names, name) || slices.Contains(names, module+"!"+name)
}
