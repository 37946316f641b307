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
	"github.com/lockstep/lockstep/model/tla"
)

// nemesis is the process under which Jepsen logs the faults that it injects.
const nemesis = "nemesis"

const chunkSize = 1024

// startsAsEDN matches text whose first word is a keyword, a tag or a comment, which JSON lacks.
var startsAsEDN = regexp.MustCompile(`^[\s,\[({]*[:#;]`)

// ReadFile is Read for a file.
func ReadFile(path string) (History, error) { return readFile(path, unlimited()) }

// Read reads Jepsen's operations from JSON Lines or EDN, whichever the text is.
// It leaves out the nemesis's entries, and any fields that Event lacks.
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

// record is one entry of a file. It returns Null for a field that it lacks.
type record func(field string) (tla.Value, error)

func read(r io.Reader, limits *limits) (History, error) {
	text := bufio.NewReader(textfile.NewReader(r))
	start, err := text.Peek(text.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	scan := scanJSON
	if startsAsEDN.Match(start) {
		scan = scanEDN
	}
	// Growing one slice would copy a long history many times over.
	var chunks []History
	var last History
	err = scan(text, func(line int, fields record) error {
		event, err := fields.event()
		if err != nil {
			return lineError(line, err)
		}
		if event.Line = line; event.Process.Text() != nemesis {
			last = append(last, event)
		}
		if len(last) == chunkSize {
			chunks, last = append(chunks, last), make(History, 0, chunkSize)
			limits.reserved += chunkSize * uint64(unsafe.Sizeof(event))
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

func lineError(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

func (r record) event() (event Event, err error) {
	field := func(name string) tla.Value {
		value, fieldErr := r(name)
		if err == nil && fieldErr != nil {
			err = fmt.Errorf("%s: %w", name, fieldErr)
		}
		return value
	}
	required := func(name string, wanted tla.Kind) tla.Value {
		value := field(name)
		switch {
		case err != nil, value.Kind() == wanted, value.Kind() == tla.KindString:
		case value.Equal(Null):
			err = fmt.Errorf("the field %q is missing", name)
		default:
			err = fmt.Errorf("the field %q must be %s, not %s", name, wanted, brief(value.String()))
		}
		return value
	}
	if event.Process = required("process", tla.KindInt); event.Process.Text() == nemesis {
		return event, nil
	}
	event.Type = Type(required("type", tla.KindString).Text())
	event.F = required("f", tla.KindString).Text()
	event.Key, event.Value = field("key"), Null
	if event.Type == Invoke || event.Type == OK { // the others may hold anything, such as an exception
		event.Value = field("value")
	}
	if err == nil {
		err = event.Type.check()
	}
	return event, err
}
