package textfile

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "é\n\n \tb"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{clean, "\ufeff" + clean, windows, wide} {
		var got string
		lines := NewLines(iotest.OneByteReader(strings.NewReader(saved)))
		for lines.Scan() {
			got += fmt.Sprintf("%d=%s;", lines.Number(), lines.Bytes())
		}
		if got != "1=é;3=b;" || lines.Err() != nil {
			t.Errorf("lines of %q: %q, %v", saved, got, lines.Err())
		}
		text, err := Decode([]byte(saved))
		if err != nil || strings.ReplaceAll(string(text), "\r", "") != clean {
			t.Errorf("Decode(%q) = %q, %v", saved, text, err)
		}
	}
}

func TestOddLineEndsAndJoinedFiles(t *testing.T) {
	var got string
	for lines := NewLines(strings.NewReader("a\r\rb\r\n\ufeffc\r\n")); lines.Scan(); {
		got += fmt.Sprintf("%d=%s;", lines.Number(), lines.Bytes())
	}
	if got != "1=a;3=b;4=c;" {
		t.Error(got)
	}
}

func TestLineLimit(t *testing.T) {
	lines := NewLines(strings.NewReader("\ufeff\n" + strings.Repeat("x", MaxLine+1)))
	if lines.Scan() || !strings.Contains(fmt.Sprint(lines.Err()), "line 2 is longer") {
		t.Fatal(lines.Err())
	}
}
