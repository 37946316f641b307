package pluscal

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/model/internal/syntax"
)

// step is what runs atomically from one label. It has no while and no label inside, and each path
// through it ends in a goto, call or return. A call that is not followed by a return has a goto.
type step struct {
	label *label
	body  []*statement
}

// cutIntoSteps returns a routine's steps, in the order in which the Java translator defines them.
func cutIntoSteps(r *routine) []step {
	end := done
	if r.kind == procedure {
		end = noReturn
	}
	return cut(r.body, end).labelled
}

// pieces is what a list of statements is cut into.
type pieces struct {
	first    []*statement // what runs before its first label, which belongs to the enclosing step
	inFirst  []step       // the steps that start inside those statements
	labelled []step       // all steps from its first label on
}

// cut cuts a list of statements, after which control goes to the label next.
func cut(list []*statement, next string) pieces {
	var groups [][]step
	end := len(list)
	for i, s := range slices.Backward(list) {
		if s.label == nil {
			continue
		}
		body, inside := closeStep(list[i:end], next)
		groups = append(groups, append([]step{{label: s.label, body: body}}, inside...))
		next = s.label.Text
		end = i
	}
	slices.Reverse(groups)
	first, inFirst := closeStep(list[:end], next)
	return pieces{first: first, inFirst: inFirst, labelled: slices.Concat(groups...)}
}

// closeStep puts a jump on every path through statements of which only the first
// may have a label. It also returns the steps that start inside them.
func closeStep(list []*statement, next string) (body []*statement, inside []step) {
	if len(list) == 0 {
		return []*statement{jumpTo(next)}, nil
	}
	if list[0].kind == whileStatement {
		return closeLoop(list[0], list[1:], next)
	}
	last := *list[len(list)-1]
	if !last.endsStep() {
		return append(slices.Clone(list), jumpTo(next)), nil
	}
	if last.kind == callStatement && last.then == nil {
		last.then = jumpTo(next)
	}
	var deeper []step
	last.branches = slices.Clone(last.branches)
	for i, branch := range last.branches {
		p := cut(branch, next)
		last.branches[i] = p.first
		if last.kind == eitherStatement {
			inside = slices.Concat(inside, p.inFirst, p.labelled)
		} else {
			inside = append(inside, p.labelled...)
			deeper = append(deeper, p.inFirst...)
		}
	}
	return append(slices.Clone(list[:len(list)-1]), &last), append(inside, deeper...)
}

// closeLoop turns a while, and the unlabelled statements after it, into an if.
func closeLoop(while *statement, after []*statement, next string) (body []*statement, inside []step) {
	loop := cut(while.branches[0], while.label.Text)
	exit, inExit := closeStep(after, next)
	inside = slices.Concat(loop.labelled, loop.inFirst, inExit)
	if while.value.isConstant("TRUE") {
		return loop.first, inside
	}
	choice := &statement{kind: ifStatement, start: while.start, value: while.value, branches: [][]*statement{loop.first, exit}}
	return []*statement{choice}, inside
}

// jumpTo returns a goto that has no place in the text.
func jumpTo(label string) *statement {
	return &statement{kind: gotoStatement, name: syntax.Name{Text: label}}
}

// canMissReturn reports whether some path through a procedure's steps leads past its last statement.
func (r *routine) canMissReturn() bool {
	bodies := map[string][]*statement{}
	for _, s := range r.steps {
		bodies[s.label.Text] = s.body
	}
	reached := map[string]bool{}
	for queue := []string{r.body[0].label.Text}; len(queue) > 0; queue = queue[1:] {
		if !reached[queue[0]] {
			reached[queue[0]] = true
			queue = append(queue, nextLabels(bodies[queue[0]])...)
		}
	}
	return reached[noReturn]
}

// nextLabels returns where a step's statements may go on in their routine. It takes each call to return.
func nextLabels(list []*statement) (labels []string) {
	for _, s := range list {
		switch {
		case (s.kind == awaitStatement || s.kind == assertStatement) && s.value.isConstant("FALSE"):
			return labels
		case s.kind == gotoStatement:
			labels = append(labels, s.name.Text)
		case s.kind == callStatement && !s.isTailCall():
			labels = append(labels, s.then.name.Text)
		}
		for _, branch := range s.branches {
			labels = append(labels, nextLabels(branch)...)
		}
	}
	return labels
}

// isConstant reports whether an expression is TRUE or FALSE, as named, with or without parentheses.
func (e *expression) isConstant(name string) bool { return e.spells(name) || e.spells("(", name, ")") }

// missingReturns warns of the procedures that may leave their process stuck.
func (a *algorithm) missingReturns() (warnings []string) {
	for _, r := range a.procedures {
		if r.canMissReturn() {
			warnings = append(warnings, fmt.Sprintf("%s: procedure %s can reach its end without a return. "+
				"Its caller then never goes on, and is stuck at pc = %q", r.Span, r.Text, noReturn))
		}
	}
	return warnings
}

// isEndless reports whether a routine is one while TRUE and nothing else.
func (r *routine) isEndless() bool {
	return len(r.body) == 1 && r.body[0].kind == whileStatement && r.body[0].value.spells("TRUE")
}

// canEnd reports whether the translation provides for the algorithm's ending.
func (a *algorithm) canEnd() bool {
	ends := !slices.ContainsFunc(a.bodies(), (*routine).isEndless)
	for _, r := range a.routines() {
		walk(r.body, func(s *statement) {
			ends = ends || s.kind == gotoStatement && s.name.Text == done
		})
	}
	return ends
}

// needsPC reports whether control can be at more than one place in a process, or fairness depends on where it is.
func (a *algorithm) needsPC() bool {
	return len(a.procedures) > 0 || slices.ContainsFunc(a.bodies(), func(r *routine) bool {
		return !r.isEndless() || r.body[0].endsStep() || r.body[0].label.modifier != ""
	})
}
