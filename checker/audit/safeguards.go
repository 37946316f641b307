package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/catalog"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/memo"
	"github.com/lockstep/lockstep/internal/parallel"
	"github.com/lockstep/lockstep/internal/program"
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

// Check returns one claim's row as a check, with the replay that went wrong.
func (s Safeguard) Check() verdict.Check {
	c := verdict.Check{
		System: s.System, Stage: verdict.StageAudit, Name: s.Name + "." + s.Property, Result: s.Result, Cause: s.Cause,
		Summary: fmt.Sprintf("%s without it, %s with it", s.Without, s.With),
	}
	switch {
	case len(s.Replays) == 0:
	case s.Without != verdict.Reproduced:
		c.Replay = s.Replays[0]
	case s.With != verdict.Prevented:
		c.Replay = s.Replays[1]
	}
	return c
}

// Safeguards shows for each safeguard that its property holds in the model with it
// and fails without it, that the code without it reproduces the counterexample, and
// that the code with it prevents that. found, if not nil, hears each row in order.
func Safeguards(ctx context.Context, target checker.Target, found func(Safeguard)) (*Table, error) {
	table := &Table{Result: verdict.Pass}
	err := eachSystem(ctx, target, func(s *subject) error {
		a := &safeguardAudit{subject: s}
		a.verified = sync.OnceValue(func() verdict.Checks { return a.verifyTraces(ctx) })
		workers := runtime.GOMAXPROCS(0)
		if s.system.RealTime {
			workers = 1 // a build beside such a run could make it late
		}
		safeguards := s.files.Manifest.Safeguards
		parallel.InOrder(workers, len(safeguards), func(i int) Safeguard { return a.row(ctx, safeguards[i]) }, func(row Safeguard) {
			table.Safeguards = append(table.Safeguards, row)
			table.Result = table.Result.And(row.Result)
			if found != nil && ctx.Err() == nil {
				found(row)
			}
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(table.Safeguards) == 0 {
		return nil, verdict.Incompletef("there is no safeguard to audit")
	}
	return table, nil
}

type safeguardAudit struct {
	*subject
	verified func() verdict.Checks // the stored traces on the whole code
	searches memo.Map[model.Verdict]
}

// verifyTraces replays all the stored traces in one process, which spares starting a server for each.
func (a *safeguardAudit) verifyTraces(ctx context.Context) verdict.Checks {
	stages := []verdict.Stage{verdict.StageCounterexamples}
	report, _ := a.whole.Verify(ctx, program.Verification{Systems: []string{a.system.Name}, Root: a.files.Tree.Dir, Stages: stages})
	if report == nil {
		return nil // each trace is then played alone, which gives the error again
	}
	return report.Checks
}

func (a *safeguardAudit) row(ctx context.Context, safeguard manifest.Safeguard) Safeguard {
	var rows []Safeguard
	for _, stored := range a.files.Manifest.StoredTraces() {
		if stored.Safeguard != safeguard.Name {
			continue
		}
		row := Safeguard{
			System: a.system.Name, Name: safeguard.Name, Origin: safeguard.Origin, Property: stored.Property,
			Maskers: stored.Maskers, Trace: stored.Path, Without: verdict.Undecided, With: verdict.Undecided,
		}
		err := a.checkClaim(ctx, stored, &row)
		if errors.Is(err, verdict.ErrStale) {
			err = a.explainStale(ctx, stored, err)
		}
		row.Result, row.Cause = verdict.Of(err)
		rows = append(rows, row)
	}
	first := rows[0]
	first.Also = rows[1:]
	for _, other := range first.Also {
		first.Result = first.Result.And(other.Result)
	}
	return first
}

// checkClaim fills in a row, and returns why it does not pass.
func (a *safeguardAudit) checkClaim(ctx context.Context, stored manifest.StoredTrace, row *Safeguard) error {
	file, err := a.files.ReadTrace(stored)
	if err != nil {
		return err
	}
	row.Steps = steps(file)
	with, err := a.replay(ctx, stored, file, stored.Maskers)
	if err != nil {
		return err
	}
	row.With = with.Result
	without, err := a.replay(ctx, stored, file, stored.Setup.Without)
	if err != nil {
		return err
	}
	row.Without = without.Result
	row.Replays = []*verdict.Replay{without, with}

	var failures, doubts error
	expect := func(side string, got *verdict.Replay, want verdict.Outcome) {
		got.Trace = stored.Path
		switch got.Result {
		case want:
			got.Log = ""
		case verdict.Undecided:
			_, cause := verdict.Of(got.Result.Err(got.Cause))
			doubts = errors.Join(doubts, verdict.Incompletef("%s it: %s", side, cause))
		default:
			failures = errors.Join(failures, fmt.Errorf("%s it, the counterexample is not %s but %s: %s", side, want, got.Result, got.Cause))
		}
	}
	expect("without", without, verdict.Reproduced)
	expect("with", with, verdict.Prevented)
	if failures != nil {
		return failures
	}
	return cmp.Or(a.checkSecures(ctx, stored), doubts)
}

// replay plays a trace on the code without some safeguards.
func (a *safeguardAudit) replay(ctx context.Context, stored manifest.StoredTrace, file *itf.File, without []string) (*verdict.Replay, error) {
	if len(without) == 0 && (!stored.Real || a.workspace.Target.Real) {
		c, _ := lists.Find(a.verified(), func(c verdict.Check) bool { return c.Name == stored.Name })
		if c.Replay != nil {
			return c.Replay, nil
		}
	}
	p, err := a.without(ctx, without)
	if err != nil {
		return nil, err
	}
	return p.OnRealIf(stored.Real).Replay(ctx, catalog.Recorded{Catalog: a.files, Trace: file})
}

func (a *safeguardAudit) explainStale(ctx context.Context, stored manifest.StoredTrace, stale error) error {
	fresh, err := a.files.Counterexample(ctx, stored.Setup, stored.Property)
	if err != nil {
		return err
	}
	if fresh == nil {
		return fmt.Errorf("nothing needs it: %s holds in %s without it", stored.Property, stored.Setup.Config)
	}
	return fmt.Errorf("%s: %w; derive the traces again with `lockstep traces`", stored.Path, stale)
}

// checkSecures checks the other half of a claim: with only the maskers off, the property holds.
func (a *safeguardAudit) checkSecures(ctx context.Context, stored manifest.StoredTrace) error {
	setup := stored.Setup.Lacking(stored.Maskers)
	if len(stored.Maskers) == 0 {
		// One search of the whole configuration settles every claim about it.
		whole, err := a.searches.Get(setup.Spec+" "+setup.Config, func() (model.Verdict, error) {
			m, err := a.files.Load(setup)
			if err != nil {
				return model.Error, err
			}
			return m.Check(ctx, model.Options{}).Verdict, nil
		})
		if err != nil || whole == model.OK {
			return err
		}
	}
	found, err := a.files.Counterexample(ctx, setup, stored.Property)
	if found != nil {
		return fmt.Errorf("it does not secure %s: %s breaks that with it too, in %d steps", stored.Property, setup.Config, steps(found))
	}
	return err
}
