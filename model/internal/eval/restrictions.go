package eval

import "github.com/lockstep/lockstep/model/internal/temporal"

// Restrictions plans the spec's conjuncts other than its initial predicate and [][Next]_v.
// They are mostly fairness, but any formula may stand there. The plan has them as
// its Liveness, each named by its place.
func (e *Evaluator) Restrictions() (*Plan, error) {
	p := &planner{Evaluator: e, plan: &Plan{Enabling: map[int]int{}}, atoms: map[*term]*temporal.Formula{}}
	err := e.Try(func() {
		for _, t := range p.behaviour() {
			p.plan.Liveness = append(p.plan.Liveness, Liveness{Name: t.span().String(), Formula: p.temporal(t)})
		}
	})
	return p.plan, err
}
