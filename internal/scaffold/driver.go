package scaffold

import (
	"bytes"
	_ "embed" // for the template
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/format"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"github.com/lockstep/lockstep/internal/behaviour"
	"github.com/lockstep/lockstep/internal/lists"
	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/model/tla"
)

//go:embed driver.go.tmpl
var driverTemplate string

// driver is what the template needs. Types are Go source.
type driver struct {
	File, Package          string
	System, Manifest, Spec string
	// Name and Prefix are the system's name as the end and as the start of an identifier.
	Name, Prefix, Test string

	Constants, State string
	Actions          []driverAction
}

type driverAction struct {
	Name string
	Args string // empty if it has none
}

func newDriver(system string) driver {
	name := goName(system)
	prefix := strings.ToLower(name[:1]) + name[1:]
	return driver{File: strings.ToLower(name) + "_driver_test.go", System: system, Name: name, Prefix: prefix, Test: "Test" + name}
}

// describe fills in the model's constants, variables and actions.
func (d *driver) describe(m *model.Model, s *sample) {
	// A Boolean may become a safeguard, and a driver is not told of those.
	constants := maps.Clone(m.Constants())
	maps.DeleteFunc(constants, func(_ string, v tla.Value) bool { return v.Kind() == tla.KindBool })
	isSet := func(v tla.Value) bool { return v.Kind() == tla.KindSet }
	t := typist{domains: lists.Where(slices.Collect(maps.Values(constants)), isSet)}
	d.Constants = t.structOf(slices.Sorted(maps.Keys(constants)), func(name string) []tla.Value { return []tla.Value{constants[name]} })
	d.State = t.structOf(m.Variables(), func(name string) []tla.Value {
		return lists.Map(s.states, func(state tla.State) tla.Value { return state[name] })
	})
	for _, name := range behaviour.Actions(m) {
		action := driverAction{Name: name}
		if params := sharedArguments(m.Actions(), name, s.actions[name]); len(params) > 0 {
			action.Args = t.structOf(params, func(param string) []tla.Value {
				return lists.Map(s.actions[name], func(step tla.Action) tla.Value { return step.Arg(param) })
			})
		}
		d.Actions = append(d.Actions, action)
	}
}

// sharedArguments lists the parameters and bound variables that every step of an action has.
func sharedArguments(signatures []model.Signature, action string, steps []tla.Action) (shared []string) {
	if len(steps) == 0 {
		signature, _ := lists.Find(signatures, func(s model.Signature) bool { return s.Name == action })
		return signature.Params
	}
	for _, arg := range steps[0].Args {
		lacksIt := func(step tla.Action) bool { return step.Arg(arg.Name).IsZero() }
		if !slices.Contains(shared, arg.Name) && !slices.ContainsFunc(steps, lacksIt) {
			shared = append(shared, arg.Name)
		}
	}
	return shared
}

// join puts the driver in the external tests of a folder's package, and reports whether that has any code.
func (d *driver) join(dir string) (hasCode bool, err error) {
	pkg, err := build.ImportDir(dir, 0)
	if _, empty := errors.AsType[*build.NoGoError](err); empty || pkg.Name == "" {
		d.Package = strings.ToLower(goName(filepath.Base(dir))) + "_test"
		return false, nil
	}
	if err != nil {
		return false, err
	}
	d.Package = pkg.Name + "_test"
	own := []string{d.Test, "drive" + d.Name, d.Prefix + "Driver", d.Prefix + "State"}
	for _, name := range pkg.XTestGoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return false, err
		}
		if taken, found := lists.Find(declaredIn(file), func(name string) bool { return slices.Contains(own, name) }); found {
			return false, fmt.Errorf("%s declares %s already: give the system another name with --name", name, taken)
		}
	}
	return len(pkg.GoFiles)+len(pkg.CgoFiles) > 0, nil
}

func declaredIn(file *ast.File) (names []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv == nil {
				names = append(names, node.Name.Name)
			}
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
		case *ast.ValueSpec:
			names = append(names, lists.Map(node.Names, (*ast.Ident).String)...)
		case *ast.File, *ast.GenDecl:
			return true
		}
		return false
	})
	return names
}

func (d *driver) source() ([]byte, error) {
	text, err := fillIn(driverTemplate, d)
	if err != nil {
		return nil, err
	}
	return format.Source(text)
}

func fillIn[Data any](form string, data Data) ([]byte, error) {
	var text bytes.Buffer
	err := template.Must(template.New("").Parse(form)).Execute(&text, data)
	return text.Bytes(), err
}
