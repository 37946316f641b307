// Package lists treats slices as sets that keep their order.
package lists

import "slices"

// Without returns those of all that are not among these.
func Without[T comparable](all, these []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(these, item) })
}

// Same reports whether two lists have the same members, in any order.
func Same[T comparable](a, b []T) bool { return len(Without(a, b)) == 0 && len(Without(b, a)) == 0 }
