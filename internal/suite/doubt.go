package suite

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/checker/verdict"
)

// A doubt is why a stand-in cannot vouch for the code, as given to [checker.Env.Doubt].
type doubt string

func (d doubt) Error() string { return string(d) }

type doubtKey struct{}

// hearDoubt returns what ends the work of ctx at a stand-in's doubt, or nil outside [Suite.vouched].
func hearDoubt(ctx context.Context) func(reason string) {
	hear, _ := ctx.Value(doubtKey{}).(func(string))
	return hear
}

// vouched does some work on the suite's back end. If the stand-in has a doubt, then that work proves
// nothing, whether it passed or failed. It is done again on the real back end, and the note says so.
func (s *Suite) vouched(ctx context.Context, work func(context.Context, *Suite) error) (note string, err error) {
	if s.Options.Real {
		return "", work(ctx, s)
	}
	simulated, end := context.WithCancelCause(ctx)
	defer end(nil)
	hear := func(reason string) { end(doubt(reason)) }
	err = work(context.WithValue(simulated, doubtKey{}, hear), s)
	reason, doubted := errors.AsType[doubt](context.Cause(simulated))
	if !doubted {
		return "", err
	}
	onReal := *s
	onReal.Options.Real = true
	if _, err := onReal.Binding(ctx); err != nil {
		return "", verdict.Incompletef("%s, and %s", reason, causeOf(err))
	}
	return fmt.Sprintf("ran on the real back end, since %s", reason), work(ctx, &onReal)
}

// vouchedCheck makes a job of a check that runs the code.
func (s *Suite) vouchedCheck(check func(context.Context, *Suite, *verdict.Check) error) func(context.Context, *verdict.Check) error {
	return func(ctx context.Context, c *verdict.Check) error {
		blank := *c
		note, err := s.vouched(ctx, func(ctx context.Context, s *Suite) error {
			err := check(ctx, s, c)
			if errors.As(context.Cause(ctx), new(doubt)) {
				*c = blank // what the stand-in showed proves nothing
			}
			return err
		})
		if note != "" {
			c.Notes = append(c.Notes, note)
		}
		return err
	}
}

func causeOf(err error) string {
	_, cause := verdict.Of(err)
	return cause
}
