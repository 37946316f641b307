package clip_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/lockstep/lockstep/internal/clip"
)

func TestPrintableShowsWhatAReaderWouldMiss(t *testing.T) {
	for text, want := range map[string]string{
		"\"é\" \\ 世\t'\r\n":    "\"é\" \\ 世\t'\n",
		"a\u00a0b\u200b\u202e": `a\u00a0b\u200b\u202e`,
		"\x00\x1b\r\xfe\xff":   `\x00\x1b\r\xfe\xff`,
	} {
		if got := clip.Printable(text); got != want {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestLinesThatMatterAreKeptAndTheRestCounted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := strings.Split(strings.Repeat("\n", rapid.IntRange(0, 150).Draw(t, "breaks")), "\n")
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(lines)-1), 0, 4).Draw(t, "marks") {
			lines[i] = ">"
		}
		text := strings.Join(lines, "\n")
		most := rapid.IntRange(18, 70).Draw(t, "most")
		cut := clip.LinesWith(text, most, func(line string) bool { return line == ">" })
		total := 0
		for line := range strings.SplitSeq(cut, "\n") {
			count := 1
			_, _ = fmt.Sscanf(line, "... %d more", &count)
			total += count
		}
		if total != len(lines) || strings.Count(cut, "\n") >= most || strings.Count(cut, ">") != strings.Count(text, ">") {
			t.Fatalf("%q", cut)
		}
	})
}
