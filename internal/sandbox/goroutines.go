package sandbox

import (
	"strings"
)

// Goroutines counts the others of the caller's bubble whose stacks mention a package's path.
// They are grouped by the outermost function that does.
func Goroutines(path string) map[string]int {
	stacks := allStacks()
	_, ours := header(stacks[0])
	counts := map[string]int{}
	for _, stack := range stacks[1:] {
		frames, _, _ := strings.Cut(stack, "\ncreated by ")
		if _, bubble := header(stack); bubble != ours {
			continue
		}
		outermost := ""
		for line := range strings.Lines(frames) {
			// A frame is a function with its arguments, and then an indented place.
			arguments := strings.LastIndex(line, "(")
			if start := strings.Index(line, path); start >= 0 && start < arguments && line[0] != '\t' {
				outermost = line[start:arguments]
			}
		}
		if outermost != "" {
			counts[outermost]++
		}
	}
	return counts
}
