package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/lists"
)

// listed is how many operations each list of an explanation shows.
const listed = 8

// blamed is the operation whose completion no order gets past.
func (s *search) blamed() *operation { return s.operationOf(s.certain[s.furthest.end().due].item) }

// lastOfBestOrder returns an order that gets as far as any, as it is after each of its last n operations.
func (s *search) lastOfBestOrder(n int) []place { return s.furthest[max(len(s.furthest)-n, 1):] }

func (s *search) lastOfEach(places []place) []*operation {
	return lists.Map(places, func(p place) *operation { return s.operationOf(p.last) })
}

// leftOutOfBestOrder lists, latest first, the operations that it lacks and that may come before the blamed one.
func (s *search) leftOutOfBestOrder() (open []*operation) {
	var held bitset
	for _, p := range s.furthest[1:] {
		held.add(int32(p.last - firstItem))
	}
	blamed := s.blamed()
	for i, op := range slices.Backward(s.operations) {
		if op != blamed && op.start < blamed.end && !held.has(int32(i)) {
			open = append(open, op)
		}
	}
	return open
}

func (s *search) explain() string {
	var out strings.Builder
	values := s.abridger()
	list := func(title string, ops []*operation) {
		if len(ops) > 0 {
			fmt.Fprintln(&out, title)
		}
		for _, op := range ops[:min(len(ops), listed)] {
			fmt.Fprintf(&out, "  lines %-11s %s: %s\n", op.lines(), op.process(), op.deed(values))
		}
		if len(ops) > listed {
			fmt.Fprintf(&out, "  and %d more\n", len(ops)-listed)
		}
	}
	blamed := s.blamed()
	scope := ""
	if !s.key.Equal(Null) {
		scope = " on the key " + brief(s.key.String())
	}
	list("no order of the operations"+scope+" explains this one:", []*operation{blamed})

	list("an order that gets as far as any ends with:", s.lastOfEach(s.lastOfBestOrder(listed)))
	fmt.Fprintf(&out, "the state before it is then %s\n", s.stepper.describe(s.furthest.end().states, values))
	list("these may also come before it, but do not help:", s.leftOutOfBestOrder())
	return strings.TrimSuffix(out.String(), "\n")
}

// lines is the operation's stretch of the history, which has no end if its outcome is unknown.
func (o *operation) lines() string {
	if !o.certain {
		return fmt.Sprintf("%d-", o.firstLine())
	}
	return fmt.Sprintf("%d-%d", o.firstLine(), o.lastLine())
}

func (o *operation) String() string { return o.process() + ": " + o.deed(abridger{}) }

func (o *operation) process() string { return "process " + brief(o.call.Process.String()) }

func (o *operation) deed(values abridger) string {
	text := brief(o.call.F)
	key := orNull(o.call.Key)
	value := orNull(o.call.Value)
	if !key.Equal(Null) {
		text += " [" + brief(key.String()) + "]"
	}
	if !value.Equal(Null) {
		text += " " + values.write(value)
	}
	switch {
	case !o.certain:
		text += " (outcome unknown)"
	case o.hasResult:
		text += " -> " + values.write(orNull(o.completion.Value))
	}
	return text
}
