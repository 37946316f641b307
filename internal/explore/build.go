package explore

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/instrument"
	"github.com/lockstep/lockstep/internal/lists"
)

// FilesPackage is the go command's name for a package that was given as files.
const FilesPackage = "command-line-arguments"

// binary is one package's tests, instrumented.
type binary struct {
	pkg   string // its import path
	dir   string // in which its tests run
	path  string
	tests []string // those that are selected
}

// listed is what go list says of a package.
type listed struct {
	ImportPath string
	Name       string
	Dir        string
	Deps       []string
	GoFiles    []string // of a test binary, one in the build cache
}

func build(ctx context.Context, options Options, selection *selection, scratch string) ([]*binary, error) {
	tool, err := instrument.Prepare(ctx, ".")
	if err != nil {
		return nil, err
	}
	packages, err := options.listTested(ctx)
	if err != nil {
		return nil, verdict.InputErrorf("%w", err)
	}
	addScheduler, err := tool.AddScheduler(ctx, options.Race, scratch)
	if err != nil {
		return nil, err
	}
	var binaries []*binary
	for i, pkg := range packages {
		names, err := pkg.testNames()
		if err != nil {
			return nil, err
		}
		b := &binary{
			pkg:   strings.TrimSuffix(pkg.ImportPath, ".test"),
			dir:   pkg.Dir,
			path:  filepath.Join(scratch, fmt.Sprintf("%d.test.exe", i)),
			tests: lists.Where(names, selection.has),
		}
		targets := []string{b.pkg}
		if b.pkg == FilesPackage {
			targets = options.Packages
		}
		compile := func(flags ...string) *exec.Cmd {
			return options.goCommand(ctx, "test", slices.Concat(flags, []string{"-c", "-vet=off", "-ldflags=-s -w", "-o", b.path}, targets)...)
		}
		instrumented := compile(tool.Flags(options.Race)...)
		if !slices.Contains(pkg.Deps, instrument.Scheduler) {
			instrumented.Env = append(instrumented.Environ(), addScheduler)
		}
		if _, err := child.Output(instrumented); err != nil {
			if _, plainErr := child.Output(compile()); plainErr != nil {
				return nil, verdict.InputErrorf("the tests do not compile:\n%w", plainErr)
			}
			return nil, verdict.Incompletef("%s compiles, but not once it is instrumented:\n%w", b.pkg, err)
		}
		binaries = append(binaries, b)
	}
	return binaries, nil
}

func (o Options) goCommand(ctx context.Context, verb string, args ...string) *exec.Cmd {
	first := []string{verb, "-buildvcs=false"}
	if o.Tags != "" { // otherwise those in GOFLAGS count
		first = append(first, "-tags="+o.Tags)
	}
	return child.Command(ctx, "go", append(first, args...)...)
}

// listTested returns the main package of each test binary.
func (o Options) listTested(ctx context.Context) ([]listed, error) {
	args := append([]string{"-test", "-json=ImportPath,Name,Dir,Deps,GoFiles", "--"}, o.Packages...)
	output, err := child.Output(o.goCommand(ctx, "list", args...))
	if err != nil {
		return nil, err
	}
	var tested []listed
	for decoder := json.NewDecoder(strings.NewReader(output)); decoder.More(); {
		var pkg listed
		if err := decoder.Decode(&pkg); err != nil {
			return nil, err
		}
		if pkg.Name == "main" && strings.HasSuffix(pkg.ImportPath, ".test") {
			tested = append(tested, pkg)
		}
	}
	return tested, nil
}

// tableRow is a test in the main file that go test generates.
var tableRow = regexp.MustCompile(`\{"(Test[\pL\pN_]*)", _x?test\.`)

// testNames does not ask the binary, whose TestMain may print over the list, or never get as far.
func (pkg listed) testNames() ([]string, error) {
	source, err := os.ReadFile(pkg.GoFiles[0])
	if err != nil {
		return nil, err
	}
	rows := tableRow.FindAllStringSubmatch(string(source), -1)
	return lists.Map(rows, func(row []string) string { return row[1] }), nil
}
