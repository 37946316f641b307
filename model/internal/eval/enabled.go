package eval

import (
	"slices"

	"github.com/lockstep/lockstep/model/internal/value"
)

// switchTo runs inner between two other states, and then restores the present ones.
func (e *Evaluator) switchTo(current, next []value.ID, inner code) value.ID {
	mark, n := e.Mark(), len(e.Current)
	e.PushAll(e.Current)
	e.PushAll(e.Next)
	copy(e.Current, current)
	if copy(e.Next, next); next == nil {
		clear(e.Next)
	}
	result := inner.get()
	saved := e.Pop(mark)
	copy(e.Current, saved[:n])
	copy(e.Next, saved[n:])
	return result
}

func (e *Evaluator) compileEnabled(t *term) code {
	explanation := e.explanation
	e.explanation = nil
	search := e.unbinding(t, e.action(t.args[0], nil, e.value(e.constant(value.True))))
	if e.explanation = explanation; t.primed {
		site, next := e.site(t), e.nextCells(t)
		return closure(func() value.ID {
			if variable := e.firstUnassigned(next); variable >= 0 {
				e.at = site
				e.unassigned(variable)
			}
			return e.switchTo(e.Next, nil, search)
		})
	}
	return closure(func() value.ID {
		for _, id := range e.Next {
			if id != value.None {
				return e.switchTo(e.Current, nil, search)
			}
		}
		return search.get()
	})
}

// compose compiles A \cdot B: each state that A leads to is where B starts.
func (e *Evaluator) compose(t *term, then code) code {
	var start, target []value.ID
	second := e.action(t.args[1], nil, closure(func() value.ID { return e.switchTo(start, e.Next, then) }))
	first := e.action(t.args[0], nil, closure(func() value.ID {
		e.requireAssigned(t.argSpan(0), "the first action of this composition")
		return e.switchTo(e.Next, target, second)
	}))
	return closure(func() value.ID {
		oldStart, oldTarget := start, target
		start, target = slices.Clone(e.Current), slices.Clone(e.Next)
		result := e.switchTo(start, nil, first)
		start, target = oldStart, oldTarget
		return result
	})
}
