package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/manifest"
	"github.com/lockstep/lockstep/internal/mutate"
)

// inScope returns the bugs that a manifest wants planted. A place that has none is an error, since a slip in its name would flatter the score.
func inScope(all []mutate.Mutant, scope manifest.Mutants) ([]mutate.Mutant, error) {
	for _, place := range slices.Concat(scope.In, scope.Except) {
		if !slices.ContainsFunc(all, func(mutant mutate.Mutant) bool { return isAt(mutant, place) }) {
			return nil, fmt.Errorf(`the manifest's "mutants" names %s, where the library has no bug to plant`, place)
		}
	}
	return lists.Where(all, func(mutant mutate.Mutant) bool {
		has := func(place string) bool { return isAt(mutant, place) }
		return (len(scope.In) == 0 || slices.ContainsFunc(scope.In, has)) && !slices.ContainsFunc(scope.Except, has)
	}), nil
}

func isAt(mutant mutate.Mutant, place string) bool {
	name, function, _ := strings.Cut(place, ":")
	inFile := mutant.File == name || manifest.Within(mutant.File, name)
	return inFile && (function == "" || strings.HasPrefix(mutant.ID, mutant.File+" "+function+":"))
}
