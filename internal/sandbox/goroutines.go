package sandbox

import (
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
)

// Goroutines counts the others of the caller's bubble whose stacks mention a package's path, and shows the newest.
func Goroutines(path string) (count int, newest string) {
	stacks := allStacks()
	_, ours := header(stacks[0])
	found := lists.Where(stacks[1:], func(stack string) bool {
		_, bubble := header(stack)
		return bubble == ours && strings.Contains(stack, path)
	})
	return len(found), show(found)
}
