package pluscal

import "strings"

// specification returns the body of Spec.
func (g *generator) specification() layout {
	conjuncts := []layout{text(`Init /\ [][Next]_vars`)}
	if g.nextIsFair() {
		conjuncts = append(conjuncts, text("WF_vars(Next)"))
	}
	for _, r := range g.processes {
		if level := g.fairnessOf(r); level != unfair {
			conjuncts = append(conjuncts, from(r.Span, g.processFairness(r, level)))
		}
	}
	return allOf(conjuncts)
}

func (g *generator) nextIsFair() bool {
	switch {
	case g.options.fairness == "nof":
		return false
	case g.main != nil:
		return g.fair || g.options.fairness != "" || g.options.termination
	}
	return g.fair || g.options.fairness == "wfNext"
}

// fairnessOf returns a process's own fairness, or else what the options give it.
func (g *generator) fairnessOf(r *routine) fairness {
	switch option := g.options.fairness; {
	case option == "nof":
		return unfair
	case r.fairness != unfair:
		return r.fairness
	case option == "sf":
		return strong
	case option == "wf", option == "" && g.options.termination:
		return weak
	}
	return unfair
}

// processFairness covers a process and the procedures that it calls.
func (g *generator) processFairness(r *routine, level fairness) layout {
	c := g.scopeOf(r)
	var lines []layout
	for _, part := range append([]*routine{r}, g.callees(r)...) {
		lines = append(lines, c.routineFairness(part, level)...)
	}
	formula := func(p *page) {
		// The Java translator's choice, which shows as a leading bullet and so is more than white space.
		fits := len(`Spec == /\ `)+p.measure(row(lines...)) <= p.width
		oneLine := joined(` /\ `, lines)
		if len(lines) == 1 || fits {
			oneLine(p)
		} else {
			conjunction(lines)(p)
		}
	}
	if r.isSet {
		return row(text(`\A self \in `), r.identity.layout(nil), text(" : "), formula)
	}
	return formula
}

// routineFairness leaves out the labels that are marked with -, and adds strong fairness for those with +.
func (c scope) routineFairness(r *routine, level fairness) []layout {
	instance := func(name string) layout {
		if r.kind == procedure || r.isSet {
			return row(text(name), parenthesised(c.self))
		}
		return text(name)
	}
	var excluded []string
	var stronger []layout
	for _, l := range r.labelList() {
		if l.modifier == "-" {
			excluded = append(excluded, `"`+l.unique+`"`)
		}
		if l.modifier == "+" && level == weak {
			stronger = append(stronger, row(text("SF_vars"), parenthesised(instance(l.unique))))
		}
	}
	action := instance(r.unique)
	if len(excluded) > 0 {
		elsewhere := ` \notin {` + strings.Join(excluded, ", ") + "}"
		if len(excluded) == 1 {
			elsewhere = " # " + excluded[0]
		}
		action = row(text("("), c.own(c.pc, false), text(elsewhere+`) /\ `), action)
	}
	lines := []layout{row(text(string(level)+"_vars"), parenthesised(action))}
	if len(stronger) > 0 {
		lines = append(lines, joined(` /\ `, stronger))
	}
	return lines
}
