package model

import (
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/diff"
	"github.com/lockstep/lockstep/internal/lists"
)

// Limits that keep an explanation on one screen. Its fields are not cut.
const (
	shownLines     = 6
	shownCalls     = 12
	valueLength    = 200
	argumentLength = 40
)

// String writes the explanation in lines, each ending in a line break. It cuts long formulas, values and chains short.
func (e *Explanation) String() string {
	if e.Is == Unexplained {
		return "A bug in Lockstep kept it from explaining this: " + e.Detail + "\n"
	}
	var out strings.Builder
	e.write(&out, "")
	return out.String()
}

func (e *Explanation) write(out *strings.Builder, margin string) {
	line := func(format string, args ...any) { fmt.Fprintf(out, margin+format+"\n", args...) }
	if e.Is == Failed {
		line("%s: while evaluating", e.Place)
	} else {
		line("%s: this is %s", e.Place, e.Is)
	}
	text := strings.Split(e.Text, "\n")
	if len(text) > shownLines {
		text = append(text[:shownLines-1], "...")
	}
	for _, part := range text {
		line("  | %s", clip.To(part, valueLength))
	}
	for _, b := range e.Bound {
		line("  for %s", b.cutTo(valueLength))
	}
	for _, b := range e.Values {
		rival, _ := lists.Find(e.Values, func(other Binding) bool { return other.Value.Kind() == b.Value.Kind() && !other.Value.Equal(b.Value) })
		line("  where %s = %s", b.Name, diff.Abridge(b.Value, rival.Value, valueLength))
	}
	if e.Detail != "" {
		line("  since %s", e.Detail)
	}
	for _, c := range e.Changes {
		line("  as %s goes from %s to %s", c.Name, diff.Abridge(c.From, c.To, valueLength), diff.Abridge(c.To, c.From, valueLength))
	}
	for i, c := range e.Calls {
		switch left := len(e.Calls) - i; {
		case i < shownCalls/2 || left <= shownCalls/2:
			line("  in %s at %s%s", c, c.Place, forBound(c.Bound))
		case i == shownCalls/2:
			line("  ...")
		}
	}
	if e.Action != nil {
		line("  while trying the action %s", e.Action)
	}
	if e.Missed != nil {
		line("  What it waits for does not hold after step %d, which is in the loop:", e.Missed.Step)
		e.Missed.write(out, margin+"    ")
	}
	if len(e.Nearest) > 0 {
		line("  These come nearest to making it true:")
	}
	for _, alternative := range e.Nearest {
		alternative.write(out, margin+"    ")
	}
}

// String writes the call with its arguments by name, each cut short.
func (c Call) String() string {
	if len(c.Args) == 0 {
		return c.Name
	}
	return c.Name + "(" + listed(c.Args) + ")"
}

func forBound(bound []Binding) string {
	if len(bound) == 0 {
		return ""
	}
	return ", for " + listed(bound)
}

func (b Binding) cutTo(length int) string { return b.Name + " = " + clip.To(b.Value.String(), length) }

func listed(all []Binding) string {
	texts := make([]string, len(all))
	for i, b := range all {
		texts[i] = b.cutTo(argumentLength)
	}
	return strings.Join(texts, ", ")
}
