package manifest

import (
	"regexp"
	"slices"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/internal/suggest"
)

// plainName is a name that is safe in a path, a selector and a command line.
var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// CheckNewNames refuses the first of a list of names that is not plain, or that is there twice.
func CheckNewNames(kind string, names []string) error {
	for i, name := range names {
		if !plainName.MatchString(name) {
			return verdict.InputErrorf("the %s is %q, which is not a name of letters, digits, '_', '.' and '-'", kind, name)
		}
		if slices.Contains(names[:i], name) {
			return verdict.InputErrorf("the %s %s is listed twice", kind, name)
		}
	}
	return nil
}

// CheckNames refuses the first name that is not known, with the nearest that is.
func CheckNames(kind string, names, known []string) error {
	unknown := lists.Without(names, known)
	if len(unknown) == 0 {
		return nil
	}
	return verdict.InputErrorf("%s is no %s%s", unknown[0], kind, suggest.Hint(unknown[0], known))
}
