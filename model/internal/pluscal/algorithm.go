// Package pluscal translates PlusCal algorithms to TLA+.
//
// An algorithm is parsed, with its macros expanded (parse.go, statements.go, macros.go). It gets
// the labels that it lacks (labels.go), and its names are made unique (names.go, scopes.go). It is then cut
// into atomic steps (steps.go), each step becomes an action (actions.go, assign.go, calls.go), and the
// actions become a spec (spec.go, init.go, fairness.go). [Load] and [Update] hold the result
// against the translation that the file stores.
//
// The output is that of the Java translator apart from white space, since proofs and other
// modules depend on its shape. Every phase reports a fault by panicking with a *source.Error.
package pluscal

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/internal/syntax"
)

// The values of pc that are not labels.
const (
	done     = "Done"  // a process has ended
	noReturn = "Error" // a procedure has ended without a return
)

type algorithm struct {
	at          source.Span
	fair        bool
	globals     []*variable
	definitions *expression // the define block, or nil
	procedures  []*routine
	processes   []*routine
	main        *routine // the body of an algorithm without processes, or nil
	notes       []string // on text that the parser has left out
}

// bodies returns the routines that run from the start: the processes, or the main body.
func (a *algorithm) bodies() []*routine {
	if a.main != nil {
		return []*routine{a.main}
	}
	return a.processes
}

func (a *algorithm) routines() []*routine { return slices.Concat(a.procedures, a.bodies()) }

// symbol is a name that the translation declares or defines.
type symbol struct {
	syntax.Name
	unique string        // the name in the translation
	place  *syntax.Token // where a comment on its renaming says it is
}

func newSymbol(t *syntax.Token) symbol {
	return symbol{Name: t.Name, unique: t.Text, place: t}
}

type variable struct {
	symbol
	initial *expression // nil for defaultInitValue
	member  bool        // declared with \in
	// perProcess is set if the variable is a function, with a value for each process.
	perProcess bool
}

type routineKind string

const (
	mainBody  routineKind = "algorithm"
	procedure routineKind = "procedure"
	process   routineKind = "process"
)

// fairness is the prefix of a fairness formula.
type fairness string

const (
	unfair fairness = ""
	weak   fairness = "WF"
	strong fairness = "SF"
)

// routine is a procedure, a process or the main body.
type routine struct {
	symbol
	kind   routineKind
	params []*variable
	locals []*variable
	body   []*statement

	identity *expression // a process's identifier, or a set of them if isSet
	isSet    bool
	fairness fairness

	steps     []step
	labels    map[string]*label    // by the name as written
	variables map[string]*variable // params and locals, by the name as written
}

type label struct {
	symbol
	modifier string // "+" for strong fairness, "-" for none, or ""
}

type statementKind int

const (
	assignStatement statementKind = iota // assignments
	ifStatement                          // value, and two branches of which the second may be empty
	eitherStatement                      // branches
	whileStatement                       // value, and one branch
	withStatement                        // name, member, value, and one branch
	awaitStatement                       // value
	printStatement                       // value
	assertStatement                      // value
	skipStatement
	gotoStatement // name
	callStatement // name, args, then
	returnStatement
)

// statement is one statement. Its kind says which other fields it uses.
type statement struct {
	kind  statementKind
	start *syntax.Token
	label *label

	assignments []assignment
	value       *expression
	branches    [][]*statement
	name        syntax.Name
	member      bool
	args        []*expression
	then        *statement // the return or goto that follows a call in the same step, or nil

	macroCall *syntax.Token // the outermost macro call that it came from, or nil
}

// place returns where the statement stands in its routine.
func (s *statement) place() *syntax.Token { return cmp.Or(s.macroCall, s.start) }

// assignment is target path := value, where the path is such as [i].field.
type assignment struct {
	target syntax.Name
	path   []*expression
	value  *expression
}

// jumps reports whether the statement itself says where control goes next.
func (s *statement) jumps() bool {
	return s.kind == gotoStatement || s.kind == callStatement || s.kind == returnStatement
}

func (s *statement) isTailCall() bool { return s.then != nil && s.then.kind == returnStatement }

// endsStep reports whether the statement is a jump, or has a jump or a label inside.
func (s *statement) endsStep() bool {
	for _, branch := range s.branches {
		for _, inner := range branch {
			if inner.label != nil || inner.endsStep() {
				return true
			}
		}
	}
	return s.jumps()
}

// walk visits statements and those inside them, in the order of the text.
func walk(list []*statement, visit func(*statement)) {
	for _, s := range list {
		visit(s)
		if s.then != nil {
			visit(s.then)
		}
		for _, branch := range s.branches {
			walk(branch, visit)
		}
	}
}

func fail(at source.Span, format string, args ...any) {
	panic(source.Errorf(at, format, args...))
}
