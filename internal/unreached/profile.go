package unreached

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A block is statements that run together.
type block struct {
	first, last int // lines
	column      int // in which it starts
	statements  int
	reached     bool
}

// parseProfile reads a coverage profile. It returns the blocks of each file in their order, by the file's import path and name.
func parseProfile(text []byte) (map[string][]block, error) {
	profile := map[string][]block{}
	_, rows, _ := strings.Cut(string(text), "\n") // the first line gives the mode
	for row := range strings.Lines(rows) {
		colon := strings.LastIndex(row, ":")
		var b block
		var lastColumn, count int
		_, err := fmt.Sscanf(row[colon+1:], "%d.%d,%d.%d %d %d", &b.first, &b.column, &b.last, &lastColumn, &b.statements, &count)
		if err != nil || colon < 0 {
			return nil, fmt.Errorf("the coverage profile has the line %q", row)
		}
		b.reached = count > 0
		profile[row[:colon]] = append(profile[row[:colon]], b)
	}
	for _, blocks := range profile {
		slices.SortFunc(blocks, func(a, b block) int { return cmp.Or(a.first-b.first, a.column-b.column) })
	}
	return profile, nil
}

// gapsIn joins the blocks that did not run wherever they touch.
func gapsIn(name, text string, blocks []block) (gaps []Gap) {
	lines := strings.Split(text, "\n")
	open := false // the last gap may go on
	for _, b := range blocks {
		switch {
		case b.statements == 0:
		case b.reached:
			open = false
		case open && b.first <= gaps[len(gaps)-1].Last+1:
			gaps[len(gaps)-1].Last = max(gaps[len(gaps)-1].Last, b.last)
		default:
			code := strings.TrimSpace(lines[min(max(b.first, 1), len(lines))-1]) // a line directive can name any line
			gaps = append(gaps, Gap{File: name, First: b.first, Last: b.last, Code: code})
			open = true
		}
	}
	return gaps
}
