package history

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"unsafe"

	"github.com/lockstep/lockstep/internal/textfile"
)

const chunkSize = 1024

var (
	// startsAsEDN matches text that starts with a list, or whose first word is one that JSON lacks.
	startsAsEDN = regexp.MustCompile(`^[\s,\[{]*[(:#;^]`)
	// startsAsStream matches JSON that is an array, or whose first object is spread over lines.
	startsAsStream = regexp.MustCompile(`^\s*(?:(\[)|\{\s*\n)`)
)

// ReadFile is Read for a file.
func ReadFile(path string) (History, error) { return readFile(path, unlimited()) }

// Read reads Jepsen's operations from JSON Lines, one JSON array, or EDN as Clojure prints it,
// whichever the text is. It leaves out the nemesis's entries, and any fields that Event lacks.
func Read(r io.Reader) (History, error) { return read(r, unlimited()) }

func readFile(path string, limits *limits) (History, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := read(file, limits)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

func read(r io.Reader, limits *limits) (History, error) {
	text := bufio.NewReader(textfile.NewReader(r))
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// Growing one slice would copy a long history many times over.
	var chunks []History
	var last History
	events := eventMaker{cleared: map[string][]string{}}
	err = scan(text, start, func(e entry) error {
		event, err := events.make(e)
		if err != nil {
			return lineError(e.line, err)
		}
		if event.Process.Text() != nemesis {
			last = append(last, event)
		}
		if len(last) == chunkSize {
			chunks = append(chunks, last)
			last = make(History, 0, chunkSize)
			limits.reserved += chunkSize * uint64(unsafe.Sizeof(event)) // for joining the chunks
		}
		return limits.poll()
	})
	if err != nil {
		return nil, err
	}
	if chunks == nil {
		return last, nil
	}
	return slices.Concat(append(chunks, last)...), nil
}

// scan reads a text's entries in the format that it starts in.
func scan(text *bufio.Reader, start []byte, use func(entry) error) error {
	if startsAsEDN.Match(start) {
		return scanEDN(text, use)
	}
	if found := startsAsStream.FindSubmatch(start); found != nil {
		return scanJSONStream(text, found[1] != nil, use)
	}
	return scanJSONLines(text, use)
}

func lineError(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
