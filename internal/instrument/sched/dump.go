package sched

import (
	"cmp"
	"runtime"
	"strings"
)

// waitReasons are the runtime's words for the operations that it names otherwise.
var waitReasons = map[string]string{"receive": "chan receive", "send": "chan send", "time.Sleep": "sleep"}

// AllStacks is runtime.Stack for all goroutines. Tests look there for leaks, and know the goroutines
// that may stay by their state and their top function. So each appears as it would without the scheduler.
func AllStacks(buffer []byte) int {
	w := here()
	const longest = 1 << 16
	scratch := make([]byte, longest)
	text := withoutScheduler(string(scratch[:runtime.Stack(scratch, false)]), "running")
	for _, t := range w.tasks {
		if t == w.current {
			continue
		}
		size := 0
		w.onGoroutineOf(t, func() { size = runtime.Stack(scratch, false) })
		text += "\n" + withoutScheduler(string(scratch[:size]), t.state())
	}
	return copy(buffer, text)
}

func (t *task) state() string {
	if !t.blocked {
		return "runnable"
	}
	operation, _, _ := strings.Cut(t.operation, " in ")
	return cmp.Or(waitReasons[operation], operation)
}

// withoutScheduler rewrites one goroutine's stack, which is a header and then two lines for each frame.
func withoutScheduler(stack, state string) string {
	header, frames, _ := strings.Cut(stack, "\n")
	name, _, _ := strings.Cut(header, " [")
	text := name + " [" + state + "]:\n"
	function := ""
	for line := range strings.Lines(frames) {
		if !strings.HasPrefix(line, "\t") {
			function = line
			continue
		}
		added := strings.Contains(line, HooksFile) || strings.Contains(function, "/internal/instrument/sched.")
		if !added || strings.HasPrefix(function, "created by ") {
			text += function + line
		}
	}
	return text
}
