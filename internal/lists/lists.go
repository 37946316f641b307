// Package lists filters, maps and compares slices. It never changes one that it is given.
package lists

import (
	"slices"
	"strings"
)

// Without returns those of all that are not among these.
func Without[T comparable](all, these []T) []T {
	return Where(all, func(item T) bool { return !slices.Contains(these, item) })
}

// Where returns the items that keep accepts.
func Where[T any](all []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range all {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map returns what of gives for each item.
func Map[T, U any](all []T, of func(T) U) []U {
	var mapped []U
	for _, item := range all {
		mapped = append(mapped, of(item))
	}
	return mapped
}

// Find returns the first item that wanted accepts.
func Find[T any](all []T, wanted func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(all, wanted); i >= 0 {
		return all[i], true
	}
	return item, false
}

// All reports whether a condition holds of every item.
func All[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

// Same reports whether two lists have the same members, in any order.
func Same[T comparable](a, b []T) bool { return len(Without(a, b)) == 0 && len(Without(b, a)) == 0 }

// Distinct returns the names sorted, each once.
func Distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// Join writes names for a message.
func Join(names []string) string { return strings.Join(names, ", ") }
