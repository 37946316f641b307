package sandbox

import (
	"runtime"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
)

const (
	maxGoroutines = 12 // shown in an error
	maxLines      = 17 // of each
)

// blocked lists how the states begin that a goroutine leaves only through another's act.
var blocked = []string{"chan ", "select", "sync.", "synctest.", "sleep", "IO wait", "coroutine", "finalizer wait", "cleanup wait"}

func isBlocked(state string) bool {
	return slices.ContainsFunc(blocked, func(prefix string) bool { return strings.HasPrefix(state, prefix) })
}

// isHarness reports whether a goroutine is one of synctest's own.
func isHarness(stack string) bool {
	waitsForBody := strings.Contains(stack, "testing.testingSynctestTest") && !strings.Contains(stack, "testing.tRunner")
	return waitsForBody || strings.Contains(stack, "[synctest.Run")
}

// allStacks returns the stack of each goroutine, the caller's first.
func allStacks() []string {
	for size := 64 << 10; ; size *= 4 {
		buffer := make([]byte, size)
		if n := runtime.Stack(buffer, true); n < size {
			return strings.Split(string(buffer[:n]), "\n\n")
		}
	}
}

// header reads "goroutine 7 [select (durable), synctest bubble 3]:".
func header(stack string) (state, bubble string) {
	_, state, _ = strings.Cut(stack, "[")
	state, _, _ = strings.Cut(state, "]")
	_, bubble, _ = strings.Cut(state, "synctest bubble ")
	bubble, _, _ = strings.Cut(bubble, " ")
	return state, bubble
}

func currentBubble() string {
	var buffer [128]byte
	_, bubble := header(string(buffer[:runtime.Stack(buffer[:], false)]))
	return bubble
}

// quiet reports whether every other goroutine is blocked. Those in no bubble
// count too: a goroutine leaves its bubble while it helps the garbage collector.
func quiet() bool {
	stacks := allStacks()
	_, ours := header(stacks[0])
	for _, stack := range stacks[1:] {
		state, bubble := header(stack)
		elsewhere := bubble != ours && bubble != "" || bubble == "" && strings.HasPrefix(state, "syscall")
		if !elsewhere && !isBlocked(state) {
			return false
		}
	}
	return true
}

// stacksOf shows the goroutines of a bubble, or those outside any.
func stacksOf(bubble string) string {
	return show(lists.Where(allStacks()[1:], func(stack string) bool {
		_, in := header(stack)
		return in == bubble && !isHarness(stack)
	}))
}

// show writes the newest of some goroutines for an error.
func show(stacks []string) string {
	slices.Reverse(stacks)
	return strings.Join(lists.Map(stacks[:min(len(stacks), maxGoroutines)], trim), "\n\n")
}

func trim(stack string) string {
	lines := strings.Split(strings.TrimSpace(stack), "\n")
	return strings.Join(lines[:min(len(lines), maxLines)], "\n")
}

// Census is the goroutines that a process had at some moment.
type Census struct{ ids []string }

// TakeCensus notes the goroutines that there are now.
func TakeCensus() Census { return Census{lists.Map(allStacks(), goroutineID)} }

// Newcomers shows the goroutines that have started since, and not ended. It returns "" if there is none.
func (c Census) Newcomers() string {
	return show(lists.Where(allStacks(), func(stack string) bool { return !slices.Contains(c.ids, goroutineID(stack)) }))
}

func goroutineID(stack string) string {
	id, _, _ := strings.Cut(stack, " [")
	return id
}
