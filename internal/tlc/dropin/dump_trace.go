package dropin

import (
	"fmt"
	"os"
	"strings"

	"github.com/lockstep/lockstep/internal/save"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/itf"
	"github.com/lockstep/lockstep/model/tla"
)

// traceDump is what one -dumpTrace asks for.
type traceDump struct{ format, path string }

func addTraceDump(s *settings, operands []string) error {
	format := strings.ToLower(operands[0])
	if format == "tlc" {
		// The VS Code extension asks for this in every search, so a refusal would keep it from running us.
		s.binaryTraces = append(s.binaryTraces, operands[1])
		return nil
	}
	if format != "json" && format != "tla" {
		return fmt.Errorf("the format %s is not supported, only json and tla", operands[0])
	}
	s.traceDumps = append(s.traceDumps, traceDump{format, operands[1]})
	return nil
}

// protectInputs keeps a slip on the command line from costing a spec.
func (r *run) protectInputs() error {
	outputs := []string{r.userFile}
	for _, dump := range r.traceDumps {
		outputs = append(outputs, dump.path)
	}
	inputs := append(r.model.Files(), r.source.Config, strings.TrimSuffix(r.source.Spec, ".tla")+".cfg")
	for _, output := range outputs {
		for _, input := range inputs {
			if isSameFile(output, input) {
				return fmt.Errorf("%s is part of the model, so it is not overwritten", output)
			}
		}
	}
	return nil
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// dumpTraces saves the first finding's trace, as TLCExt's CounterExample has it.
func (r *run) dumpTraces(result model.Result) error {
	if result.Display == nil {
		return nil
	}
	for _, path := range r.binaryTraces {
		r.out.message(codeGeneral, warning, "%s was not written: only TLC writes its binary format. -dumpTrace json FILE saves the trace.", path)
	}
	if len(r.traceDumps) == 0 {
		return nil
	}
	graph := result.Display.Graph(func(action tla.Action) tla.Value {
		return locationRecord(r.model.ActionSite(result, action.Name).Body)
	})
	for _, dump := range r.traceDumps {
		text := traceModule(graph, dump.path)
		if dump.format == "json" {
			text = traceJSON(graph, r.model.Variables())
		}
		err := save.File(dump.path, text)
		if err != nil {
			return err
		}
		r.out.line("%s", tla.String("CounterExample written: "+dump.path))
	}
	return nil
}

func locationRecord(at model.Place) tla.Value {
	return tla.Record(map[string]tla.Value{
		"beginLine": tla.Int(at.Line), "beginColumn": tla.Int(at.Column),
		"endLine": tla.Int(at.EndLine), "endColumn": tla.Int(at.EndColumn),
		"module": tla.String(moduleOf(at.File)),
	})
}

func traceModule(graph tla.Value, path string) []byte {
	return fmt.Appendf(nil, "---- MODULE %s ----\nLOCAL INSTANCE TLC\n\nCounterExample ==\n\t%s\n\n====\n", moduleOf(path), graph)
}

func traceJSON(graph tla.Value, variables []string) []byte {
	var names []tla.Value
	for _, name := range variables {
		names = append(names, tla.String(name))
	}
	return itf.AppendPlain(nil, tla.Record(map[string]tla.Value{"counterexample": graph, "vars": tla.Set(names...)}))
}
