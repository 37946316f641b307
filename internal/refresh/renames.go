package refresh

import (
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

// renamesSince returns an edit that gives Go identifiers the names which they have got since a commit. A name
// counts as renamed if the same word has replaced it most often, and some files no longer have it.
func (h history) renamesSince(ctx context.Context, commit string, files []string) (func(string) string, error) {
	diff, err := h.git(ctx, "diff", "--no-color", "--no-ext-diff", "--word-diff=porcelain", "--word-diff-regex=[[:alnum:]_]+|[^[:space:]]", "-U0", "-M", commit, "--", "*.go")
	if err != nil {
		return nil, err
	}
	current, err := read(h.dir, files)
	if err != nil {
		return nil, err
	}
	renames := replacements(diff)
	for _, text := range current {
		inUse := identifiers(text)
		maps.DeleteFunc(renames, func(old, _ string) bool { return inUse[old] })
	}
	return func(text string) string {
		return word.ReplaceAllStringFunc(text, func(old string) string {
			if renamed, found := renames[old]; found {
				return renamed
			}
			return old
		})
	}, nil
}

// replacements returns, for each identifier that a diff replaces, the one that took its place more often than any other.
func replacements(diff string) map[string]string {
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
	renames := map[string]string{}
	for old, candidates := range counts {
		most := 0
		for renamed, count := range candidates {
			switch {
			case count > most:
				most = count
				renames[old] = renamed
			case count == most:
				delete(renames, old)
			}
		}
	}
	return renames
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
