package history

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lockstep/lockstep/model/tla"
)

var errNoMap = errors.New("expected a map such as {:process 0, :type :invoke, :f :read}")

// scanEDN reads a series of maps, which may be tagged, and may stand in a vector or list.
func scanEDN(text *bufio.Reader, use func(entry) error) error {
	s := ednScanner{forms: forms{text: text, line: 1}}
	for {
		line, err := s.scan()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return lineError(line, fmt.Errorf("bad EDN: %w", err))
		}
		if err := use(entry{line: line, names: s.names, field: s.field}); err != nil {
			return err
		}
	}
}

type ednScanner struct {
	forms
	closer byte // of the list that the entries stand in, or 0

	// The last entry's fields.
	names  []string
	values []ednValue
}

// ednValue is a field's value, or why it has none in TLA+.
type ednValue struct {
	value tla.Value
	unfit error
}

func (s *ednScanner) field(name string) (tla.Value, error) {
	i := slices.Index(s.names, name)
	if i < 0 {
		return Null, nil
	}
	return s.values[i].value, s.values[i].unfit
}

// scan reads the next entry, and returns the line that it starts on. After the last, the error is io.EOF.
func (s *ednScanner) scan() (line int, err error) {
	if err := s.skipToEntry(); err != nil {
		return s.line, err
	}
	line = s.line
	err = s.entry()
	if errors.Is(err, io.EOF) {
		err = errors.New("the entry that starts here is never closed")
	}
	return line, err
}

func (s *ednScanner) skipToEntry() error {
	for {
		s.size = 0
		c, err := s.peekForm()
		switch {
		case errors.Is(err, io.EOF) && s.closer != 0:
			return errors.New("the list of operations is never closed")
		case err != nil:
			return err
		case s.closer == 0 && (c == '[' || c == '('):
			s.closer = closerOf(c)
		case s.closer != 0 && c == s.closer:
			s.closer = 0
		default:
			return nil
		}
		s.skip()
	}
}

func (s *ednScanner) entry() error {
	if err := s.openMap(); err != nil {
		return err
	}
	s.names = s.names[:0]
	s.values = s.values[:0]
	for {
		closed, err := s.acceptForm('}')
		if closed || err != nil {
			return err
		}
		key, err := s.form(true)
		if err != nil {
			return err
		}
		name := key.Text()
		used := slices.Contains(eventFields, name)
		if used && slices.Contains(s.names, name) {
			return fmt.Errorf("the entry has the field %s twice", name)
		}
		s.unfit = nil
		value, err := s.form(used)
		if err != nil {
			return err
		}
		s.names = append(s.names, name)
		s.values = append(s.values, ednValue{value, s.unfit})
	}
}

// openMap reads up to a map's first key. It passes over metadata, a record's name, and a namespace for the keys.
func (s *ednScanner) openMap() error {
	for {
		c, err := s.peekForm()
		if err != nil {
			return err
		}
		s.skip()
		switch c {
		case '{':
			return nil
		case '^':
			_, err = s.form(false)
		case '#':
			var tag string
			tag, err = s.word()
			if err == nil && tag == "" {
				err = errNoMap
			}
		default:
			err = errNoMap
		}
		if err != nil {
			return err
		}
	}
}
