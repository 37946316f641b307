package binding

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/checker"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/graph"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/model/tla"
)

// Do asks for a step from one of the states in before. It returns what the code did, or why it declined.
// The call of a declined step has the bound variables that the driver looked at.
func (s *Session) Do(request graph.Request, before graph.Set) (call graph.Call, declined, err error) {
	var uses boundUses
	action := request.Action.WithBound(request.Bound, uses.note)
	// On real time, a step that every state allows may only not be ready yet.
	due := func() bool { return !before.Empty() && before.Refusing(uses.narrow(request, tla.Looked)).Empty() }
	s.Patiently(func() bool {
		s.run.Beat()
		err = cmp.Or(s.ctx.Err(), s.driver.Do(action))
		return !errors.Is(err, checker.ErrDeclined) || s.subject.Binding.Timing.Patience == 0 || !due()
	})
	s.run.Wait()
	s.run.Beat()
	switch {
	case errors.Is(err, checker.ErrDeclined):
		return graph.Call{Request: uses.narrow(request, tla.Looked)}, err, nil
	case errors.Is(err, checker.ErrUnknownAction):
		return call, nil, fmt.Errorf("%w; handle %s in the driver, or declare it internal", err, action.Name)
	case err != nil:
		return call, nil, err
	}
	call, err = s.reportedCall(uses.narrow(request, tla.Stored))
	return call, nil, err
}

// reportedCall asks the driver which actions the code took for a request.
func (s *Session) reportedCall(request graph.Request) (graph.Call, error) {
	call := graph.Call{Request: request}
	reporter, reports := s.driver.(checker.Reporter)
	if !reports {
		return call, nil
	}
	took := slices.Clone(reporter.Took())
	if len(took) == 0 {
		return call, nil
	}
	for _, action := range took {
		if !slices.Contains(s.subject.Actions, action.Name) {
			return call, fmt.Errorf("the driver reports %s, for which %s has no action%s", action, s.subject.Model.Name(), suggest.Hint(action.Name, s.subject.Actions))
		}
	}
	first := took[0]
	isParameter := func(arg tla.Arg) bool { return !request.Action.Arg(arg.Name).IsZero() }
	differs := func(arg tla.Arg) bool {
		return isParameter(arg) && !diff.Covers(arg.Value, request.Action.Arg(arg.Name))
	}
	if first.Name != request.Action.Name || slices.ContainsFunc(first.Args, differs) {
		return call, fmt.Errorf("the driver reports that the code first took %s, but it was asked for %s", first, request.Text)
	}
	call.Bound = slices.Concat(request.Bound, slices.DeleteFunc(slices.Clone(first.Args), isParameter))
	call.Then = took[1:]
	return call, nil
}

// boundUses records what a driver does with a request's bound variables, on whichever goroutine.
type boundUses struct {
	mu   sync.Mutex
	uses map[string]tla.Use
}

func (b *boundUses) note(name string, use tla.Use) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.uses == nil {
		b.uses = map[string]tla.Use{}
	}
	b.uses[name] = max(b.uses[name], use)
}

// narrow keeps the bound variables that the driver made at least this use of. The others are the code's to choose.
func (b *boundUses) narrow(r graph.Request, least tla.Use) graph.Request {
	b.mu.Lock()
	defer b.mu.Unlock()
	r.Bound = lists.Where(r.Bound, func(arg tla.Arg) bool { return b.uses[arg.Name] >= least })
	return r
}
