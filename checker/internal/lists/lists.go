// Package lists treats slices as sets that keep their order.
package lists

import "slices"

// Without returns those of all that are not among these.
func Without[T comparable](all, these []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(these, item) })
}
