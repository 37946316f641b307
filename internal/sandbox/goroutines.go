package sandbox

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/instrument/sched"
)

// Goroutines counts the others of the caller's run whose stacks mention a package's path.
// They are grouped by the outermost function that does.
func Goroutines(path string) map[string]int {
	counts := map[string]int{}
	for _, functions := range otherStacks() {
		for _, function := range slices.Backward(functions) {
			if start := strings.Index(function, path); start >= 0 {
				counts[function[start:]]++
				break
			}
		}
	}
	return counts
}

// otherStacks returns the functions of each other goroutine of the caller's run, the innermost first.
func otherStacks() [][]string {
	if sched.Controlled() {
		return sched.Functions()
	}
	stacks := allStacks()
	_, ours := header(stacks[0])
	var others [][]string
	for _, stack := range stacks[1:] {
		if _, bubble := header(stack); bubble != ours {
			continue
		}
		frames, _, _ := strings.Cut(stack, "\ncreated by ")
		var functions []string
		for line := range strings.Lines(frames) {
			// A frame is a function with its arguments, and then an indented place.
			if arguments := strings.LastIndex(line, "("); arguments >= 0 && line[0] != '\t' {
				functions = append(functions, line[:arguments])
			}
		}
		others = append(others, functions)
	}
	return others
}
