package program

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/suggest"
)

// System is what a program says of one of its systems.
type System struct {
	Name, Manifest string
	HasReal        bool
	ServerFlag     string            // see [checker.Backend.Flag]
	RealTime       bool              // its runs on the simulated back end keep real time
	Explore, Seams bool              // see [checker.System.Explore] and [checker.Timing.Seams]
	Fence          map[string]string // see [checker.Backend.Fence]
	Workloads      []WorkloadSize
}

// WorkloadSize is how much a workload asks of the code.
type WorkloadSize struct {
	Name           string
	Runs, RealRuns int // 0 on a back end that leaves it out
	Control        bool
}

// ErrTestFailed says that a test gave some systems and then failed, so that it may have others.
var ErrTestFailed = errors.New("failed, so it may not have given all its systems")

// Systems lists all the program's systems. Of several with one name, the first counts. With [ErrTestFailed] it lists those that it got.
func (p *Program) Systems(ctx context.Context, root string) ([]System, error) {
	var offers []offer
	err := p.ask(ctx, request{Root: root}, func(e event) {
		for _, system := range e.Systems {
			offers = append(offers, offer{system, e.Call})
		}
	})
	// Each call of Serve adds its own, and leaves the question to the next.
	if end, unanswered := errors.AsType[*child.NoAnswer](err); unanswered && len(offers) > 0 {
		err = p.checkEndOfTest(end)
	}
	systems, ambiguous := distinctSystems(offers)
	return systems, cmp.Or(ambiguous, err)
}

// offer is a system with the call that gave it.
type offer struct {
	System
	call Call
}

// distinctSystems keeps the first system of each name. A test may give one system several times, for
// different stages or with different options. If it asks the same twice, it has two systems with one name.
func distinctSystems(offers []offer) (systems []System, err error) {
	for i, o := range offers {
		namesakes := lists.Where(offers[:i], func(earlier offer) bool { return earlier.Name == o.Name })
		if len(namesakes) == 0 {
			systems = append(systems, o.System)
		}
		for _, earlier := range namesakes {
			if earlier.Manifest != o.Manifest || o.call.Purpose != "" && earlier.call.Purpose == o.call.Purpose {
				return nil, verdict.InputErrorf("two systems are named %s, in %s, and only the first would be checked\ngive each a name of its own, or a subtest of its own to name with --test",
					o.Name, lists.Join(lists.Distinct([]string{earlier.call.Test, o.call.Test})))
			}
		}
	}
	return systems, nil
}

var skippedTest = regexp.MustCompile(`--- SKIP: (\S+)`)

// checkEndOfTest keeps a test that stopped early from passing for one that has no more systems.
func (p *Program) checkEndOfTest(end *child.NoAnswer) error {
	if len(p.target.Systems) > 0 || p.target.Call != 0 {
		return nil // whoever looks for those will miss them
	}
	if !end.State.Success() {
		return verdict.InputErrorf("%s %w: mend it, or name the systems to check\n%s", p.target.Test, ErrTestFailed, end.Output)
	}
	if skipped := skippedTest.FindAllStringSubmatch(end.Output, -1); skipped != nil {
		names := lists.Map(skipped, func(match []string) string { return match[1] })
		p.workspace.saidSkipped.Do(func() {
			p.workspace.Say("skipped: %s; a system that the test would have given after that is not checked", lists.Join(names))
		})
	}
	return nil
}

// Selected lists the program's systems that the target names.
func (p *Program) Selected(ctx context.Context, root string) ([]System, error) {
	systems, err := p.Systems(ctx, root)
	if err != nil {
		return nil, err
	}
	systems, err = Select(systems, func(s System) string { return s.Name }, p.target.Systems)
	if err != nil {
		return nil, err
	}
	for flag := range p.target.Addresses {
		if !slices.ContainsFunc(systems, func(s System) bool { return s.ServerFlag == flag }) {
			return nil, verdict.InputErrorf("an address is given for the server %q, but that is the Backend.Flag of none of the systems", flag)
		}
	}
	return systems, nil
}

// Select returns the systems with these names, or all if there is none.
func Select[S any](systems []S, name func(S) string, names []string) ([]S, error) {
	known := lists.Map(systems, name)
	if unknown := lists.Without(names, known); len(unknown) > 0 {
		return nil, verdict.InputErrorf("there is no system %s%s; there are: %s", unknown[0], suggest.Hint(unknown[0], known), lists.Join(lists.Distinct(known)))
	}
	return lists.Where(systems, func(s S) bool { return len(names) == 0 || slices.Contains(names, name(s)) }), nil
}
