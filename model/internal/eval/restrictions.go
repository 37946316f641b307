package eval

// Restrictions plans the spec's conjuncts other than its initial predicate and [][Next]_v.
// They are mostly fairness, but any formula may stand there. The plan has them as
// its Liveness, each named by its place, so that they can be watched as properties are.
func (e *Evaluator) Restrictions() (*Plan, error) {
	p := e.newPlanner()
	err := e.Try(func() {
		for _, t := range p.behaviour() {
			p.plan.Liveness = append(p.plan.Liveness, Liveness{Name: t.span().String(), Formula: p.temporal(t)})
		}
	})
	return p.plan, err
}
