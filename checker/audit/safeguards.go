package audit

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
)

// Table is the outcome of [Safeguards].
type Table struct {
	Result     verdict.Result `json:"result"`
	Safeguards []Safeguard    `json:"safeguards"`
}

// Safeguard is a row of the audit table. Result covers the rows under Also too.
type Safeguard struct {
	System   string          `json:"system"`
	Name     string          `json:"name"`
	Origin   string          `json:"origin"`
	Property string          `json:"property"`
	Maskers  []string        `json:"maskers,omitempty"` // taken out in both replays
	Steps    int             `json:"steps"`             // of the counterexample
	Without  verdict.Outcome `json:"without"`
	With     verdict.Outcome `json:"with"`
	Result   verdict.Result  `json:"result"`
	Cause    string          `json:"cause,omitempty"`
	Trace    string          `json:"trace"`
	// Also has the safeguard's other claims.
	Also []Safeguard `json:"also,omitempty"`
	// Replays has the one without the safeguard, and then the one with it.
	Replays []*verdict.Replay `json:"replays,omitempty"`
}

// Claims returns the row, and those under Also.
func (s Safeguard) Claims() []Safeguard { return append([]Safeguard{s}, s.Also...) }

// Safeguards shows for each safeguard that its property holds in the model with it
// and fails without it, that the code without it reproduces the counterexample, and
// that the code with it prevents that. found, if not nil, hears each row in order.
func Safeguards(ctx context.Context, t Target, found func(Safeguard)) (*Table, error) {
	table := &Table{Result: verdict.Pass, Safeguards: []Safeguard{}}
	err := t.each(ctx, request{Task: taskSafeguards}, func(e event) {
		if row := e.Safeguard; row != nil {
			table.Safeguards, table.Result = append(table.Safeguards, *row), table.Result.And(row.Result)
			if found != nil {
				found(*row)
			}
		}
	})
	if crash, ok := errors.AsType[*CrashError](err); ok {
		row := Safeguard{System: crash.System, Name: "(the rest)", Without: verdict.Undecided, With: verdict.Diverged, Result: verdict.Fail, Cause: crash.Error()}
		table.Safeguards, table.Result, err = append(table.Safeguards, row), verdict.Fail, nil
	}
	if err == nil && len(table.Safeguards) == 0 {
		err = fmt.Errorf("%w: there is no safeguard to audit", checker.ErrIncomplete)
	}
	return table, err
}

// auditor makes each build and each search once.
type auditor struct {
	*checker.Suite
	onReal *checker.Suite
	builds memo[*checker.Build]
	checks memo[model.Verdict]
}

type memo[T any] struct{ made sync.Map }

func (m *memo[T]) get(key string, create func() (T, error)) (T, error) {
	once, _ := m.made.LoadOrStore(key, sync.OnceValues(create))
	return once.(func() (T, error))()
}

func auditSafeguards(ctx context.Context, s *checker.Suite) error {
	options := s.Options
	options.Real = true
	onReal, err := checker.Open(s.System, options)
	if err != nil {
		return err
	}
	defer onReal.Close()
	a := &auditor{Suite: s, onReal: onReal}

	rows := make([]chan Safeguard, len(s.Manifest.Safeguards))
	for i := range rows {
		rows[i] = make(chan Safeguard, 1)
	}
	go func() {
		var workers errgroup.Group
		if workers.SetLimit(runtime.GOMAXPROCS(0)); s.System.Timing != (checker.Timing{}) {
			workers.SetLimit(1) // such runs must have the process to themselves
		}
		for i, safeguard := range s.Manifest.Safeguards {
			workers.Go(func() error {
				rows[i] <- a.row(ctx, safeguard)
				return nil
			})
		}
	}()
	for _, row := range rows {
		tell(event{Safeguard: new(<-row)})
	}
	return nil
}

