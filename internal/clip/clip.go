// Package clip fits text for a reader: it shortens values and logs, and escapes what cannot be seen.
package clip

import (
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/lockstep/lockstep/internal/plural"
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
	runes := []rune(text)
	common := Common(text, other)
	if len(runes) <= width || common < width/3 {
		return Middle(text, width)
	}
	lead := width / 4
	return string(runes[:lead]) + "..." + To(string(runes[common-lead:]), width-lead)
}

// Common returns how many characters two texts share at their start.
func Common(text, other string) (common int) {
	runes, others := []rune(text), []rune(other)
	for common < min(len(runes), len(others)) && runes[common] == others[common] {
		common++
	}
	return common
}

// Middle shortens text to at most width characters, and keeps its start and its end.
func Middle(text string, width int) string {
	runes := []rune(text)
	if len(runes) <= width {
		return text
	}
	end := width / 2
	return To(text, width-end) + string(runes[len(runes)-end:])
}

// Lines keeps at most so many of a text's lines: the first ones, and the last few.
func Lines(text string, most int) string {
	return LinesWith(text, most, func(string) bool { return false })
}

// LinesWith is Lines that also keeps the lines that matter, as long as those take under half of the room.
func LinesWith(text string, most int, matters func(line string) bool) string {
	lines := strings.Split(text, "\n")
	if len(lines) <= most {
		return text
	}
	isKept := make([]bool, len(lines))
	room := most - 1 // one is for a gap
	for i, line := range lines {
		if matters(line) && room-2 >= most/2 {
			isKept[i] = true
			room -= 2 // it may split a gap
		}
	}
	tail := (room + 1) / 3
	head := room - tail
	var kept []string
	skipped := 0
	for i, line := range lines {
		if !isKept[i] && i >= head && i < len(lines)-tail {
			skipped++
			continue
		}
		kept = append(kept, gap(skipped)...)
		kept = append(kept, line)
		skipped = 0
	}
	return strings.Join(append(kept, gap(skipped)...), "\n")
}

func gap(lines int) []string {
	if lines == 0 {
		return nil
	}
	return []string{"... " + plural.Count(lines, "more line")}
}

// Printable writes as Go escapes the characters that a reader would miss or take for a space,
// and those that a terminal would obey. It leaves line breaks and tabs.
func Printable(text string) string {
	var out strings.Builder
	for rest := strings.ReplaceAll(text, "\r\n", "\n"); rest != ""; {
		_, size := utf8.DecodeRuneInString(rest)
		character := rest[:size]
		rest = rest[size:]
		if !strings.Contains("\n\t\"\\", character) {
			character = strings.Trim(strconv.Quote(character), `"`)
		}
		out.WriteString(character)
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
