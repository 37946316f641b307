package model

import (
	"errors"
	"io"

	"github.com/lockstep/lockstep/model/internal/ir"
	"github.com/lockstep/lockstep/model/internal/source"
	"github.com/lockstep/lockstep/model/tla"
)

// Prompt reads what a person types, as if it stood at the end of the root module. Where the spec
// has no such name, it also knows the configuration's model values and the usual standard modules.
type Prompt struct{ read ir.Prompt }

// Expression is a constant or a state function, which any Machine of its model can evaluate.
type Expression struct {
	ReadsState bool
	def        *ir.Def
}

// NewPrompt returns a prompt with no definitions of its own yet.
func (m *Model) NewPrompt() *Prompt { return &Prompt{m.program.NewPrompt()} }

// Read returns the expression in text. If text has definitions or an EXTENDS instead, it keeps
// them for later calls and returns nil. Errors give origin where they would give a file's name.
func (p *Prompt) Read(origin, text string) (*Expression, error) {
	def, readsState, err := p.read(&source.File{Path: origin, Text: text})
	if def == nil {
		return nil, err
	}
	return &Expression{ReadsState: readsState, def: def}, nil
}

// Evaluate evaluates an expression in the last state of a behaviour, or with
// no states as a constant. Print and PrintT write to output, which may be nil.
func (x *Machine) Evaluate(e *Expression, states []State, output io.Writer) (result tla.Value, err error) {
	if len(states) > 0 {
		x.at(states[len(states)-1])
	} else if e.ReadsState {
		return result, errors.New("the expression reads a variable, so it needs a state")
	}
	x.eval.Level = len(states)
	clear(x.eval.Next)
	x.run.Output = output
	defer func() { x.run.Output = nil }()
	err = x.eval.Try(func() { result = x.eval.Export(x.eval.Operator(e.def).Formula.Value(), x.exported) })
	return result, err
}
