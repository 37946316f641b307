package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxErrors is the most errors that are reported of one spec.
const MaxErrors = 20

// Errors collects the faults of a spec, so that one run can report them all.
type Errors struct {
	list   []*Error
	causes map[string]bool // of the faults so far, and those that are excused
	// full is set once a fault has been dropped for want of room.
	full bool
}

// Add notes a fault, unless the text at its place has one already, or its cause is known.
func (e *Errors) Add(fault *Error) {
	if e.Knows(fault.Cause) {
		return
	}
	e.Excuse(fault.Cause)
	at := fault.Span.Written()
	isRepeat := slices.ContainsFunc(e.list, func(known *Error) bool {
		other := known.Span.Written()
		return other.File == at.File && other.Start == at.Start && (at.File != nil || known.Message == fault.Message)
	})
	switch {
	case isRepeat:
	case len(e.list) == MaxErrors:
		e.full = true
	default:
		e.list = append(e.list, fault)
	}
}

// Knows reports whether a fault with a cause would be left out.
func (e *Errors) Knows(cause string) bool { return e.causes[cause] }

// Excuse leaves out the faults with a cause from now on.
func (e *Errors) Excuse(cause string) {
	if e.causes == nil {
		e.causes = map[string]bool{}
	}
	e.causes[cause] = cause != ""
}

// Merge adds the faults of an error from Err.
func (e *Errors) Merge(err error) {
	for _, fault := range Faults(err) {
		e.Add(fault)
	}
	if several, is := errors.AsType[*Errors](err); is && several.full {
		e.full = true
	}
}

// IsFull reports whether there are more faults than are reported, so that looking on is of no use.
func (e *Errors) IsFull() bool { return e.full }

// Err returns nil if there is no fault, the fault if there is one, and otherwise
// all of them: file by file as they were met, and in the order of each file's text.
func (e *Errors) Err() error {
	switch len(e.list) {
	case 0:
		return nil
	case 1:
		return e.list[0]
	}
	fileRank := func(at Span) int {
		return slices.IndexFunc(e.list, func(fault *Error) bool { return fault.Span.Written().File == at.File })
	}
	sorted := slices.SortedStableFunc(slices.Values(e.list), func(a, b *Error) int {
		first, second := a.Span.Written(), b.Span.Written()
		return cmp.Or(cmp.Compare(fileRank(first), fileRank(second)), cmp.Compare(first.Start, second.Start))
	})
	return &Errors{list: sorted, full: e.full}
}

// Error gives each fault as Error.Error does, and then their number.
func (e *Errors) Error() string {
	var text strings.Builder
	for _, fault := range e.list {
		fmt.Fprintln(&text, fault)
	}
	if e.full {
		return text.String() + fmt.Sprintf("stopped after %d errors", len(e.list))
	}
	return text.String() + fmt.Sprintf("%d errors", len(e.list))
}

// Unwrap returns the faults, so that errors.As finds the first.
func (e *Errors) Unwrap() []error {
	all := make([]error, len(e.list))
	for i, fault := range e.list {
		all[i] = fault
	}
	return all
}

// Faults returns the faults that an error is made of. It returns none for an error that is not about a spec.
func Faults(err error) []*Error {
	if several, is := errors.AsType[*Errors](err); is {
		return several.list
	}
	if one, is := errors.AsType[*Error](err); is {
		return []*Error{one}
	}
	return nil
}
