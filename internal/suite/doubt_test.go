package suite_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/toy"
	"github.com/lockstep/lockstep/internal/toy/toytest"
)

// doubting returns the toy system with a stand-in that vouches for nothing, and code that on the real back end ends as given.
func doubting(real *checker.Backend, onReal error) checker.System {
	system := toy.System()
	system.Real = real
	meet := func(env *checker.Env) error {
		if env.Server != nil {
			return onReal
		}
		env.Doubt("the text is new")
		return nil
	}
	drive := system.Drive
	system.Drive = func(env *checker.Env) (checker.Driver, error) {
		if err := meet(env); err != nil {
			return nil, err
		}
		return drive(env)
	}
	w := system.Histories[0].Encoded()
	run := w.Run
	w.Run = func(env *checker.Env, plan json.RawMessage) (checker.Recording, error) {
		if err := meet(env); err != nil {
			return checker.Recording{}, err
		}
		return run(env, plan)
	}
	system.Histories = []checker.History{w}
	return system
}

func TestADoubtOfTheStandinMovesACheckToTheRealBackEnd(t *testing.T) {
	for name, test := range map[string]struct {
		system      checker.System
		want        verdict.Result
		cause, note string
	}{
		"sound":     {doubting(&checker.Backend{}, nil), verdict.Pass, "", "since the text is new"},
		"faulty":    {doubting(&checker.Backend{}, errors.New("wrong rows")), verdict.Fail, "wrong rows", "since the text is new"},
		"no server": {doubting(nil, nil), verdict.Incomplete, "the text is new, and the real back end of toy did not start", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, test.system)
			for _, stage := range []verdict.Stage{verdict.StageCounterexamples, verdict.StageConformance, verdict.StageHistories} {
				first, _ := lists.Find(s.Checks(), func(c verdict.Check) bool { return c.Stage == stage })
				c := check(t, s, string(stage)+"/"+first.Name, test.want, test.cause)
				toytest.Contains(t, strings.Join(c.Notes, "\n"), test.note)
			}
		})
	}
}
