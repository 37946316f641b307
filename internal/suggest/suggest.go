// Package suggest finds the name that someone probably meant.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// longest keeps the quadratic comparison short when a "name" is really a page of text.
const longest = 200

// Nearest returns the known name most like name, however far, or "" if none is known.
// Case counts for nothing, and ties go to the first in alphabetical order.
func Nearest(name string, known []string) string {
	best, _ := nearest(name, known)
	return best
}

// Hint returns " (did you mean X?)" to end an error message with, or "" if no known name is close.
func Hint(name string, known []string) string {
	best, distance := nearest(name, known)
	if best == "" || distance > max(2, len(name)/2) {
		return ""
	}
	return " (did you mean " + best + "?)"
}

func nearest(name string, known []string) (best string, least int) {
	name = strings.ToLower(name[:min(len(name), longest)])
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if len(name) >= 4 && strings.Contains(strings.ToLower(candidate), name) {
			distance = min(distance, 2) // a whole word of a longer name is as good as a slip
		}
		if best == "" || distance < least || distance == least && candidate < best {
			best, least = candidate, distance
		}
	}
	return best, least
}
