package history

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/lockstep/lockstep/model/tla"
)

func endsWord(c byte) bool {
	switch c {
	case '(', ')', '[', ']', '{', '}', '"', ';', '\\':
		return true
	}
	return isSpace(c)
}

// word reads up to the next space or bracket.
func (f *forms) word() (string, error) {
	f.buffer = f.buffer[:0]
	err := f.gather(endsWord)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	return string(f.buffer), nil
}

// gather adds to the buffer all that comes before a byte that stops it, which a line break must be.
func (f *forms) gather(stops func(byte) bool) error {
	for {
		if _, err := f.peek(); err != nil {
			return err
		}
		ahead, _ := f.text.Peek(f.text.Buffered())
		count := slices.IndexFunc(ahead, stops)
		if count == 0 {
			return nil
		}
		if count < 0 {
			count = len(ahead)
		}
		f.buffer = append(f.buffer, ahead[:count]...)
		f.afterCR = false
		f.size += count
		_, _ = f.text.Discard(count) // they are buffered
	}
}

// atom reads a number, a keyword or a symbol.
func (f *forms) atom(keep bool) (tla.Value, error) {
	word, err := f.word()
	if !keep || err != nil {
		return tla.Value{}, err
	}
	switch word {
	case "nil":
		return Null, nil
	case "true", "false":
		return tla.Bool(word == "true"), nil
	case "...":
		f.refuse(keep, errElided)
	}
	if digits := strings.TrimLeft(word, "+-"); digits == "" || digits[0] < '0' || digits[0] > '9' {
		return tla.String(strings.TrimPrefix(word, ":")), nil
	}
	value, ok := number(word)
	if !ok {
		f.refuse(keep, fmt.Errorf("%s is not a number, or is too long", brief(word)))
	}
	return value, nil
}

const maxNumberLength = 1000

var (
	integerPattern  = regexp.MustCompile(`^([-+]?(?:0[xX][[:xdigit:]]+|\d+))N?$`) // a leading 0 makes it octal
	radixPattern    = regexp.MustCompile(`^([-+]?)(\d\d?)[rR]([[:alnum:]]+)$`)
	fractionPattern = regexp.MustCompile(`^([-+]?(?:\d+/[1-9]\d*|\d+(?:\.\d*)?(?:[eE][-+]?\d{1,3})?))M?$`)
)

// number returns an integer if it can. Any other number becomes a model value,
// which equals only the same number, and which no arithmetic accepts.
func number(word string) (tla.Value, bool) {
	if n, err := strconv.ParseInt(word, 0, 64); err == nil {
		return tla.Int(n), true
	}
	exact, ok := exactNumber(word)
	switch {
	case !ok:
		return tla.Value{}, false
	case exact.IsInt() && exact.Num().IsInt64():
		return tla.Int(exact.Num().Int64()), true
	}
	return tla.ModelValue(exact.RatString()), true
}

func exactNumber(word string) (*big.Rat, bool) {
	integer := func(digits string, base int) (*big.Rat, bool) {
		n, ok := new(big.Int).SetString(digits, base)
		if !ok {
			return nil, false
		}
		return new(big.Rat).SetInt(n), true
	}
	if len(word) > maxNumberLength {
		return nil, false
	}
	if parts := integerPattern.FindStringSubmatch(word); parts != nil {
		return integer(parts[1], 0)
	}
	if parts := radixPattern.FindStringSubmatch(word); parts != nil {
		if base, _ := strconv.Atoi(parts[2]); base >= 2 && base <= 36 {
			return integer(parts[1]+parts[3], base)
		}
	}
	if parts := fractionPattern.FindStringSubmatch(word); parts != nil {
		return new(big.Rat).SetString(parts[1])
	}
	return nil, false
}

// untilQuote reads the rest of a string, and leaves its escapes as they are.
func (f *forms) untilQuote() (string, error) {
	f.buffer = f.buffer[:0]
	for escaped := false; ; {
		if !escaped {
			if err := f.gather(func(c byte) bool { return c == '"' || c == '\\' || c == '\r' || c == '\n' }); err != nil {
				return "", err
			}
		}
		c, err := f.take()
		if err != nil || c == '"' && !escaped {
			return string(f.buffer), err
		}
		f.buffer = append(f.buffer, c)
		escaped = c == '\\' && !escaped
	}
}

var (
	// A run of \u escapes is taken together, since two may make one character.
	escapePattern = regexp.MustCompile(`(?s)(?:\\u[[:xdigit:]]{4})+|\\[0-7]{1,3}|\\.`)
	escapes       = map[string]string{`\t`: "\t", `\r`: "\r", `\n`: "\n", `\b`: "\b", `\f`: "\f", `\\`: `\`, `\"`: `"`}
)

func (f *forms) quoted(keep bool) (tla.Value, error) {
	text, err := f.untilQuote()
	if !keep || err != nil || !strings.Contains(text, `\`) {
		return tla.String(text), err
	}
	return tla.String(escapePattern.ReplaceAllStringFunc(text, func(escape string) string {
		if plain, known := escapes[escape]; known {
			return plain
		}
		plain, ok := codePoints(escape[1:], 8)
		if escape[1] == 'u' {
			plain, ok = codePoints(escape[2:], 16)
		}
		if !ok {
			f.refuse(keep, fmt.Errorf("a string has the escape %s, which is no character", brief(escape)))
		}
		return plain
	})), nil
}

// codePoints decodes UTF-16 units that are written as numbers, with \u between them.
func codePoints(numbers string, base int) (string, bool) {
	var units []uint16
	for digits := range strings.SplitSeq(numbers, `\u`) {
		unit, err := strconv.ParseUint(digits, base, 16)
		if err != nil {
			return "", false
		}
		units = append(units, uint16(unit))
	}
	decoded := utf16.Decode(units)
	return string(decoded), slices.Equal(utf16.Encode(decoded), units)
}

var namedCharacters = map[string]string{"newline": "\n", "return": "\r", "space": " ", "tab": "\t", "backspace": "\b", "formfeed": "\f"}

// character reads what follows a backslash. Its first byte may be anything, even a bracket.
func (f *forms) character() (tla.Value, error) {
	first, err := f.take()
	if err != nil {
		return tla.Value{}, err
	}
	rest, err := f.word()
	name := string([]byte{first}) + rest
	text, ok := namedCharacters[name]
	switch {
	case ok || err != nil:
	case utf8.RuneCountInString(name) == 1:
		text, ok = name, true
	case first == 'u':
		text, ok = codePoints(rest, 16)
	case first == 'o':
		text, ok = codePoints(rest, 8)
	}
	if !ok {
		text = `\` + name // half of a surrogate pair, say
	}
	return tla.String(text), err
}
