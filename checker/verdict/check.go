package verdict

// Stage is one of the four parts of a verification.
type Stage string

// The stages, in order.
const (
	StageModel           Stage = "model"
	StageCounterexamples Stage = "counterexamples"
	StageConformance     Stage = "conformance"
	StageHistories       Stage = "histories"
)

// Report is the outcome of a verification or a stress campaign.
type Report struct {
	Result  Result  `json:"result"`
	Seed    uint64  `json:"seed"`
	Backend string  `json:"backend"` // "sim", "real" or "real+sim"
	Checks  []Check `json:"checks"`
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
	Saved    []string      `json:"saved,omitempty"`  // the files that hold the failure
	Coverage []ActionCount `json:"coverage,omitempty"`
	Replay   *Replay       `json:"replay,omitempty"` // the trace that was played, or that shows the failure
}

// ID is the check's name in a selector: SYSTEM/STAGE/NAME.
func (c Check) ID() string { return c.System + "/" + string(c.Stage) + "/" + c.Name }

// ActionCount says how often an action fired: in the model, or on the code.
type ActionCount struct {
	Action string `json:"action"`
	Steps  int    `json:"steps"`
}
