package behaviour

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model"
)

// Search checks a model exhaustively, and fills in what a check says of that: its size, and any
// counterexample. The error is the check's. In it the model goes by subject, such as "Small.cfg".
func Search(ctx context.Context, m *model.Model, subject string, c *verdict.Check) error {
	return SearchWith(ctx, m, model.Options{}, subject, c)
}

// SearchWith is Search with options.
func SearchWith(ctx context.Context, m *model.Model, options model.Options, subject string, c *verdict.Check) error {
	result := m.Check(ctx, options)
	c.Notes = result.Notes
	for _, action := range result.Coverage {
		c.Coverage = append(c.Coverage, verdict.ActionCount{Action: action.Action, Steps: action.Steps, Partial: result.Verdict != model.OK})
	}
	if result.Verdict == model.OK {
		c.Summary = plural.Count(result.Distinct, "state")
		c.Count = result.Distinct
		return nil
	}
	if result.Trace != nil && len(result.Trace.Steps) > 0 {
		c.Replay = Describe(result.Trace)
		if result.Err == nil {
			c.Replay.Property = Broken(result)
		}
		c.Replay.Why = Why(result, m.Explain(ctx, result))
	} else if why := m.Explain(ctx, result); why != nil {
		c.Notes = append(c.Notes, strings.TrimSpace(why.String()))
	}
	if result.Verdict == model.Deadlock {
		return fmt.Errorf("%s reaches a state in which nothing can happen (if that is intended, set CHECK_DEADLOCK FALSE)", subject)
	}
	return cmp.Or(SearchError(ctx, result), result.Err, fmt.Errorf("%s breaks %s", subject, Broken(result)))
}

// Broken names what a search found broken.
func Broken(result model.Result) string {
	if result.Verdict == model.Deadlock {
		return graph.Deadlock
	}
	return cmp.Or(result.Violated, string(result.Verdict))
}

// SearchError returns why a search has no verdict, or nil if it has one.
func SearchError(ctx context.Context, result model.Result) error {
	switch result.Verdict {
	case model.Error:
		return &verdict.InputError{Err: result.Err}
	case model.Incomplete:
		return verdict.Incompletef("%w", cmp.Or(ctx.Err(), result.Err, errors.New("the search was cut short")))
	}
	return nil
}
