package dropin

import (
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/plural"
	"github.com/lockstep/lockstep/model"
)

// TLC reports its progress at these times.
const (
	firstProgress = 3 * time.Second
	progressEvery = time.Minute
)

func (r *run) showInitialStates(generated, distinct int) {
	r.initialGenerated = generated
	r.initialDistinct = distinct
	if generated == distinct {
		r.out.message(codeInitDistinct, information, "Finished computing initial states: %s generated at %s.",
			plural.Count(distinct, "distinct state"), now())
		return
	}
	r.out.message(codeInitRepeats, information, "Finished computing initial states: %d states generated, with %d of them distinct at %s.",
		generated, distinct, now())
}

func (r *run) showProgressIfDue(p model.Progress) {
	if time.Now().After(r.nextProgress) {
		r.nextProgress = time.Now().Add(progressEvery)
		r.showProgress(p)
	}
}

func (r *run) showProgress(p model.Progress) {
	perMinute := func(n int) string {
		return plural.Number(int(float64(n) / max(time.Since(r.started), time.Millisecond).Minutes()))
	}
	switch {
	case !r.simulate:
		r.out.message(codeProgress, information,
			"Progress(%d) at %s: %s states generated (%s s/min), %s distinct states found (%s ds/min), %s states left on queue.",
			p.Depth, now(), plural.Number(p.Generated), perMinute(p.Generated), plural.Number(p.Distinct), perMinute(p.Distinct), plural.Number(p.Queued))
	case r.tool:
		r.out.message(codeWalkProgress, information,
			"Progress(%d) at %s: %d states generated, -1 distinct states found, -1 states left on queue.", p.Walks, now(), p.Generated)
	default:
		r.out.message(codeWalkProgress, information, "Progress: %d states checked, %d traces generated", p.Generated, p.Walks)
	}
}

// showFigures prints the coverage and the final counts.
func (r *run) showFigures(result model.Result) {
	if r.coverage && len(result.Coverage) > 0 {
		r.showCoverage(result)
	}
	// TLC stops counting at the state that breaks an invariant, and does not queue that one.
	if result.Rank > 0 && !r.search.Continue {
		result.Queued = max(0, result.Queued-(result.Distinct-result.Rank)-1)
		result.Distinct = result.Rank
	}
	if r.tool || r.simulate {
		r.showProgress(model.Progress{
			Distinct: result.Distinct, Generated: result.Generated, Queued: result.Queued, Depth: result.Depth, Walks: result.Walks,
		})
	}
	if r.simulate {
		r.out.message(codeWalkCounts, information, "The number of states generated: %d\nSimulation using seed %d and aril 0",
			result.Generated, r.search.Seed)
		return
	}
	r.out.message(codeCounts, information, "%d states generated, %d distinct states found, %d states left on queue.",
		result.Generated, result.Distinct, result.Queued)
	// TLC calls even a search that a violation ended complete, but that must not be said of one that gave up.
	if result.Last().Verdict != model.Incomplete {
		r.out.message(codeDepth, information, "The depth of the complete state graph search is %d.", result.Depth)
	}
}

// showCoverage prints distinct:generated for the initial predicate and each action.
func (r *run) showCoverage(result model.Result) {
	distinct := map[string]int{}
	if result.Profile != nil {
		for _, action := range result.Profile.Actions {
			distinct[action.Name] = action.Distinct
		}
	}
	r.out.message(codeCoverageStarts, information, "The coverage statistics at %s", now())
	init := r.model.InitSite()
	r.out.message(codeCoverageInit, information, "<%s %s>: %d:%d", init.Name, location(init.Whole), r.initialDistinct, r.initialGenerated)
	for _, c := range result.Coverage {
		site := r.model.ActionSite(result, c.Action)
		r.out.message(codeCoverageAction, information, "<%s %s>: %d:%d", c.Action, location(site.Whole), distinct[c.Action], c.Steps)
	}
	r.out.message(codeCoverageEnds, information, "End of statistics.")
}

func (r *run) finish() {
	r.out.message(codeFinished, information, "Finished in %s at (%s)", durationText(time.Since(r.started), r.tool), now())
}

func durationText(d time.Duration, tool bool) string {
	const sixty = 60
	switch {
	case tool:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d >= time.Hour:
		return fmt.Sprintf("%02dh %02dmin", int(d.Hours()), int(d.Minutes())%sixty)
	case d >= time.Minute:
		return fmt.Sprintf("%02dmin %02ds", int(d.Minutes()), int(d.Seconds())%sixty)
	}
	return fmt.Sprintf("%02ds", int(d.Seconds()))
}
