package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// NearMiss reports whether a name is the wanted one, which is in lower case, but for its case, a
// namespace, punctuation around it, one slip of the fingers, or an ending that is cut off.
func NearMiss(given, wanted string) bool {
	const shortestStem = 3
	given = strings.ToLower(strings.Trim(given[strings.LastIndexByte(given, '/')+1:], " :_-"))
	stem := strings.TrimSuffix(given, "s")
	switch {
	case given == wanted:
		return true
	case len(wanted) < shortestStem || len(given) > len(wanted)+1:
		return false
	case len(stem) >= shortestStem && strings.HasPrefix(wanted, stem):
		return true
	}
	return levenshtein.ComputeDistance(given, wanted) == 1 || swapsNeighbours(given, wanted)
}

func swapsNeighbours(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
