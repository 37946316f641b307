package main

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
)

// The folder hooks has Go source that is added to packages: common.txt to all that change, and the others
// to the one that they are named for. Such a file changes its package by what it declares:
//
//   - A function or method that the package has too takes its place. The package's own becomes original_NAME.
//   - The function instead_NAME is called wherever the package calls NAME, which may be one of the runtime's.
//   - The type within_NAME is embedded in the package's struct NAME.
//
// If a Go release drops something that a hook needs, the package fails to compile.
//
//go:embed hooks
var hookFiles embed.FS

const (
	hooksFile      = "lockstep-hooks.go" // as sched.HooksFile
	originalPrefix = "original_"
	insteadPrefix  = "instead_"
	withinPrefix   = "within_"
)

// hooks are what is added to one package.
type hooks struct {
	source   []byte          // nil if nothing
	declared map[string]bool // a method as "Type.Name"
}

func hooksOf(packagePath string) (*hooks, error) {
	name := strings.ReplaceAll(packagePath, "/", "-")
	if packagePath == scheduler {
		name = path.Base(scheduler)
	} else if name == "common" || name == "sched" {
		return &hooks{}, nil
	}
	source, err := hookFiles.ReadFile("hooks/" + name + ".txt")
	if errors.Is(err, fs.ErrNotExist) {
		return &hooks{}, nil
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, 0)
	if err != nil {
		return nil, err
	}
	source = bytes.ReplaceAll(source, []byte("SCHED"), []byte(scheduler))
	h := &hooks{source: source, declared: map[string]bool{}}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			h.declared[declaredName(node)] = true
		case *ast.TypeSpec:
			h.declared[node.Name.Name] = true
		}
		return true
	})
	return h, nil
}

// declaredName is "Name" for a function, and "Type.Name" for a method.
func declaredName(function *ast.FuncDecl) string {
	if function.Recv == nil {
		return function.Name.Name
	}
	var receiver string
	ast.Inspect(function.Recv.List[0].Type, func(node ast.Node) bool {
		if name, ok := node.(*ast.Ident); ok && receiver == "" {
			receiver = name.Name
		}
		return true
	})
	return receiver + "." + function.Name.Name
}

// commonHooks returns the file that rewritten code calls into.
func (u *unit) commonHooks() string {
	template, _ := hookFiles.ReadFile("hooks/common.txt") // it is embedded
	var imports string
	if u.path == "main" && os.Getenv(addedVariable) != "" {
		imports = fmt.Sprintf("import _ %q", scheduler)
	}
	text := strings.NewReplacer(
		"PACKAGE", u.types.Name(),
		"IMPORTS", imports,
		"SCHED", scheduler,
		"QUIET", fmt.Sprint(u.quiet()),
		"SUFFIX", u.suffix(),
	).Replace(string(template))
	if !u.standard {
		text += "\nvar _ = lockstepStart()\n"
	}
	for _, wrapper := range slices.SortedFunc(maps.Keys(u.wrappers), arity.compare) {
		text += wrapper.declaration()
	}
	return text
}

// arity is the shape of a function before whose calls the scheduler gets a choice.
type arity struct{ parameters, results int }

func (a arity) name() string { return fmt.Sprintf("lockstepBefore%dx%d", a.parameters, a.results) }

func (a arity) compare(other arity) int { return strings.Compare(a.name(), other.name()) }

// declaration returns a function that wraps one of this shape. Wrapping the function, rather than
// putting a statement before the call, places the choice after the arguments, and covers defer and method values.
func (a arity) declaration() string {
	var typeNames, parameters, arguments, results []string
	for i := range a.parameters {
		typeNames = append(typeNames, fmt.Sprintf("P%d", i))
		parameters = append(parameters, fmt.Sprintf("p%d P%[1]d", i))
		arguments = append(arguments, fmt.Sprintf("p%d", i))
	}
	for i := range a.results {
		results = append(results, fmt.Sprintf("R%d", i))
	}
	typeNames = append(typeNames, results...)

	var typeParameters, keyword string
	if len(typeNames) > 0 {
		typeParameters = "[" + commas(typeNames) + " any]"
	}
	if a.results > 0 {
		keyword = "return"
	}
	signature := fmt.Sprintf("func(%s) (%s)", commas(parameters), commas(results))
	return fmt.Sprintf("\nfunc %s%s(operation string, f %s) %[3]s {\nreturn %[3]s { lockstepPoint(operation); %s f(%s) }\n}\n",
		a.name(), typeParameters, signature, keyword, commas(arguments))
}

func commas(items []string) string { return strings.Join(items, ", ") }
