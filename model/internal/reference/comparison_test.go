package reference

import (
	"slices"

	"github.com/lockstep/lockstep/model/tla"
)

// incomparable is the panic for a comparison that TLA+ leaves open. Unlike
// what is undefined, the engine must report it: generated formulas always need it.
type incomparable struct{}

func mustTell(told bool) {
	if !told {
		panic(incomparable{})
	}
}

// apart reports whether two values surely differ, by the rules in docs/check.md.
func apart(a, b tla.Value) bool {
	switch {
	case a.Equal(b):
		return false
	case a.Kind() == tla.KindModelValue, b.Kind() == tla.KindModelValue:
		return true
	case a.Kind() != b.Kind():
		return false
	case a.Kind() == tla.KindSet:
		return exceeds(a, b) || exceeds(b, a)
	case a.Kind() != tla.KindFunction:
		return true
	}
	if domain, other := tla.Set(a.Members()...), tla.Set(b.Members()...); !domain.Equal(other) {
		return apart(domain, other)
	}
	return slices.ContainsFunc(a.Members(), func(key tla.Value) bool { return apart(a.At(key), b.At(key)) })
}

func exceeds(set, other tla.Value) bool {
	return set.Len() > other.Len() && isCountable(set) ||
		slices.ContainsFunc(set.Members(), func(member tla.Value) bool { return isOutside(member, other.Members()) })
}

func isOutside(x tla.Value, members []tla.Value) bool {
	return !slices.ContainsFunc(members, func(member tla.Value) bool { return !apart(x, member) })
}

func isCountable(set tla.Value) bool {
	for i, member := range set.Members() {
		if !isOutside(member, set.Members()[:i]) {
			return false
		}
	}
	return true
}

func equal(a, b tla.Value) bool {
	mustTell(a.Equal(b) || apart(a, b))
	return a.Equal(b)
}

func contains(set, x tla.Value) bool {
	mustTell(set.Has(x) || isOutside(x, set.Members()))
	return set.Has(x)
}

func isSubset(a, b tla.Value) bool {
	if slices.ContainsFunc(a.Members(), func(member tla.Value) bool { return isOutside(member, b.Members()) }) {
		return false
	}
	mustTell(len(keep(a.Members(), b.Has)) == a.Len())
	return true
}
