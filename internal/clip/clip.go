// Package clip keeps text within bounds: the start of a value, or the end of a log.
package clip

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// To shortens text to at most width characters.
func To(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	return string(runes[:width-3]) + "..."
}

// Apart shortens text to about width characters, and keeps the first place in which it differs from other.
func Apart(text, other string, width int) string {
	runes, others := []rune(text), []rune(other)
	common := 0
	for common < min(len(runes), len(others)) && runes[common] == others[common] {
		common++
	}
	if len(runes) <= width || common < width/2 {
		return To(text, width)
	}
	lead := width / 4
	return string(runes[:lead]) + "..." + To(string(runes[common-lead:]), width-lead)
}

// Lines keeps at most so many of a text's lines: the first ones, and the last few.
func Lines(text string, most int) string {
	lines := strings.Split(text, "\n")
	if len(lines) <= most {
		return text
	}
	last := most / 3
	first := most - last - 1
	gap := fmt.Sprintf("... %d more lines", len(lines)-first-last)
	return strings.Join(slices.Concat(lines[:first], []string{gap}, lines[len(lines)-last:]), "\n")
}

// Printable writes as Go escapes the characters that a terminal would hide or obey, but for line breaks and tabs.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r == '\n' || r == '\t' || strconv.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// LogSize is how much of a log is saved beside a failure.
const LogSize = 1 << 20

// Tail is a writer that keeps the last Size bytes. It is safe for concurrent use.
type Tail struct {
	Size int

	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-t.Size):]
	return len(data), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(string(t.text), "") // the cut may have gone through a character
}
