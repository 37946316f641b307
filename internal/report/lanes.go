package report

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/model/tla"
)

const maxLanes = 16

// findNodes guesses a trace's nodes, since a spec does not declare them. They are the domain of a
// variable, such as pc, in which the most actions have an argument; or else the actions' first arguments.
func findNodes(t *tla.Trace) []tla.Value {
	var best, firsts tla.Value
	bestScore := 0
	for _, domain := range fixedDomains(t) {
		score := 0
		for _, step := range t.Steps {
			if slices.ContainsFunc(step.Action.Args, func(arg tla.Arg) bool { return domain.Has(arg.Value) }) {
				score++
			}
		}
		// The order of values breaks a tie, so that the choice does not depend on that of a map.
		if cmp.Or(cmp.Compare(score, bestScore), tla.Compare(domain, best)) > 0 && score > 0 {
			best = domain
			bestScore = score
		}
	}
	if bestScore > 0 {
		return best.Members()
	}
	for _, step := range t.Steps {
		if args := step.Action.Args; len(args) > 0 && firsts.Len() < maxLanes && args[0].Value.Len() == 0 {
			firsts = tla.Set(append(slices.Clone(firsts.Members()), args[0].Value)...)
		}
	}
	return firsts.Members()
}

// fixedDomains returns the domains of the variables that are small functions on one set throughout.
func fixedDomains(t *tla.Trace) (domains []tla.Value) {
	if len(t.Steps) == 0 {
		return nil
	}
	for name, value := range t.Steps[0].State {
		differs := func(step tla.Step) bool {
			return !step.State[name].IsZero() && !diff.SameDomain(step.State[name], value)
		}
		if value.Kind() == tla.KindFunction && value.Len() <= maxLanes && !slices.ContainsFunc(t.Steps, differs) {
			domains = append(domains, tla.Set(value.Members()...))
		}
	}
	return domains
}

// nodesInvolved returns the nodes that a step names, then those whose part of a variable it changes.
func nodesInvolved(nodes []tla.Value, before tla.State, step tla.Step) (involved []int) {
	add := func(i int) {
		if i >= 0 && !slices.Contains(involved, i) {
			involved = append(involved, i)
		}
	}
	for _, arg := range step.Action.Args {
		// A second integer is more often an amount than a node.
		if arg.Value.Kind() != tla.KindInt || len(involved) == 0 {
			add(slices.IndexFunc(nodes, arg.Value.Equal))
		}
	}
	named := len(involved)
	for i, node := range nodes {
		for name, value := range step.State {
			if value.Len() == len(nodes) && before[name].Len() == len(nodes) && !value.At(node).Equal(before[name].At(node)) {
				add(i)
			}
		}
	}
	if named == 0 && len(involved) > 1 {
		return nil // no one node acts, so it is the environment's step
	}
	return involved
}

func laneName(node tla.Value) string {
	if node.Text() != "" {
		return node.Text()
	}
	return node.String()
}
