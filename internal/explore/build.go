package explore

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/checker/verdict"
	"github.com/lockstep/lockstep/internal/child"
	"github.com/lockstep/lockstep/internal/instrument"
	"github.com/lockstep/lockstep/internal/lists"
)

// FilesPackage is the go command's name for a package that was given as files.
const FilesPackage = "command-line-arguments"

// binary is one package's tests, instrumented.
type binary struct {
	pkg     string // its import path
	dir     string // in which its tests run
	path    string
	timeout time.Duration
}

// listed is what go list says of a package.
type listed struct {
	ImportPath string
	Name       string
	Dir        string
	Deps       []string
}

func build(ctx context.Context, options Options, scratch string) ([]*binary, error) {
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
		b := &binary{
			pkg:     strings.TrimSuffix(pkg.ImportPath, ".test"),
			dir:     pkg.Dir,
			path:    filepath.Join(scratch, fmt.Sprintf("%d.test.exe", i)),
			timeout: options.Timeout,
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
	args := append([]string{"-test", "-json=ImportPath,Name,Dir,Deps", "--"}, o.Packages...)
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

var testName = regexp.MustCompile(`(?m)^Test[\pL\pN_]*$`)

// list returns the names of the selected tests.
func (b *binary) list(ctx context.Context, selection *selection) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, b.timeout)
	defer cancel()
	cmd := child.Command(ctx, b.path, "-test.list=^Test")
	cmd.Dir = b.dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		return nil, verdict.Incompletef("%s cannot list its tests: %w\n%s", b.pkg, err, output)
	}
	names := testName.FindAllString(string(output), -1)
	if len(names) == 0 && len(output) > 0 {
		return nil, verdict.Incompletef("%s lists no tests, perhaps because its TestMain does not run them:\n%s", b.pkg, output)
	}
	return lists.Where(names, selection.has), nil
}
