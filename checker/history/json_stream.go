package history

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/internal/textfile"
)

// scanJSONStream reads objects that need not have a line each: one array of them, or a series as jq prints it.
func scanJSONStream(text *bufio.Reader, inArray bool, use func(entry) error) error {
	source := &lineCounter{source: text, line: 1}
	decoder := json.NewDecoder(source)
	failed := func(err error) error {
		if endsEarly(err) {
			err = errors.New("JSON ends too early: it is cut short")
		}
		return lineError(source.lineAt(decoder.InputOffset()), err)
	}
	if inArray {
		if _, err := decoder.Token(); err != nil {
			return failed(err)
		}
	}
	var object json.RawMessage
	for decoder.More() {
		if err := decoder.Decode(&object); err != nil {
			return failed(err)
		}
		if err := useJSON(source.lineAt(decoder.InputOffset()-int64(len(object))), object, use); err != nil {
			return err
		}
	}
	if inArray {
		if _, err := decoder.Token(); err != nil {
			return failed(err)
		}
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return failed(cmp.Or(err, errors.New("more follows the array of operations")))
	}
	return nil
}

// endsEarly reports whether a decoder ran out of text. From Go 1.27, only the message says so between an array's items.
func endsEarly(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || err.Error() == "unexpected end of JSON input"
}

// lineCounter finds the lines of places in a text that a decoder has read ahead of.
type lineCounter struct {
	source io.Reader
	ahead  bytes.Buffer // what has been read since offset
	offset int64
	line   int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.ahead.Len() > 2*textfile.MaxLine { // it holds the last entry too
		return 0, fmt.Errorf("the entry passes the limit of %d MiB", textfile.MaxLine>>20)
	}
	n, err := c.source.Read(p)
	c.ahead.Write(p[:n])
	return n, err
}

// lineAt returns the line of the first value at or after an offset. Offsets must not go back.
func (c *lineCounter) lineAt(offset int64) int {
	c.line += bytes.Count(c.ahead.Next(int(offset-c.offset)), []byte("\n"))
	c.offset = offset
	rest := c.ahead.Bytes()
	gap := rest[:len(rest)-len(bytes.TrimLeft(rest, ", \t\r\n"))]
	return c.line + bytes.Count(gap, []byte("\n"))
}
