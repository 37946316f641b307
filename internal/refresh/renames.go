package refresh

import (
	"cmp"
	"context"
	"go/scanner"
	"go/token"
	"iter"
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

// within keeps the renames that fit some files: before a patch, with it, and today. The diff has many other edits too.
func (r renames) within(base, patched, current texts) renames {
	before := identifiersOf(base)
	withPatch := identifiersOf(patched)
	today := identifiersOf(current)
	kept := renames{}
	for old, renamed := range r {
		isUsed := before[old] || withPatch[old]
		if isUsed && !before[renamed] && (today[renamed] || !today[old]) {
			kept[old] = renamed
		}
	}
	return kept
}

// guesses lists the ways in which the renames may have been made, the likeliest first. The last is not at all.
func (r renames) guesses() []func(string) string {
	unchanged := func(text string) string { return text }
	if len(r) == 0 {
		return []func(string) string{unchanged}
	}
	return []func(string) string{r.inIdentifiers, r.everywhere, unchanged}
}

// inIdentifiers renames outside comments and strings.
func (r renames) inIdentifiers(source string) string {
	var renamed strings.Builder
	done := 0
	for offset, old := range identifiers(source) {
		renamed.WriteString(source[done:offset] + cmp.Or(r[old], old))
		done = offset + len(old)
	}
	return renamed.String() + source[done:]
}

// everywhere renames in comments and strings too.
func (r renames) everywhere(text string) string {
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

func identifiersOf(files texts) map[string]bool {
	found := map[string]bool{}
	for _, text := range files {
		for _, name := range identifiers(text) {
			found[name] = true
		}
	}
	return found
}

// identifiers yields those in Go source, with their offsets.
func identifiers(source string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		file := token.NewFileSet().AddFile("", -1, len(source))
		var s scanner.Scanner
		s.Init(file, []byte(source), nil, 0)
		for {
			place, kind, text := s.Scan()
			if kind == token.EOF || kind == token.IDENT && !yield(file.Offset(place), text) {
				return
			}
		}
	}
}
