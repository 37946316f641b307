package foreign

import (
	"container/heap"
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/track"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// MaxSearch is how many states Fit searches for the start of a trace that lacks one.
const MaxSearch = 1 << 22

// ErrSearchLimit says that Fit gave up, so the trace may yet be a behaviour of the model.
var ErrSearchLimit = errors.New("the search for the trace in the model gave up")

var (
	errNoStart = fmt.Errorf("%w: TLC's server printed only the end of the counterexample", ErrSearchLimit)
	errTooMany = fmt.Errorf("%w: %w fit it", ErrSearchLimit, track.ErrTooMany)
)

// lead is a path that the search has yet to extend.
type lead struct {
	path  *path
	depth int
	cost  int // the depth, and twice the distance from the goal
}

// leads is a heap, with the cheapest on top.
type leads []lead

func (l leads) Len() int           { return len(l) }
func (l leads) Less(i, k int) bool { return l[i].cost < l[k].cost }
func (l leads) Swap(i, k int)      { l[i], l[k] = l[k], l[i] }
func (l *leads) Push(x any)        { *l = append(*l, x.(lead)) }
func (l *leads) Pop() any {
	last := (*l)[len(*l)-1]
	*l = (*l)[:len(*l)-1]
	return last
}

// reach finds a way from one of starts to the goal. It tries the states most like the goal first,
// so it sees far fewer than the search that found the goal. It returns nil if there is no way.
func (f fitter) reach(ctx context.Context, starts []*path, goal step, limit int) (*path, error) {
	type cell struct {
		variable int
		value    model.Ref
	}
	var queue leads
	seen := map[model.State]bool{}
	distances := map[cell]int{}
	offer := func(p *path, depth int) {
		cost := depth
		for i, name := range f.variables {
			c := cell{i, f.machine.Ref(p.Node, i)}
			d, known := distances[c]
			if !known {
				d = distance(goal.state[name], f.machine.Value(c.value))
				distances[c] = d
			}
			cost += 2 * d
		}
		seen[p.Node] = true
		heap.Push(&queue, lead{p, depth, cost})
	}
	for _, start := range starts {
		offer(start, 0)
	}
	for len(queue) > 0 && ctx.Err() == nil {
		next := heap.Pop(&queue).(lead)
		if next.cost == next.depth {
			return next.path, nil
		}
		if len(seen) > limit {
			return nil, errNoStart
		}
		steps, err := f.machine.Next(next.path.Node)
		if err != nil {
			return nil, err
		}
		for _, step := range steps {
			if seen[step.To] {
				continue
			}
			inBounds, err := f.machine.InBounds(next.path.Node, step.To)
			if err != nil {
				return nil, err
			}
			if inBounds {
				offer(next.path.Then(move{action: f.machine.Action(step.Label)}, step.To), next.depth+1)
			}
		}
	}
	return nil, ctx.Err()
}

// distance counts the parts in which a value differs from the goal. It is 0 just if they match.
func distance(goal itf.JSON, v tla.Value) int {
	if goal.IsZero() || goal.Matches(v) {
		return 0
	}
	return max(1, diff.Distance(goal.Value(v), v))
}
