package search

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/lockstep/lockstep/model/internal/value"
	"github.com/lockstep/lockstep/model/tla"
)

var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\l`)

// writeDOT writes the stored states and the steps between them, for Graphviz.
func (s *searcher) writeDOT(to io.Writer) error {
	w, out := s.workers[0], bufio.NewWriter(to)
	s.run.Output = nil
	// The buffer keeps the first error of a write for Flush.
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }
	line("digraph states {\n  node [shape=box, style=rounded];")
	levels := make([]int, s.states.Len())
	err := w.Try(func() {
		for number := range uint32(s.states.Len()) {
			row, border := s.states.At(number), 2
			if levels[number] = 1; s.layout.parent(row) != noParent {
				levels[number], border = levels[s.layout.parent(row)]+1, 1
			}
			state, text := s.layout.state(row), ""
			for i, name := range s.run.Program.Variables {
				text += name + " = " + w.Export(state[i], nil).String() + "\n"
			}
			line(`  %d [label="%s", peripheries=%d];`, number, dotText.Replace(text), border)
			w.eachStep(state, levels[number], uint64(number), func(action tla.Action, successor []value.ID) bool {
				w.Between(state, successor, levels[number])
				if FirstBroken(w.plan.ActionConstraints) != nil {
					return true
				}
				w.At(successor, levels[number]+1)
				if target, stored := s.seen.numberOf(w); stored {
					line(`  %d -> %d [label="%s"];`, number, target, dotText.Replace(action.String()))
				}
				return true
			})
		}
	})
	if line("}"); err != nil {
		return err
	}
	return out.Flush()
}
