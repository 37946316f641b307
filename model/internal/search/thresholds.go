package search

import "time"

// Thresholds pace a search. Like those of eval.Tuning, none may change an answer.
type Thresholds struct {
	// A search starts on one worker with quickly compiled code, which is all that a small model needs.
	WarmUpStates int
	WarmUpTime   time.Duration

	BatchStates     int  // the most states that go through the phases together
	RecentBytes     int  // of the states that a worker keeps at hand, to drop their repeats
	FirstCycleCheck int  // states at which to look for a cycle before the search is over
	SkipDisabled    bool // take an action under fairness to be false where it is not enabled

	ListedPermutations int // of interchangeable values, up to which each is tried; above it, the values are sorted

	// DrawnActionsOnly has a walk evaluate only the actions that it draws. The walks are the same,
	// but they count fewer steps, and go past a state in which another action has a fault.
	DrawnActionsOnly bool
	RememberedWords  int // of the successors that each walker keeps, for states that it comes to again
}

// DefaultThresholds are what all but tests use.
func DefaultThresholds() Thresholds {
	return Thresholds{
		WarmUpStates:    8000,
		WarmUpTime:      8 * time.Millisecond,
		BatchStates:     1 << 13,
		RecentBytes:     128 << 10,
		FirstCycleCheck: 1 << 19,
		SkipDisabled:    true,

		ListedPermutations: 12,
		DrawnActionsOnly:   true,
		RememberedWords:    1 << 22,
	}
}

// batchSize aims at a number of successors that stays in the processor's cache. The counts
// after a violation depend on it, so a search on disk follows it too.
func (t Thresholds) batchSize(expanded, generated int) int {
	const successors, fewest = 1 << 16, 256
	return min(max(successors*(expanded+1)/(generated+1), fewest), t.BatchStates)
}
