package verdict

import (
	"errors"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model/tla"
)

// Outcome is the verdict on a trace that was played on the code.
type Outcome string

// The outcomes. The reference model has exactly the safeguards of the build under test.
const (
	Conforms   Outcome = "conforms"   // the trace breaks no property, and the code followed it
	Prevented  Outcome = "prevented"  // the code left the counterexample, as the reference model does
	Reproduced Outcome = "reproduced" // the code followed the counterexample to its end
	Diverged   Outcome = "diverged"   // the code did what neither model allows, or it hung or panicked
	Undecided  Outcome = "incomplete" // there is no verdict; Cause says why
)

// Result says whether the outcome clears the code.
func (o Outcome) Result() Result {
	switch o {
	case Conforms, Prevented:
		return Pass
	case Reproduced, Diverged:
		return Fail
	}
	return Incomplete
}

// Err returns the error of a check that has this outcome, or nil if it passes.
func (o Outcome) Err(cause string) error {
	switch o.Result() {
	case Pass:
		return nil
	case Incomplete:
		return Incompletef("%s", strings.TrimPrefix(cause, ErrIncomplete.Error()+": "))
	}
	return errors.New(cause)
}

// Replay is one trace on the code, step by step.
type Replay struct {
	Result Outcome `json:"result"`
	// Step is where the code left the trace or diverged, or else the last step. The initial state is step 0.
	Step     int    `json:"step"`
	Property string `json:"property"` // what the trace breaks, if anything

	System   string   `json:"system,omitempty"`
	Trace    string   `json:"trace,omitempty"`     // its file
	Off      []string `json:"off,omitempty"`       // the safeguards that are off in the trace's model
	Without  []string `json:"without,omitempty"`   // those that the build lacks
	MaskedBy []string `json:"masked_by,omitempty"` // maskers that prevented it
	Cause    string   `json:"cause,omitempty"`     // where and why, in words; may span lines
	Notes    []string `json:"notes,omitempty"`
	// Why is the part of the property that is false, if the run breaks one.
	Why *Explanation `json:"explanation,omitempty"`
	// Fault is where code that follows a counterexample first does what the safeguard forbids.
	Fault *Departure `json:"fault,omitempty"`

	Variables []string `json:"variables,omitempty"`
	// Loop is the step that the last one returns to, in a looping trace.
	Loop  *int         `json:"loop,omitempty"`
	Steps []ReplayStep `json:"steps,omitempty"`
	// Settled is what changed when the code was left alone after a loop.
	Settled []Change `json:"settled,omitempty"`
	// SettledCode is the observation then.
	SettledCode map[string]string `json:"settled_code,omitempty"`
	Log         string            `json:"log,omitempty"` // what the code wrote to its log

	// Behaviour is the trace itself. It does not survive JSON.
	Behaviour *tla.Trace `json:"-"`
}

// Explanation is the part of a formula that a broken property comes down to.
type Explanation struct {
	Step  int      `json:"step"`            // after which it is false
	Text  string   `json:"text"`            // with its place, its bound variables and its values; may span lines
	Reads []string `json:"reads,omitempty"` // the parts of the state that it reads, such as "pc[n1]"
}

// Departure is a step that the model does not allow once its safeguards are on.
type Departure struct {
	Step       int        `json:"step"`
	Text       string     `json:"text"` // may span lines
	Mismatches []Mismatch `json:"mismatches,omitempty"`
}

// Check returns the replay as a check.
func (r *Replay) Check(system, name string) Check {
	return Check{System: system, Stage: StageReplay, Name: name, Result: r.Result.Result(), Summary: string(r.Result), Cause: r.Cause, Notes: r.Notes, Replay: r}
}

// ReplayStep sets the trace beside the code at one step.
type ReplayStep struct {
	Action string     `json:"action"`         // such as "Stop(n1)"; "Init" first
	Args   []Argument `json:"args,omitempty"` // in the order of the parameters
	Status StepStatus `json:"status"`
	Note   string     `json:"note,omitempty"`

	Model      map[string]string `json:"model,omitempty"`      // the trace's state
	Code       map[string]string `json:"code,omitempty"`       // the observation, if one was made
	Changes    []Change          `json:"changes,omitempty"`    // in the trace; once the code has left it, in the code
	Mismatches []Mismatch        `json:"mismatches,omitempty"` // between Model and Code, where they first part
	Held       []string          `json:"held,omitempty"`       // calls held at the gates
}

// StepStatus says what became of a step.
type StepStatus string

// The statuses.
const (
	StepFollowed StepStatus = "followed" // the code matches the trace
	StepLeft     StepStatus = "left"     // the code took it, with another outcome than the trace's
	StepDeclined StepStatus = "declined" // the code was in no position to take it
	StepPlayed   StepStatus = "played"   // off the trace, the code matches the reference model
	StepSkipped  StepStatus = "skipped"  // it could no longer happen, or the run had ended
	StepDiverged StepStatus = "diverged"
	StepModel    StepStatus = "model" // a step of the model alone: internal, or no code was run
)

// Argument is an action's argument.
type Argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Change is a part of the state that a step changed, such as "flag[n1]".
type Change struct {
	Path string `json:"path"`
	From string `json:"from"`
	To   string `json:"to"`
	// Delta says in a line what was added, removed or changed inside it, such as "+ {a}; - {b}".
	Delta string `json:"delta,omitempty"`
}

// Mismatch is a part of the state in which the code differs from a model.
type Mismatch struct {
	Path     string `json:"path"`
	Expected string `json:"expected"`
	Observed string `json:"observed"`
	// Delta says in a line how they differ inside, such as "extra {a}; missing {b}".
	Delta string `json:"delta,omitempty"`
}

// Conformance is the outcome of driving the code through a model.
type Conformance struct {
	Result      Outcome       `json:"result"`      // Conforms, Diverged or Undecided
	Transitions int           `json:"transitions"` // in the model; after random walks, in the part that they saw
	Covered     int           `json:"covered"`
	Exhaustive  bool          `json:"exhaustive"` // a tour, not random walks
	States      int           `json:"states"`
	Walks       int           `json:"walks"` // resets
	Steps       int           `json:"steps"`
	Cause       string        `json:"cause,omitempty"`
	Notes       []string      `json:"notes,omitempty"`
	Coverage    []ActionCount `json:"coverage,omitempty"`
	Replay      *Replay       `json:"replay,omitempty"` // the divergence, shrunk
}

// Summary says in a line how much was covered.
func (c *Conformance) Summary() string {
	walked := plural.Count(c.Walks, "walk") + ", " + plural.Count(c.Steps, "step")
	switch {
	case !c.Exhaustive:
		return fmt.Sprintf("%s at random; %s", plural.Count(c.Covered, "transition"), walked)
	case c.Covered == c.Transitions:
		return fmt.Sprintf("all %s; %s", plural.Count(c.Transitions, "transition"), walked)
	}
	return fmt.Sprintf("%s of %s; %s", plural.Number(c.Covered), plural.Count(c.Transitions, "transition"), walked)
}