func (a *auditor) row(ctx context.Context, safeguard checker.Safeguard) Safeguard {
	var rows []Safeguard
	for _, stored := range a.Manifest.StoredTraces() {
		if stored.Safeguard != safeguard.Name {
			continue
		}
		row := Safeguard{
			System: a.System.Name, Name: safeguard.Name, Origin: safeguard.Origin, Property: stored.Property, Maskers: stored.Maskers,
			Without: verdict.Undecided, With: verdict.Undecided, Result: verdict.Pass, Trace: stored.Path,
		}
		if err := a.judge(ctx, stored, &row); err != nil {
			row.Result, row.Cause = resultOf(err), causeOf(err)
		}
		rows = append(rows, row)
	}
	for _, other := range rows[1:] {
		rows[0].Also, rows[0].Result = append(rows[0].Also, other), rows[0].Result.And(other.Result)
	}
	return rows[0]
}

func resultOf(err error) verdict.Result {
	if errors.Is(err, checker.ErrIncomplete) {
		return verdict.Incomplete
	}
	return verdict.Fail
}

func causeOf(err error) string {
	return strings.TrimPrefix(err.Error(), checker.ErrIncomplete.Error()+": ")
}

func (a *auditor) judge(ctx context.Context, stored checker.StoredTrace, row *Safeguard) error {
	file, err := a.ReadTrace(stored)
	var with *verdict.Replay
	if err == nil {
		row.Steps = length(file)
		with, err = a.replay(ctx, file, stored.Maskers, stored.Real)
	}
	if errors.Is(err, checker.ErrStale) {
		return a.explainStale(ctx, stored, err)
	} else if err != nil {
		return err
	}
	row.With = with.Result
	without, err := a.replay(ctx, file, stored.Setup.Without, stored.Real)
	if err != nil {
		return err
	}
	row.Without, row.Replays = without.Result, []*verdict.Replay{without, with}

	var failures, doubts []error
	for i, want := range []verdict.Outcome{verdict.Reproduced, verdict.Prevented} {
		got, side := row.Replays[i], []string{"without", "with"}[i]
		switch got.Trace = stored.Path; got.Result {
		case want:
			got.Log = ""
		case verdict.Undecided:
			doubts = append(doubts, fmt.Errorf("%w: %s it: %s", checker.ErrIncomplete, side, strings.TrimPrefix(got.Cause, "incomplete: ")))
		default:
			failures = append(failures, fmt.Errorf("%s it, the counterexample is not %s but %s: %s", side, want, got.Result, got.Cause))
		}
	}
	if len(failures) > 0 {
		return errors.Join(failures...)
	} else if err := a.secures(ctx, stored); err != nil {
		return err
	}
	return errors.Join(doubts...)
}

func (a *auditor) explainStale(ctx context.Context, stored checker.StoredTrace, stale error) error {
	switch fresh, err := a.Counterexample(ctx, stored.Setup, stored.Property); {
	case err != nil:
		return err
	case fresh == nil:
		return fmt.Errorf("nothing needs it: %s holds in %s without it", stored.Property, stored.Setup.Config)
	}
	return fmt.Errorf("%s: %w; derive the traces again", stored.Path, stale)
}

// replay plays a trace on the code without some safeguards.
func (a *auditor) replay(ctx context.Context, file *itf.File, without []string, onReal bool) (*verdict.Replay, error) {
	s := a.Suite
	if onReal && !s.Options.Real {
		s = a.onReal
	}
	if len(without) == 0 {
		return s.Replay(ctx, file)
	}
	build, err := a.builds.get(fmt.Sprint(onReal, slices.Sorted(slices.Values(without))), func() (*checker.Build, error) { return s.BuildWithout(ctx, without) })
	if err != nil {
		return nil, err
	}
	return build.Replay(ctx, file)
}

// secures checks the other half of a claim: with only the maskers off, the property holds.
func (a *auditor) secures(ctx context.Context, stored checker.StoredTrace) error {
	setup := stored.Setup
	if setup.Without = stored.Maskers; len(setup.Without) == 0 {
		// One search of the whole configuration settles every claim about it.
		verdict, _ := a.checks.get(setup.Spec+" "+setup.Config, func() (model.Verdict, error) {
			m, err := a.Load(setup)
			if err != nil {
				return model.Error, err
			}
			return m.Check(ctx, model.Options{}).Verdict, nil
		})
		if verdict == model.OK {
			return nil
		}
	}
	found, err := a.Counterexample(ctx, setup, stored.Property)
	if found != nil {
		return fmt.Errorf("it does not secure %s: %s breaks that with it too, in %d steps", stored.Property, setup.Config, len(found.Trace.Steps)-1)
	}
	return err
}
