package syntax

import "strings"

// FindHeader returns the offset of the first line such as "---- MODULE Name", for
// a keyword and a name, or -1. An empty name matches any. One in a comment does not count.
func FindHeader(text, keyword, name string) int {
	return findHeader(text, keyword, name, true)
}

// firstModule returns the offset of a file's first module, or -1. Text above a
// header may be anything, so if all headers seem to be in comments, the first counts.
func firstModule(text string) int {
	if offset := FindHeader(text, "MODULE", ""); offset >= 0 {
		return offset
	}
	return findHeader(text, "MODULE", "", false)
}

func findHeader(text, keyword, name string, skipComments bool) int {
	skipBlocks := skipComments
	for rest := text; rest != ""; {
		switch {
		case isHeader(rest, keyword, name):
			return len(text) - len(rest)
		case rest[0] == '-':
			rest = strings.TrimLeft(rest, "-")
		case skipComments && strings.HasPrefix(rest, `\*`):
			rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' && r != '\r' })
		case skipBlocks && strings.HasPrefix(rest, "(*"):
			length := commentLength(rest)
			skipBlocks = length >= 0 // if it is never closed, this is prose
			rest = rest[max(length, 1):]
		default:
			rest = rest[1:]
		}
	}
	return -1
}

func isHeader(text, keyword, name string) bool {
	if !strings.HasPrefix(text, rule) {
		return false
	}
	after, found := strings.CutPrefix(strings.TrimLeft(strings.TrimLeft(text, "-"), " \t"), keyword)
	if !found || name == "" {
		return found
	}
	after, found = strings.CutPrefix(strings.TrimLeft(after, " \t\r\n"), name)
	return found && (after == "" || !isWordByte(after[0]))
}
