package history

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"time"

	"olympos.io/encoding/edn"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/model/tla"
)

// These keep the recursive decoder within its stack: a run of tags nests too.
const (
	maxNesting = 300
	maxTags    = 100_000
)

// scanEDN reads a series of maps, which may be tagged, and may stand in one vector or list.
func scanEDN(text *bufio.Reader, use func(line int, fields record) error) error {
	entries := ednSplitter{text: text, line: 1}
	buffer := bufio.NewReader(nil)
	for {
		line, entry, err := entries.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var decoded any
		if err == nil {
			buffer.Reset(bytes.NewReader(entry))
			if err = edn.NewDecoder(buffer).Decode(&decoded); errors.Is(err, io.EOF) {
				continue // discarded with #_
			}
		}
		if tag, tagged := decoded.(edn.Tag); tagged {
			decoded = tag.Value
		}
		fields, isMap := decoded.(map[any]any)
		if err == nil && !isMap {
			err = errNoMap
		}
		if err != nil {
			return lineError(line, fmt.Errorf("bad EDN: %w", err))
		}
		if err := use(line, func(name string) (tla.Value, error) { return fromEDN(fields[edn.Keyword(name)]) }); err != nil {
			return err
		}
	}
}

var errNoMap = errors.New("expected a map such as {:process 0, :type :invoke, :f :read}")

// ednSplitter cuts the text into entries. The decoder alone would know no line numbers and no limits.
type ednSplitter struct {
	text    *bufio.Reader
	line    int
	inList  bool
	started bool
	entry   []byte
}

func (s *ednSplitter) next() (line int, entry []byte, err error) {
	if err := s.skipToEntry(); err != nil {
		return s.line, nil, err
	}
	line, s.entry = s.line, s.entry[:0]
	depth, tags := 0, 0
	var inString, inComment, escaped bool
	for {
		c, err := s.text.ReadByte()
		if errors.Is(err, io.EOF) {
			err = errors.New("the entry that starts here is never closed")
		}
		if err != nil {
			return line, nil, err
		}
		s.entry = append(s.entry, c)
		switch {
		case c == '\n':
			s.line++
			inComment, escaped = false, false
		case escaped || inComment:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			inString = !inString
		case inString:
		case c == ';':
			inComment = true
		case c == '#':
			tags++
		case c == '{' || c == '[' || c == '(':
			depth++
		case c == '}' || c == ']' || c == ')':
			if depth--; depth <= 0 {
				return line, s.entry, nil
			}
		}
		if depth > maxNesting || tags > maxTags || len(s.entry) > textfile.MaxLine {
			return line, nil, fmt.Errorf("the entry passes the limit of %d levels, %d tags and sets, or %d MiB", maxNesting, maxTags, textfile.MaxLine>>20)
		}
	}
}

func (s *ednSplitter) skipToEntry() error {
	for inComment := false; ; {
		c, err := s.text.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && s.inList:
			return errors.New("the list of operations is never closed")
		case err != nil:
			return err
		case c == '\n':
			s.line++
			inComment = false
		case inComment || c == ';':
			inComment = true
		case strings.IndexByte(" \t\r,", c) >= 0:
		case (c == '[' || c == '(') && !s.started:
			s.inList, s.started = true, true
		case (c == ']' || c == ')') && s.inList:
			s.inList = false
		case c == '{' || c == '#':
			s.started = true
			return s.text.UnreadByte()
		default:
			return errNoMap
		}
	}
}

// fromEDN reads keywords, symbols and characters as strings, and a tagged value as the value alone.
func fromEDN(decoded any) (_ tla.Value, err error) {
	part := func(decoded any) tla.Value {
		value, partErr := fromEDN(decoded)
		if err == nil {
			err = partErr
		}
		return value
	}
	var items []tla.Value
	switch v := decoded.(type) {
	case nil:
		return Null, nil
	case bool:
		return tla.Bool(v), nil
	case int64:
		return tla.Int(v), nil
	case big.Int:
		if v.IsInt64() {
			return tla.Int(v.Int64()), nil
		}
		decoded = v.String()
	case string:
		return tla.String(v), nil
	case edn.Keyword:
		return tla.String(string(v)), nil
	case edn.Symbol:
		return tla.String(string(v)), nil
	case rune:
		return tla.String(string(v)), nil
	case time.Time:
		return tla.String(v.UTC().Format(time.RFC3339Nano)), nil
	case edn.Tag:
		return fromEDN(v.Value)
	case *any: // a collection as a key
		return fromEDN(*v)
	case []any:
		for _, item := range v {
			items = append(items, part(item))
		}
		return tla.Seq(items...), err
	case map[any]bool:
		for member := range v {
			items = append(items, part(member))
		}
		return tla.Set(items...), err
	case map[any]any:
		var pairs []tla.Pair
		for key, value := range v {
			pairs = append(pairs, tla.Pair{Key: part(key), Value: part(value)})
		}
		function := tla.Function(pairs...)
		if err == nil && function.Len() < len(pairs) {
			err = errors.New("a map has one key twice, such as :a and \"a\"")
		}
		return function, err
	}
	return tla.Value{}, fmt.Errorf("%v is not a 64-bit integer", decoded)
}
