package checker

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/checker/history"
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
	erased() workload
}

// WorkloadSize is how much a workload asks of the code.
type WorkloadSize struct {
	Name           string
	Runs, RealRuns int // 0 on a back end that leaves it out
	Control        bool
}

// WorkloadSizes lists the system's workloads, with the defaults filled in.
func (s System) WorkloadSizes() []WorkloadSize {
	var sizes []WorkloadSize
	for _, h := range s.Histories {
		sizes = append(sizes, h.erased().size())
	}
	return sizes
}

func (w workload) size() WorkloadSize {
	return WorkloadSize{
		Name: w.name, Control: w.control,
		Runs: max(0, cmp.Or(w.runs, defaultRuns)), RealRuns: max(0, cmp.Or(w.realRuns, defaultRealRuns)),
	}
}

// workload is a Workload whose plans are JSON.
type workload struct {
	name           string
	runs, realRuns int
	control        bool
	plans          func(Scope) *rapid.Generator[json.RawMessage]
	run            func(*Env, json.RawMessage) (recording, error)
}

// recording is a Record with its judge.
type recording struct {
	record any
	judge  func(*Env) error
}

func (w Workload[Plan, Record]) erased() workload {
	return workload{
		name: w.Name, runs: w.Runs, realRuns: w.RealRuns, control: w.Control,
		plans: func(scope Scope) *rapid.Generator[json.RawMessage] {
			return rapid.Custom(func(t *rapid.T) json.RawMessage {
				encoded, err := json.Marshal(w.Draw(t, scope))
				if err != nil {
					panic(fmt.Errorf("a plan cannot be saved: %w", err))
				}
				return encoded
			})
		},
		run: func(env *Env, encoded json.RawMessage) (recording, error) {
			var plan Plan
			decoder := json.NewDecoder(bytes.NewReader(encoded))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&plan); err != nil {
				return recording{}, &InputError{Err: fmt.Errorf("the plan does not fit the workload %s: %w", w.Name, err)}
			}
			record, err := w.Run(env, plan)
			return recording{record, func(env *Env) error { return w.Judge(env, record) }}, err
		},
	}
}
