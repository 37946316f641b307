package checker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker/history"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/outline"
)

// A Workload runs the code under random concurrent clients and faults, and
// judges what they saw. Plan is the schedule: it must survive encoding/json,
// since Run is always given a decoded copy. A failing plan is shrunk and saved,
// and can be replayed. Record is whatever Judge needs, such as a history.History;
// it is saved beside a failure, by its WriteJSON(io.Writer) error method if it
// has one and by encoding/json otherwise.
type Workload[Plan, Record any] struct {
	// Name names the check, such as "lock".
	Name string
	// Draw generates a plan. All randomness belongs here.
	Draw func(*rapid.T, Scope) Plan
	// Run plays a plan on new instances of the code, and ends all their
	// goroutines. On the simulated back end it runs in a synctest bubble, unless
	// [System.Timing] says otherwise. An error fails the check.
	Run func(*Env, Plan) (Record, error)
	// Judge returns an error that names what is wrong with a record. It runs
	// outside the bubble. Wrap [ErrIncomplete] if it could not decide, which
	// makes the check incomplete. Wrap [ErrVacuous] if nothing happened that could
	// be judged: such runs are left out, as long as they are fewer than half.
	Judge func(*Env, Record) error
	// Describe writes a plan for a failure's message. By default that is an
	// outline of its fields, with a line for each item of a list.
	Describe func(Plan) string

	// Runs is the number of plans on the simulated back end: 100 if 0, and ten
	// times as many in a deep check. RealRuns is the same for the real one: 5 if
	// 0. A negative number leaves the workload out on that back end.
	Runs, RealRuns int
	// Control marks a claim that is false on purpose, to show that Judge can fail.
	// The check passes only if Judge rejects some run. Stress leaves controls out.
	Control bool
}

// Linearizable is the usual [Workload.Judge]: it returns nil only if a history is linearizable under a spec.
func Linearizable(env *Env, spec *history.Spec, h history.History) error {
	result, err := spec.Check(env.Context, h, history.Options{})
	switch {
	case err != nil || result.Verdict == history.Linearizable:
		return err
	case result.Verdict == history.Violation:
		return fmt.Errorf("the history is not linearizable: %s", result.Explanation)
	case result.Empty:
		return ErrVacuous
	}
	return fmt.Errorf("%w: %s", ErrIncomplete, result.Explanation)
}

// Scope tells [Workload.Draw] what a plan is for.
type Scope struct {
	// Real says that the plan will run on the real back end, in real time: keep it to a few seconds.
	Real bool `json:"real,omitempty"`
	// Deep asks for larger plans. It is set in deep checks and stress campaigns.
	Deep bool `json:"deep,omitempty"`
	// Faults are the names that [Env.Inject] accepts, sorted. There are some only
	// in a stress campaign on a [Faulty] server; a plan should then use them.
	Faults []string `json:"faults,omitempty"`
}

// A History is a [Workload] of any type.
type History interface {
	Encoded() Workload[json.RawMessage, Recording]
}

// A Recording is what one run of a workload recorded, whatever its type.
type Recording struct {
	Judge     func(*Env) error
	WriteJSON func(io.Writer) error
}

// Encoded returns the workload as the checker runs it: with its plans in JSON, and its numbers of runs filled in.
func (w Workload[Plan, Record]) Encoded() Workload[json.RawMessage, Recording] {
	return Workload[json.RawMessage, Recording]{
		Name:     w.Name,
		Draw:     w.drawEncoded,
		Run:      w.runEncoded,
		Judge:    func(env *Env, r Recording) error { return r.Judge(env) },
		Describe: w.describeEncoded,
		Runs:     cmp.Or(w.Runs, defaultRuns),
		RealRuns: cmp.Or(w.RealRuns, defaultRealRuns),
		Control:  w.Control,
	}
}

const (
	defaultRuns     = 100
	defaultRealRuns = 5
)

func (w Workload[Plan, Record]) drawEncoded(t *rapid.T, scope Scope) json.RawMessage {
	encoded, err := json.Marshal(w.Draw(t, scope))
	if err != nil {
		panic(fmt.Errorf("a plan cannot be saved: %w", err))
	}
	return encoded
}

func (w Workload[Plan, Record]) describeEncoded(encoded json.RawMessage) string {
	var plan Plan
	switch {
	case json.Unmarshal(encoded, &plan) != nil:
		return string(encoded)
	case w.Describe != nil:
		return w.Describe(plan)
	}
	return outline.Of(plan)
}

func (w Workload[Plan, Record]) runEncoded(env *Env, encoded json.RawMessage) (Recording, error) {
	var plan Plan
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&plan); err != nil {
		return Recording{}, verdict.InputErrorf("the plan does not fit the workload %s: %w", w.Name, err)
	}
	record, err := w.Run(env, plan)
	recording := Recording{
		Judge:     func(env *Env) error { return w.Judge(env, record) },
		WriteJSON: func(out io.Writer) error { return json.NewEncoder(out).Encode(record) },
	}
	if own, ok := any(record).(interface{ WriteJSON(io.Writer) error }); ok {
		recording.WriteJSON = own.WriteJSON
	}
	return recording, err
}
