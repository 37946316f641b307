package search

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/lockstep/lockstep/model/tla"
)

var dotText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\l`)

// writeDOT writes the stored states and the steps between them, for Graphviz.
func (s *searcher) writeDOT(to io.Writer) error {
	out := bufio.NewWriter(to)
	// The buffer keeps the first error of a write for Flush.
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }
	line("digraph states {\n  node [shape=box, style=rounded];")
	err := s.visit(Visitor{
		State: func(number int, initial bool, state tla.State) {
			text := ""
			for _, name := range s.run.Program.Variables {
				text += name + " = " + state[name].String() + "\n"
			}
			border := 1
			if initial {
				border = 2
			}
			line(`  %d [label="%s", peripheries=%d];`, number, dotText.Replace(text), border)
		},
		Step: func(from, to int, action tla.Action) {
			line(`  %d -> %d [label="%s"];`, from, to, dotText.Replace(action.String()))
		},
	})
	if err != nil {
		return err
	}
	line("}")
	return out.Flush()
}

// showGraph hands the state graph to those who asked for it. A failure to do so does not hide a violation.
func (s *searcher) showGraph(outcome *Outcome) {
	if s.states == nil || outcome.Verdict == Error || outcome.Verdict == Incomplete {
		return
	}
	var err error
	if s.options.DOT != nil {
		err = s.writeDOT(s.options.DOT)
	}
	if err == nil && s.options.Visitor.State != nil {
		err = s.visit(s.options.Visitor)
	}
	switch {
	case err == nil:
	case outcome.Verdict == OK:
		outcome.blame(err)
	default:
		outcome.Notes = append(outcome.Notes, "the state graph was not written whole: "+firstLine(err))
	}
}
