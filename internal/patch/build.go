package patch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"time"
)

// ErrCompile marks the error of a build that the go command refused.
var ErrCompile = errors.New("the patched code does not compile")

// Program is a command, or one test of a package.
type Program struct {
	Package string // from the module's root, such as "./cmd/lockstep"
	Test    string // the test's full name; empty for a command
	Race    bool   // build it with the race detector
}

// Build compiles a program of the module at root with patches applied, and
// returns the executable. All that it writes is in scratch, an empty folder.
func Build(ctx context.Context, root string, program Program, patches []Patch, scratch string) (string, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return "", err
	}
	replace, err := Copies(ctx, root, patches, filepath.Join(scratch, "src"))
	if err != nil {
		return "", err
	}
	return Compile(ctx, root, program, replace, scratch)
}

// Compile is Build with files replaced instead of patched. replace maps the
// absolute path of a file to that of its replacement, or to "" to delete it.
func Compile(ctx context.Context, root string, program Program, replace map[string]string, scratch string) (string, error) {
	overlay := filepath.Join(scratch, "overlay.json")
	data, _ := json.Marshal(struct{ Replace map[string]string }{replace}) // strings always encode
	err := os.WriteFile(overlay, data, 0o644)
	if err != nil {
		return "", err
	}
	binary := filepath.Join(scratch, "patched.exe") // the suffix is needed on Windows, and harmless elsewhere
	args := []string{"build"}
	if program.Test != "" {
		args = []string{"test", "-c", "-vet=off"}
	}
	if program.Race {
		args = append(args, "-race")
	}
	cmd := goTool(ctx, root, append(args, "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", binary, program.Package)...)
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+scratch)
	if _, err = output(cmd); err != nil && !errors.Is(err, exec.ErrNotFound) {
		err = fmt.Errorf("%w:\n%w", ErrCompile, err)
	}
	return binary, err
}

// Copies patches copies of the files in dir, and returns what replaces what.
func Copies(ctx context.Context, root string, patches []Patch, dir string) (map[string]string, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	replace := map[string]string{}
	for _, p := range patches {
		files, err := p.Files(ctx)
		for _, name := range files {
			if original := filepath.Join(root, name); err == nil && replace[original] == "" {
				replace[original], err = filepath.Join(dir, name), copyInto(dir, root, name)
			}
		}
		if err == nil {
			err = p.Apply(ctx, dir)
		}
		if err != nil {
			return nil, err
		}
	}
	for original, patched := range replace {
		if _, err := os.Stat(patched); err != nil {
			replace[original] = "" // deleted
		}
	}
	return replace, nil
}

// OwnSource copies the source of the running program's module into dir, which
// must not exist. It is for a program that was installed by version.
func OwnSource(ctx context.Context, dir string) error {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Sum == "" {
		return errors.New("a patched build needs the source: run this inside a checkout")
	}
	listing, err := output(goTool(ctx, filepath.Dir(dir), "mod", "download", "-json", info.Main.Path+"@"+info.Main.Version))
	var module struct{ Dir, Sum, Error string }
	if json.Unmarshal([]byte(listing), &module) == nil && module.Error != "" {
		err = errors.New(module.Error)
	}
	if err != nil {
		return fmt.Errorf("fetching the source for a patched build: %w", err)
	}
	if module.Sum != info.Main.Sum {
		return fmt.Errorf("the source of %s is not what this program was built from", info.Main.Version)
	}
	return os.CopyFS(dir, os.DirFS(module.Dir))
}

// Command prepares to run a program that was built from the module at root.
func (p Program) Command(ctx context.Context, binary, root string) *exec.Cmd {
	cmd := Interruptible(exec.CommandContext(ctx, binary))
	if cmd.Dir = root; p.Test != "" {
		cmd.Dir = filepath.Join(root, p.Package)
		cmd.Args = append(cmd.Args, "-test.run="+TestPattern(p.Test))
	}
	return cmd
}

// TestPattern returns the -run pattern that selects exactly one test.
func TestPattern(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}

func goTool(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := Interruptible(exec.CommandContext(ctx, "go", args...))
	cmd.Dir = dir
	return cmd
}

// Interruptible lets a command clean up after itself when its context ends.
func Interruptible(cmd *exec.Cmd) *exec.Cmd {
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = 20 * time.Second
	return cmd
}
