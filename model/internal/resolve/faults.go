package resolve

import (
	"errors"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// While a model loads, a fault is noted and the work goes on, so that one run reports them all. A definition
// with a fault in it keeps its name and gets an empty body, and so gives those that use it nothing to complain of.

// diagnosis is what has gone wrong so far.
type diagnosis struct {
	faults *source.Errors // nil once the model has loaded: from then on, a fault ends the request
	// failures counts the faults, with those that only repeat another.
	failures int
	// malformed is set if what was bound is not fit to be lowered.
	malformed bool
	// unextended is the fault that names a standard module for want of which names are unknown.
	unextended map[string]*source.Error
}

// errEcho ends work that has met the remains of an earlier fault.
var errEcho = &source.Error{Message: "this follows from another mistake"}

// report notes a fault.
func (d *diagnosis) report(fault *source.Error) {
	if d.faults == nil {
		panic(fault)
	}
	d.failures++
	if fault != errEcho {
		d.faults.Add(fault)
	}
}

// try runs work, and reports whether it came to its end. It notes a fault that stops it.
func (d *diagnosis) try(work func()) bool {
	if d.faults == nil {
		work()
		return true
	}
	err := caught(work)
	if err != nil {
		d.failures++
	}
	if !errors.Is(err, errEcho) {
		d.faults.Merge(err)
	}
	return err == nil
}

func caught(work func()) (err error) {
	defer syntax.Catch(&err)
	work()
	return nil
}

// isFaultless is try for work that notes faults itself.
func (d *diagnosis) isFaultless(work func()) bool {
	before := d.failures
	d.try(work)
	return d.failures == before
}

// parsed notes the faults of a module that could be parsed in part.
func (d *diagnosis) parsed(m *syntax.Module, err error) *syntax.Module {
	if m == nil || err != nil && d.faults == nil {
		panic(err)
	}
	if err != nil {
		d.failures++
		d.faults.Merge(err)
	}
	return m
}

// excuse keeps quiet about the names that a module may declare where it could not be parsed.
func (d *diagnosis) excuse(m *syntax.Module) {
	for _, name := range m.Doubtful {
		d.excuseName(name)
	}
}

func (d *diagnosis) excuseName(name string) {
	if d.faults != nil {
		d.faults.Excuse(source.NameCause(name))
	}
}

// about marks a fault as one of those that a single wrong declaration of a name would cause.
func about(name string, fault *source.Error) *source.Error {
	fault.Cause = source.NameCause(name)
	return fault
}
