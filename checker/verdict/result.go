// Package verdict holds what Lockstep's checks conclude: a [Result] for each [Check],
// and the [Replay] of a trace that shows why. Its types are plain data. They are what
// --json prints, with values written in TLA+.
package verdict

import (
	"errors"
	"fmt"
	"strings"
)

// Result says whether a check passed. Every other kind of verdict comes down to one.
type Result string

// The results. Incomplete is no pass: the check gave up, or saw too little to vouch for anything.
const (
	Pass       Result = "pass"
	Fail       Result = "fail"
	Incomplete Result = "incomplete"
)

// And combines two results: a failure outweighs an incomplete check, which outweighs a pass.
func (r Result) And(other Result) Result {
	switch {
	case r == Fail || other == Fail:
		return Fail
	case r == Pass && other == Pass:
		return Pass
	}
	return Incomplete
}

var (
	// ErrIncomplete marks an error that proves nothing about the code.
	ErrIncomplete = errors.New("incomplete")
	// ErrStale marks a trace that is not, or no longer, what it claims to be.
	ErrStale = errors.New("the trace does not fit its spec")
)

// Incompletef returns an [ErrIncomplete] with its cause.
func Incompletef(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrIncomplete, fmt.Errorf(format, args...))
}

// Of returns the result of a check that ended with err, and its cause in words.
func Of(err error) (result Result, cause string) {
	switch {
	case err == nil:
		return Pass, ""
	case errors.Is(err, ErrIncomplete):
		return Incomplete, strings.TrimPrefix(err.Error(), ErrIncomplete.Error()+": ")
	}
	return Fail, err.Error()
}

// InputError is an error in what the user supplied, not in the code under test.
type InputError struct{ Err error }

func (e *InputError) Error() string { return e.Err.Error() }
func (e *InputError) Unwrap() error { return e.Err }

// InputErrorf returns an [InputError].
func InputErrorf(format string, args ...any) error {
	return &InputError{fmt.Errorf(format, args...)}
}

// IsInputError reports whether the user's files or flags are at fault.
func IsInputError(err error) bool {
	_, is := errors.AsType[*InputError](err)
	return is
}
