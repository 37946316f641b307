package eval

import (
	"errors"

	"github.com/lockstep/lockstep/model/internal/value"
)

// What a spec never needs is never an error, and is never listed. But it is usually quicker
// to evaluate a whole function, set or argument, which can be cached, than only the part in use.
// So a speculation tries that first, and takes the lazy way if it fails or meets a large set.
type speculation struct {
	owner    *Evaluator
	closed   bool // it has one outcome for the whole run
	recurses bool
	sure     bool
	hopeless bool
	thrift   value.Thrift
}

// stance is how a speculation that recurses affects those inside it. If each of them tried
// both ways, a fault at the bottom of a recursion would take exponential time to come out.
type stance uint8

const (
	undecided stance = iota
	eager            // the outermost speculation will catch any fault
	lazy             // the outermost speculation has caught one
)

// speculation returns a speculation on the value of a term.
func (e *Evaluator) speculation(t *term) *speculation {
	tooMany := float64(e.tuning.ListedEagerly + 1)
	s := &speculation{
		owner:    e,
		closed:   t.isClosed(),
		recurses: t.traits&recurses != 0,
		sure:     t.isConstant() || e.alwaysHasValue(t.bare()),
		hopeless: !e.tuning.Speculate,
		thrift:   value.Thrift{Described: tooMany, Computed: tooMany},
	}
	if s.recurses {
		return s.forRecursion()
	}
	return s
}

// forRecursion lets the speculation compute far larger values. A recursion that
// worked each one out anew at each use could take exponential time.
func (s *speculation) forRecursion() *speculation {
	const times = 64
	s.thrift.Computed = times * s.thrift.Described
	return s
}

// try runs work, which evaluates the term, and reports whether it got through. If not, call lazily.
func (s *speculation) try(work func()) bool {
	e := s.owner
	switch {
	case s.sure, !s.hopeless && s.recurses && e.stance == eager:
		work()
		return true
	case s.hopeless, s.recurses && e.stance == lazy:
		return false
	}
	outerThrift, outerStance := e.Thrift, e.stance
	e.Thrift = s.thrift
	if s.recurses {
		e.stance = eager
	}
	err := e.attempt(work)
	e.Thrift, e.stance = outerThrift, outerStance
	s.sure = s.closed && err == nil
	s.hopeless = s.closed && err != nil || errors.Is(err, errTooDeep)
	return err == nil
}

// lazily runs the work that evaluates only what is needed, after a speculation has failed.
func (e *Evaluator) lazily(recurses bool, work func()) {
	outer := e.stance
	if recurses {
		e.stance = lazy
	}
	work()
	e.stance = outer
}

// faultOf evaluates an expression for its fault alone. A speculation around
// this must not leave its own faults, or those of its limits, to be caught here.
// What the engine refuses to evaluate might have had a value, or another fault, so that is passed on.
func (e *Evaluator) faultOf(expression code) error {
	outerThrift, outerStance := e.Thrift, e.stance
	e.Thrift, e.stance = value.Thrift{}, undecided
	err := e.attempt(func() { expression.get() })
	e.Thrift, e.stance = outerThrift, outerStance
	if refused, is := errors.AsType[*refusalError](err); is {
		panic(refused)
	}
	return err
}

// wholeOr compiles a use of f that may need only part of it. use compiles it for f's whole value, and part for all other cases.
func (e *Evaluator) wholeOr(f *term, use func(whole code) code, part func() code) code {
	var whole value.ID
	s, compute := e.speculation(f), e.value(f)
	useWhole, usePart := use(code{cell: &whole}), e.whenReached(part)
	return closure(func() value.ID {
		if s.try(func() { whole = compute.get() }) {
			return useWhole.get()
		}
		var result value.ID
		e.lazily(s.recurses, func() { result = usePart.get() })
		return result
	})
}
