package history

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/model/tla"
)

const maxNesting = 300

var (
	errTooLarge = fmt.Errorf("the entry passes the limit of %d levels or %d MiB", maxNesting, textfile.MaxLine>>20)
	errElided   = errors.New("Clojure printed only a part of it: save the history with *print-length* and *print-level* unset") //nolint:staticcheck // a name
)

// forms reads what Clojure prints. That is more than EDN, so a library for EDN stops at
// the first exception or object that a history holds, even in a field that does not matter.
//
// Keywords, symbols and characters are strings, and a tagged value is the value alone.
// A method that is told not to keep a form only finds its end, and returns the zero Value.
type forms struct {
	text    *bufio.Reader
	line    int
	afterCR bool
	size    int // bytes since the entry began
	depth   int
	unfit   error // why a form that was kept, though well formed, stands for no value
	buffer  []byte
}

func (f *forms) peek() (byte, error) {
	if f.size > textfile.MaxLine {
		return 0, errTooLarge
	}
	next, err := f.text.Peek(1)
	if err != nil {
		return 0, err
	}
	return next[0], nil
}

// skip passes a byte that has been peeked at.
func (f *forms) skip() {
	c, _ := f.text.ReadByte()
	if c == '\r' || c == '\n' && !f.afterCR {
		f.line++
	}
	f.afterCR = c == '\r'
	f.size++
}

func (f *forms) take() (byte, error) {
	c, err := f.peek()
	if err == nil {
		f.skip()
	}
	return c, err
}

// accept passes a prefix, if the text goes on with it.
func (f *forms) accept(prefix string) bool {
	if next, _ := f.text.Peek(len(prefix)); string(next) != prefix {
		return false
	}
	for range len(prefix) {
		f.skip()
	}
	return true
}

func isSpace(c byte) bool { return c == ' ' || c == ',' || '\t' <= c && c <= '\r' }

// peekForm passes over space, comments and discarded forms, and returns the next byte.
func (f *forms) peekForm() (byte, error) {
	for inComment := false; ; {
		c, err := f.peek()
		switch {
		case err != nil:
			return 0, err
		case inComment || c == ';' || isSpace(c):
			inComment = (inComment || c == ';') && c != '\n' && c != '\r'
			f.skip()
		case c == "\ufeff"[0] && f.accept("\ufeff"): // where files were joined
		case c == '#' && f.accept("#_"):
			_, err := f.form(false)
			if errors.Is(err, io.EOF) {
				return 0, errors.New("the form after #_ is never closed")
			}
			if err != nil {
				return 0, err
			}
		default:
			return c, nil
		}
	}
}

// acceptForm passes a bracket, if that is what the next form starts with.
func (f *forms) acceptForm(bracket byte) (bool, error) {
	c, err := f.peekForm()
	if err != nil || c != bracket {
		return false, err
	}
	f.skip()
	return true, nil
}

func closerOf(opener byte) byte { return ")]}"[strings.IndexByte("([{", opener)] }

func (f *forms) form(keep bool) (tla.Value, error) {
	f.depth++
	defer func() { f.depth-- }()
	if f.depth > maxNesting {
		return tla.Value{}, errTooLarge
	}
	c, err := f.peekForm()
	if err != nil {
		return tla.Value{}, err
	}
	if !endsWord(c) && !strings.ContainsRune("#^'@`~", rune(c)) {
		return f.atom(keep)
	}
	f.skip()
	switch c {
	case '(', '[':
		items, err := f.items(closerOf(c), keep)
		return tla.Seq(items...), err
	case '{':
		return f.mapOf("", keep)
	case '"':
		return f.quoted(keep)
	case '\\':
		return f.character()
	case '#':
		return f.dispatch(keep)
	case '^': // metadata
		if _, err := f.form(false); err != nil {
			return tla.Value{}, err
		}
		return f.form(keep)
	case '\'', '@', '`', '~':
		return f.form(keep)
	}
	return tla.Value{}, fmt.Errorf("expected a value, found %q", c)
}

