package temporal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/model/internal/crowd"
)

// ErrNoRoom is the error for a formula that needs more memory than [Means] gives.
var ErrNoRoom = errors.New("the search for cycles does not fit in memory")

// UsualBytesPerState is the memory that a search takes besides the graph, for a formula such as P ~> Q.
const UsualBytesPerState = finderBytesPerState + 2*visitBytes + 1

// Each goroutine takes memory for every state, so many would need more than the graph.
const maxGoroutines = 4

// Means is what a search may use. The zero value is one goroutine, and any amount of memory.
type Means struct {
	Goroutines int
	Bytes      int64
}

// Answer has a short behaviour that satisfies a formula, or why it cannot tell, or neither if there is none.
type Answer struct {
	Lasso *Lasso
	Err   error
}

// Search is SearchEach for one formula, with the zero Means.
func Search(ctx context.Context, g *Graph, f *Formula) (*Lasso, error) {
	answer := SearchEach(ctx, g, []*Formula{f}, Means{})[0]
	return answer.Lasso, answer.Err
}

// job is one case of a formula. Jobs share nothing that they change, so their order does not matter.
type job struct {
	formula int
	terms   *terms // that made demands
	demands *term
	found   *route
	err     error
}

// SearchEach looks in g for a behaviour that satisfies each formula. The answers do not depend on
// the number of goroutines. It only reads g and the formulas, so calls may run concurrently.
func SearchEach(ctx context.Context, g *Graph, formulas []*Formula, means Means) []Answer {
	answers := make([]Answer, len(formulas))
	var jobs []*job
	for i, f := range formulas {
		terms := newTerms(newLimits(ctx, 0))
		cases := terms.cases(terms.translate(f, false))
		answers[i].Err = terms.err
		if terms.err != nil || g.initial == 0 {
			continue
		}
		for _, demands := range cases {
			jobs = append(jobs, &job{formula: i, terms: terms, demands: demands})
		}
	}
	means.Goroutines = max(min(means.Goroutines, len(jobs), maxGoroutines), 1)
	runJobs(ctx, g, jobs, means, len(formulas))
	if means.Goroutines > 1 {
		// What did not fit in a share of the memory may fit in the whole.
		cramped := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !errors.Is(j.err, ErrNoRoom) })
		runJobs(ctx, g, cramped, Means{Goroutines: 1, Bytes: means.Bytes}, len(formulas))
	}
	best := make([]*route, len(formulas))
	for _, j := range jobs {
		answers[j.formula].Err = cmp.Or(answers[j.formula].Err, j.err)
		if j.found == nil {
			continue
		}
		j.found.shorten(g, formulas[j.formula])
		if best[j.formula] == nil || j.found.isShorterThan(best[j.formula]) {
			best[j.formula] = j.found
		}
	}
	for i, r := range best {
		if r != nil && answers[i].Err == nil {
			answers[i].Lasso = r.lasso(g)
		}
	}
	return answers
}

// runJobs gives each goroutine an equal share of the memory. Once a job has failed, the others of its formula are not tried.
func runJobs(ctx context.Context, g *Graph, jobs []*job, means Means, formulas int) {
	failures := make([]atomic.Pointer[error], formulas)
	finders := make([]*cycleFinder, means.Goroutines)
	share := (means.Bytes + int64(means.Goroutines) - 1) / int64(means.Goroutines)
	_ = crowd.Each(len(jobs), means.Goroutines, func(goroutine, i int) error { // each job keeps its own error
		j := jobs[i]
		if failure := failures[j.formula].Load(); failure != nil {
			j.err = *failure
			return nil
		}
		if finders[goroutine] == nil {
			finders[goroutine] = newCycleFinder(g, newLimits(ctx, share))
		}
		j.found, j.err = finders[goroutine].search(j.terms, j.demands)
		if j.err != nil {
			failures[j.formula].Store(new(j.err))
			finders[goroutine] = nil // it stopped halfway
		}
		return nil
	})
}

// search returns a behaviour that meets demands, which known has made.
func (c *cycleFinder) search(known *terms, demands *term) (found *route, err error) {
	defer c.endJob()
	switch {
	case c.err != nil:
	case demands.isLimit():
		found = c.searchGraph(demands)
	default:
		found = c.searchProduct(newTableau(c.graph, known.extend(c.limits), demands))
	}
	if c.err != nil {
		return nil, c.err
	}
	return found, nil
}

// searchGraph needs no product, since no prefix affects the condition.
func (c *cycleFinder) searchGraph(condition *term) *route {
	g := c.graph
	cycle, _ := c.find(condition, func(yield func(state, rank uint32) bool) {
		for s := range g.states {
			if !yield(s, s) {
				return
			}
		}
	})
	if cycle == nil {
		return nil
	}
	return newRoute(g.edgesAlong(g.pathTo(cycle[0].from, c.roots[:g.states])), cycle)
}

func (c *cycleFinder) searchProduct(t *tableau) *route {
	p := explore(t, c.visits)
	var best []edge
	entry := uint32(noVisit)
	for _, n := range t.nodes {
		if c.err != nil {
			return nil
		}
		if n.isTransient() {
			continue
		}
		if cycle, visit := c.find(t.terms.onCycle(n.demands), p.visitsTo(n, entry)); cycle != nil {
			best, entry = cycle, visit
		}
	}
	if best == nil || c.err != nil {
		return nil
	}
	return newRoute(p.edgesTo(entry), best)
}
