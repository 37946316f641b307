package eval

import "slices"

// partsRead names the parts of the state that s reads, such as pc[n1]. Where a key
// is not fixed, as under a quantifier, it names the function as a whole.
func (x *Explainer) partsRead(s spot) (parts []string) {
	seen := map[*term]bool{}
	var visit func(t *term)
	add := func(p *path) {
		if name, _ := x.partName(p); name != "" && !slices.Contains(parts, name) {
			parts = append(parts, name)
		}
	}
	visit = func(t *term) {
		if t == nil || seen[t] || len(t.reads) == 0 {
			return
		}
		seen[t] = true
		t = t.bare()
		p := x.pathOf(t)
		switch {
		case p != nil:
			for ; p != nil; p = p.key {
				add(p)
			}
		case t.op == opCall || len(t.args) == 0: // its body is not at hand
			for _, cell := range t.reads {
				add(x.path(path{cell: cell}))
			}
		default:
			for _, arg := range t.args {
				visit(arg)
			}
		}
	}
	_ = x.Try(func() { visit(x.termAt(s)) })
	return parts
}

// partName writes a path as far as its keys have values. It gives "" for one that is no part of a variable.
func (x *Explainer) partName(p *path) (name string, whole bool) {
	if p.base == nil {
		isVariable := p.cell >= 0 && int(p.cell) < 2*len(x.Current)
		if !isVariable {
			return "", false
		}
		return x.cellInfo[p.cell].name, true
	}
	name, whole = x.partName(p.base)
	isFixed := p.key.base == nil && p.key.cell < 0
	if !whole || !isFixed {
		return name, false
	}
	return name + x.Export(p.key.id, nil).Selector(), true
}
