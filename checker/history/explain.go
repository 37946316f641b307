package history

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	listed = 8   // operations in each list of an explanation
	viewed = 100 // operations before a violation in the HTML view

	viewTime = 10 * time.Second
)

// blamed is the operation whose completion no order gets past.
func (s *search) blamed() *operation { return s.certain[s.furthest.due] }

func (s *search) explain() string {
	var out strings.Builder
	list := func(title string, ops []*operation) {
		if len(ops) > 0 {
			fmt.Fprintln(&out, title)
		}
		for _, op := range ops[:min(len(ops), listed)] {
			lines := fmt.Sprintf("%d-", op.firstLine())
			if op.certain {
				lines += strconv.Itoa(op.lastLine())
			}
			fmt.Fprintf(&out, "  lines %-11s %s\n", lines, op)
		}
		if len(ops) > listed {
			fmt.Fprintf(&out, "  and %d more\n", len(ops)-listed)
		}
	}
	blamed, scope := s.blamed(), ""
	if !s.key.Equal(Null) {
		scope = " on the key " + brief(s.key.String())
	}
	list("no order of the operations"+scope+" explains this one:", []*operation{blamed})

	var latest, open []*operation
	for o := s.furthest; o.last != nil && len(latest) < listed; o = o.previous {
		latest = append(latest, o.last)
	}
	slices.Reverse(latest)
	list("an order that gets as far as any ends with:", latest)
	fmt.Fprintf(&out, "the state before it is then %s\n", s.stepper.describe(s.furthest.states))
	for _, op := range slices.Backward(s.operations) {
		if op != blamed && op.start < blamed.end && !s.furthest.holds(op) {
			open = append(open, op)
		}
	}
	list("these may also come before it, but do not help:", open)
	return strings.TrimSuffix(out.String(), "\n")
}

func (o *operation) String() string {
	text := fmt.Sprintf("process %s: %s", brief(o.call.Process.String()), brief(o.call.F))
	key, value := orNull(o.call.Key), orNull(o.call.Value)
	if !key.Equal(Null) {
		text += " [" + brief(key.String()) + "]"
	}
	if !value.Equal(Null) {
		text += " " + brief(value.String())
	}
	switch {
	case !o.certain:
		text += " (outcome unknown)"
	case o.hasResult:
		text += " -> " + brief(orNull(o.completion.Value).String())
	}
	return text
}

// brief cuts the middle out of a long text, and keeps control characters from a terminal.
func brief(text string) string {
	const end = 60
	if runes := []rune(text); len(runes) > 2*end+3 {
		text = string(runes[:end]) + "..." + string(runes[len(runes)-end:])
	}
	return strings.Map(func(r rune) rune {
		if strconv.IsGraphic(r) {
			return r
		}
		return '\uFFFD'
	}, text)
}

// WriteHTML writes porcupine's interactive view of the operations around a
// violation, as one page. Do not call it concurrently on one result.
func (r Result) WriteHTML(w io.Writer) error {
	if r.failed == nil {
		return errors.New("only a violation has an HTML view")
	}
	s := *r.failed
	start := s.furthest
	for start.previous != nil && start.due > s.furthest.due-viewed {
		start = start.previous
	}
	operations := s.remaining(start, min(s.furthest.due+listed, len(s.certain)))
	assignLanes(operations)

	// This repeats a small part of a search that has ended. If time runs out, the page shows the orders found so far.
	s.tried, s.pause = map[string][]bitset{}, func() {}
	s.limits = new(Options{}.limits(context.Background()))
	_, orders := porcupine.CheckOperationsVerbose(porcupineModel(start, s.extend), operations, viewTime)
	if s.err != nil {
		return s.err
	}

	replay := porcupineModel(start, func(from *order, op *operation) *order {
		return new(from.then(op, s.stepper.steps[stepKey(from.states, op.transition)]))
	})
	replay.DescribeOperation = func(input, _ any) string {
		op := input.(*operation)
		return fmt.Sprintf("line %d, %s", op.firstLine(), op)
	}
	// The page shows an operation as text, but a state as markup.
	replay.DescribeState = func(state any) string { return html.EscapeString(s.stepper.describe(state.(*order).states)) }
	return porcupine.Visualize(replay, orders, w)
}

// assignLanes gives each process a row, and a fresh one after an operation that never ends.
func assignLanes(operations []porcupine.Operation) {
	slices.SortFunc(operations, func(a, b porcupine.Operation) int { return int(a.Call - b.Call) })
	lanes, used := map[identity]int{}, 0
	for i := range operations {
		op := operations[i].Input.(*operation)
		process := identify(op.call.Process)
		if _, known := lanes[process]; !known {
			lanes[process] = used
			used++
		}
		if operations[i].ClientId = lanes[process]; !op.certain {
			delete(lanes, process)
		}
	}
}
