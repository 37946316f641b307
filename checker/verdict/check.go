package verdict

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
)

// Stage is the part of a verification that a check belongs to.
type Stage string

// The stages of a verification, in order.
const (
	StageModel           Stage = "model"
	StageCounterexamples Stage = "counterexamples"
	StageConformance     Stage = "conformance"
	StageHistories       Stage = "histories"
)

// The stages of the checks that other commands add.
const (
	StageHealth Stage = "health" // the process after a stress campaign
	StageTests  Stage = "tests"  // the library's own tests, in an audit
	StageJudge  Stage = "judge"  // a way in which a change weakens the checks that judge it
	StageTrace  Stage = "trace"  // the evidence that came with a change
	StageRun    Stage = "run"    // what went wrong outside any one check

	StageAudit    Stage = "audit"    // a safeguard, or a change as a whole
	StageDesign   Stage = "design"   // a property of a design under audit
	StageMutate   Stage = "mutate"   // the share of planted bugs that were caught
	StageReplay   Stage = "replay"   // one trace, replayed alone
	StageValidate Stage = "validate" // one log
	StageReport   Stage = "report"   // a report that holds no check
)

// Report is the outcome of a verification or a stress campaign.
type Report struct {
	Result  Result `json:"result"`
	Seed    uint64 `json:"seed"`
	Backend string `json:"backend"` // "sim", "real" or "real+sim"
	Checks  Checks `json:"checks"`
}

// Add appends the checks of another report.
func (r *Report) Add(other Report) {
	r.Checks = append(r.Checks, other.Checks...)
	r.Result = r.Checks.Result()
	backends := strings.Split(r.Backend+"+"+other.Backend, "+")
	r.Backend = strings.Join(lists.Without(lists.Distinct(backends), []string{""}), "+")
}

// Check is one line of a Report.
type Check struct {
	System  string  `json:"system"`
	Stage   Stage   `json:"stage"`
	Name    string  `json:"name"`
	Result  Result  `json:"result"`
	Summary string  `json:"summary,omitempty"` // one line, such as "1,427 states"
	Seconds float64 `json:"seconds"`
	// Count is what a check that passed went through: a model's states, a tour's transitions or a workload's runs.
	Count int `json:"count,omitempty"`

	Notes    []string      `json:"notes,omitempty"`
	Cause    string        `json:"cause,omitempty"`  // why it did not pass; may span lines
	Repeat   string        `json:"repeat,omitempty"` // a command that runs only this check
	Saved    []string      `json:"saved,omitempty"`  // where Files were written
	Coverage []ActionCount `json:"coverage,omitempty"`
	Replay   *Replay       `json:"replay,omitempty"` // the trace that was played, or that shows the failure

	// Files hold a failure, by name, such as "trace.itf.json".
	Files map[string][]byte `json:"-"`
}

// ActionCount says how often an action fired: in the model, or on the code.
type ActionCount struct {
	Action string `json:"action"`
	Steps  int    `json:"steps"`
	// Partial says that the action may have fired more often, as when the run ended at a failure.
	Partial bool `json:"partial,omitempty"`
	// Unseen says that the code takes the action by itself, so Steps counts it in just one of the runs that fit.
	Unseen bool `json:"unseen,omitempty"`
}

// ID is the check's name in a selector: SYSTEM/STAGE/NAME.
func (c Check) ID() string { return c.System + "/" + string(c.Stage) + "/" + c.Name }

// Checks is a list of checks, in the order in which they are reported.
type Checks []Check

// Result is the worst of the results.
func (checks Checks) Result() Result {
	result := Pass
	for _, c := range checks {
		result = result.And(c.Result)
	}
	return result
}

// Find returns the check with an ID. One that is not found has no result.
func (checks Checks) Find(id string) (c Check, found bool) {
	return lists.Find(checks, func(c Check) bool { return c.ID() == id })
}

// With returns the checks that have a result.
func (checks Checks) With(result Result) Checks {
	return lists.Where(checks, func(c Check) bool { return c.Result == result })
}

// Totals says how many checks have each result.
func (checks Checks) Totals() string {
	return fmt.Sprintf("%d passed, %d failed, %d incomplete", len(checks.With(Pass)), len(checks.With(Fail)), len(checks.With(Incomplete)))
}
