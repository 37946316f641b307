package pluscal

import (
	"maps"
	"slices"
	"strconv"
)

// labeller holds an algorithm to the rules on labels. The statements from one label to the next are
// one atomic step, and a label is needed:
//
//   - on the first statement of a body, and on every while;
//   - after a call, return or goto, except on a return or goto straight after a call;
//   - after an if, either or with that has a label, call, return or goto inside;
//   - between two assignments to one variable.
//
// A with statement cannot have a label inside.
type labeller struct {
	mayAdd bool
	root   string
	count  int
	taken  map[string]bool

	routine *routine
	inWith  bool
}

// nameSet holds the variables that a step may have assigned so far.
type nameSet map[string]bool

// placeLabels refuses an algorithm that lacks a label, or adds it where the options or the language allow that.
func placeLabels(a *algorithm, o options) {
	l := &labeller{root: o.labelRoot, taken: map[string]bool{}}
	for _, r := range a.routines() {
		walk(r.body, func(s *statement) {
			if s.label != nil {
				l.taken[s.label.Text] = true
			}
		})
	}
	l.mayAdd = o.addLabels || a.main != nil && len(l.taken) == 0
	routines := a.routines()
	if a.main == nil { // the order in which the Java translator numbers new labels
		routines = slices.Concat(a.processes, a.procedures)
	}
	for _, r := range routines {
		l.routine = r
		l.require(r.body[0], "it is the first of its "+string(r.kind))
		l.sequence(r.body, nameSet{})
	}
}

func (l *labeller) require(s *statement, reason string) {
	if s.label != nil {
		return
	}
	at := s.place()
	switch {
	case l.inWith:
		fail(at.Span, "this statement needs a label, since %s, but none can stand inside a with", reason)
	case !l.mayAdd:
		fail(at.Span, "this statement needs a label, since %s", reason)
	}
	s.label = &label{symbol: newSymbol(at)}
	s.label.Text = l.freshName()
	s.label.unique = s.label.Text
}

func (l *labeller) freshName() string {
	for {
		l.count++
		if name := l.root + strconv.Itoa(l.count); !l.taken[name] {
			return name
		}
	}
}

// sequence labels a list of statements, and adds what they assign to what the step already has.
func (l *labeller) sequence(list []*statement, assigned nameSet) {
	for i, s := range list {
		if s.label != nil && l.inWith {
			fail(s.label.Span, "a with statement cannot have a label inside")
		}
		if i > 0 && list[i-1].kind != whileStatement && list[i-1].endsStep() {
			l.require(s, whyStepEnded(list[i-1]))
		}
		if s.kind == whileStatement {
			l.require(s, "it is a while")
		}
		for _, name := range l.writes(s) {
			if assigned[name] {
				l.require(s, "this step has already assigned "+name)
			}
		}
		if s.label != nil {
			clear(assigned)
		}
		l.statement(s, assigned)
	}
}

func whyStepEnded(before *statement) string {
	keyword := `"` + before.start.Text + `"`
	if before.jumps() {
		return "it follows " + keyword
	}
	return "the " + keyword + " before it has a label, call, return or goto inside"
}

func (l *labeller) statement(s *statement, assigned nameSet) {
	switch s.kind {
	case ifStatement, eitherStatement:
		before := maps.Clone(assigned)
		for _, branch := range s.branches {
			inBranch := maps.Clone(before)
			l.sequence(branch, inBranch)
			maps.Copy(assigned, inBranch)
		}
	case whileStatement: // the step that leaves the loop does not run its body
		l.sequence(s.branches[0], nameSet{})
	case withStatement:
		outer := l.inWith
		l.inWith = true
		l.sequence(s.branches[0], assigned)
		l.inWith = outer
	default:
		for _, name := range l.writes(s) {
			assigned[name] = true
		}
	}
}

// writes returns the variables that a statement assigns, where no label can come between it and them.
func (l *labeller) writes(s *statement) (names []string) {
	if s.kind == withStatement && !l.inWith {
		walk(s.branches[0], func(inner *statement) { names = append(names, l.ownWrites(inner)...) })
	}
	return append(names, l.ownWrites(s)...)
}

func (l *labeller) ownWrites(s *statement) (names []string) {
	for _, a := range s.assignments {
		names = append(names, a.target.Text)
	}
	recurses := s.kind == callStatement && s.name.Text == l.routine.Text
	if l.routine.kind == procedure && (recurses || s.kind == returnStatement || s.isTailCall()) {
		for _, v := range slices.Concat(l.routine.params, l.routine.locals) {
			names = append(names, v.Text)
		}
	}
	return names
}
