// Package clip keeps text within bounds: the start of a value, or the end of a log.
package clip

import (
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
