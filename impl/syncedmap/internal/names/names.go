// Package names checks text that is stored in a column or sent in a notification.
package names

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// ErrInvalid marks input that was refused before anything was written.
var ErrInvalid = errors.New("invalid input")

// Check refuses a name that is empty or that [CheckText] refuses.
func Check(what, name string, limit int) error {
	if name == "" {
		return fmt.Errorf("%w: the %s is empty", ErrInvalid, what)
	}
	return CheckText(what, name, limit)
}

// CheckText refuses text that is over limit bytes, or that PostgreSQL or JSON
// would not give back unchanged.
func CheckText(what, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fmt.Errorf("%w: %s %.40q... has %d bytes, over the limit of %d", ErrInvalid, what, text, len(text), limit)
	case strings.ContainsRune(text, 0):
		return fmt.Errorf("%w: %s %q contains a NUL byte", ErrInvalid, what, text)
	case !utf8.ValidString(text):
		return fmt.Errorf("%w: %s %q is not valid UTF-8", ErrInvalid, what, text)
	}
	return nil
}
