package interleaving

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lockstep/lockstep/internal/instrument/sched"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/plural"
)

const (
	shownGoroutines  = 8
	shownLast        = 16 // events
	shownPreemptions = 4
	shownBefore      = 2 // events, around a preemption
	shownAfter       = 8
)

// Cause says how a run ended, with the goroutines that were stuck.
func Cause(outcome *sched.Outcome) string {
	var text strings.Builder
	text.WriteString(outcome.Cause)
	// One with no frame of the program's own is package testing's, waiting for the test.
	stuck := lists.Where(outcome.Stuck, func(g sched.Goroutine) bool { return len(g.Stack) > 0 })
	if len(stuck) == 0 {
		stuck = outcome.Stuck
	}
	groups := groupAlike(stuck)
	for _, alike := range groups[:min(len(groups), shownGoroutines)] {
		g := alike[0]
		fmt.Fprintf(&text, "\n  goroutine %d %s", g.Number, state(g))
		if len(alike) > 1 {
			fmt.Fprintf(&text, " (and %d more like it)", len(alike)-1)
		}
		for _, frame := range g.Stack {
			text.WriteString("\n    " + frame)
		}
	}
	if more := len(groups) - shownGoroutines; more > 0 {
		fmt.Fprintf(&text, "\n  and others, in %s", plural.Count(more, "more place"))
	}
	return Nearby(text.String())
}

// groupAlike keeps a crowd that waits in one place from hiding the goroutine that it waits for.
func groupAlike(stuck []sched.Goroutine) [][]sched.Goroutine {
	var groups [][]sched.Goroutine
	indexes := map[string]int{}
	for _, g := range stuck {
		key := fmt.Sprint(state(g), g.Stack)
		if _, known := indexes[key]; !known {
			indexes[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[key]] = append(groups[indexes[key]], g)
	}
	return groups
}

func state(g sched.Goroutine) string {
	if !g.Blocked {
		return "is at " + g.Operation
	}
	text := "waits in " + g.Operation
	if len(g.Holders) > 0 {
		text += ", held by " + lists.Join(lists.Map(g.Holders, func(n int) string { return fmt.Sprint("goroutine ", n) }))
	}
	return text
}

// Nearby shortens the paths in a text that are below the working directory.
func Nearby(text string) string {
	here, err := os.Getwd()
	if err != nil || here == filepath.Dir(here) {
		return text
	}
	return strings.ReplaceAll(text, " "+filepath.ToSlash(here)+"/", " ")
}

// Brief writes the steps around a traced run's preemptions, and its last steps.
func Brief(outcome *sched.Outcome) string { return excerpt(outcome, shownLast) }

// Preemptions is Brief for a run that went on after its fault, so that its last steps only tidy up.
func Preemptions(outcome *sched.Outcome) string {
	if outcome.Schedule.Preemptions() == 0 {
		return "interleaving: the failure needs no preemption"
	}
	return excerpt(outcome, 0)
}

func excerpt(outcome *sched.Outcome, last int) string {
	events := visible(outcome.Events)
	shown := make([]bool, len(events))
	show := func(from, to int) {
		for i := max(from, 0); i < min(to, len(shown)); i++ {
			shown[i] = true
		}
	}
	show(len(events)-last, len(events))
	preemptions := 0
	for i, event := range slices.Backward(events) {
		if event.Kind == sched.IsPreempted && preemptions < shownPreemptions {
			preemptions++
			show(i-shownBefore, i+shownAfter+1)
		}
	}
	text := table(outcome, events, func(i int) bool { return shown[i] })
	if outcome.Schedule.Preemptions() > shownPreemptions {
		text += "\n  (the earlier preemptions are in the steps that are left out)"
	}
	return text
}

// Whole writes all the steps of a traced run.
func Whole(outcome *sched.Outcome) string {
	return table(outcome, visible(outcome.Events), func(int) bool { return true })
}

// sandboxFolder has the code that starts and ends a workload's run. It is spelt as an event's place is.
var sandboxFolder = func() string {
	_, file, _, _ := runtime.Caller(0)
	return path.Join(file, "../../sandbox") + "/"
}()

// visible leaves out the steps of the sandbox and of the standard library's own goroutines, and writes an operation that blocked once.
func visible(events []sched.Event) []sched.Event {
	var kept []sched.Event
	for _, event := range events {
		last := len(kept) - 1
		blocksAtOnce := event.Kind == sched.Blocks && last >= 0 && kept[last].Kind == sched.Begins &&
			kept[last].Goroutine == event.Goroutine && kept[last].Place == event.Place
		isProgramsOwn := event.Place != "" && !strings.HasPrefix(event.Place, sandboxFolder)
		switch {
		case blocksAtOnce:
			kept[last] = event
		case last >= 0 && isOneCall(kept[last], event):
		case isProgramsOwn || event.Goroutine == 0 || event.Kind == sched.IsPreempted:
			kept = append(kept, event)
		}
	}
	return kept
}

// isOneCall reports whether two steps in a row are parts of a call into the standard library, such as a context's cancel.
func isOneCall(first, second sched.Event) bool {
	isInside := func(event sched.Event) bool {
		return event.Kind == sched.Begins && strings.Contains(event.Operation, " in ")
	}
	return isInside(first) && isInside(second) && first.Goroutine == second.Goroutine && first.Place == second.Place
}

func table(outcome *sched.Outcome, events []sched.Event, isShown func(int) bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "interleaving, with %s:\n", plural.Count(outcome.Schedule.Preemptions(), "preemption"))
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	skipped := 0
	endGap := func() {
		if skipped > 0 {
			fmt.Fprintf(columns, "  ...\t%s\t\n", plural.Count(skipped, "step"))
		}
		skipped = 0
	}
	for i, event := range events {
		if !isShown(i) {
			skipped++
			continue
		}
		endGap()
		fmt.Fprintln(columns, row(event))
	}
	endGap()
	_ = columns.Flush() // into a string
	lines := lists.Map(strings.Split(text.String(), "\n"), func(line string) string { return strings.TrimRight(line, " ") })
	return Nearby(strings.TrimSpace(strings.Join(lines, "\n")))
}

func row(event sched.Event) string {
	if event.Goroutine == 0 {
		return "  clock\t+" + event.Operation + "\t"
	}
	margin, step := " ", event.Operation
	switch event.Kind {
	case sched.Blocks:
		step = "waits in " + step
	case sched.Resumes:
		step = "wakes in " + step
	case sched.IsPreempted:
		margin, step = ">", "preempted before "+step
	}
	return fmt.Sprintf("%s goroutine %d\t%s\t%s", margin, event.Goroutine, step, event.Place)
}

// Difference says where two traced runs of one schedule part ways.
func Difference(first, second *sched.Outcome) string {
	const advice = "something outside the scheduler's control changed the run, such as a file, the process ID, an address or a finalizer"
	place := ""
	for i, event := range first.Events {
		if i >= len(second.Events) || event != second.Events[i] {
			break
		}
		if event.Place != "" {
			place = " after " + event.Place
		}
	}
	return Nearby(fmt.Sprintf("two runs of one schedule went different ways%s: %s", place, advice))
}
