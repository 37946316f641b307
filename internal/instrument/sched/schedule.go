package sched

// Schedule fixes one run.
//
// Left alone, a task runs until it blocks, and then the task that has been ready for longest takes over.
// A schedule departs from that either at random, or at the places that it lists.
type Schedule struct {
	// Seed fixes all that is not the order of goroutines: random numbers, the order of maps, and which ready case a select takes.
	Seed uint64 `json:"seed,string"`
	// Switches are the departures to make. They are ignored if the request asks for random ones.
	Switches []Switch `json:"switches"`
}

// A Switch hands over to another goroutine than the usual one. Goroutines are known by keys that
// depend only on who started them, so a switch keeps its meaning when others are left out.
type Switch struct {
	From   uint32 `json:"from"`
	Choice int    `json:"choice"`       // how many choices had been made in From before this one
	To     uint32 `json:"to,omitempty"` // 0 is a stall: time passes, though goroutines could run
	// Preempts says that From could have gone on.
	Preempts bool `json:"preempts,omitempty"`
}

// Preemptions counts the switches that stop a goroutine which could have gone on.
func (s Schedule) Preemptions() int {
	count := 0
	for _, change := range s.Switches {
		if change.Preempts {
			count++
		}
	}
	return count
}

// Request asks for one run.
type Request struct {
	Schedule
	// Order, unless it is 0, is the seed of a random order of goroutines.
	Order uint64
	// Stalls lets a random order pass time while goroutines could run.
	Stalls bool
	// PreemptBelow, unless it is 0, keeps a random order to fewer preemptions than this.
	PreemptBelow int
	// MaxSteps ends a run that goes on for longer. The default is [DefaultMaxSteps].
	MaxSteps int
	// Trace asks for the outcome's events.
	Trace bool
}

// DefaultMaxSteps is about a second's work.
const DefaultMaxSteps = 2_000_000

// End says how a run ended.
type End string

// The ways in which a run can end.
const (
	Finished     End = "finished"
	Exited       End = "exit"         // the process asked to exit with a status other than 0
	Panicked     End = "panic"        // in any goroutine
	Raced        End = "race"         // the race detector reported something
	Deadlocked   End = "deadlock"     // nothing can run, and the main goroutine has not ended
	Leaked       End = "leak"         // the main goroutine has ended, and others never will
	Starved      End = "starvation"   // at the limit, a goroutine was stuck while others looped
	Limited      End = "limit"        // at the limit, none was
	Uncontrolled End = "uncontrolled" // the run needs something that no schedule fixes
)

// Failed reports whether an end shows a fault in the code.
func (e End) Failed() bool { return e != Finished && e != Limited && e != Uncontrolled }

// Outcome is what happened in a run.
type Outcome struct {
	End   End
	Cause string
	// Doubt names something out of the scheduler's control that the run used, and went on.
	Doubt string
	// Stuck are the goroutines that a deadlock, leak, starvation or limit is about.
	Stuck []Goroutine
	// Schedule repeats the run. It is left out if a whole process passed.
	Schedule Schedule
	Steps    int
	// Digest is the same for runs that took the same steps.
	Digest uint64
	// Events are the last steps, if they were asked for.
	Events []Event
	// Tests are those that ended in a process that was controlled as a whole.
	Tests []TestEnd
}

// TestEnd is what package testing made of a test, a subtest, or a synctest bubble, which has its test's name.
type TestEnd struct {
	Name            string
	Failed, Skipped bool
}

// Goroutine describes one that did not end.
type Goroutine struct {
	Number    int      // in order of starting, from 1
	Operation string   // that it waits in, or is about to make
	Blocked   bool     // it could not go on
	Holders   []int    // of the lock that it waits for
	Stack     []string // "function file:line", the innermost first
}

// Event is one step of a goroutine, or a jump of the clock.
type Event struct {
	Goroutine int // 0 for the clock
	Operation string
	Place     string // file:line, or empty inside the standard library
	Kind      EventKind
}

// EventKind says what became of an event's operation.
type EventKind int

// The kinds of event.
const (
	Begins EventKind = iota
	Blocks
	Resumes
	IsPreempted
)
