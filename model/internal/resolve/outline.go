package resolve

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/model/internal/config"
	"github.com/lockstep/lockstep/model/internal/ir"
)

// definitions lists the root module's operators, less those of the built-in modules.
func (r *resolver) definitions() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.root.scope.names)), func(name string) bool {
		s := r.root.scope.names[name].origin()
		return s.kind != definition || s.module == nil || s.module.from == builtIn
	})
}

// assigned writes out a configuration's assignments, whatever their layout. One that
// is made inside a module, as in Op <- [M] Other, has the name M!Op.
func assigned(cfg *config.Config) map[string]ir.Assignment {
	all := map[string]ir.Assignment{}
	for _, a := range cfg.Assignments {
		name := a.Name.Text
		if a.Module.Text != "" {
			name = a.Module.Text + "!" + name
		}
		switch {
		case a.Value == nil:
			all[name] = ir.Assignment{Text: "<- " + a.Replacement.Text}
		case a.Args == nil:
			all[name] = ir.Assignment{Text: "= " + valueText(a.Value), IsValue: true}
		default: // a line of a table
			all[name] = ir.Assignment{Text: all[name].Text + "(" + listText(a.Args) + ") = " + valueText(a.Value) + " "}
		}
	}
	return all
}

func valueText(value *ir.Expr) string {
	switch value.Op {
	case ir.SetOf:
		return "{" + listText(value.Args) + "}"
	case ir.Tuple:
		return "<<" + listText(value.Args) + ">>"
	case ir.Record:
		fields := make([]string, len(value.Fields))
		for i, field := range value.Fields {
			fields[i] = field + " |-> " + valueText(value.Args[i])
		}
		return "[" + strings.Join(fields, ", ") + "]"
	case ir.Native: // a range
		return valueText(value.Args[0]) + ".." + valueText(value.Args[1])
	case ir.Bool:
		return strings.ToUpper(strconv.FormatBool(value.Int == 1))
	case ir.Int:
		return strconv.FormatInt(value.Int, 10)
	case ir.String:
		return strconv.Quote(value.Text)
	}
	return value.Text
}

func listText(values []*ir.Expr) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = valueText(value)
	}
	return strings.Join(texts, ", ")
}
