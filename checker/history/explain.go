package history

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// listed is how many operations each list of an explanation shows.
const listed = 8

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
	blamed := s.blamed()
	scope := ""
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
	key := orNull(o.call.Key)
	value := orNull(o.call.Value)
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
