package eval

import "github.com/lockstep/lockstep/model/internal/value"

// Tuning holds the evaluator's optimisations and their thresholds. None may change
// an answer: the tests in package reference hold each to that, at both of its extremes.
type Tuning struct {
	InlinedTerms int  // terms after which operators are called instead of inlined
	Fold         bool // evaluate a term with constant operands as it is built
	Speculate    bool // evaluate what may not be needed, where that is usually quicker: see speculation
	FusedTerms   int  // size of a changing set's term, up to which membership is tested without making the set

	// A quantifier over a constant set is written out, in a tuned evaluator, within these limits.
	UnrolledValues  int // members, in a predicate
	UnrolledActions int // members, in an action
	UnrolledTerms   int // terms for one quantifier
	UnrollWork      int // terms in all

	LookUpCost      int // of a cache, which a term must cost more than to get one
	PartsOfVariable int // parts of one variable that a cache's key may have before it takes the whole
	KeyParts        int // of the key of a cache for a term that is used once

	TableCost int // of a constant function, up to which it is built whole

	ListedConstant int // size up to which a constant symbolic set is listed
	ListedEagerly  int // size up to which a set is listed in case that helps, as for the next loop over it
	NestedForall   int // size of a set above which an action's \A turns to a loop as soon as it can
	Scanned        int // size up to which a set is searched by ID, and not by content
	FlatItems      int // size up to which a set or a function is kept whole, and not as a tree that shares its parts
}

// DefaultTuning is what all but tests use.
func DefaultTuning() Tuning {
	return Tuning{
		InlinedTerms: 400_000,
		Fold:         true,
		Speculate:    true,
		FusedTerms:   10_000,

		UnrolledValues:  8,
		UnrolledActions: 256,
		UnrolledTerms:   20_000,
		UnrollWork:      100_000,

		LookUpCost:      5,
		PartsOfVariable: 3,
		KeyParts:        maxKeyParts,

		TableCost: 10 * costIntern,

		ListedConstant: 16,
		ListedEagerly:  value.FewMembers,
		NestedForall:   1000,
		Scanned:        48,
		FlatItems:      256,
	}
}
