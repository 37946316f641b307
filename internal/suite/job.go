package suite

import (
	"context"
	"sync"
	"time"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/internal/suggest"
)

// job is a check that runs at most once, however many others depend on it.
type job struct {
	suite *Suite
	title verdict.Check // with no result
	// run fills in a check, which passes if it returns nil.
	run func(context.Context, *verdict.Check) error

	once     sync.Once
	check    verdict.Check
	badInput error
}

// result runs the check if no one has yet.
func (j *job) result(ctx context.Context) verdict.Check {
	j.once.Do(func() {
		start := time.Now()
		j.check = j.title
		err := ctx.Err()
		if err == nil {
			err = j.run(ctx, &j.check)
		}
		j.check.Seconds = time.Since(start).Seconds()
		if err != nil && ctx.Err() != nil {
			j.check.Replay = nil
			err = verdict.Incompletef("interrupted")
		}
		if verdict.IsInputError(err) {
			j.badInput = err
		}
		j.suite.End(&j.check, err)
	})
	return j.check
}

// End gives a check the result of its error and, if it failed, the server's log.
func (s *Suite) End(c *verdict.Check, err error) {
	c.Result, c.Cause = verdict.Of(err)
	if c.Result != verdict.Fail {
		return
	}
	if c.Files == nil {
		c.Files = map[string][]byte{}
	}
	c.Files[save.ServerLog] = []byte(s.real.log.String())
}

// Checks lists the suite's checks, by stage, with no results.
func (s *Suite) Checks() verdict.Checks {
	return lists.Map(s.jobs(), func(j *job) verdict.Check { return j.title })
}

// Run returns the result of one of [Suite.Checks], which runs only the first time.
// If bad input spoilt the check, it is a failure, and that error comes with it.
func (s *Suite) Run(ctx context.Context, id string) (verdict.Check, error) {
	j, _ := s.job(id)
	c := j.result(ctx)
	return c, j.badInput
}

// Remember takes the results of checks that have run in another process, for those that depend on them.
func (s *Suite) Remember(checks verdict.Checks) {
	for _, c := range checks {
		if j, ours := s.job(c.ID()); ours {
			j.once.Do(func() { j.check = c })
		}
	}
}

func (s *Suite) job(id string) (*job, bool) {
	return lists.Find(s.jobs(), func(j *job) bool { return j.title.ID() == id })
}

// Select returns the checks that selectors name, or all if there are none.
// A selector is STAGE or STAGE/NAME, either of which may follow SYSTEM/.
func Select(checks verdict.Checks, selectors []string) (verdict.Checks, error) {
	var selected verdict.Checks
	var known []string
	for _, c := range checks {
		stage := string(c.Stage)
		own := []string{stage, stage + "/" + c.Name, c.System + "/" + stage, c.ID()}
		known = append(known, own...)
		if len(selectors) == 0 || len(lists.Without(own, selectors)) < len(own) {
			selected = append(selected, c)
		}
	}
	if unknown := lists.Without(selectors, known); len(unknown) > 0 {
		return nil, verdict.InputErrorf("there is no check %s%s", unknown[0], suggest.Hint(unknown[0], known))
	}
	return selected, nil
}

// SharesProcess reports whether the suite's checks may overlap with others. They may
// not if their runs keep real time or poll stacks, nor if their models are large.
func (s *Suite) SharesProcess() bool {
	return !s.Options.Real && !s.Options.Deep && s.System.Timing == checker.Timing{}
}
