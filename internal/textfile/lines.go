package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// MaxLine is the length in bytes of the longest line that Lines reads.
const MaxLine = 64 << 20

// mark starts each part of a text that was joined from several files.
var mark = []byte("\ufeff")

// Lines streams the lines of a text that are not blank, such as the records of JSON Lines.
type Lines struct {
	scanner *bufio.Scanner
	line    []byte
	number  int
}

// NewLines decodes r as NewReader does.
func NewLines(r io.Reader) *Lines {
	scanner := bufio.NewScanner(NewReader(r))
	scanner.Buffer(make([]byte, 64<<10), MaxLine)
	scanner.Split(splitLines())
	return &Lines{scanner: scanner}
}

// splitLines ends a line at LF, CRLF or CR. It does not search a long line again after each read.
func splitLines() bufio.SplitFunc {
	searched, afterCR := 0, false
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, searched)
		length := bytes.IndexAny(data[from:], "\r\n")
		switch end := from + length; {
		case length >= 0:
			searched, afterCR = 0, data[end] == '\r'
			return end + 1, data[start:end], nil
		case atEOF && len(data) > start:
			searched = 0
			return len(data), data[start:], nil
		}
		searched = len(data)
		return 0, nil, nil
	}
}

// Scan moves to the next line. When it returns false, see Err.
func (l *Lines) Scan() bool {
	for l.scanner.Scan() {
		l.number++
		l.line = bytes.TrimSpace(bytes.TrimPrefix(l.scanner.Bytes(), mark))
		if len(l.line) > 0 {
			return true
		}
	}
	return false
}

// Bytes returns the line without the space around it. The next Scan overwrites it.
func (l *Lines) Bytes() []byte { return l.line }

// Number returns the line's number as an editor shows it: from 1, blank lines included.
func (l *Lines) Number() int { return l.number }

// Err returns what ended the scan, or nil at the end of the text.
func (l *Lines) Err() error {
	err := l.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than the limit of %d MiB", l.number+1, MaxLine>>20)
	}
	return err
}
