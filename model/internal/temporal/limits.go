package temporal

import (
	"context"

	"github.com/lockstep/lockstep/model/internal/flat"
)

// limits holds the first reason to give up. Once there is one, every loop ends
// early, and what it returns means nothing.
type limits struct {
	ctx      context.Context
	budget   *flat.Budget
	jobBytes int // of the budget, which the job in hand gives back
	err      error
	ticks    uint32
}

// newLimits allows so many bytes, or any number for 0.
func newLimits(ctx context.Context, bytes int64) *limits {
	budget := flat.NewBudget(bytes)
	budget.Tight = true
	return &limits{ctx: ctx, budget: budget, err: ctx.Err()}
}

// exceeded is cheap enough to ask for each state.
func (l *limits) exceeded() bool {
	const pollEvery = 1024
	l.ticks++
	if l.ticks%pollEvery == 0 && l.err == nil {
		l.err = l.ctx.Err()
	}
	return l.err != nil
}

func (l *limits) refuseIf(tooLarge bool) {
	if tooLarge && l.err == nil {
		l.err = ErrTooLarge
	}
}

// checkRoom follows each charge to the budget.
func (l *limits) checkRoom() {
	if l.budget.Stopped() && l.err == nil {
		l.err = ErrNoRoom
	}
}

// chargeJob counts memory that is needed until the job in hand ends.
func (l *limits) chargeJob(bytes int) {
	l.jobBytes += bytes
	l.budget.Charge(bytes)
	l.checkRoom()
}

func (l *limits) endJob() {
	l.budget.Charge(-l.jobBytes)
	l.jobBytes = 0
}
