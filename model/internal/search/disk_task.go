package search

import (
	"github.com/lockstep/lockstep/model/internal/disk"
	"github.com/lockstep/lockstep/model/internal/standard"
)

// task is work that needs an evaluator. Tasks and their reports are plain data. A task reads only
// files that it names, and if it is run again it writes the same states and makes the same report. Only with
// long values can the bytes differ, as they depend on what the runner has seen.
type task interface {
	// run may halt.
	run(r *runner, result *report) *failure
}

// stage is what the tasks of a round have in common.
type stage struct {
	// Search changes whenever the states so far may have been written anew.
	Search string
	Round  int
	Depth  int    // of the states that are expanded, or 0 while initial ones are admitted
	States []span // all so far, unless allStates is set
	// allStates, if not nil, reads the whole list. It may halt.
	allStates func() []span
}

// report is the result of a task. A failure is only flagged: its values mean nothing outside
// the runner, so whoever wants to show it runs the task again.
type report struct {
	Failed    bool
	Notes     []string
	Witnesses standard.Witnesses

	expanded           // of an expandTask
	States   []span    // that a keepTask wrote
	Links    disk.Part // the edges that a linkTask wrote
	// Disagreement is between states that the view merges.
	Disagreement string
}

// stops reports whether the tasks after this one are not worth running.
func (r *report) stops() bool { return r.Failed && !r.AtomFailed }