func (f *forms) items(closer byte, keep bool) ([]tla.Value, error) {
	var items []tla.Value
	for {
		closed, err := f.acceptForm(closer)
		if closed || err != nil {
			return items, err
		}
		item, err := f.form(keep)
		if err != nil {
			return nil, err
		}
		if keep {
			items = append(items, item)
		}
	}
}

// mapOf reads a map after its brace. As in #:a{:b 1}, which is {:a/b 1}, its keys may have a namespace.
func (f *forms) mapOf(namespace string, keep bool) (tla.Value, error) {
	var pairs []tla.Pair
	for {
		closed, err := f.acceptForm('}')
		if err != nil {
			return tla.Value{}, err
		}
		if closed {
			break
		}
		first, _ := f.peek() // acceptForm has seen it
		key, err := f.form(keep)
		if err != nil {
			return tla.Value{}, err
		}
		closed, err = f.acceptForm('}')
		if closed || err != nil {
			f.refuse(keep, errors.New("a map has a key with no value"))
			return tla.Value{}, err
		}
		value, err := f.form(keep)
		if err != nil {
			return tla.Value{}, err
		}
		if namespace != "" && key.Kind() == tla.KindString && first != '"' && first != '\\' {
			key = tla.String(qualified(namespace, key.Text()))
		}
		if keep {
			pairs = append(pairs, tla.Pair{Key: key, Value: value})
		}
	}
	function := tla.Function(pairs...)
	if function.Len() < len(pairs) {
		f.refuse(keep, errors.New(`a map has one key twice, such as :a and "a"`))
	}
	return function, nil
}

func qualified(namespace, name string) string {
	if strings.Contains(name, "/") {
		return strings.TrimPrefix(name, "_/")
	}
	return namespace + "/" + name
}

// refuse notes the first reason why a form that is kept stands for no value.
func (f *forms) refuse(keep bool, why error) {
	if keep && f.unfit == nil {
		f.unfit = why
	}
}

// dispatch reads what follows a #.
func (f *forms) dispatch(keep bool) (tla.Value, error) {
	switch {
	case f.accept("{"):
		members, err := f.items('}', keep)
		return tla.Set(members...), err
	case f.accept(`"`): // a regular expression, whose escapes are its own
		text, err := f.untilQuote()
		return tla.String(text), err
	case f.accept("<"):
		return f.unreadable()
	case f.accept("'"), f.accept("="): // a var, or code that makes a value
		return f.form(keep)
	case f.accept("("): // a function
		items, err := f.items(')', keep)
		return tla.Seq(items...), err
	}
	tag, err := f.word()
	switch {
	case err != nil:
		return tla.Value{}, err
	case tag == "":
		f.refuse(keep, errElided)
		return tla.Value{}, nil
	case tag[0] == '#': // ##Inf, ##-Inf and ##NaN
		return tla.ModelValue(tag[1:]), nil
	case tag[0] == ':':
		opened, err := f.acceptForm('{')
		if !opened {
			return tla.Value{}, cmp.Or(err, fmt.Errorf("expected a map after #%s", brief(tag)))
		}
		return f.mapOf(strings.TrimLeft(tag, ":"), keep)
	}
	value, err := f.form(keep)
	return tagged(tag, value), err
}

// tagged leaves out the parts of a printed value in which equal ones may differ.
func tagged(tag string, value tla.Value) tla.Value {
	switch {
	case tag == "inst":
		if instant, err := time.Parse(time.RFC3339Nano, value.Text()); err == nil {
			return tla.String(instant.UTC().Format(time.RFC3339Nano))
		}
	case tag == "object" && value.IsSeq() && value.Len() == 3: // its class, its address and its text
		return tla.Seq(slices.Delete(slices.Clone(value.Items()), 1, 2)...)
	}
	return value
}

// unreadable reads the rest of #<Class text>, which is how Clojure printed objects before 1.7.
func (f *forms) unreadable() (tla.Value, error) {
	var text []byte
	for open := 1; ; {
		c, err := f.take()
		switch {
		case err != nil:
			return tla.Value{}, err
		case c == '<':
			open++
		case c == '>':
			open--
		}
		if open == 0 {
			return tla.String(string(text)), nil
		}
		text = append(text, c)
	}
}
