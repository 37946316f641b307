// Package plural words a number of things for a message.
package plural

import (
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// Count returns "1 state" or "1,024 states".
func Count(n int, noun string) string {
	return Number(n) + " " + english.PluralWord(n, noun, "")
}

// Number returns "1" or "1,024".
func Number(n int) string { return humanize.Comma(int64(n)) }
