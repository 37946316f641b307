package pluscal

import (
	"fmt"
	"slices"
	"strconv"
)

// claimKinds are the kinds of symbol, in the order in which they give up a name.
var claimKinds = []string{"Label", "Procedure", "Process", "Process variable", "Procedure variable", "Parameter"}

// claim is a symbol, with what a note on its renaming says about it.
type claim struct {
	*symbol
	kind  string
	owner *routine // nil at the top level
}

// declare fills in each routine's labels and variables, and refuses a name that is declared twice in one scope.
func declare(a *algorithm) {
	reserved := map[string]bool{"pc": true, "self": a.main == nil, "stack": len(a.procedures) > 0}
	globals := map[string]*variable{}
	declareVariable := func(scope map[string]*variable, v *variable) {
		if reserved[v.Text] {
			fail(v.Span, "%s cannot name a variable: the translation uses that name", v.Text)
		}
		if scope[v.Text] != nil || globals[v.Text] != nil {
			fail(v.Span, "%s is declared twice", v.Text)
		}
		scope[v.Text] = v
	}
	for _, v := range a.globals {
		declareVariable(globals, v)
	}
	routines := map[[2]string]bool{}
	for _, r := range a.routines() {
		key := [2]string{string(r.kind), r.Text}
		if routines[key] {
			fail(r.Span, "the %s %s is declared twice", r.kind, r.Text)
		}
		routines[key] = true
		r.variables = map[string]*variable{}
		for _, v := range slices.Concat(r.params, r.locals) {
			declareVariable(r.variables, v)
			v.perProcess = a.main == nil && (r.kind == procedure || r.isSet)
		}
		declareLabels(r)
	}
}

func declareLabels(r *routine) {
	r.labels = map[string]*label{}
	for _, l := range r.labelList() {
		if l.Text == done || l.Text == noReturn {
			fail(l.Span, "%s cannot be a label: the translation uses that name", l.Text)
		}
		if r.labels[l.Text] != nil {
			fail(l.Span, "the label %s is used twice in this %s", l.Text, r.kind)
		}
		r.labels[l.Text] = l
	}
}

// labelList returns the routine's labels in the order of the text.
func (r *routine) labelList() (list []*label) {
	walk(r.body, func(s *statement) {
		if s.label != nil {
			list = append(list, s.label)
		}
	})
	return list
}

// rename makes all names differ, since the translation has one scope, and returns the symbols that it changed.
// Of those that share a name, the last one keeps it, and a global variable always does.
func rename(a *algorithm) (renamed []claim) {
	claims := renameable(a)
	uses := map[string]int{"pc": 1}
	if len(a.procedures) > 0 {
		uses["stack"]++
	}
	for _, v := range a.globals {
		uses[v.Text]++
	}
	for _, c := range claims {
		uses[c.Text]++
	}
	for _, c := range claims {
		if uses[c.Text] == 1 {
			continue
		}
		uses[c.Text]--
		c.unique = c.unusedName(uses)
		uses[c.unique]++
		renamed = append(renamed, c)
	}
	return renamed
}

// renameable lists the symbols in the order in which they give up a name.
func renameable(a *algorithm) (claims []claim) {
	addVariables := func(kind string, owner *routine, list []*variable) {
		for _, v := range list {
			claims = append(claims, claim{&v.symbol, kind, owner})
		}
	}
	for _, r := range a.routines() {
		for _, l := range r.labelList() {
			claims = append(claims, claim{&l.symbol, "Label", r})
		}
	}
	for _, r := range a.procedures {
		claims = append(claims, claim{&r.symbol, "Procedure", nil})
	}
	for _, r := range a.processes {
		claims = append(claims, claim{&r.symbol, "Process", nil})
	}
	for _, r := range a.processes {
		addVariables("Process variable", r, r.locals)
	}
	for _, r := range a.procedures {
		addVariables("Procedure variable", r, r.locals)
	}
	for _, r := range a.procedures {
		addVariables("Parameter", r, r.params)
	}
	return claims
}

// unusedName adds an underscore, then as much of the owner's name as it takes, then the number of its kind.
func (c claim) unusedName(uses map[string]int) string {
	name := c.Text + "_"
	letters := ""
	if c.owner != nil {
		letters = c.owner.Text
	}
	for i := 0; uses[name] > 0; i++ {
		if i < len(letters) {
			name += letters[i : i+1]
		} else {
			name += strconv.Itoa(slices.Index(claimKinds, c.kind) + 1)
		}
	}
	return name
}

// String describes the symbol, such as "Label cs of process P".
func (c claim) String() string {
	if c.owner == nil || c.owner.kind == mainBody {
		return c.kind + " " + c.Text
	}
	return fmt.Sprintf("%s %s of %s %s", c.kind, c.Text, c.owner.kind, c.owner.Text)
}

func (c claim) comment() string {
	line, _ := c.place.Span.Position()
	return fmt.Sprintf(`\* %s at line %d col %d changed to %s`, c, line, c.place.Column(), c.unique)
}

// note warns of a renaming, since a formula with the old name is valid and means something else.
func (c claim) note() string {
	return fmt.Sprintf("%s: %s is renamed to %s, since something else is called %s too. A formula about this one must say %[3]s",
		c.Span, c, c.unique, c.Text)
}
