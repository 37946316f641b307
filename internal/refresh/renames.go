package refresh

import (
	"cmp"
	"context"
	"go/scanner"
	"go/token"
	"maps"
	"regexp"
	"strings"
)

var (
	word = regexp.MustCompile(`[\pL\pN_]+`)
	// replacedWord is, in the output of git diff --word-diff=porcelain, one word that gave way to another.
	replacedWord = regexp.MustCompile(`(?m)^-([\pL\pN_]+)\n\+([\pL\pN_]+)$`)
)

// renames gives Go identifiers their new names.
type renames map[string]string

// renamesSince guesses what has been renamed since a commit.
func (h history) renamesSince(ctx context.Context, commit string) (renames, error) {
	diff, err := h.git(ctx, "diff", "--no-color", "--no-ext-diff", "--word-diff=porcelain", "--word-diff-regex=[[:alnum:]_]+|[^[:space:]]", "-U0", "-M", commit, "--", "*.go")
	return replacements(diff), err
}

// goneFrom keeps the old names that some files no longer have.
func (r renames) goneFrom(files texts) renames {
	gone := maps.Clone(r)
	for _, text := range files {
		inUse := identifiers(text)
		maps.DeleteFunc(gone, func(old, _ string) bool { return inUse[old] })
	}
	return gone
}

func (r renames) apply(text string) string {
	return word.ReplaceAllStringFunc(text, func(old string) string { return cmp.Or(r[old], old) })
}

// replacements returns, for each identifier that a diff replaces, the one that took its place more often than any other.
func replacements(diff string) renames {
	counts := map[string]map[string]int{}
	for _, match := range replacedWord.FindAllStringSubmatch(strings.ReplaceAll(diff, "\r", ""), -1) {
		old, renamed := match[1], match[2]
		if !token.IsIdentifier(old) || !token.IsIdentifier(renamed) {
			continue
		}
		if counts[old] == nil {
			counts[old] = map[string]int{}
		}
		counts[old][renamed]++
	}
	found := renames{}
	for old, candidates := range counts {
		most := 0
		for renamed, count := range candidates {
			switch {
			case count > most:
				most = count
				found[old] = renamed
			case count == most:
				delete(found, old)
			}
		}
	}
	return found
}

// identifiers returns those in Go source, outside its comments and strings.
func identifiers(source string) map[string]bool {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	found := map[string]bool{}
	for {
		switch _, kind, text := s.Scan(); kind {
		case token.EOF:
			return found
		case token.IDENT:
			found[text] = true
		}
	}
}
