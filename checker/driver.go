package checker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model/tla"
)

// A Driver makes one run of the code take a model's steps. It holds no copy of
// the protocol: it calls the public API, and lets through calls that it holds
// at the code's seams (see [Gate]).
//
// [System.Drive] makes a new Driver for every run. One goroutine calls its
// methods, but runs go on in parallel, so drivers must share no state. On fake
// time the whole run is inside a testing/synctest bubble: time.Sleep moves the
// clock, and after Drive and every Do the checker waits until all goroutines
// are blocked. So give a call that blocks at a gate a goroutine, as [Call] does.
//
// A Driver may also implement [Holder], [Reporter], [Settler], [Matcher] and [io.Closer].
// Close must end every goroutine of the run; on fake time, one that is left
// fails the check.
type Driver interface {
	// Do takes one step. It returns [ErrDeclined], having changed nothing, if
	// the code is in no position to take it, and [ErrUnknownAction] for an action
	// that it does not handle. Any other error fails the check.
	//
	// A replay also asks for steps that only faulty code could take. Declining a
	// step that the model allows is a divergence, and so is taking one that it
	// forbids. Internal and reported actions (see [Internal]) never reach Do.
	//
	// The action has its parameters as arguments, and also the variables that \E
	// binds inside it. The code must keep to those that [tla.Action.Unmarshal] reads,
	// and may choose the others itself.
	Do(tla.Action) error

	// Observe reports the spec's variables as the code shows them now, without
	// changing anything. It must name every variable that is not internal; an
	// internal one is compared if it is named. The zero [tla.Value] means "cannot
	// tell", and matches anything: as a whole variable, or at any depth as a
	// record's field, a sequence's item or a function's result.
	Observe() (tla.State, error)
}

// A Holder is a Driver that reports the calls held at its gates, so that a call
// that the model does not expect is a divergence at once.
type Holder interface {
	// Held returns, for each held call, an action that would let it through,
	// with any subset of its arguments. Only model states that allow all of them
	// fit. Leave out calls that may rightly wait, such as a long poll.
	Held() []tla.Action
}

// A Reporter is a Driver for code in which one call takes several of the spec's actions.
// The checker does not take its word: the model must allow each action in turn, and the
// last state must fit the observation.
//
// List the actions that the code takes only within such calls in [Internal.Reported].
type Reporter interface {
	// Took returns the actions of the last Do, in order, each with any subset of its arguments.
	// The first is the step that Do was asked for; an empty list means that step alone.
	// The checker calls it once after each Do that returned nil, when all goroutines are blocked.
	Took() []tla.Action
}

// A Settler is a Driver that can tell stuck code from code that is merely
// between steps. Replaying a liveness counterexample needs one.
type Settler interface {
	// Settle lets the system's own calls through, without new faults or client
	// requests, and advances time past every timer. It must return even if the
	// system never comes to rest. Only Observe and Close follow it.
	Settle() error
}

// A Matcher is a Driver whose observations have no TLA+ type of their own, such
// as JSON. Observe then only names the variables and supplies values to print.
type Matcher interface {
	// Matches reports whether the last observation of a variable fits a value.
	Matches(variable string, model tla.Value) bool
}

var (
	// ErrDeclined is a driver's answer to a step that the code cannot take now.
	// Wrap it to say why.
	ErrDeclined = errors.New("declined")
	// ErrUnknownAction is a driver's answer to an action that it does not handle.
	ErrUnknownAction = errors.New("the driver does not handle this action")
	// ErrIncomplete marks an error that proves nothing about the code: a limit,
	// or a server that is missing or out of reach. Wrap it to say which.
	ErrIncomplete = verdict.ErrIncomplete
	// ErrVacuous is the [ErrIncomplete] of a workload's run in which nothing happened that could be judged.
	ErrVacuous = fmt.Errorf("%w: nothing to judge", ErrIncomplete)
)

// Env is what one run of a driver or a workload is given.
type Env struct {
	// Context ends with the run. On fake time it belongs to the run's bubble.
	Context context.Context
	// Log is saved beside a failure, and otherwise dropped. Give it to the code.
	Log *slog.Logger
	// Server is the real back end, as [Backend.Start] returned it; nil on the simulated one.
	Server Server
	// Files holds the module's specs, by their paths from its root, such as "spec/tla/kv/KV.tla".
	Files fs.FS

	// Module is the name of the model's root module. It is empty for a workload, like the next two.
	Module string
	// Constants are the model's constants, less the safeguards: a driver must
	// not know which build it drives. Do not modify the map.
	Constants map[string]tla.Value
	// Init is the model's initial state, in which the run must start. Do not modify it.
	Init tla.State

	// Wait returns when every other goroutine of the run is blocked. The checker calls it after
	// each step; a driver needs it only in the middle of one. On real time it returns at once.
	Wait func()
	// Inject starts one of the faults in [Scope.Faults]. It is safe for concurrent
	// use, and so is heal, which acts once. The checker heals whatever a run leaves.
	Inject func(fault string) (heal func() error, err error)
	// Doubt says that a stand-in was asked for something that it cannot vouch for, such as SQL whose
	// text it does not know. The check then starts again on the real back end, or is incomplete
	// without one. It is safe for concurrent use. It is nil where there is no such second try, as on
	// the real back end and under stress: return an error that wraps [ErrIncomplete] then.
	Doubt func(reason string)
}
