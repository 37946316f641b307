package consulview

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/checker"
)

// This file bounds what an operator's upset excuses: an overlap of up to one lease and,
// once Consul's index has gone back, a token below one that its view never saw.

func (s *span) outlasts(m checker.Moment) bool { return s.To.Order == 0 || s.To.Order > m.Order }

// era numbers the periods within which all tokens must rise. A rewind ends one. From then on the
// floor lives only in the key, so whatever overwrites that ends one too. A grant that races
// such an act has an era to itself.
func (r *record) era(grant *exchange) int {
	if len(r.Rewinds) == 0 {
		return 0
	}
	era := 0
	for _, act := range slices.Concat(r.Upsets, r.Overwrites) {
		switch {
		case !act.outlasts(r.Rewinds[0].From) || act.From.Order > grant.To.Order:
		case act.outlasts(grant.From):
			return -grant.From.Order
		default:
			era++
		}
	}
	return era
}

// checkTokens asks that each token exceeds all that the view had seen, whatever the era.
func (n *nodeRecord) checkTokens() error {
	for _, term := range n.Terms {
		grant := n.grantOf(term)
		if grant == nil {
			continue // the lock's judge says so
		}
		seen := grant.Peeked
		for _, e := range n.Calls {
			if !e.outlasts(grant.From) {
				seen = max(seen, e.Peeked, e.Reply.Token)
			}
		}
		if term.Token <= seen {
			return fmt.Errorf("%s led with the token %d, though it had seen %d", n.ID, term.Token, seen)
		}
	}
	return nil
}

// A claim is a term, from its gain until it is last known to have lasted.
type claim struct {
	*termRecord
	node    string
	granted checker.Moment // no earlier than this
}

func (r *record) checkOverlaps() error {
	var claims []claim
	for _, n := range r.Nodes {
		for _, term := range n.Terms {
			grant := n.grantOf(term)
			if grant == nil {
				continue
			}
			next := claim{term, n.ID, grant.From}
			if err := firstError(claims, func(other claim) error { return r.checkOverlap(other, next) }); err != nil {
				return err
			}
			claims = append(claims, next)
		}
	}
	return nil
}

func byOrder(a, b checker.Moment) int { return a.Order - b.Order }

func earlier(a, b checker.Moment) checker.Moment {
	return slices.MinFunc([]checker.Moment{a, b}, byOrder)
}

func later(a, b checker.Moment) checker.Moment {
	return slices.MaxFunc([]checker.Moment{a, b}, byOrder)
}

func (r *record) checkOverlap(a, b claim) error {
	from, to := later(a.From, b.From), earlier(a.LastSeen, b.LastSeen)
	if to.Order <= from.Order {
		return nil
	}
	if r.FakeTime {
		to = earlier(a.To, b.To)
	}
	for _, upset := range r.Upsets {
		if !upset.outlasts(earlier(a.granted, b.granted)) || upset.From.Order > to.Order {
			continue
		}
		if upset.To.Order == 0 || to.At <= max(from.At, upset.To.At)+r.Timing.Lease {
			return nil
		}
	}
	return fmt.Errorf("%s and %s both led from %v to %v, which is not within a lease of an operator's upset", a.node, b.node, from.At, to.At)
}
